"""A scene in motion, one step at a time."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from torsor.compiler.notation import NONE
from torsor.constraints.contact import SLOP
from torsor.core.arrays import Array, as_item
from torsor.core.errors import DivergenceError, SingularError, TorsorError, unknown_name, warn
from torsor.core.limits import checked_count
from torsor.core.locks import ForkSafeLock
from torsor.model import Model
from torsor.simulation import snapshot
from torsor.simulation.scene import Scene
from torsor.simulation.snapshot import Snapshot
from torsor.simulation.states import with_unit_quaternions
from torsor.simulation.worlds.single import SingleWorld
from torsor.simulation.worlds.stage import Stage

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_BURST_SECONDS = 0.05  # in compiled code, between chances for Ctrl-C and for progress


class Contact(NamedTuple):
    """A point where two bodies or links touch, in world axes. The normal points from b to a; the force is on a."""

    a: str
    b: str
    point: Array
    normal: Array
    gap: float
    force: Array


def as_scene(scene: Scene | Model) -> Scene:
    if not isinstance(scene, Scene | Model):
        raise TorsorError(f"expected a torsor.Scene or a model, got {type(scene).__name__}; load_scene reads a file")
    return Scene.from_model(scene) if isinstance(scene, Model) else scene


class Simulation:
    """`q` and `v` hold the robots in order, then each free body like a floating base. Assign to them to move things."""

    def __init__(self, scene: Scene | Model) -> None:
        self._scene = as_scene(scene)
        self._world = world = SingleWorld(Stage(self._scene._setup))
        self._controls: Array = world.controls()
        self._placed: tuple[Array, Array] | None = world.stage.q, world.stage.v  # as given, until a step is taken
        self._burst, self._warned = 1, False
        self._lock = ForkSafeLock()  # compiled code runs without the GIL

    def __reduce__(self) -> tuple[object, ...]:
        return _resumed, (self._scene, self.snapshot())

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def time(self) -> float:
        return float(self._world.steps * self._scene.dt)

    @property
    def residual(self) -> float:
        """By how much, in m/s, the last step's solution missed the contact law at its worst point."""
        return float(self._world.residual)

    @property
    def controls(self) -> Array:
        """In the order of `scene.control_names`; they hold until changed. Assign to it, or to its entries."""
        return self._controls

    @controls.setter
    def controls(self, controls: ArrayLike) -> None:
        self._controls[...] = as_item("controls", controls, self._controls.shape)

    @property
    def sensors(self) -> dict[str, Array]:
        """Each sensor's reading by name. All are computed whenever this is read."""
        with self._lock:
            return self._world.sensors()

    @property
    def activations(self) -> Array:
        """For each of the scene's actuators, robot by robot; zero for one that has none. Assign to it to set them."""
        with self._lock:
            return self._world.view("actuators", "activation").copy()

    @activations.setter
    def activations(self, activations: ArrayLike) -> None:
        checked = as_item("activations", activations, self._world.stage.activations.shape)
        with self._lock:
            self._world.view("actuators", "activation")[...] = checked

    @property
    def actuator_forces(self) -> Array:
        """What each of them gave in the last step."""
        with self._lock:
            return self._world.view("actuators", "force").copy()

    def _observe(self) -> tuple[Array, Array]:
        with self._lock:
            return self._world.observe()

    @property
    def q(self) -> Array:
        return self._observe()[0]

    @q.setter
    def q(self, q: ArrayLike) -> None:
        self._place(q=with_unit_quaternions(self._scene._setup, as_item("q", q, self._world.stage.q.shape)))

    @property
    def v(self) -> Array:
        return self._observe()[1]

    @v.setter
    def v(self, v: ArrayLike) -> None:
        self._place(v=as_item("v", v, self._world.stage.v.shape).copy())

    def _place(self, q: Array | None = None, v: Array | None = None) -> None:
        """What is not given stays. A state that was just given is not read back, so it keeps every bit."""
        with self._lock:
            old_q, old_v = self._placed or self._world.observe()
            self._placed = old_q if q is None else q, old_v if v is None else v
            self._world.move(*self._placed, old_q, old_v)

    def set_force(self, name: str, force: ArrayLike, *, torque: ArrayLike = (0, 0, 0)) -> None:
        """Push a body at its centre of mass, or `ROBOT/LINK` at its origin, in world axes, until this is changed."""
        pushed, turned = as_item("force", force, (3,)), as_item("torque", torque, (3,))
        if not isinstance(name, str) or name not in self._world.stage.targets:
            raise unknown_name("moving body or link", name, self._world.stage.targets)
        with self._lock:
            self._world.set_force(name, pushed, turned)

    def step(self, n: int = 1) -> None:
        """Take `n` steps. One that diverges raises `DivergenceError`, and leaves the state as it was before it."""
        self._send_controls()
        for _ in self._bursts(checked_count("n", n, least=0)):
            pass

    def _send_controls(self) -> None:
        if len(self._controls):
            if not all(map(math.isfinite, self._controls.tolist())):
                bad = int(np.argmin(np.isfinite(self._controls)))
                raise TorsorError(
                    f"the control {self._scene.control_names[bad]!r} is {self._controls[bad]} at t = {self.time:g} s"
                )
            self._world.set_controls(self._controls)

    def _bursts(self, steps: int) -> Iterator[None]:
        """Take the steps in compiled runs of about equal time, and yield after each."""
        while steps > self._burst:
            count, start = self._burst, time.perf_counter()
            self._run(count)
            steps -= count
            self._burst = max(1, min(4 * count, int(count * _BURST_SECONDS / (time.perf_counter() - start + 1e-9))))
            yield
        self._run(steps)
        yield

    def _run(self, steps: int) -> None:
        if steps and self._placed and not self._world.steps:
            self._world.stage.crowding.check(self._placed[0][None])
        with self._lock:
            culprit, self._placed = self._world.run(steps), None if steps else self._placed
        if culprit != NONE:
            raise self._failure(culprit)
        if not self._warned and self._world.unconverged:
            self._warned = True
            warn(
                f"the contact solver did not converge in a step before t = {self.time:g} s, as in dense heaps; "
                "the residual says by how much. This is reported once"
            )

    def _failure(self, actor: int) -> TorsorError:
        stage, when = self._world.stage, f"at t = {self.time:.6} s"
        cause = ": it gained energy beyond the work put in" if self._world.gained_energy else ""
        if actor < len(stage.bodies):
            return DivergenceError(
                f"body {stage.bodies[actor].name!r} diverged {when}{cause}; check its forces, or lower dt"
            )
        name = stage.robots[actor - len(stage.bodies)].setup.name
        try:
            self._world.repeat_kernel(actor - len(stage.bodies))
        except SingularError as error:
            return SingularError(f"robot {name!r} cannot move {when}: {error}")
        except TorsorError:
            pass  # an overflow, which is the divergence itself
        return DivergenceError(f"robot {name!r} diverged {when}{cause}; lower dt, or its gains and torques")

    def contacts(self) -> list[Contact]:
        """The points that touched or carried force in the last step, as they were at its start."""
        colliders = self._world.stage.colliders
        with self._lock:
            found = self._world.listed_contacts()
        names, sizes = (
            colliders.listed_names(),
            colliders.geometry.colliders["solid"]["size"][np.argsort(colliders.listed)],
        )
        force = (found["impulse"] + found["impact_impulse"]) / self._scene.dt
        touching = force.any(axis=1) | (found["gap"] <= SLOP * np.minimum(sizes[found["a"]], sizes[found["b"]]))
        points = (found["point_a"] + found["point_b"]) / 2
        return [
            Contact(names[each["a"]], names[each["b"]], point, each["normal"], float(each["gap"]), pushed)
            for each, point, pushed in zip(found[touching], points[touching], force[touching], strict=True)
        ]

    def snapshot(self) -> Snapshot:
        """The whole state. Restoring it, here or in another process on the same kind of CPU, replays bit for bit."""
        with self._lock:
            self._send_controls()
            return snapshot.take(self._world)

    def restore(self, state: Snapshot) -> None:
        with self._lock:
            snapshot.put_back(self._world, state)
            self._controls[...], self._placed = self._world.controls(), None


def _resumed(scene: Scene, state: Snapshot) -> Simulation:
    simulation = Simulation(scene)
    simulation.restore(state)
    return simulation
