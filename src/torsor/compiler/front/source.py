"""A marked function's syntax tree."""

import ast
import functools
import inspect
import linecache
from collections.abc import Callable
from typing import Any

from torsor.compiler.ir.operations import NotationError


@functools.cache
def _definitions(file: str, source: str) -> dict[int, ast.FunctionDef]:
    """By their first lines, which are those of their decorators."""
    functions = (node for node in ast.parse(source, file).body if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(each.lineno for each in node.decorator_list)]): node for node in functions}


@functools.cache
def definition_of(function: Callable[..., Any]) -> ast.FunctionDef:
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    definition = _definitions(code.co_filename, source).get(code.co_firstlineno)
    if definition is None or definition.name != function.__name__:
        raise NotationError(f"the source of {function.__name__} is not at the top level of {code.co_filename}")
    return definition


@functools.cache
def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, eval_str=True)


@functools.cache
def assigned_in(statement: ast.stmt) -> list[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return list(dict.fromkeys(node.id for node in names))
