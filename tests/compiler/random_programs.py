"""Seeded random programs in the notation of procedures, as source text.

Their constants are powers of two, so the graph's folding is exact, and without fusing they round as Python does.
"""

import random

CELLS = 6

HEADER = """
from collections.abc import Iterator
import math

from torsor.compiler.notation import *
from torsor.spatial.vectors import Vec3


class Cell(Record):
    x: float
    n: int
    flag: bool
    v: Vec3


class Note(Masked):
    x: float
    cell: Shared[int]


class State(Record):
    cells: Span[Cell]
    order: Shared[Span[int]]
    notes: Buffer[Note]
    log: Separate[Buffer[float]]
    total: float


@inline
def tame(x: float) -> float:
    return max(-64.0, min(64.0, x))


@inline
def flagged(state: State) -> Iterator[Cell]:
    for cell in state.cells:
        if cell.flag:
            yield cell


@inline
def from_own_place(state: State, first: int) -> Iterator[int]:
    while first < len(state.cells):
        index = lowest(first)
        if first == index:
            yield index
            first += 1 + state.cells[index].n % 2


@lane_by_lane
def look_up(state: State, n: int, x: float) -> tuple[float, int]:
    cell = state.cells[n % len(state.cells)]
    cell.x, old = tame(x), cell.x
    if len(state.log) < 50:
        state.log.append(old)
    return state.log[n % len(state.log)], cell.n
"""


