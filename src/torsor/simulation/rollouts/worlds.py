"""`Worlds`: many worlds of one scene that last from call to call, and that change or start again one by one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from torsor.core.arrays import Array, as_real
from torsor.core.errors import TorsorError, unknown_name
from torsor.core.limits import checked_count, require_memory
from torsor.model import Model
from torsor.simulation.rollouts.devices import gpu_number, lasting_batch
from torsor.simulation.rollouts.precision import real_bytes_of
from torsor.simulation.rollouts.variations import Variations
from torsor.simulation.scene import Scene
from torsor.simulation.simulation import as_scene
from torsor.simulation.snapshot import Snapshot, put_back, spread
from torsor.simulation.worlds.single import SingleWorld
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Flags, Indices

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    ByName = ArrayLike | Mapping[str, ArrayLike] | None

_LEAST_FOR_THREADS = 400  # steps of one world: fewer are done before a thread wakes
_LONGEST_BURST = 4_000_000  # steps, times worlds and entries of the state, between chances for Ctrl-C
_BYTES_PER_ENTRY = 100  # of q and v: the least that a world's state and parameters take


class Worlds:
    """`count` worlds of a scene. q and v are those of a `Simulation`, with a row for each world.

    A `mask` is a bool for each world, or None for all. A value has a row for each world, or one for all. What is read
    is a copy, and a call that is refused changes nothing.

    Args:
        contact_forces: the bodies and `ROBOT/LINK`s to report; True for all that can touch anything.
        snapshot: of a `Simulation`. The worlds start from it, now and at each reset, in place of the scene's start.
        dtype: of the step's arithmetic, and of what is read: "float64" or "float32".
        device: "cpu", or an NVIDIA GPU: "cuda" or "cuda:N". There what is read is a `DeviceArray`, and the arrays of
            PyTorch, JAX and CuPy serve as values.
    """

    def __init__(
        self,
        scene: Scene | Model,
        count: int,
        *,
        contact_forces: bool | str | Iterable[str] = True,
        snapshot: Snapshot | None = None,
        dtype: DTypeLike = "float64",
        device: str = "cpu",
    ) -> None:
        self._scene, count = as_scene(scene), checked_count("the number of worlds", count)
        self._stage = stage = Stage.of(self._scene)
        self._reporters = stage.reporters(contact_forces)
        size = _BYTES_PER_ENTRY * (1 + len(stage.q) + len(stage.v)) + 48 * len(self._reporters)
        require_memory("the worlds", count * size, "make fewer, or name fewer contact_forces")
        self._origin = None if snapshot is None else self._restored(snapshot)
        self._batch, self._exchange = lasting_batch(
            stage, count, real_bytes_of(dtype), self._reporters, gpu_number(device)
        )
        form = self._batch.memory.form
        self._lock = self._exchange.lock

        # What compiled code reads and writes
        self._controls, self._feedforward = np.zeros((2, count, len(stage.controls)), form.real)
        self._q, self._v = np.zeros((count, len(stage.q)), form.real), np.zeros((count, len(stage.v)), form.real)
        self._last_forces, self._mean_forces = np.zeros((2, count, len(self._reporters), 3), form.real)
        streams = {"controls": self._controls, "feedforward": self._feedforward, "q": self._q, "v": self._v}
        for name, array in (streams | {"forces": self._last_forces, "force_sums": self._mean_forces}).items():
            self._batch.attach_stream(name, array.reshape(count, 1, array[0].size))
        self._has_stepped = False
        self.reset()

    def __len__(self) -> int:
        return len(self._q)

    def __repr__(self) -> str:
        return f"<Worlds on the path {self.path!r}: {len(self)} worlds, {np.asarray(self.diverged).sum()} diverged>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("Worlds hold compiled code, and cannot be pickled or copied; make others from their scene")

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def path(self) -> str:
        """As in a `Rollout`."""
        return self._batch.path

    @property
    def time(self) -> Any:
        """Of each world, which a reset turns back."""
        return self._exchange.time()

    @property
    def q(self) -> Any:
        return self._exchange.read(self._q)

    @property
    def v(self) -> Any:
        return self._exchange.read(self._v)

    @property
    def tau(self) -> Any:
        """What the motors gave in the last step, laid out like v. It is zero for floating bases and free bodies."""
        return self._exchange.tau(self._q)

    @property
    def actuator_forces(self) -> Any:
        """What each of the scene's actuators gave in the last step."""
        return self._exchange.of_each_item("actuators", "force")

    @property
    def activations(self) -> Any:
        """For each actuator; zero for one that has none."""
        return self._exchange.of_each_item("actuators", "activation")

    @property
    def contact_forces(self) -> dict[str, Any]:
        """By body or link, (worlds, 3) in world axes: the mean over the steps of the last call."""
        return dict(zip(self._reporters, self._exchange.read_each(self._mean_forces), strict=True))

    @property
    def sensors(self) -> dict[str, Any]:
        """Each sensor's reading by name, (worlds, entries). All are computed whenever this is read."""
        with self._lock:
            return self._exchange.sensors(threaded=len(self) >= _LEAST_FOR_THREADS)

    @property
    def residual(self) -> Any:
        """The most by which a step of the last call missed the contact law, in m/s."""
        return self._exchange.residual()

    @property
    def unconverged(self) -> Any:
        """How many steps since each world's reset the contact solver did not converge in. The first one warns."""
        return self._exchange.unconverged()

    @property
    def diverged(self) -> Any:
        """Such a world stays as it was before the step that failed, until it is reset or given a q or v."""
        return self._exchange.diverged()

    def step(self, controls: ArrayLike | None = None, n: int = 1, feedforward: ArrayLike | None = None) -> None:
        """Take `n` steps.

        Args:
            controls: (worlds, controls). They hold until others are given, or their world is reset.
            feedforward: a torque for each control, which is added before the effort limit, in this call only.
        """
        n, exchange, item = checked_count("n", n, least=0), self._exchange, self._stage.controls.shape
        held = None if controls is None else exchange.rows("controls", controls, item)
        added = None if feedforward is None else exchange.rows("feedforward", feedforward, item)
        if n and not self._has_stepped:
            self._stage.crowding.check(np.asarray(self.q))
            self._has_stepped = True
        burst = min(max(1, _LONGEST_BURST // (1 + self._q.size + self._v.size)), exchange.longest_burst)
        with self._lock:
            if held is not None:
                exchange.write(self._controls, held)
            if added is None:
                exchange.clear(self._feedforward)
            else:
                exchange.write(self._feedforward, added)
            if n:
                exchange.clear(self._mean_forces)
                exchange.clear(self._batch.memory["worst_residual"])
                for done in range(0, n, burst):
                    self._batch.hold(min(burst, n - done), threaded=len(self) * n >= _LEAST_FOR_THREADS)
                if self._reporters:
                    exchange.divide(self._mean_forces, n)
            exchange.after_steps(n, self._q)

    def reset(
        self,
        mask: ArrayLike | None = None,
        q: ArrayLike | None = None,
        v: ArrayLike | None = None,
        *,
        snapshot: Snapshot | None = None,
    ) -> None:
        """Start these worlds again, with this q and v in place of the start's. They keep their properties and forces.

        A `snapshot` is their start for this once. It brings its own time, controls and forces.
        """
        origin = self._origin if snapshot is None else self._restored(snapshot)
        self._restart(mask, {"q": q, "v": v}, origin)

    def _restart(self, mask: ArrayLike | None, given: Mapping[str, Any], origin: SingleWorld | None = None) -> None:
        """A `set` of what is given and a `reset`, in one pass."""
        named = {field for field, value in given.items() if value is not None}
        is_plain, is_only_a_state = origin is self._origin and not named, origin is None and named <= {"q", "v"}
        with self._lock:
            if is_plain and self._exchange.repeat_reset(mask):
                return
            if is_only_a_state and self._exchange.place(mask, given.get("q"), given.get("v"), afresh=True):
                return
        (chosen, worlds), given = self._chosen(mask), self._exchange.on_host("", given)
        start, q, v = Variations(self._stage, given, chosen).start(worlds.shape), given.get("q"), given.get("v")
        if not len(worlds):
            return
        with self._lock:
            self._exchange.before_change(worlds, lasting=bool(start.properties) or origin is not self._origin)
            self._batch.reset(worlds, start)
            if self._reporters:
                self._last_forces[worlds] = self._mean_forces[worlds] = 0
            if origin is None:
                self._q[worlds], self._v[worlds] = start.q, start.v
                self._controls[worlds] = self._batch.own_controls(worlds)
            else:
                spread(origin, self._batch, worlds)
                (self._q[worlds], self._v[worlds]), self._controls[worlds] = origin.observe(), origin.controls()
                self._place(worlds, None if q is None else start.q, None if v is None else start.v)
            if is_plain:
                self._exchange.keep_reset(chosen)

    def set(
        self,
        mask: ArrayLike | None = None,
        *,
        q: ArrayLike | None = None,
        v: ArrayLike | None = None,
        kp: ByName = None,
        kd: ByName = None,
        armature: ByName = None,
        damping: ByName = None,
        friction: ByName = None,
        mass_scale: ByName = None,
        payload: Mapping[str, Any] | None = None,
        com: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Change these worlds, which go on from there. The arguments are those of `rollout`; what is left out stays."""
        if all(each is None for each in (kp, kd, armature, damping, friction, mass_scale, payload, com)):
            with self._lock:
                if self._exchange.place(mask, q, v, afresh=False):
                    return
        chosen, worlds = self._chosen(mask)
        given = {"q": q, "v": v, "kp": kp, "kd": kd, "armature": armature, "damping": damping, "friction": friction}
        given_masses = {"mass_scale": mass_scale, "payload": payload, "com": com}
        new = Variations(self._stage, self._exchange.on_host("", given | given_masses), chosen).start(worlds.shape)
        if len(worlds):
            with self._lock:
                self._exchange.before_change(worlds, lasting=bool(new.properties))
                if new.properties:
                    self._batch.properties.change(worlds, new.properties)
                self._place(worlds, None if q is None else new.q, None if v is None else new.v)

    def set_force(self, name: str, force: ArrayLike, torque: ArrayLike = (0, 0, 0)) -> None:
        """Push a body at its centre of mass, or `ROBOT/LINK` at its origin, in world axes, until this is changed."""
        pushed, turned = self._exchange.rows("force", force, (3,)), self._exchange.rows("torque", torque, (3,))
        if not isinstance(name, str) or name not in self._stage.targets:
            raise unknown_name("moving body or link", name, self._stage.targets)
        with self._lock:
            self._exchange.set_force(name, pushed, turned)

    def _place(self, worlds: Indices, q: Array | None, v: Array | None) -> None:
        """What is not given stays."""
        if q is not None or v is not None:
            q = self._q[worlds].astype(float) if q is None else q
            v = self._v[worlds].astype(float) if v is None else v
            self._batch.move(worlds, q, v, self._q[worlds], self._v[worlds])
            self._q[worlds], self._v[worlds] = q, v

    def _chosen(self, mask: ArrayLike | None) -> tuple[Flags, Indices]:
        flags = np.ones(len(self), bool) if mask is None else as_real("mask", self._exchange.on_host("mask", mask))
        if flags.dtype != bool or flags.shape != (len(self),):
            found = f"{flags.dtype} of the shape {flags.shape}"
            raise TorsorError(f"mask must be None or {len(self)} bools, one for each world, but it holds {found}")
        return flags, flags.nonzero()[0]

    def _restored(self, snapshot: Snapshot) -> SingleWorld:
        if not isinstance(snapshot, Snapshot):
            raise TorsorError(f"snapshot must come from a Simulation or load_snapshot, got {type(snapshot).__name__}")
        put_back(world := SingleWorld(self._stage), snapshot)
        return world
