"""Reverse mode, of tapes and of procedures that branch."""

import ctypes
import math

import numpy as np
import pytest

from torsor.compiler.adjoint.marks import undifferentiated, value_of
from torsor.compiler.adjoint.trail import Trail, begin_inputs, clear, differentiate_root, factorise, give_cells
from torsor.compiler.adjoint.trail_memory import TrailMemory
from torsor.compiler.adjoint.units import Differentiated, RecordingUnit, SweepUnit
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory
from torsor.compiler.notation import Buffer, Record, Shared, Span, procedure
from torsor.compiler.scalar import atan2, exp, log, maximum, sin, sqrt, where
from torsor.compiler.tape import Tape


def test_a_pullback_is_the_transpose_of_the_forward_derivative():
    def function(x):
        return [[sin(x[0]) * x[1] / x[2], maximum(atan2(x[0], x[1]), -x[2]) - abs(log(x[2])), sqrt(exp(x[0])) * x[0]]]

    tape, x, seeds = Tape.of(function, [3]), [0.3, -1.2, 2.5], [0.7, -0.4, 1.1]
    jacobian = np.reshape(tape.derivative(0).replay([x]), (3, 3))
    np.testing.assert_allclose(tape.pullback([x], [seeds])[0], seeds @ jacobian, rtol=1e-14)


def test_a_side_that_is_not_taken_may_have_no_value():
    tape = Tape.of(lambda x: [[where(x[0] > 0, x[1] * (1 / sqrt(x[0])), 3 * x[1])]], [2])
    assert tape.pullback([[0.0, 2.0]], [[1.0]]) == [[0, 3]]


class Work(Record):
    trail: Trail
    x: Span[float]
    y: Span[float]
    cut_at: Span[int]
    cuts: Span[float]
    root: Buffer[float]
    residual: Buffer[float]
    slope: Buffer[float]


@procedure
def five_results(a: float, b: float) -> tuple[float, float, float, float, float]:
    """More than a CPU returns in its vector registers."""
    return a + b, a - b, a * b, a / b, -a


@undifferentiated
def cube_root(x: float) -> float:
    low, high = 0.0, 10.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if middle * middle * middle < x else (low, middle)
    return low


@procedure
def compute(work: Shared[Work]) -> None:
    x, y = work.x, work.y
    clear(work.trail)
    give_cells(work.trail, x, 0, 2, begin_inputs(work.trail, 2))
    y[0], y[1], y[2], y[3], y[4] = five_results(x[0], x[1])
    y[5] = 1
    while y[5] < 10:  # through memory
        y[5] = y[5] * x[0]
    y[6] = math.sqrt(x[0]) * value_of(x[1]) if x[1] > 0 else x[1]
    work.root.append(root := cube_root(x[0]))
    work.residual.append(root * root * root - x[0])
    work.slope.append(3 * root * root)
    factorise(work.slope, 1)
    differentiate_root(work.trail, work.root, work.residual, work.slope)
    y[7] = work.root[0]
    for k, output in enumerate(work.cut_at):
        work.cuts[k] = y[output] if output < len(y) else 1.5


RECORDING = RecordingUnit(Differentiated(compute, Work))


A, B = 2.0, 3.0
JACOBIAN = np.transpose(
    [[1, 1, B, 1 / B, -1, 4 * A**3, B / 2 / math.sqrt(A), np.cbrt(A) / A / 3], [1, -1, A, -A / B**2, 0, 0, 0, 0]]
)


def recorded(for_jacobians, cut_at=()):
    work = Memory(Work, single=True)
    trail, y = TrailMemory(work, [], (), SweepUnit(RECORDING, for_jacobians=for_jacobians)), work.new_spans("y", 8)
    work.new_spans("x", 2)[0] = A, B
    work.attach("cut_at", np.array(cut_at, np.int64))
    cuts = work.new_spans("cuts", len(cut_at))[0]
    RECORDING.build(Format()).run(compute, work)
    return trail, y, cuts


def test_a_gradient():
    (trail, y, _), weights = recorded(False), np.arange(8.0)[None]
    values = [5, -1, 6, A / B, -A, A**4, math.sqrt(A) * B, np.cbrt(A)]
    np.testing.assert_allclose(trail.values(y[0]), values, rtol=1e-14)
    np.testing.assert_allclose(trail.gradients(y, weights, 2), weights @ JACOBIAN, rtol=1e-14)


@pytest.mark.parametrize("cut_at", [(), (5, 2), (7, 7, 8, 0), range(8)])
def test_a_jacobian_is_the_same_through_any_cuts(cut_at):
    (trail, y, cuts), (by_a, by_b) = recorded(True, cut_at), np.empty((2, 1, 8, 1))
    trail.watch(y[0], cuts, 2)
    entry, sweep = trail.call
    assert trail.write_jacobians(lambda: ctypes.CFUNCTYPE(None, ctypes.c_void_p)(entry)(sweep), [(by_a, 0), (by_b, 1)])
    np.testing.assert_allclose(np.hstack([by_a[0], by_b[0]]), JACOBIAN, rtol=1e-14)
