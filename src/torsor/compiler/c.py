"""Traced functions as C99 that allocates nothing and needs only libm.

A function takes its inputs, then its outputs: an array for each, except that a scalar input is passed by value. It
returns a status, and writes its outputs last and only on success, so they may overlap its inputs.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from torsor.compiler.c_text import comment, literal, wrapped
from torsor.compiler.graph import LEAVES, Check, Ref
from torsor.compiler.program import Function, Program, trace

_LIBM = ("sin", "cos", "sqrt", "exp", "log", "floor", "rint")
_CONDITIONS = {"lt": "{} < {}", "le": "{} <= {}", "eq": "{} == {}", "and": "{} && {}"}
_RULES = {
    **_CONDITIONS,
    **{name: name + "({})" for name in _LIBM},
    "add": "{} + {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "fma": "fma({}, {}, {})",
    "abs": "fabs({})",
    "atan2": "atan2({}, {})",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "select": "{} ? {} : {}",
    "pow2": "power_of_two({})",
    "logb": "exponent_of({})",
}
_EXACT_RULES = _RULES | {"mul": "rounded_product({}, {})"}

_HELPERS = {
    "all_finite": """\
static int all_finite(const double *values, long count)
{
    for (long i = 0; i < count; ++i)
        if (!isfinite(values[i])) return 0;
    return 1;
}""",
    "copy_values": """\
static void copy_values(double *to, const double *from, long count)
{
    for (long i = 0; i < count; ++i) to[i] = from[i];
}""",
    "rounded_product": """\
/* No compiler can fuse this product into a sum, whatever it makes of FP_CONTRACT. */
static inline double rounded_product(double a, double b)
{
    volatile double product = a * b;
    return product;
}""",
    "power_of_two": """\
/* For a whole k from -1022 to 1023. Adding 2^52 leaves the biased exponent in the low bits. */
static inline double power_of_two(double k)
{
    union { double value; uint64_t bits; } x;
    x.value = k + (0x1p52 + 1023.0);
    x.bits <<= 52;
    return x.value;
}""",
    "exponent_of": """\
/* The whole k with 2^k <= size < 2^(k+1), but at least -1023. */
static inline double exponent_of(double size)
{
    union { double value; uint64_t bits; } x;
    x.value = size;
    return (double)((int)(x.bits >> 52) - 1023);
}""",
}

_PREAMBLE = """\
#include <float.h>
#include <math.h>
#include <stdint.h>

#if DBL_MANT_DIG != 53
#error "this code needs 64-bit doubles"
#endif
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "-ffast-math would remove the tests for NaN; compile this file with -fno-fast-math"
#endif"""

_EXACT_PREAMBLE = """\
#if defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#error "this code needs its roundings as written; compile it with -fno-unsafe-math-optimizations"
#endif
#if FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "this code needs every operation rounded to a double; on 32-bit x86, compile it with -msse2 -mfpmath=sse"
#endif"""


class Statuses(NamedTuple):
    """What a function returns, as C expressions. After `ok`, they are in the order in which faults are looked for."""

    ok: str
    null_pointer: str
    not_finite_input: str
    failed: Callable[[Check], str]
    overflow: str


def input_parameters(function: Function) -> list[str]:
    return [
        f"const double {name}[{math.prod(shape)}]" if shape else f"double {name}"
        for name, shape in function.inputs.items()
    ]


def output_names(function: Function) -> list[str]:
    """With a suffix, so that none is an input's name, or a macro of the caller's such as G."""
    return [f"{name}_out" for name in function.outputs]


def output_parameters(function: Function) -> list[str]:
    return [
        f"double {name}[{math.prod(shape)}]" if shape else f"double *{name}"
        for name, shape in zip(output_names(function), function.outputs.values(), strict=True)
    ]


def prototype(name: str, function: Function, *, static: bool = False) -> str:
    opening = f"{'static ' if static else ''}int {name}("
    return wrapped(opening, input_parameters(function) + output_parameters(function), ")")


