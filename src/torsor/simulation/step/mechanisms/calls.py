"""What the step asks of the mechanisms' unit. `World.leaders` is empty in a scene that has no mechanism."""

from torsor.compiler.notation import NONE, call_entry, inline
from torsor.simulation.step.world import World

ADD, ELIMINATE, CLOSE = range(3)  # before the island has its contacts, before it is solved, and after


@inline
def is_in_mechanism(world: World, actor: int) -> bool:
    return len(world.leaders) > 0 and world.leaders[actor] != NONE


@inline
def call_mechanism(world: World, task: int, actor: int) -> None:
    """For the mechanism whose first actor this is, if there is one."""
    if world.leaders[actor] == actor:
        work = world.mechanisms
        work.task, work.actor, work.is_running = task, actor, True
        call_entry(work.entry, world)
