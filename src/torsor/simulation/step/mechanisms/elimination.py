"""Taking a mechanism's equalities out of its island's problem.

The equalities ask for Y z = 0 at the end of the step, with Y taken at its middle. In whitened coordinates their
impulses are an orthogonal projection,

    P = 1 - Yᵀ K⁻¹ Y,    K = Y Yᵀ.

So the free velocity becomes P z, and the blocks y of every other row become y P. Whatever impulses the solver then
gives those rows, in an impact, in its sweeps or in push-out, the equalities hold to rounding, at any ratio of masses.

A contact's y is that of the step's start, where the directions that the loops allow are a little different. It is first
projected there. Otherwise a contact that the loops already keep from closing would resist the mechanism's own motion.
"""

from torsor.compiler.notation import Shared, by_width, inline, procedure
from torsor.constraints.row import DRY_FRICTION, LIMIT, Row, finish_row
from torsor.simulation.step.islands import add_mover
from torsor.simulation.step.mechanisms.bending import note_bend
from torsor.simulation.step.mechanisms.placing import place_ahead, spring_gap
from torsor.simulation.step.mechanisms.projection import factorise, linearise, project, rate_of
from torsor.simulation.step.mechanisms.records import SPRING, IslandPart, Mechanism
from torsor.simulation.step.mechanisms.stops import add_stop
from torsor.simulation.step.world import World
from torsor.solver.island import add_triple
from torsor.spatial.vectors import ZERO, ZERO_MATRIX, Vec3

_HELD = by_width(1e-14, 1e-8)  # of a row's response without the equalities: what is left of it is rounding