class CFile:
    """The functions of one C file. The names of their ports must be identifiers, and no port may be empty."""

    def __init__(self, statuses: Statuses) -> None:
        self._statuses = statuses
        self._definitions: list[str] = []
        self._exact = False

    def define(self, name: str, function: Function, *, static: bool = False, budget: float = math.inf) -> None:
        """Trace a function and add it. Sums of products are not fused: without the instruction, `fma` is slow."""
        body = _Body(function, trace(function, fuse=False, budget=budget), self._statuses)
        statements = "\n".join(f"    {line}" for statement in body.statements() for line in statement.split("\n"))
        self._definitions.append(f"{prototype(name, function, static=static)}\n{{\n{statements}\n}}")
        self._exact |= function.exact

    def text(self) -> str:
        """The includes, the helpers that are used, and the functions."""
        helpers = [text for name, text in _HELPERS.items() if any(f"{name}(" in each for each in self._definitions)]
        preamble = f"{_PREAMBLE}\n{_EXACT_PREAMBLE}" if self._exact else _PREAMBLE
        return "\n\n".join([preamble, *helpers, *self._definitions])


class _Body:
    """One statement a node. Results gather in one array until all are known to be good."""

    def __init__(self, function: Function, program: Program, statuses: Statuses) -> None:
        self._program = program
        self._statuses = statuses
        self._rules = _EXACT_RULES if function.exact else _RULES
        self._inputs = list(function.inputs.items())
        self._outputs = output_names(function)
        self._results = [ref for output in program.outputs for ref in output]

    def statements(self) -> Iterator[str]:
        yield from self._admission()
        yield f"double results[{len(self._results)}];"
        yield from self._arithmetic()
        yield from self._checks()
        yield f"if (!all_finite(results, {len(self._results)})) return {self._statuses.overflow};"
        start = 0
        for name, output in zip(self._outputs, self._program.outputs, strict=True):
            yield f"copy_values({name}, results + {start}, {len(output)});"
            start += len(output)
        yield f"return {self._statuses.ok};"

    def _admission(self) -> Iterator[str]:
        pointers = [name for name, shape in self._inputs if shape] + self._outputs
        yield f"if ({' || '.join(f'!{name}' for name in pointers)}) return {self._statuses.null_pointer};"
        for name, shape in self._inputs:
            finite = f"all_finite({name}, {math.prod(shape)})" if shape else f"isfinite({name})"
            yield f"if (!{finite}) return {self._statuses.not_finite_input};"

    def _arithmetic(self) -> Iterator[str]:
        places = defaultdict(list)
        for place, ref in enumerate(self._results):
            places[ref >> 1].append(place)
        for index, (op, *operands) in enumerate(self._program.nodes):
            if op not in LEAVES:
                yield f"const {'int' if op in _CONDITIONS else 'double'} t{index} = {self._operation(op, operands)};"
            for place in places.get(index, ()):
                yield f"results[{place}] = {self._output(self._results[place])};"

    def _checks(self) -> Iterator[str]:
        """The program's status counts back from the last check to the first that failed."""
        for number, check in enumerate(self._program.checks):
            status = literal(len(self._program.checks) - number)
            yield comment(check.message)
            yield f"if ({self._value(self._program.status)} == {status}) return {self._statuses.failed(check)};"

    def _operation(self, op: str, operands: list[Ref]) -> str:
        if op not in self._rules:
            raise NotImplementedError(f"no C rule for the operation {op!r}")
        if op == "add" and operands[1] & 1:
            return f"{self._value(operands[0])} - {self._value(operands[1] ^ 1)}"
        return self._rules[op].format(*map(self._value, operands))

    def _value(self, ref: Ref) -> str:
        node = self._program.nodes[ref >> 1]
        if ref & 1:
            return ("!" if node[0] in _CONDITIONS else "-") + self._value(ref ^ 1)
        if node[0] == "const":
            return literal(node[1])
        if node[0] == "input":
            name, shape = self._inputs[node[1]]
            return f"{name}[{node[2]}]" if shape else str(name)
        return f"t{ref >> 1}"

    def _output(self, ref: Ref) -> str:
        """A value for the caller to see: a negated zero is 0, not -0."""
        return f"0.0 - {self._value(ref ^ 1)}" if ref & 1 else self._value(ref)
