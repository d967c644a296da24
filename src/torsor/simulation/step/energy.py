"""Whether a substep gains or loses energy beyond the work that is put in.

Whatever acts on a robot (gravity, motors, springs, the air, rows), the sum of its impulses is by the step's own
equation

    p = M (v′ - v) + V dt,

with M and V taken at mid-step, and its work is p · (v + v′) / 2. So no force has to be listed. In exact motion that
work is the change of the kinetic energy T. The difference is the error of the explicit velocity terms V, and falls as
dt³. It feeds on itself where light limbs turn by tenths of a radian in a step, and a shorter step is the cure.

Errors are measured as shares of T.
"""

import math

from torsor.compiler.notation import by_width, call_kernel, inline, lane_by_lane, procedure
from torsor.compiler.scalar import Scalar, maximum
from torsor.dynamics.centroidal import kinetic_energy
from torsor.dynamics.joint_space import integrate
from torsor.dynamics.kinematics import Vector
from torsor.dynamics.rnea import inverse_dynamics
from torsor.model.tree import Tree
from torsor.simulation.step.world import Dof, Robot, World
from torsor.spatial.vectors import ZERO

# In each of the scene's substeps. With ten times as much, a limp humanoid that tumbles at dt = 10 ms gains 1%.
ALLOWED_ERROR = by_width(2e-4, 1e-3)
DIVERGING = 0.05  # the errors of one step that no shorter substep can mend
_MOTORS_SHARE = 0.1  # of the work that motors do and absorb: so much error is not worth a split
_ROWS_SHARE = 0.01  # what impacts may add: forces are not quite constant along a bounce
_HEAPS_SHARE = 0.75  # a heap is not converged, and springs back for a step after a hard landing
_JITTER = 4.0  # times g dt: a speed that is too small to matter
_LIKELY_ERROR = 2.0  # times the square of the largest turn in rad. A substep that passes by this guess is not audited
_OVERRATED = 3.0  # by so much is that guess too high for a driven robot, whose fastest joints are its lightest


def energy_balance(tree: Tree, q: Vector, dofs: list[Dof], next_q: Vector, next_v: Vector, dt: Scalar) -> list[Scalar]:
    """A robot's gain of kinetic energy beyond the work done on it, and the greater of that energy at the two ends."""
    v, v_middle = [dof.v for dof in dofs], [dof.v + dof.change / 2 for dof in dofs]
    q_middle = integrate(tree, q, [rate * (dt / 2) for rate in v])
    a = [(new - old) * (1 / dt) for old, new in zip(v, next_v, strict=True)]
    forces = inverse_dynamics(tree._replace(gravity=ZERO), q_middle, v_middle, a)
    work = sum(force * (old + new) for force, old, new in zip(forces, v, next_v, strict=True)) * (dt / 2)
    before, after = kinetic_energy(tree, q, v), kinetic_energy(tree, next_q, next_v)
    return [after - before - work, maximum(before, after)]


@inline
def note_error(world: World, actor: int, error: float) -> None:
    """Keep the greatest. One that is not a number counts as infinite."""
    if not error <= world.error:
        world.error, world.most_in_error = error if error == error else math.inf, actor


@inline
def _likely_error(world: World, robot: Robot) -> float:
    fastest = 0.0
    for k in range(robot.first_dof, robot.end_dof):
        fastest = max(fastest, max(abs(world.dofs[k].v), abs(world.next_v[k])))
    return _LIKELY_ERROR * (fastest * world.settings.dt) ** 2


@inline
def _excused_by_motors(world: World, robot: Robot) -> float:
    """In J."""
    power = 0.0
    for k in range(robot.first_dof, robot.end_dof):
        power += abs(world.next_tau[k] * (world.dofs[k].v + world.next_v[k]))
    return power * (_MOTORS_SHARE * world.settings.dt / 2)


@inline
def _rough_energy(world: World, robot: Robot) -> float:
    energy = 0.0
    for whitened in world.whitened[robot.first_triple : robot.end_triple]:
        energy += max(whitened.start.dot(whitened.start), whitened.free.dot(whitened.free))
    return energy / 2


@inline
def find_balance(world: World, robot: Robot, kernel: int) -> None:
    """Leave the results of one of its audit kernels in `World.balance`."""
    call_kernel(
        kernel,
        world.q[robot.first_q : robot.end_q],
        world.dofs[robot.first_dof : robot.end_dof],
        world.parameters[robot.first_parameter : robot.end_parameter],
        world.next_q[robot.first_q : robot.end_q],
        world.next_v[robot.first_dof : robot.end_dof],
        world.balance,
    )


@inline
def audit_robots(world: World, allowed: float) -> None:
    """Of a solved substep. What a robot's rows took out of it, as in a landing, excuses as great an error."""
    for index, robot in enumerate(world.robots):
        if (likely := _likely_error(world, robot)) <= allowed:
            continue
        excused = _excused_by_motors(world, robot)
        if (likely - allowed) * _rough_energy(world, robot) > _OVERRATED * excused:
            find_balance(world, robot, robot.audit_kernel)
            actor = len(world.bodies) + index
            error = abs(world.balance[0]) - excused + min(world.actors[actor].rows_work, 0.0)
            note_error(world, actor, error / world.balance[1])


@procedure
def audit_rows(world: World, root: int) -> None:
    """Rows and impacts can only take energy out of the island that has been solved, but for what prescribed motions do.

    This compares its end with that of free motion. An impact also moves the end, along forces that are taken as
    constant.
    """
    island, gain, energy, mass = world.island, 0.0, 0.0, 0.0
    for triple in island.triples:
        untouched, moved = triple.free - triple.impact_gain, triple.impact_shift * (1 / island.dt) + triple.impact_gain
        gain += (triple.velocity.dot(triple.velocity) - untouched.dot(untouched)) / 2
        gain -= (triple.free - triple.start).dot(moved)
        energy += max(triple.velocity.dot(triple.velocity), untouched.dot(untouched)) / 2
    for row in island.rows:
        gain += (row.impulse + row.impact_impulse).dot(row.prescribed)
    for mover in island.movers:
        mass += mover.mass
    excused = (
        energy * (_ROWS_SHARE if island.is_small else _HEAPS_SHARE) + mass * (_JITTER * island.gravity * island.dt) ** 2
    )
    if gain > excused and not island.closed_form:
        note_error(world, root, (gain - excused) / energy)


@inline
def _free_energy(world: World, actor: int) -> float:
    """Twice what it would end the substep with if nothing touched it."""
    if actor < len(world.bodies):
        body = world.bodies[actor]
        spin = body.free.angular.dot(body.momentum + body.angular_impulse)
        return float(body.mass * body.free.linear.dot(body.free.linear) + spin)
    robot, energy = world.robots[actor - len(world.bodies)], 0.0
    for whitened in world.whitened[robot.first_triple : robot.end_triple]:
        energy += whitened.free.dot(whitened.free)
    return energy


@lane_by_lane
def blame_source(world: World) -> None:
    """In an island whose solution has diverged, blame the actor that brought the most energy, not one that it flung."""
    root, most = world.actors[world.culprit].root, -1.0
    for index, actor in enumerate(world.actors):
        energy = _free_energy(world, index) if actor.root == root else most
        if energy > most:
            world.culprit, most = index, energy
