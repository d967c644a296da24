"""A model's states, to and from the layouts of Pinocchio and MuJoCo."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from torsor.compiler.scalar import Scalar
from torsor.core.errors import TorsorError, listing, unknown_name
from torsor.spatial.joints import Floating
from torsor.spatial.layouts import MUJOCO, PINOCCHIO, Entries, Layout
from torsor.spatial.views.adapter import Argument, Out, Outs, Values, evaluate

Names = Iterable[str] | None
State = dict[str, Entries]  # q, and any of v, a and tau


class JointLike(Protocol):
    @property
    def kind(self) -> str: ...


@runtime_checkable
class ModelLike(Protocol):
    """What the converters need of a `torsor.Model`."""

    @property
    def floating(self) -> bool: ...
    @property
    def joint_names(self) -> Sequence[str]: ...
    @property
    def nq(self) -> int: ...
    @property
    def nv(self) -> int: ...
    def joint(self, name: str) -> JointLike: ...
    def q_index(self, joint: str) -> slice: ...
    def v_index(self, joint: str) -> slice: ...


class _Place(NamedTuple):
    """Where a joint is in one library's q, and in its v, a and tau."""

    q: slice
    v: slice

    def of(self, name: str) -> slice:
        return self.q if name == "q" else self.v


def to_pinocchio(
    model: ModelLike,
    q: Values,
    v: Values = None,
    a: Values = None,
    tau: Values = None,
    *,
    joint_order: Names = None,
    out: Out | Outs = None,
) -> Values:
    """q in Pinocchio's layout; or a tuple, if any of v, a and tau is given too, of those given.

    A floating joint's linear part comes first; a continuous joint is (cos, sin); a planar joint is (x, y, cos, sin),
    with its velocity in the child's axes. `joint_order` is Pinocchio's order of `model.joint_names`, if it differs.
    """
    return _convert(model, PINOCCHIO, joint_order, out, outward=True, q=q, v=v, a=a, tau=tau)


def from_pinocchio(
    model: ModelLike,
    q: Values,
    v: Values = None,
    a: Values = None,
    tau: Values = None,
    *,
    joint_order: Names = None,
    out: Out | Outs = None,
) -> Values:
    """The inverse of `to_pinocchio`. The angle of a continuous or planar joint comes back within ±π."""
    return _convert(model, PINOCCHIO, joint_order, out, outward=False, q=q, v=v, a=a, tau=tau)


def to_mujoco(
    model: ModelLike,
    q: Values,
    v: Values = None,
    a: Values = None,
    tau: Values = None,
    *,
    joint_order: Names = None,
    out: Out | Outs = None,
) -> Values:
    """MuJoCo's qpos; or a tuple, if any of v, a and tau is given too, with its qvel, qacc and qfrc for those given.

    Quaternions are (w, x, y, z). A floating joint's linear part comes first, in the world's axes. `joint_order` is
    MuJoCo's order of `model.joint_names`, if it differs. `model` may be a scene, whose kinematic bodies are left out.
    """
    return _convert(model, MUJOCO, joint_order, out, outward=True, q=q, v=v, a=a, tau=tau)


def from_mujoco(
    model: ModelLike,
    q: Values,
    v: Values = None,
    a: Values = None,
    tau: Values = None,
    *,
    joint_order: Names = None,
    out: Out | Outs = None,
) -> Values:
    """The inverse of `to_mujoco`, from qpos, qvel, qacc and qfrc. Kinematic bodies are where the scene starts them."""
    return _convert(model, MUJOCO, joint_order, out, outward=False, q=q, v=v, a=a, tau=tau)


