"""The derivative of each row's K, and of the step sizes that follow from it.

Those only guide the solver's iterations, so a solution does not depend on them, and they begin as constants. They get
their derivative where the iterations themselves are recorded: in push-out, which stops early, and in a solve that has
many solutions.
"""

from torsor.compiler.adjoint.marks import constant, value_of
from torsor.compiler.notation import Buffer, inline, procedure
from torsor.constraints import row as rows
from torsor.constraints.row import Block, Row, has_tangents
from torsor.solver import push_out
from torsor.solver.island import Island


@constant
def finish_row(row: Row, blocks: Buffer[Block]) -> None:
    rows.finish_row(row, blocks)


@procedure
def differentiate_responses(island: Island) -> None:
    for row in island.rows:
        last_step = row.normal_step
        rows.finish_row(row, island.blocks)
        if not has_tangents(row) and row.normal_step > 0:  # a joint's weight is in proportion to its step
            row.weight += value_of(row.weight / row.normal_step) * (row.normal_step - last_step)


@inline
def before_push_out(island: Island) -> None:
    differentiate_responses(island)
    push_out._set_solution_aside(island)
