"""Which values of a procedure can differ between lanes, and where the lanes can part.

A value is *varying* if it is loaded from lanes, is a parameter that is not `Shared`, or is computed from such values.
The lanes part at an `If` on a varying condition. They reach the end of a `Scope` at different times if an `Exit` to it
stands within such an `If`, or within another such scope. The variables that carry values out of both are varying too.
"""

from collections.abc import Callable

from torsor.compiler.ir.layout import Address, Storage
from torsor.compiler.ir.operations import (
    LOWEST,
    Assign,
    Call,
    CallKernel,
    Exit,
    If,
    IsPresent,
    ItemAddress,
    Load,
    Member,
    NotationError,
    Parameter,
    Procedure,
    Read,
    Resize,
    Returned,
    Scope,
    Statements,
    Store,
    Variable,
    bodies_of,
    kind_of,
)
from torsor.compiler.program import operands_of


class Divergence:
    """Of a procedure that runs in lanes. `of_callee` gives the same for those that it calls in lanes."""

    def __init__(self, procedure: Procedure, of_callee: Callable[[Procedure], "Divergence"]) -> None:
        self.procedure, self._of_callee = procedure, of_callee
        self.varying: set[int] = set()  # nodes
        self.divergent: set[If | Scope] = set()
        self.varying_variables: set[Variable] = set()
        self.merged: set[Variable] = set()  # those that each lane assigns in its own time
        known = -1
        while known != (known := len(self.varying) + len(self.divergent) + len(self.varying_variables)):
            self._visit(procedure.body, [])
        self._refuse_what_lanes_cannot_do()

    def _visit(self, statements: Statements, around: list[If | Scope]) -> None:
        nodes = self.procedure.nodes
        for index in statements:
            operation = nodes[index][0]
            if index not in self.varying and self._varies(index):
                self.varying.add(index)
            if type(operation) is str:
                continue
            if type(operation) is Assign and index in self.varying:
                self.varying_variables.add(operation.variable)
            elif type(operation) is If and index in self.varying:
                self._diverge(operation)
            elif type(operation) is Exit and self.divergent.intersection(around[around.index(operation.scope) + 1 :]):
                self._diverge(operation.scope)
            for body in bodies_of(operation):
                self._visit(body, [*around, operation] if type(operation) in (If, Scope) else around)

    def _diverge(self, construct: If | Scope) -> None:
        self.divergent.add(construct)
        self.merged.update(construct.variables)
        self.varying_variables.update(construct.variables)

    def _varies(self, index: int) -> bool:
        node = self.procedure.nodes[index]
        match node[0]:
            case str(name):
                return name != LOWEST and any(ref >> 1 in self.varying for ref in node[1:])
            case Parameter(shared=shared):
                return not shared
            case Load(slot) | IsPresent(slot):
                return slot.stored.storage is not Storage.SINGLE
            case Read(variable):
                return variable in self.varying_variables
            case CallKernel():
                return True
            case Returned(position):
                callee = self.procedure.nodes[node[1] >> 1][0].procedure
                return callee.lane_by_lane or callee.results[position] >> 1 in self._of_callee(callee).varying
        return any(ref >> 1 in self.varying for ref in operands_of(node))

    def _refuse_what_lanes_cannot_do(self) -> None:
        for index, node in enumerate(self.procedure.nodes):
            if fault := self._fault(index):
                place = self.procedure.places.get(index, self.procedure.name)
                raise NotationError(f"{place}: {fault}; do it in a procedure that runs lane by lane")
            if type(node[0]) is Member and node[0].record.is_separate(node[0].name):
                raise NotationError(f"{self.procedure.name} must run lane by lane to reach {node[0].name!r}")

    def _fault(self, index: int) -> str:
        if index not in self.varying:
            return ""
        node = self.procedure.nodes[index]
        match node[0]:
            case ItemAddress():
                return "the index can differ between lanes"
            case Resize():
                return "the length can differ between lanes"
            case Store(slot) if slot.stored.storage is Storage.SINGLE:
                return "a value that can differ between lanes is stored in shared memory"
            case Call(callee):
                arguments = zip(callee.parameters, node[1:], strict=True)
                if any(parameter.shared and ref >> 1 in self.varying for parameter, ref in arguments):
                    return f"a shared argument of {callee.name} can differ between lanes"
        return "the record can differ between lanes" if kind_of(node) is Address else ""