def _convert(
    model: ModelLike, layouts: Mapping[str, type[Layout]], order: Names, out: Out | Outs, outward: bool, **state: Values
) -> Values:
    model = getattr(model, "_joints", model)  # a scene's
    if not isinstance(model, ModelLike):
        raise TorsorError(
            f"model must be a torsor model, from `torsor.load` or a builder, or a scene; got {type(model).__name__}"
        )
    given = {name: value for name, value in state.items() if name == "q" or value is not None}
    if "a" in given and "v" not in given:
        raise TorsorError("a cannot be converted without v, on which it depends; give both")
    joints = _joints(model, layouts, order)
    our_shapes = {name: (model.nq if name == "q" else model.nv,) for name in given}
    ends = joints[-1][2] if joints else _Place(slice(0), slice(0))
    their_shapes = {name: (ends.of(name).stop,) for name in given}
    inputs, results = (our_shapes, their_shapes) if outward else (their_shapes, our_shapes)

    def convert(*arguments: Entries) -> object:
        converted: dict[str, list[Scalar]] = {name: [0] * size for name, (size,) in results.items()}
        if not outward and hasattr(model, "start"):  # for the bodies that have no joint
            converted["q"] = model.start.tolist()
        for layout, ours, theirs in joints:
            source, target, rule = (ours, theirs, _theirs) if outward else (theirs, ours, _ours)
            own = {name: entries[source.of(name)] for name, entries in zip(given, arguments, strict=True)}
            for name, entries in rule(layout, own).items():
                converted[name][target.of(name)] = entries
        return tuple(converted.values()) if len(converted) > 1 else converted["q"]

    return evaluate(convert, results, out, **{name: (value, Argument(inputs[name])) for name, value in given.items()})


def _theirs(layout: Layout, state: State) -> State:
    rates = {name: entries for name, entries in state.items() if name != "q"}
    if "a" in rates:
        rates["a"] = [a + bias for a, bias in zip(rates["a"], layout.bias(rates["v"]), strict=True)]
    q = state["q"]
    return {"q": layout.their_position(q)} | {name: layout.their_velocity(q, rate) for name, rate in rates.items()}


def _ours(layout: Layout, state: State) -> State:
    q = layout.our_position(state["q"])
    rates = {name: layout.our_velocity(q, entries) for name, entries in state.items() if name != "q"}
    if "a" in rates:
        rates["a"] = [a - bias for a, bias in zip(rates["a"], layout.bias(rates["v"]), strict=True)]
    return {"q": q} | rates


def _joints(model: ModelLike, layouts: Mapping[str, type[Layout]], order: Names) -> list[tuple[Layout, _Place, _Place]]:
    """Each joint's layout, its place in torsor, and its place in the other library."""
    base = _Place(slice(0, len(Floating.neutral)), slice(0, len(Floating.S)))
    listed = [("floating", "the floating base", base)] if model.floating else []
    for name in _checked_order(model, order):
        listed.append((model.joint(name).kind, f"joint {name!r}", _Place(model.q_index(name), model.v_index(name))))
    joints, nq, nv = [], 0, 0
    for kind, label, ours in listed:
        layout = layouts.get(kind, Layout)(label)
        q_stop, v_stop = nq + ours.q.stop - ours.q.start + layout.extra_positions, nv + ours.v.stop - ours.v.start
        joints.append((layout, ours, _Place(slice(nq, q_stop), slice(nv, v_stop))))
        nq, nv = q_stop, v_stop
    return joints


def _checked_order(model: ModelLike, order: Names) -> Sequence[str]:
    if order is None:
        return model.joint_names
    try:
        names = [order] if isinstance(order, str) else list(order)
    except TypeError:
        raise TorsorError(f"joint_order must be a list of joint names, got {order!r}") from None
    for name in names:
        if name not in model.joint_names:
            error = unknown_name("joint in joint_order", name, model.joint_names)
            raise type(error)(f"{error} (leave out the world and the floating base; mimic=False frees mimic joints)")
    if faulty := [name for name in model.joint_names if names.count(name) != 1]:
        raise TorsorError(f"joint_order must name each joint once, but leaves out or repeats {listing(faulty)}")
    return names
