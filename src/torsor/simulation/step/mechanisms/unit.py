"""The mechanisms' code, which the step calls by address."""

from torsor.compiler.notation import procedure
from torsor.compiler.unit import Unit
from torsor.simulation.step.mechanisms.calls import ADD, ELIMINATE
from torsor.simulation.step.mechanisms.closing import close
from torsor.simulation.step.mechanisms.elimination import add_mechanism, eliminate
from torsor.simulation.step.world import World


@procedure
def run_task(world: World) -> None:
    """An entry starts in all lanes, so the caller marks its own."""
    work = world.mechanisms
    if work.is_running:
        work.is_running = False
        index = work.of_actor[work.actor]
        mechanism, part = work.mechanisms[index], work.parts[index]
        if work.task == ADD:
            add_mechanism(world, mechanism, part)
        elif mechanism.end_equality > mechanism.first_equality:
            if work.task == ELIMINATE:
                eliminate(world, mechanism, part)
            else:
                close(world, mechanism, part)


MECHANISMS = Unit(run_task, notice="torsor: compiling the simulator's loops and springs. The result is kept.")
