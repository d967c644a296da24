"""A scene as a list of joints, which is how the converters of states take it."""

from typing import NamedTuple

from torsor.simulation.setup import BASE_NV, RobotSetup, Setup
from torsor.simulation.states import initial_state, shares, state_sizes

_BASE_NQ = 7


class SceneJoint(NamedTuple):
    kind: str
    q: slice
    v: slice


class SceneJoints:
    """A robot's are named ROBOT/JOINT. A floating base or a free body is one more, named like its robot or body.

    A kinematic body has none, as in MuJoCo, where it is a mocap body. `start` has its place.
    """

    floating = False

    def __init__(self, setup: Setup, order: tuple[str, ...]) -> None:
        self.start = initial_state(setup)[0]
        self.nq, self.nv = state_sizes(setup)
        self._joints: dict[str, SceneJoint] = {}
        for owner, _, q_part, v_part, _ in shares(setup):
            if owner.model.floating if isinstance(owner, RobotSetup) else not owner.kinematic:
                self._add(owner.name, "floating", slice(0, _BASE_NQ), slice(0, BASE_NV), q_part.start, v_part.start)
            if isinstance(owner, RobotSetup):
                for name, (q, v) in owner.model._slices.items():
                    self._add(f"{owner.name}/{name}", owner.model.joint(name).kind, q, v, q_part.start, v_part.start)
        self.joint_names = order or tuple(self._joints)

    def _add(self, name: str, kind: str, q: slice, v: slice, first_q: int, first_v: int) -> None:
        q, v = slice(first_q + q.start, first_q + q.stop), slice(first_v + v.start, first_v + v.stop)
        self._joints[name] = SceneJoint(kind, q, v)

    def joint(self, name: str) -> SceneJoint:
        return self._joints[name]

    def q_index(self, joint: str) -> slice:
        return self._joints[joint].q

    def v_index(self, joint: str) -> slice:
        return self._joints[joint].v
