"""Evaluating the expressions of a marked function."""

from __future__ import annotations

import ast
import builtins
import os
from collections.abc import Callable, Hashable
from typing import Any

from torsor.compiler.front.builtins import COMPARISONS, as_number, as_truth, binary, negation
from torsor.compiler.front.flow import Flow
from torsor.compiler.front.source import definition_of
from torsor.compiler.ir.operations import NotationError
from torsor.compiler.width import ByWidth, at_width


class Expressions:
    """One call of a function, while it is read. Its variables are in the flow's `names`, under keys of its own."""

    def __init__(self, flow: Flow, function: Callable[..., Any]) -> None:
        self.flow, self.function, self.definition = flow, function, definition_of(function)
        self.file = os.path.basename(function.__code__.co_filename)

    def key(self, name: Hashable) -> Hashable:
        return self, name

    def call(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def evaluate(self, node: ast.expr) -> Any:
        value = self._evaluate(node)
        return at_width(value, self.flow.graph.real_bytes) if type(value) is ByWidth else value

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._look_up(name)
            case ast.Attribute(value, name):
                return getattr(self.evaluate(value), name)
            case ast.Constant(value):
                return value
            case ast.BinOp(left, symbol, right):
                return binary(symbol, self.evaluate(left), self.evaluate(right))
            case ast.Call(function, arguments, keywords):
                callee, values = self.evaluate(function), self._each(arguments)
                return self.call(callee, values, {str(each.arg): self.evaluate(each.value) for each in keywords})
            case ast.Subscript(value, index):
                return self.evaluate(value)[self.evaluate(index)]
            case ast.Slice(lower, upper, None):
                return slice(*(None if bound is None else self.evaluate(bound) for bound in (lower, upper)))
            case ast.Tuple(parts):
                return tuple(self._each(parts))
            case ast.UnaryOp(ast.Not(), operand):
                return negation(self.evaluate(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return -as_number(self.evaluate(operand))
            case ast.Compare(left, symbols, others):
                return self._compare(self.evaluate(left), symbols, others)
            case ast.BoolOp(symbol, operands):
                return self._connect(isinstance(symbol, ast.And), operands)
            case ast.IfExp(test, then, otherwise):
                return self._choose(self.condition(test), lambda: self.evaluate(then), lambda: self.evaluate(otherwise))
            case ast.NamedExpr(ast.Name(name), value):
                self.flow.names[self.key(name)] = result = self.evaluate(value)
                return result
        raise NotationError(f"a marked function cannot hold `{ast.unparse(node)}`; put it in an unmarked one")

    def condition(self, node: ast.expr) -> Any:
        return as_truth(self.evaluate(node))

    def _look_up(self, name: str) -> Any:
        if (key := self.key(name)) in self.flow.names:
            return self.flow.names[key]
        if name in self.function.__code__.co_varnames:
            raise NotationError(f"{name!r} has no value here, or has a different type on each path that leads here")
        scope = self.function.__globals__
        return scope[name] if name in scope else getattr(builtins, name)

    def _each(self, nodes: list[ast.expr]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            values += self.evaluate(node.value) if isinstance(node, ast.Starred) else [self.evaluate(node)]
        return values

    def _choose(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Only the side that is chosen is evaluated, as in Python."""
        flow, key = self.flow, self.key(object())

        def keep(side: Callable[[], Any]) -> None:
            value = side()
            flow.names[key] = value

        flow.branch(condition, lambda: keep(then), lambda: keep(otherwise))
        if key not in flow.names:
            raise NotationError("the two sides of a conditional expression have different types")
        return flow.names.pop(key)

    def _connect(self, is_and: bool, operands: list[ast.expr]) -> Any:
        """`and` and `or` give truth values, whatever their operands are."""
        first = self.condition(operands[0])
        if len(operands) == 1:
            return first
        if is_and:
            return self._choose(first, lambda: self._connect(True, operands[1:]), lambda: False)
        return self._choose(first, lambda: True, lambda: self._connect(False, operands[1:]))

    def _compare(self, left: Any, symbols: list[ast.cmpop], others: list[ast.expr]) -> Any:
        right = self.evaluate(others[0])
        holds = COMPARISONS[type(symbols[0])](as_number(left), as_number(right))
        if len(symbols) == 1:
            return holds
        return self._choose(holds, lambda: self._compare(right, symbols[1:], others[1:]), lambda: False)
