"""A kernel's adjoint, as two kernels.

`prepare` takes all its inputs in a row, and gives the values that the slopes of its operations are made of. `pull_back`
takes those and the adjoints of all its outputs, and gives the adjoints of the wanted inputs. Only the second is run
again for each pass of a Jacobian.
"""

from __future__ import annotations

import functools
import itertools
import math
import weakref
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from torsor.compiler import cache
from torsor.compiler.graph import CONDITIONS, LEAVES
from torsor.compiler.kernel import BUDGET, Kernel
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar
from torsor.compiler.tape import Tape

_ADJOINT_BUDGET = 4 * BUDGET  # an adjoint takes about three times the operations of its function


class Adjoint(NamedTuple):
    prepare: Kernel
    pull_back: Kernel
    value_count: int


_adjoints: weakref.WeakKeyDictionary[Kernel, dict[tuple[int, ...], Adjoint]] = weakref.WeakKeyDictionary()


def port_sizes(ports: Collection[tuple[int, ...]]) -> list[int]:
    return [math.prod(shape) for shape in ports]


def _pullback(function: Function, wanted: Sequence[int]) -> Tape:
    ends = np.cumsum([0, *port_sizes(function.inputs.values())])

    def flat(entries: Sequence[Scalar]) -> list[list[Scalar]]:
        ports = [entries[start:end] for start, end in itertools.pairwise(ends)]
        return [[entry for output in function.evaluate(ports) for entry in output]]

    def pulled_back(inputs: Sequence[Scalar], seeds: Sequence[Scalar]) -> list[list[Scalar]]:
        (adjoints,) = Tape.of(flat, [len(inputs)]).pullback([inputs], [seeds])
        return [[adjoints[k] for k in wanted]]

    return Tape.of(pulled_back, [ends[-1], sum(port_sizes(function.outputs.values()))])


def _split(tape: Tape) -> tuple[Tape, Tape]:
    """Into what depends on its first input alone, and the rest. Only reals pass between them."""
    nodes, seeded = tape.nodes, set[int]()
    for index, (operation, *operands) in nodes.items():
        if (
            operands[0] == 1
            if operation == "input"
            else operation != "const" and any(r >> 1 in seeded for r in operands)
        ):
            seeded.add(index)
    second, passed, waiting = set[int](), set[int](), [ref >> 1 for ref in tape.outputs[0]]
    while waiting:
        operation, *operands = nodes[index := waiting.pop()]
        if not (index in seeded or operation == "const" or operation in CONDITIONS):
            passed.add(index)
        elif index not in second:
            second.add(index)
            waiting += [] if operation in LEAVES else [ref >> 1 for ref in operands]
    first = {index: node for index, node in nodes.items() if index not in seeded}
    rest = {index: ("input", 0, k) for k, index in enumerate(sorted(passed))} | {i: nodes[i] for i in sorted(second)}
    return (
        Tape(tape.sizes[:1], first, [], [[2 * index for index in sorted(passed)]]),
        Tape((len(passed), tape.sizes[1]), rest, [], tape.outputs),
    )


def adjoint_of(kernel: Kernel, wanted: tuple[int, ...]) -> Adjoint:
    """It is traced only if the cache lacks its code."""
    known, function = _adjoints.setdefault(kernel, {}), kernel.function
    if wanted in known:
        return known[wanted]
    tapes = functools.cache(lambda: _split(_pullback(function, wanted)))
    identity = kernel.identity and ("adjoint", kernel.identity, function.inputs, wanted)
    (count,) = map(int, cache.arrays([identity], lambda: tapes()[1].sizes[:1]) if identity else tapes()[1].sizes[:1])
    inputs, seeds = (sum(port_sizes(ports.values())) for ports in (function.inputs, function.outputs))

    def part(k: int, takes: dict[str, tuple[int]], gives: dict[str, tuple[int]]) -> Kernel:
        own = Function(lambda *ports: tapes()[k].replay(ports)[0], takes, gives)
        return Kernel(own, identity and (identity, k), budget=_ADJOINT_BUDGET)

    prepare = part(0, {"inputs": (inputs,)}, {"values": (count,)})
    pull_back = part(1, {"values": (count,), "seeds": (seeds,)}, {"adjoints": (len(wanted),)})
    return known.setdefault(wanted, Adjoint(prepare, pull_back, count))