@inline
def _whiten_at_middle(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """A free body's inertia is that of mid-step, as a robot's is. This also finds how far things turn."""
    work, island, fastest = world.mechanisms, world.island, 0.0
    for member in work.members[mechanism.first_member : mechanism.end_member]:
        if member.actor < len(world.bodies):
            body, mover = world.bodies[member.actor], island.movers[world.actors[member.actor].mover]
            angular, turning = (
                work.poses[member.first_pose].rotation @ body.inverse_root,
                island.triples[mover.first_triple],
            )
            mover.angular = work.spins[member.first_pose] = angular
            turning.start, turning.free = angular.T @ body.momentum, angular.T @ (body.momentum + body.angular_impulse)
            fastest = max(fastest, body.start.angular.norm())
        else:
            robot = world.robots[member.actor - len(world.bodies)]
            for k in range(robot.first_dof, robot.end_dof):
                if work.turns[k] and work.is_in_equality[k]:
                    fastest = max(fastest, abs(world.dofs[k].v))
    part.turn, part.bend, part.lost = fastest * world.settings.dt, 0.0, 0.0


@inline
def _project_velocities(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """At the start a slack triple has whatever its soft equality lacks, so that this changes nothing there."""
    work, triples = world.mechanisms, world.island.triples
    for k in range(mechanism.first_triple, mechanism.end_triple):
        work.scratch[k] = triples[k + part.offset].start
        work.velocity[k] = work.unconstrained[k] = triples[k + part.offset].free
    for index in range(mechanism.first_soft, mechanism.end_equality):
        lacking = rate_of(world, index, work.middle.Y, work.scratch) + work.middle.rows[index].bias
        work.scratch[mechanism.first_slack + index - mechanism.first_soft] = -lacking
    project(world, mechanism, work.middle, work.scratch, True)
    note_bend(world, mechanism, part, work.scratch, False)
    project(world, mechanism, work.middle, work.velocity, True)
    for k in range(mechanism.first_triple, mechanism.end_triple):
        triples[k + part.offset].start, triples[k + part.offset].free = work.scratch[k], work.velocity[k]


@inline
def add_mechanism(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """Add its movers to the island side by side, with their own rows, and project their velocities."""
    work, island = world.mechanisms, world.island
    work.projected.clear()
    part.offset = len(island.triples) - mechanism.first_triple
    for member in work.members[mechanism.first_member : mechanism.end_member]:
        add_mover(world, member.actor)
    for _ in range(mechanism.first_slack, mechanism.end_triple):
        add_triple(island, ZERO, ZERO)
    if mechanism.has_springs or mechanism.end_stop > mechanism.first_stop:
        place_ahead(world, mechanism, 0.0)
        for stop in work.stops[mechanism.first_stop : mechanism.end_stop]:
            add_stop(world, stop, part.offset)
        for index in range(mechanism.first_soft, mechanism.end_equality):
            if work.equalities[index].kind == SPRING:
                work.start_gaps[index] = spring_gap(world, work.equalities[index])
    if mechanism.end_equality > mechanism.first_equality:
        place_ahead(world, mechanism, 0.5)
        _whiten_at_middle(world, mechanism, part)
        linearise(world, mechanism, part, 0.5, work.middle)
        factorise(world, mechanism, work.middle)
        _project_velocities(world, mechanism, part)


@inline
def is_held(world: World, mechanism: Mechanism, triple: int) -> bool:
    """Whether this number is that of one of the mechanism's triples, and an equality has it."""
    return mechanism.first_triple <= triple < mechanism.end_triple and world.mechanisms.is_held[triple]


@inline
def _meets_equalities(world: World, mechanism: Mechanism, part: IslandPart, row: Row) -> bool:
    meets = False
    for block in world.island.blocks[row.first_block : row.end_block]:
        meets |= is_held(world, mechanism, block.triple - part.offset)
    return meets


@inline
def _join_movers(world: World, mechanism: Mechanism, part: IslandPart) -> bool:
    """An impulse on one member now moves the others, so the first mover takes all their triples and rows.

    Gives whether any row has a triple that an equality has.
    """
    island, first = world.island, world.actors[world.mechanisms.members[mechanism.first_member].actor].mover
    end, mass, has_rows = first + mechanism.end_member - mechanism.first_member, 0.0, False
    for mover in island.movers[first:end]:
        mover.is_rigid, mover.end_triple, mass = False, mover.first_triple, mass + mover.mass
    island.movers[first].end_triple, island.movers[first].mass = mechanism.end_triple + part.offset, mass
    for row in island.rows:
        if first <= row.a < end:
            row.a, row.is_articulated = first, True
        if first <= row.b < end:
            row.b, row.is_articulated = first, True
        has_rows |= _meets_equalities(world, mechanism, part, row)
    return has_rows


@inline
def _new_blocks(world: World, mechanism: Mechanism, part: IslandPart, row: Row) -> int:
    """Those that it keeps, and then zeros for each triple that is held. Gives the first of the latter."""
    blocks, old_first, old_end = world.island.blocks, row.first_block, row.end_block
    row.first_block = len(blocks)
    for index in range(old_first, old_end):
        if not is_held(world, mechanism, blocks[index].triple - part.offset):
            block = blocks.push()
            block.triple, block.Y = blocks[index].triple, blocks[index].Y
    first_held = len(blocks)
    for k in range(mechanism.first_triple, mechanism.end_triple):
        if world.mechanisms.is_held[k]:
            block = blocks.push()
            block.triple, block.Y = k + part.offset, ZERO_MATRIX
    row.end_block = len(blocks)
    return first_held


@procedure
def _project_row(world: World, mechanism: Mechanism, part: IslandPart, index: Shared[int]) -> None:
    work, blocks, row = world.mechanisms, world.island.blocks, world.island.rows[index]
    y, old = work.scratch, work.projected.push()
    old.row, old.first_block, old.end_block = index, row.first_block, row.end_block
    first_held = _new_blocks(world, mechanism, part, row)
    for axis in range(1 if row.kind == LIMIT or row.kind == DRY_FRICTION else 3):
        direction, left = Vec3(float(axis == 0), float(axis == 1), float(axis == 2)), 0.0
        for block in blocks[first_held : row.end_block]:
            y[block.triple - part.offset] = ZERO
        for block in blocks[old.first_block : old.end_block]:
            if is_held(world, mechanism, block.triple - part.offset):
                y[block.triple - part.offset] += block.Y.T @ direction
        added = project(world, mechanism, work.edge, y, False)
        row.prescribed += direction * (added + project(world, mechanism, work.middle, y, False))
        for block in blocks[first_held : row.end_block]:
            left += y[block.triple - part.offset].dot(y[block.triple - part.offset])
        if left > _HELD * row.K.trace():
            for block in blocks[first_held : row.end_block]:
                block.Y += direction.outer(y[block.triple - part.offset])
    finish_row(row, blocks)


@inline
def eliminate(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """Once the island has all its rows."""
    work = world.mechanisms
    part.first_projected = len(work.projected)
    if _join_movers(world, mechanism, part):
        place_ahead(world, mechanism, 0.0)
        linearise(world, mechanism, part, 0.0, work.edge)
        factorise(world, mechanism, work.edge)
        for index, row in enumerate(world.island.rows):
            if _meets_equalities(world, mechanism, part, row):
                _project_row(world, mechanism, part, index)
    part.end_projected = len(work.projected)
