"""The blends that lanes can do without, where their paths meet.

A variable carries a value out of an `If` or a `Scope`, and each path blends its own into it. Often one path only hands
on what was there before, as the empty side of an `if` does. That value is the variable's *default*. It starts with it
in all lanes, and that path does nothing, so a branch that no lane takes costs one test.
"""

from collections import defaultdict

from torsor.compiler.graph import Ref
from torsor.compiler.ir.divergence import Divergence
from torsor.compiler.ir.lowering import walk
from torsor.compiler.ir.operations import Assign, If, Read, Variable, bodies_of


class Defaults:
    """Of a procedure that runs in lanes."""

    def __init__(self, divergence: Divergence) -> None:
        self._nodes = nodes = divergence.procedure.nodes
        assigned: defaultdict[Variable, list[Ref]] = defaultdict(list)
        for operation, *operands in nodes:
            if type(operation) is Assign:
                assigned[operation.variable] += operands
        self.values: dict[Variable, Ref] = {}
        self._set_by_one_side: set[Variable] = set()
        for construct in (each for each in divergence.divergent if each.variables):
            inside = {index for body in bodies_of(construct) for index in walk(nodes, body)}
            for variable in construct.variables:
                if earlier := [ref for ref in assigned[variable] if ref >> 1 not in inside]:
                    self.values[variable] = earlier[0]
                if len(earlier) == 1 and type(construct) is If:
                    self._set_by_one_side.add(variable)

    def is_kept_by(self, variable: Variable, ref: Ref) -> bool:
        """Whether a side of an `If` hands on an inner variable with the same default, which the other lanes hold."""
        source = self._nodes[ref >> 1][0]
        if variable not in self._set_by_one_side or type(source) is not Read or ref & 1:
            return False
        return self.values.get(source.variable) == self.values[variable]
