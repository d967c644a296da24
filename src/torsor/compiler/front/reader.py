"""Reading the statements of marked functions into procedures."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from torsor.compiler.front.builtins import FUNCTIONS, as_counted, binary, negation
from torsor.compiler.front.expressions import Expressions
from torsor.compiler.front.flow import Flow, Join
from torsor.compiler.front.marks import MARKS, Mark
from torsor.compiler.front.references import Counted
from torsor.compiler.front.source import assigned_in, signature_of
from torsor.compiler.front.values import Form, assemble, form_of, kinds_of, number_at, refs_of
from torsor.compiler.ir.builder import Builder
from torsor.compiler.ir.layout import Address, Storage, Stored
from torsor.compiler.ir.lowering import lower
from torsor.compiler.ir.operations import Call, NotationError, Parameter, Procedure, Returned
from torsor.compiler.ir.records import NUMBERS, SHARED, field_from

_RETURNED = "the result"


class Reader:
    """Reads each function once for each signature. A `checked` procedure tests every index and size."""

    def __init__(self, *, checked: bool, fuse: bool, real_bytes: int = 8) -> None:
        self.checked, self._fuse, self._real_bytes = checked, fuse, real_bytes
        self._read: dict[tuple[Any, ...], tuple[Procedure, Form] | None] = {}
        self.stand_ins: Mapping[Any, Callable[..., Any]] = {}  # each is read in its key's place, but in its own module

    def entry(self, function: Callable[..., Any]) -> Procedure:
        """Of a function whose arguments are annotated records."""
        declared = (field_from(each.annotation) for each in signature_of(function).parameters.values())
        return self.procedure(function, tuple(map(Stored(None, Storage.LANES).holding, declared)))[0]

    def define(self, function: Callable[..., Any], forms: tuple[Form, ...], procedure: Procedure) -> None:
        """Let calls of a function that returns nothing go to this procedure."""
        self._read[function, forms] = procedure, form_of(None)

    def procedures(self) -> list[tuple[Callable[..., Any], Procedure]]:
        """All that have been read, each with its function."""
        return [(function, found[0]) for (function, _), found in self._read.items() if found]

    def procedure(self, function: Callable[..., Any], forms: tuple[Form, ...]) -> tuple[Procedure, Form]:
        """With the form of its result."""
        key = (function, forms)
        if key not in self._read:
            self._read[key] = None
            self._read[key] = self._read_procedure(function, forms)
        if (found := self._read[key]) is None:
            raise NotationError(f"{function.__name__} calls itself")
        return found

    def _read_procedure(self, function: Callable[..., Any], forms: tuple[Form, ...]) -> tuple[Procedure, Form]:
        graph, parameters, arguments = Builder(self.checked, self._real_bytes), list[Parameter](), []
        for form, declared in zip(forms, signature_of(function).parameters.values(), strict=True):
            numbers = []
            for kind in kinds_of(form):
                shared = kind is Address or SHARED in field_from(declared.annotation).marks
                parameters.append(Parameter(len(parameters), kind, shared))
                numbers.append(number_at(graph, kind, graph.append((parameters[-1],))))
            arguments.append(assemble(form, numbers))
        result = _Frame(self, Flow(graph), function).run(arguments)
        if graph.checks:
            raise NotationError(f"{function.__name__} calls `require`, which only a kernel can test")
        form = _declared_form(signature_of(function).return_annotation, result)
        results, by_lane = refs_of(graph, form, result), MARKS[function] is Mark.LANE_BY_LANE
        name = f"{function.__name__}.{len(self._read)}"
        procedure = Procedure(name, by_lane, parameters, graph.nodes, graph.statements, results, graph.places)
        lower(procedure, self._fuse)
        return procedure, form


def _declared_form(annotation: Any, value: Any) -> Form:
    """A number takes the kind that is declared for it, so `0` serves as a real."""
    kind = field_from(annotation).kind
    return kind if kind in NUMBERS else form_of(value)


class _Generator(NamedTuple):
    """A call of an inline generator, which a `for` statement has yet to run."""

    function: Callable[..., Any]
    arguments: list[Any]


class _Consumer(NamedTuple):
    """The body of the `for` statement that runs a generator, and the names that it assigns."""

    read: Callable[[Any], None]
    changing: list[Hashable]


class _Frame(Expressions):
    def __init__(self, reader: Reader, flow: Flow, function: Callable[..., Any], consumer: _Consumer | None = None):
        super().__init__(flow, function)
        self._reader, self._consumer = reader, consumer
        self._loops: list[tuple[Join, Join]] = []  # where `break` and `continue` lead
        self._end: Join | None = None

    def run(self, arguments: list[Any]) -> Any:
        flow, place = self.flow, self.flow.graph.place
        flow.names.update(zip(map(self.key, signature_of(self.function).parameters), arguments, strict=True))
        *statements, last = self.definition.body

        def read(end: Join) -> None:
            self._end = end
            self._block(statements if isinstance(last, ast.Return) else self.definition.body)
            if flow.reachable:
                self._return(last if isinstance(last, ast.Return) else ast.Return(None, lineno=last.lineno))

        flow.scope(read)
        if flow.reachable and self.key(_RETURNED) not in flow.names:
            raise NotationError(f"{self.function.__name__} returns values of different types")
        result = flow.names.get(self.key(_RETURNED))
        flow.names = {key: value for key, value in flow.names.items() if key[0] is not self}  # type: ignore[index]
        flow.graph.place = place
        return result

    def call(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if (stand_in := self._reader.stand_ins.get(function)) and stand_in.__module__ != self.function.__module__:
            function = stand_in
        if function not in MARKS:
            return FUNCTIONS.get(function, function)(*arguments, **keywords)
        bound = signature_of(function).bind(*arguments, **keywords)
        bound.apply_defaults()
        arguments = list(bound.arguments.values())
        if inspect.isgeneratorfunction(function):
            return _Generator(function, arguments)
        if MARKS[function] is Mark.INLINE:
            return _Frame(self._reader, self.flow, function).run(arguments)
        graph, declared = self.flow.graph, signature_of(function).parameters.values()
        forms = tuple(_declared_form(each.annotation, value) for each, value in zip(declared, arguments, strict=True))
        refs = [ref for form, value in zip(forms, arguments, strict=True) for ref in refs_of(graph, form, value)]
        procedure, form = self._reader.procedure(function, forms)
        call = graph.effect(Call(procedure), *refs)
        results = [
            number_at(graph, kind, graph.append((Returned(k, kind), call))) for k, kind in enumerate(kinds_of(form))
        ]
        return assemble(form, results)

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self.flow.reachable:
                self._at(statement, self._statement)

    def _at(self, statement: Any, read: Callable[[Any], None]) -> None:
        self.flow.graph.place = place = f"{self.file}:{statement.lineno}"
        try:
            read(statement)
        except Exception as error:
            error.add_note(f"while reading {self.function.__name__}, at {place}")
            raise

    def _statement(self, node: ast.stmt) -> None:
        flow = self.flow
        match node:
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.evaluate(value))
            case ast.AugAssign(target, symbol, value):
                self._update(target, lambda old: binary(symbol, old, self.evaluate(value)))
            case ast.Expr(ast.Yield(ast.expr() as value)) if self._consumer:
                self._consumer.read(self.evaluate(value))
            case ast.Expr(value):
                self.evaluate(value)
            case ast.If(test, then, otherwise):
                flow.branch(self.condition(test), lambda: self._block(then), lambda: self._block(otherwise))
            case ast.While(test, _, []):
                flow.scope(
                    lambda end: self._repeat(node, end, lambda: self.condition(test), lambda: self._turn(node, end))
                )
            case ast.For(_, values, _, []):
                sequence = as_counted(self.evaluate(values))
                flow.scope(lambda end: self._for(node, sequence, end))
            case ast.Break() | ast.Continue():
                flow.jump(self._loops[-1][isinstance(node, ast.Continue)])
            case ast.Return():
                assert self._end is not None
                self._return(node)
                flow.jump(self._end)
            case ast.Assert(test):
                flow.graph.check(lambda: self.condition(test), f"`{ast.unparse(test)}` does not hold")
            case ast.Pass():
                pass
            case _:
                raise NotationError(f"a marked function cannot hold `{ast.unparse(node).splitlines()[0]}`")

    def _return(self, statement: ast.Return) -> None:
        def read(node: ast.Return) -> None:
            value = None if node.value is None else self.evaluate(node.value)
            self.flow.names[self.key(_RETURNED)] = value

        self._at(statement, read)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.flow.names[self.key(name)] = value
            case ast.Attribute(record, name):
                setattr(self.evaluate(record), name, value)
            case ast.Subscript(sequence, index):
                self.evaluate(sequence)[self.evaluate(index)] = value
            case ast.Tuple(targets):
                for each, part in zip(targets, value, strict=True):
                    self._assign(each, part)
            case _:
                raise NotationError(f"a marked function cannot assign to `{ast.unparse(target)}`")

    def _update(self, target: ast.expr, change: Callable[[Any], Any]) -> None:
        """The target's own parts are evaluated once."""
        match target:
            case ast.Attribute(value, name):
                record = self.evaluate(value)
                setattr(record, name, change(getattr(record, name)))
            case ast.Subscript(value, position):
                sequence, index = self.evaluate(value), self.evaluate(position)
                sequence[index] = change(sequence[index])
            case _:
                self._assign(target, change(self.evaluate(target)))

    def _changing(self, loop: ast.stmt) -> list[Hashable]:
        return [*map(self.key, assigned_in(loop)), self.key(loop), *(self._consumer.changing if self._consumer else ())]

    def _repeat(self, loop: ast.stmt, end: Join, goes_on: Callable[[], Any], turn: Callable[[], None]) -> None:
        def read() -> None:
            self.flow.branch(negation(goes_on()), lambda: self.flow.jump(end), lambda: None)
            if self.flow.reachable:
                turn()

        self.flow.loop(self._changing(loop), read)

    def _turn(self, loop: ast.While | ast.For, end: Join, item: Any = None) -> None:
        """One pass through a loop's body."""

        def read(next_turn: Join) -> None:
            if isinstance(loop, ast.For):
                self._assign(loop.target, item)
            self._loops.append((end, next_turn))
            self._block(loop.body)
            self._loops.pop()

        if self.flow.reachable:
            self.flow.scope(read)

    def _for(self, loop: ast.For, sequence: Any, end: Join) -> None:
        """A range, a span and a generator run at run time. Anything else is unrolled."""
        flow, counter = self.flow, self.key(loop)
        if isinstance(sequence, _Generator):
            consumer = _Consumer(lambda item: self._turn(loop, end, item), self._changing(loop))
            _Frame(self._reader, flow, sequence.function, consumer).run(sequence.arguments)
        elif isinstance(sequence, Counted):

            def goes_on() -> Any:
                return flow.names[counter] < sequence.stop if sequence.step > 0 else flow.names[counter] > sequence.stop

            def turn() -> None:
                item, present = sequence.visit(index := flow.names[counter])
                flow.branch(present, lambda: self._turn(loop, end, item), lambda: None)
                if flow.reachable:
                    flow.names[counter] = index + sequence.step

            flow.names[counter] = sequence.start
            self._repeat(loop, end, goes_on, turn)
        else:
            for item in sequence:
                self._turn(loop, end, item)
        flow.names.pop(counter, None)
