"""A robot's step if nothing touches it, over any scalar.

    A Δv = dt (τ - V - G),    with A = M + dt Σ slope Jᵀ J,

where the sum is over its springs, dampers and motors that are not saturated (implicit.py), and τ is their torque at
Δv = 0. M, V and G are taken at mid-step: at q + v dt/2, and at v plus half of the last step's change. With q advanced
by (v + v′)/2 that is position Verlet: of second order, and without the steady energy gain of Euler's method. Rows act
through A, so all these forces stay implicit in contact.
"""

from typing import NamedTuple

from torsor.compiler.scalar import Scalar, is_zero, where
from torsor.dynamics.crba import mass_matrix
from torsor.dynamics.factor import Factor, Whitening
from torsor.dynamics.forces.fluid import drag_inertias, drag_torques
from torsor.dynamics.forces.gravcomp import gravcomp_torques
from torsor.dynamics.forces.pose import Length, Pose
from torsor.dynamics.forces.springs import Response, spring_forces
from torsor.dynamics.frames import Loads
from torsor.dynamics.joint_space import integrate
from torsor.dynamics.kinematics import Matrix, Vector
from torsor.dynamics.rnea import inverse_dynamics
from torsor.model.tree import Tree
from torsor.simulation.step.implicit import Linearized, Linearizer
from torsor.simulation.step.motors import Drivetrain, Motor, MotorSum, acting_part, assumed_motors, held
from torsor.simulation.step.speed_limits import ON_LINE, SpeedLimit


class FreeStep(NamedTuple):
    change: Vector  # Δv, whitened
    whitening: Whitening  # of A
    motors: list[Motor]
    sums: list[MotorSum]


def _add(law: Linearized, tau: list[Scalar], A: Matrix, dt: Scalar) -> None:
    for k, entry in law.jacobian.items():
        tau[k] = tau[k] + entry * law.force
        for j in (j for j in law.jacobian if j <= k and not is_zero(law.slope)):
            A[k][j] = A[j][k] = A[k][j] + entry * (dt * law.slope) * law.jacobian[j]


def _with_drag(pose: Pose, v: Vector, drivetrain: Drivetrain, dt: Scalar) -> Tree:
    gained, bodies = drag_inertias(pose, v, drivetrain.forces, dt), enumerate(pose.tree.bodies)
    heavier = (body._replace(inertia=body.inertia + gained[i]) if i in gained else body for i, body in bodies)
    return pose.tree._replace(bodies=tuple(heavier))


def _motor_torques(motors: list[Motor], sums: list[MotorSum], drivetrain: Drivetrain, A: Matrix, dt: Scalar) -> Vector:
    """At Δv = 0. It adds their slopes to A, but for those of saturated motors and at saturated joints."""
    tau = [each.offset for each in sums]
    for motor, bounds in zip(motors, drivetrain.force_ranges, strict=True):
        force, slope = held(motor.saturation, bounds, motor.force), where(motor.saturation == 0, motor.slope, 0)
        _add(Linearized(acting_part(motor, sums), force, slope), tau, A, dt)
    for k, ((_, saturation, steepness, brakes), bounds) in enumerate(zip(sums, drivetrain.torque_ranges, strict=True)):
        tau[k] = held(saturation, bounds, tau[k])
        if bounds is not None and k in drivetrain.top_speeds:
            limit = SpeedLimit(drivetrain.top_speeds[k], steepness, brakes, bounds)
            tau[k] = limit.torque(saturation, tau[k], drivetrain.dofs[k].v)
            A[k][k] = A[k][k] + dt * where(abs(saturation) == ON_LINE, steepness, 0)
    return tau


def free_step(tree: Tree, q: Vector, drivetrain: Drivetrain, saturations: Vector, dt: Scalar, loads: Loads) -> FreeStep:
    dofs, forces, v = drivetrain.dofs, drivetrain.forces, [dof.v for dof in drivetrain.dofs]
    middle = Pose(tree, integrate(tree, q, [rate * (dt / 2) for rate in v]))
    bias = inverse_dynamics(tree, middle.q, [dof.v + dof.change / 2 for dof in dofs], [0] * tree.nv, loads)
    A = mass_matrix(_with_drag(middle, v, drivetrain, dt), middle.q)
    linearized, (tau, driven_lift) = (
        Linearizer(tree, A, dofs, dt, drivetrain.usual_dt),
        gravcomp_torques(middle, forces),
    )

    dampers = [(Length(0, {k: 1}), Response(-dof.damping * dof.v, 0, dof.damping)) for k, dof in enumerate(dofs)]
    for length, response in [*spring_forces(middle, v, forces), *dampers]:
        _add(linearized(length, response), tau, A, dt)
    motors, sums = assumed_motors(middle, linearized, drivetrain, driven_lift, saturations, dt)
    each = zip(tau, drag_torques(middle, v, forces), _motor_torques(motors, sums, drivetrain, A, dt), bias, strict=True)
    impulse = [dt * (own + drag + driven - needed) for own, drag, driven, needed in each]

    whitening = Whitening(Factor(tree, A, middle.X_up))
    return FreeStep(whitening.of_force(impulse), whitening, motors, sums)
