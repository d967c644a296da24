"""Removing what a procedure does not need, and fusing its multiply-adds. Every target gets the same result."""

from collections import defaultdict
from collections.abc import Iterator

from torsor.compiler.graph import Node, Ref
from torsor.compiler.ir.operations import (
    EFFECTS,
    Assign,
    NotationError,
    Procedure,
    Read,
    Statements,
    Variable,
    bodies_of,
    is_constant,
)
from torsor.compiler.program import LONGEST_WAIT, Fusion, operands_of


def lower(procedure: Procedure, fuse: bool) -> None:
    """In place."""
    nodes = procedure.nodes
    uses, live_variables = _uses(procedure)
    fusion, places = Fusion(nodes, fuse), {}
    for index, node in enumerate(nodes):
        if uses[index] and is_constant(node):
            fusion.emit(index, may_wait=False)

    def lowered(statements: Statements) -> Statements:
        """A product waits for its sum only within one list of statements, so it never sinks into a loop."""
        live = [index for index in statements if uses[index]]
        last_use = {ref >> 1: place for place, index in enumerate(live) for ref in operands_of(nodes[index])}
        result: Statements = []
        for place, index in enumerate(live):
            before, operation = len(fusion.nodes), nodes[index][0]
            fusion.emit(index, may_wait=uses[index] == 1 and 0 < last_use.get(index, -1) - place < LONGEST_WAIT)
            result += range(before, len(fusion.nodes))
            if index in procedure.places:
                places[len(fusion.nodes) - 1] = procedure.places[index]
            for body in bodies_of(operation):
                body[:] = lowered(body)
            if hasattr(operation, "variables"):
                operation.variables = [each for each in operation.variables if each in live_variables]
        return result

    procedure.body = lowered(procedure.body)
    procedure.results = [fusion.ref(ref) for ref in procedure.results]
    procedure.nodes, procedure.places = fusion.nodes, places


def walk(nodes: list[Node], statements: Statements) -> Iterator[int]:
    """The statements, and all those inside them."""
    for index in statements:
        yield index
        for body in bodies_of(nodes[index][0]):
            yield from walk(nodes, body)


def _uses(procedure: Procedure) -> tuple[list[int], set[Variable]]:
    """How often each node is needed, and the variables that are."""
    nodes, assignments = procedure.nodes, defaultdict(list)
    needed: list[Ref] = list(procedure.results)
    for index in walk(nodes, procedure.body):
        operation = nodes[index][0]
        if type(operation) is Assign:
            assignments[operation.variable].append(2 * index)
        elif type(operation) in EFFECTS:
            needed.append(2 * index)
    uses, variables = [0] * len(nodes), set()
    while needed:
        index = needed.pop() >> 1
        uses[index] += 1
        if uses[index] == 1:
            needed += operands_of(nodes[index])
            if type(operation := nodes[index][0]) is Read and operation.variable not in variables:
                if operation.variable.fault:
                    raise NotationError(f"{procedure.places[index]}: {operation.variable.fault}")
                variables.add(operation.variable)
                needed += assignments[operation.variable]
    return uses, variables
