"""Branches, scopes and loops of a procedure under construction, and what becomes of the names where paths meet."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from torsor.compiler.front.values import (
    Form,
    assemble,
    common_form,
    form_of,
    identity_of,
    kinds_of,
    number_at,
    numbers_of,
    ref_of,
)
from torsor.compiler.graph import Condition
from torsor.compiler.ir.builder import Builder, Integer
from torsor.compiler.ir.operations import Assign, Exit, If, Loop, Read, Scope, Statements, Variable

Names = dict[Hashable, Any]


class Path(NamedTuple):
    """One way to reach a join: the statements that it ends, and the values of the names there."""

    statements: Statements
    names: Names


class Join:
    """The end of a scope, which `break`, `continue` or `return` jumps to."""

    def __init__(self) -> None:
        self.scope = Scope()
        self.paths: list[Path] = []


class Flow:
    """`names` are the variables of the source. `reachable` is false after a jump, until another path joins."""

    def __init__(self, graph: Builder) -> None:
        self.graph = graph
        self.names: Names = {}
        self.reachable = True

    def branch(self, condition: Any, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
        if type(condition) is not Condition:
            (then if condition else otherwise)()
            return
        graph, construct, before, paths = self.graph, If(), self.names, []
        first_inner = graph.append((construct, condition.ref)) >> 1
        for statements, read in ((construct.then, then), (construct.otherwise, otherwise)):
            self.names, self.reachable = dict(before), True
            with graph.region(statements):
                read()
            if self.reachable:
                paths.append(Path(statements, self.names))
        self._merge(paths, before, first_inner, construct.variables)

    def scope(self, read: Callable[[Join], object]) -> None:
        """If nothing jumps to its end, it leaves no trace."""
        graph, join, before = self.graph, Join(), self.names
        outer, first_inner = graph.statements, len(graph.nodes)
        self.names = dict(before)
        with graph.region(join.scope.body):
            read(join)
        if self.reachable and not join.paths:
            outer += join.scope.body
            return
        graph.append((join.scope,))
        paths = join.paths + [Path(join.scope.body, self.names)] * self.reachable
        self._merge(paths, before, first_inner, join.scope.variables)
        for path in paths:
            graph.append((Exit(join.scope),), path.statements)

    def jump(self, join: Join) -> None:
        join.paths.append(Path(self.graph.statements, self.names))
        self.names, self.reachable = dict(self.names), False

    def loop(self, changing: Iterable[Hashable], read: Callable[[], object]) -> None:
        """Repeat until a jump leaves. The names that are `changing` keep the form that they have on entry."""
        graph, construct = self.graph, Loop()
        carried = {}
        for name in changing:
            if name in self.names:
                form = form_of(self.names[name])
                carried[name] = form, [Variable(kind) for kind in kinds_of(form)]
                self._assign(graph.statements, carried[name][1], numbers_of(self.names[name]))
        graph.effect(construct)
        with graph.region(construct.body):
            for name, (form, variables) in carried.items():
                self.names[name] = assemble(form, [self._read(variable) for variable in variables])
            read()
            for name, (form, variables) in carried.items() if self.reachable else ():
                if name in self.names and common_form(form, form_of(self.names[name])) == form:
                    self._assign(graph.statements, variables, numbers_of(self.names[name]))
                else:
                    for variable in variables:
                        variable.fault = f"{_spelling(name)} changes its type in the loop; a real must start as one"
        self.reachable = False

    def _merge(self, paths: list[Path], before: Names, first_inner: int, variables: list[Variable]) -> None:
        """A name is dropped if a path lacks it, or if the paths give it forms that have nothing in common."""
        self.names, self.reachable = {}, bool(paths)
        self.graph.epoch += 1
        for name, value in paths[0].names.items() if paths else ():
            if not all(name in path.names for path in paths):
                continue
            values = [path.names[name] for path in paths]
            if name in before and all(each is before[name] for each in values):
                self.names[name] = value
            elif (form := _common(values)) is not None:
                columns = zip(kinds_of(form), zip(*map(numbers_of, values), strict=True), strict=True)
                merged = [self._merged(kind, numbers, paths, first_inner, variables) for kind, numbers in columns]
                self.names[name] = assemble(form, merged)

    def _merged(self, kind: type, numbers: Any, paths: list[Path], first_inner: int, variables: list[Variable]) -> Any:
        identities = set(map(identity_of, numbers))
        if len(identities) == 1 and identities.pop()[-1] >> 1 < first_inner:
            return numbers[0]
        variables.append(variable := Variable(kind))
        for path, number in zip(paths, numbers, strict=True):
            self._assign(path.statements, [variable], [number])
        return self._read(variable)

    def _assign(self, statements: Statements, variables: list[Variable], numbers: list[Any]) -> None:
        graph = self.graph
        for variable, number in zip(variables, numbers, strict=True):
            if variable.kind is float and type(number) is Integer:
                ref = graph.append(("to_real", number.ref), statements)
            else:
                ref = ref_of(graph, variable.kind, number)
            graph.append((Assign(variable), ref), statements)

    def _read(self, variable: Variable) -> Any:
        return number_at(self.graph, variable.kind, self.graph.append((Read(variable),)))


def _common(values: list[Any]) -> Form | None:
    return functools.reduce(lambda a, b: None if a is None else common_form(a, b), map(form_of, values))


def _spelling(name: Any) -> str:
    return repr(name[-1])
