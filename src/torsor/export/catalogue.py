"""The functions of a robot that can be exported, and the choice among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from torsor.compiler.program import Function
from torsor.core.errors import TorsorError, listing, unknown_name
from torsor.dynamics import control_functions as control
from torsor.dynamics import functions
from torsor.dynamics.binding import Algorithm
from torsor.model import Model


class Item(NamedTuple):
    algorithm: Algorithm
    summary: str
    default: bool = True
    options: tuple[str, ...] | None = None  # what follows the frame, for an algorithm that takes one

    @property
    def takes_frame(self) -> bool:
        return self.options is not None

    def function(self, model: Model, frame: str | None) -> Function:
        algorithm = self.algorithm
        if self.options is None:
            return algorithm.kernel(model).function
        options = (frame, *self.options)

        def at_frame(*arguments: Any) -> Any:
            return algorithm.function(*arguments, *options)

        bound = Algorithm(
            at_frame, " ".join(algorithm.inputs), regroup=False, unweld=False, with_loops=None, **algorithm.outputs
        )
        return bound.kernel(model).function


def _in_both_axes(name: str, algorithm: Algorithm, summary: str, *, default: bool = True) -> dict[str, Item]:
    return {
        name: Item(algorithm, f"{summary}, in world axes.", default, ("world",)),
        f"local_{name}": Item(algorithm, f"{summary}, in the frame's own axes.", False, ("local",)),
    }


CATALOGUE = {
    "inverse_dynamics": Item(functions.INVERSE_DYNAMICS, "tau = M(q) a + V(q, v) + G(q), without joint friction."),
    "forward_dynamics": Item(functions.FORWARD_DYNAMICS, "The a for which inverse dynamics gives tau."),
    "mass_matrix": Item(functions.MASS_MATRIX, "M(q), with both triangles."),
    "coriolis_forces": Item(functions.CORIOLIS_FORCES, "V(q, v): Coriolis, centrifugal and gyroscopic forces."),
    "gravity_forces": Item(functions.GRAVITY_FORCES, "G(q): the tau that holds the robot still."),
    "joint_friction": Item(functions.JOINT_FRICTION, "Damping and dry friction, with the sign of v; add it to tau."),
    "integrate": Item(functions.INTEGRATE, "The configuration reached from q at the velocity dq in unit time."),
    "difference": Item(functions.DIFFERENCE, "The dq that integrates q0 to q1."),
    "center_of_mass": Item(functions.CENTER_OF_MASS, "The centre of mass of every link, in world coordinates."),
    "momentum": Item(functions.MOMENTUM, "Angular momentum about the centre of mass, then linear, in world axes."),
    "kinetic_energy": Item(functions.KINETIC_ENERGY, "Half of v' M v."),
    "potential_energy": Item(functions.POTENTIAL_ENERGY, "-m g . c, for the whole mass m with its centre at c."),
    "coriolis_matrix": Item(functions.CORIOLIS_MATRIX, "C(q, v): C v = V, and dM/dt - 2 C is skew.", False),
    "inverse_mass_matrix": Item(control.INVERSE_MASS_MATRIX, "The inverse of M(q).", False),
    "centroidal_momentum_matrix": Item(control.CENTROIDAL_MATRIX, "The A for which A v is the momentum.", False),
    "inverse_dynamics_derivatives": Item(control.INVERSE_DERIVATIVES, "Of tau by q (as integrated), v and a.", False),
    "forward_dynamics_derivatives": Item(control.FORWARD_DERIVATIVES, "Of a by q (as integrated), v and tau.", False),
    "regressor": Item(control.REGRESSOR, "The Y that gives inverse dynamics from the inertial parameters.", False),
    "frame_pose": Item(functions.FRAME_POSE, "The matrix that takes points from the frame to the world.", True, ()),
    **_in_both_axes("frame_velocity", functions.FRAME_VELOCITY, "The angular velocity, then that of the origin"),
    **_in_both_axes("jacobian", functions.JACOBIAN, "The J for which J v is the frame's velocity"),
    **_in_both_axes("jacobian_dot_v", control.JACOBIAN_DOT_V, "The rate of J, times v", default=False),
    **_in_both_axes(
        "frame_acceleration",
        functions.FRAME_ACCELERATION,
        "The angular acceleration, then the classical one of the origin, without gravity",
        default=False,
    ),
}

_DEFAULTS = [name for name, entry in CATALOGUE.items() if entry.default]
_GROUPS = {"default": _DEFAULTS, "all": list(CATALOGUE)}


def choose(requests: Sequence[str], has_frames: bool) -> dict[str, Item]:
    """The entries that names and groups ask for. Frames get the default functions unless some are asked for."""
    for request in requests:
        if request not in CATALOGUE and request not in _GROUPS:
            raise unknown_name("function", request, [*_GROUPS, *CATALOGUE])
    if not has_frames and (unmet := [name for name in requests if name in CATALOGUE and CATALOGUE[name].takes_frame]):
        raise TorsorError(f"no frame is given for {listing(unmet)}; name the links to export it for")
    names = {name for request in requests for name in _GROUPS.get(request, [request])}
    if has_frames and not any(CATALOGUE[name].takes_frame for name in names):
        names.update(name for name in _DEFAULTS if CATALOGUE[name].takes_frame)
    if not names:
        raise TorsorError("functions is empty; name some, or the group 'default'")
    return {name: entry for name, entry in CATALOGUE.items() if name in names}
