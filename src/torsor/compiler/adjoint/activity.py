"""Which reals need cells: those that can depend on an input, and that an output can depend on.

The places that hold reals are the nodes of each procedure, its variables, parameters and results, and the tags of
memory, each of which stands for one field of all records of a type. A comparison passes nothing on, so margins, bounds
and tolerances drop out. Inputs and outputs are items of spans of reals, and the ports of kernels.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable

from torsor.compiler.adjoint.marks import AMBIENT, VALUE_OF
from torsor.compiler.graph import Node
from torsor.compiler.ir import operations as ir
from torsor.compiler.ir.lowering import walk
from torsor.compiler.ir.operations import Procedure, kind_of
from torsor.compiler.ir.records import fields_of, is_record
from torsor.compiler.tape import FLAT

_ITEMS = "item of float"


def is_arithmetic(node: Node) -> bool:
    """Whether it gives a real that moves with its operands."""
    return type(node[0]) is str and kind_of(node) is float and node[0] not in (*FLAT, VALUE_OF, AMBIENT)


class Activity:
    """`place in activity` says whether it needs cells. The `opaque` procedures pass nothing on."""

    def __init__(self, entries: Iterable[Procedure], opaque: Collection[Procedure]):
        self._opaque = opaque
        self._edges: list[tuple[Hashable, Hashable]] = []
        self._ends: set[Hashable] = {_ITEMS}
        self._seen: set[Procedure] = set()
        for entry in entries:
            self._visit(entry)
        self._active = _reached(self._ends, self._edges) & _reached(self._ends, [(b, a) for a, b in self._edges])

    def __contains__(self, place: Hashable) -> bool:
        return place in self._active

    def _visit(self, procedure: Procedure) -> None:
        if procedure in self._seen:
            return
        self._seen.add(procedure)
        nodes, edges = procedure.nodes, self._edges
        edges += [((procedure, ref >> 1), (procedure, "result", k)) for k, ref in enumerate(procedure.results)]
        for index in walk(nodes, procedure.body):
            (operation, *refs), own = nodes[index], (procedure, index)
            operands = [(procedure, ref >> 1) for ref in refs]
            match operation:
                case str() if is_arithmetic(nodes[index]):
                    edges += [(operand, own) for operand in operands]
                case ir.Store(slot):
                    edges.append((operands[1], slot.tag))
                case ir.Assign(variable):
                    edges.append((operands[0], variable))
                case ir.Call(callee) if callee not in self._opaque:
                    self._visit(callee)
                    edges += [(operand, (callee, "parameter", k)) for k, operand in enumerate(operands)]
                case ir.CallKernel():
                    self._ends.update(tag for ref in refs[1:] for tag in _tags_of(nodes[ref >> 1][0].item.kind))
                case _ if (source := source_of(procedure, index)) is not None:
                    edges.append((source, own))


def source_of(procedure: Procedure, index: int) -> Hashable | None:
    """The place that a real is copied from, if the node is such a copy."""
    node = procedure.nodes[index]
    match node[0] if kind_of(node) is float else None:
        case ir.Load(slot):
            return slot.tag
        case ir.Read(variable):
            return variable
        case ir.Parameter(position):
            return procedure, "parameter", position
        case ir.Returned(position):
            return procedure.nodes[node[1] >> 1][0].procedure, "result", position
    return None


def _tags_of(kind: type) -> list[str]:
    if not is_record(kind):
        return [f"item of {kind.__name__}"]
    fields = fields_of(kind).items()
    inner = [tag for _, field in fields if is_record(field.kind) for tag in _tags_of(field.kind)]
    return [*inner, *(f"{kind.__name__}.{name}" for name, _ in fields)]


def _reached(starts: set[Hashable], edges: list[tuple[Hashable, Hashable]]) -> set[Hashable]:
    following = defaultdict[Hashable, list[Hashable]](list)
    for source, target in edges:
        following[source].append(target)
    found, waiting = set(starts), list(starts)
    while waiting:
        new = [place for place in following[waiting.pop()] if place not in found]
        found.update(new)
        waiting += new
    return found
