"""An algorithm and a model as a kernel, kept with the model."""

from collections.abc import Callable, Mapping
from typing import Any

from torsor.compiler.kernel import BUDGET, Kernel
from torsor.compiler.program import Function
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, unknown_name
from torsor.dynamics.frames import AXES
from torsor.dynamics.regrouping import regrouped
from torsor.model import Model
from torsor.model.tree import Tree
from torsor.spatial.plucker import Force

Dimensions = tuple[int | str | Callable[..., int], ...]  # a number, "nq", "nv", or a function of the tree and options

# An input's name gives its shape: that of q, that of one number, or else that of v.
_POSITIONS = ("q", "q0", "q1")
_NUMBERS = ("dt", "restitution")


class Algorithm:
    """A function of a tree and of vectors, with the vectors' names and the names and shapes of its results.

    `regroup` is for one that depends only on the dynamics in joint space, and `unweld` for one that needs a body for
    every link. For a model with loops or couplings, `with_loops` gives the function to use from the model and its tree,
    or is the public name of an algorithm that refuses them. Without it, the algorithm is that of the open tree.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: str,
        regroup: bool = False,
        unweld: bool = False,
        with_loops: Callable[[Model, Tree], Callable[..., Any]] | str | None = None,
        **outputs: Dimensions,
    ) -> None:
        self.function = function
        self.inputs = inputs.split()
        self.outputs = outputs
        self._regroup = regroup
        self._unweld = unweld
        self._with_loops = with_loops
        self._sizes: Mapping[str, Callable[..., int]] = {}
        self._budget = BUDGET

    def with_budget(self, nodes: int) -> "Algorithm":
        """The most that are compiled."""
        self._budget = nodes
        return self

    def with_sizes(self, **sizes: Callable[..., int]) -> "Algorithm":
        """Of inputs that are not like q or v, as functions of the tree and the options."""
        self._sizes = sizes
        return self

    def kernel(self, model: Model) -> Kernel:
        kernels = checked_model(model)._kernels
        return kernels.get(self) or kernels.setdefault(self, self._kernel(model, (), (), False))

    def on(self, model: Model, external: object = None, parameters: object = None) -> Callable[..., Array]:
        """The function `(*inputs, out)` of arrays for this model."""
        if external is None and parameters is None:
            try:
                return model._kernels[self].call
            except (KeyError, AttributeError):
                pass  # the first call, or bad input, whose error should not be chained to this one
            return self.kernel(model).call
        return self.loaded(model, (), external, parameters)

    def loaded(
        self, model: Model, options: tuple[Any, ...], external: object, parameters: object = None
    ) -> Callable[..., Array]:
        """The same with external forces or parameters bound, and with options that the caller has checked."""
        if not isinstance(external, Mapping | None):
            raise TorsorError(
                f"external must be a dictionary from frame names to forces, got {type(external).__name__}"
            )
        loads = external or {}
        frames = tuple(sorted(checked_model(model).link(frame).name for frame in loads))
        extra = [loads[frame] for frame in frames] + ([] if parameters is None else [parameters])
        call = self._variant(checked_model(model), options, frames, parameters is not None).call
        return lambda *arguments: call(*arguments[:-1], *extra, arguments[-1])

    def at(self, model: Model, frame: str, *axes: str) -> Callable[..., Array]:
        """The same for an algorithm that also takes a frame, and perhaps axes."""
        try:
            return model._kernels[self, (frame, *axes), (), False].call
        except (KeyError, AttributeError, TypeError):
            pass
        checked_model(model).link(frame)
        if axes and not (isinstance(axes[0], str) and axes[0] in AXES):
            raise unknown_name("axes", axes[0], AXES)
        return self._variant(model, (frame, *axes), (), False).call

    def given(self, model: Model, *options: Any) -> Callable[..., Any]:
        """The same for an algorithm with other options, which the caller has checked."""
        return self._variant(checked_model(model), options, (), False).call

    def _variant(self, model: Model, options: tuple[Any, ...], loaded: tuple[str, ...], parametric: bool) -> Kernel:
        key = (self, options, loaded, parametric)
        return model._kernels.get(key) or model._kernels.setdefault(key, self._kernel(model, *key[1:]))

    def _kernel(self, model: Model, options: tuple[Any, ...], loaded: tuple[str, ...], parametric: bool) -> Kernel:
        """Its inputs are the algorithm's, then a force for each `loaded` frame, then perhaps the parameters."""
        tree, count = model._unwelded_tree if self._unweld else model._numeric_tree, len(self.inputs)
        inputs = {
            name: () if name in _NUMBERS else (tree.nq if name in _POSITIONS else tree.nv,) for name in self.inputs
        }
        inputs |= {name: (size(tree, *options),) for name, size in self._sizes.items()}
        inputs |= {f"external[{frame!r}]": (6,) for frame in loaded}
        if parametric:
            inputs["parameters"] = (len(tree.parameters()),)
        outputs = {name: tuple(_length(size, tree, options) for size in shape) for name, shape in self.outputs.items()}

        function, closures = self.function, model._description.closures
        if isinstance(self._with_loops, str):
            closures.refuse_in(self._with_loops)
        elif self._with_loops and closures.has_equalities:
            function = self._with_loops(model, tree)

        def body(*vectors: Any) -> Any:
            forces = {frame: Force.of(entries) for frame, entries in zip(loaded, vectors[count:], strict=False)}
            used = tree.with_parameters(vectors[-1]) if parametric else regrouped(tree) if self._regroup else tree
            return function(used, *vectors[:count], *options, *([forces] if loaded else []))

        fingerprint = tree.fingerprint() if self._unweld else model._fingerprint
        identity: tuple[Any, ...] = (self.function.__module__, self.function.__qualname__, fingerprint, options)
        if function is not self.function:
            identity += (repr((closures, model._description.tendons)),)
        return Kernel(Function(body, inputs, outputs), identity, budget=self._budget)


def _length(size: int | str | Callable[..., int], tree: Tree, options: tuple[Any, ...]) -> int:
    return size(tree, *options) if callable(size) else getattr(tree, size) if isinstance(size, str) else size


def checked_model(model: object) -> Model:
    """`model`, if it is one that holds only numbers."""
    if not isinstance(model, Model):
        raise TorsorError(f"model must come from torsor.load or a ModelBuilder, got {type(model).__name__}")
    if symbols := model._symbols:
        raise TorsorError(f"the model holds the symbols {', '.join(symbols)}; build it with numbers to evaluate it")
    return model