class Writer:
    def __init__(self, seed):
        self.random, self.lines, self.functions, self.loops = random.Random(seed), [HEADER], [], 0

    def pick(self, *choices):
        return self.random.choice(choices)()

    def cell(self):
        return self.random.choice([*self.cells, f"state.cells[{self.random.randrange(CELLS)}]"])

    def real(self, depth=2):
        if depth == 0:
            return self.random.choice(["a", "b", f"{self.cell()}.x", f"{self.cell()}.v.y", "w.z", "0.5", "-2.0"])
        x, y = self.real(depth - 1), self.real(depth - 1)
        return self.pick(
            lambda: f"({x} {self.random.choice('+-*')} {y})",
            lambda: f"({x} * {y} + {self.real(0)})",
            lambda: f"({x} / (1.0 + abs({y} - b)))",
            lambda: f"{self.random.choice(['min', 'max'])}({x}, {y})",
            lambda: f"math.sqrt(abs({x}))",
            lambda: f"({x} if {self.truth(depth - 1)} else {y})",
            lambda: f"({self.integer(depth - 1)} * {x})",
        )

    def integer(self, depth=2):
        if depth == 0:
            return self.random.choice(["i", "j", f"{self.cell()}.n", "3", "-2", *self.counters])
        m, n = self.integer(depth - 1), self.integer(depth - 1)
        return self.pick(
            lambda: f"({m} {self.random.choice('+-*&|^')} {n})",
            lambda: f"({m} {self.random.choice(['//', '%'])} {self.random.choice(['3', '-4', f'(1 + abs({n}))'])})",
            lambda: f"max({m}, {n} >> 1)",
            lambda: f"int(tame({self.real(depth - 1)}))",
            lambda: f"({m} + ({self.truth(depth - 1)}))",
        )

    def truth(self, depth=2):
        if depth == 0:
            compare = self.random.choice(["<", "<=", ">", "!=", "=="])
            return self.pick(
                lambda: f"{self.real(0)} {compare} {self.real(0)}",
                lambda: f"{self.integer(0)} {compare} {self.integer(0)}",
                lambda: f"{self.cell()}.flag",
                lambda: f"-1.0 < {self.real(0)} < 1.0",
            )
        p, q = self.truth(depth - 1), self.truth(depth - 1)
        return self.random.choice([f"({p} and {q})", f"({p} or {q})", f"(not {p})", p])

    def add(self, indent, text):
        self.lines.append("    " * indent + text)

    def block(self, indent, depth, in_loop):
        for _ in range(self.random.randint(1, 4)):
            if depth and self.random.random() < 0.55:
                (self.branch if self.random.random() < 0.5 else self.loop)(indent, depth - 1, in_loop)
            else:
                self.add(indent, self.assignment())

    def assignment(self):
        calls = [lambda: f"a, i = {self.random.choice(self.functions)}(state, {self.real(1)}, {self.integer(1)} % 9)"]
        return self.pick(
            lambda: f"{self.random.choice('ab')} = tame({self.real()})",
            lambda: f"{self.random.choice('ij')} = {self.integer()} % 23 - 11",
            lambda: "a, b, i, j = b, a, j, i",
            lambda: f"w = Vec3(tame({self.real(1)}), w.x, {self.cell()}.v.y)",
            lambda: f"{self.cell()}.x = tame({self.real()})",
            lambda: f"{self.cell()}.x += 0.5; {self.cell()}.x *= 0.5",
            lambda: f"{self.cell()}.n, {self.cell()}.flag = {self.integer()} % 7, bool({self.truth()})",
            lambda: f"{self.cell()}.v = ({self.cell()}.v + w) * 0.5",
            lambda: f"state.cells[{self.random.randrange(CELLS)}] = {self.cell()}",
            lambda: f"b, j = look_up(state, {self.integer(1)}, {self.real(1)})",
            lambda: f"note = state.notes.push(); note.x, note.cell = a, {self.random.choice(['1', *self.shared])}",
            *(calls if self.functions else ()),
        )

    def branch(self, indent, depth, in_loop):
        condition = f"{self.random.choice(self.shared)} % 2" if self.shared and self.random.random() < 0.3 else None
        for head in (f"if {condition or self.truth()}:", "else:")[: self.random.randint(1, 2)]:
            self.add(indent, head)
            self.block(indent + 1, depth, in_loop)
            if self.random.random() < 0.4:
                self.add(indent + 1, self.random.choice(["return b, j", *["break", "continue"] * 2 * in_loop]))

    def loop(self, indent, depth, _):
        self.loops += 1
        name, before = f"k{self.loops}", (self.cells, self.counters, self.shared)
        kind = self.random.randrange(7)
        if kind == 0:
            self.add(indent, f"{name} = 0")
            self.add(indent, f"while {name} < 3 and {self.truth(1)}:")
            self.add(indent + 1, f"{name} += 1")
            self.counters = [*self.counters, name]
        elif kind == 1:
            self.add(indent, f"for {name} in range({self.integer(0)} % 3, 4):")
            self.counters = [*self.counters, name]
        elif kind == 2:
            cells = self.random.choice(["state.cells[1:4]", "flagged(state)", "reversed(state.cells[:3])"])
            self.add(indent, f"for {name} in {cells}:")
            self.cells = [*self.cells, name]
        else:
            indices = [
                f"range({self.integer(0)} % 4)",
                "state.order",
                "from_own_place(state, i % 5)",
                "range(4, 0, -2)",
            ]
            self.add(indent, f"for {name} in {indices[kind - 3]}:")
            self.cells, self.shared = [*self.cells, f"state.cells[{name}]"], [*self.shared, name]
        self.block(indent + 1, depth, True)
        self.cells, self.counters, self.shared = before

    def function(self, mark, depth):
        self.cells, self.counters, self.shared = [], [], []
        name = f"f{len(self.functions)}"
        self.lines += ["", f"@{mark}", f"def {name}(state: State, a: float, i: int) -> tuple[float, int]:"]
        self.add(1, "a, b, j, w = tame(a), 1.0, 2, Vec3(0.5, -1.0, 2.0)")
        for _ in range(2):
            self.block(1, depth, False)
        self.add(1, "return tame(a + b + w.z), i + j")
        self.functions.append(name)


def source(seed):
    """A module whose entry is `main(state)`."""
    writer = Writer(seed)
    for mark, depth in (("inline", 1), ("lane_by_lane", 2), ("procedure", 2), ("procedure", 3)):
        writer.function(mark, depth)
    ending = f"""
@lane_by_lane
def sum_log(state: State) -> None:
    for index, entry in enumerate(state.log):
        state.total += entry * index

@procedure
def main(state: State) -> None:
    for name in ({", ".join(writer.functions)}):
        x, n = name(state, state.cells[0].x, state.cells[1].n)
        state.total += x + n
    for note in state.notes:
        state.total = state.total * 0.5 + note.x * state.cells[note.cell].x
    sum_log(state)
"""
    return "\n".join([*writer.lines, ending])
