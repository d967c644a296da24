"""Derivatives of 256 states on one thread, as new arrays, beside a loop of Pinocchio's. Times are per state."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from unittest import mock

import numpy as np
import pinocchio as pin

import torsor as ts
from benchmarks.dynamics import Race
from benchmarks.report import at_least, duration
from benchmarks.timing import side_by_side
from tests.support.pinocchio_contacts import HeldPeer

COLUMNS = ("robot", "derivatives of", "torsor", "Pinocchio", "ratio", "target", "compiling")
STATES = 256
ROBOTS = (("ur5", False, 12), ("go2", True, 6), ("g1", True, 4))
CONTACTS = {
    "ur5": {"tool0": "point"},
    "go2": dict.fromkeys(("FL_foot", "FR_foot", "RL_foot", "RR_foot"), "point"),
    "g1": dict.fromkeys(("left_ankle_roll_link", "right_ankle_roll_link"), "weld"),
}


def rows() -> Iterator[list[str]]:
    for name, floating, floor in ROBOTS:
        race = Race(name, floating)
        jobs = (
            ("inverse dynamics", ts.inverse_dynamics_derivatives, pin.computeRNEADerivatives, floor, 20),
            ("forward dynamics", ts.forward_dynamics_derivatives, pin.computeABADerivatives, 3),
        )
        for job, our_function, their_function, *target in jobs:
            compiling, ours, theirs = measure(race, our_function, their_function)
            yield [name, job, duration(ours), duration(theirs), *at_least(theirs / ours, *target), duration(compiling)]
        compiling, ours, theirs = measure_held(race, CONTACTS[name])
        job = "constrained dynamics"
        yield [name, job, duration(ours), duration(theirs), *at_least(theirs / ours, 3), duration(compiling)]


def first_call(function: Callable[[], tuple]) -> tuple[float, tuple]:
    """Its seconds with nothing in the cache, and its result."""
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, TORSOR_CACHE=empty):
        start = time.perf_counter()
        result = function()
        return time.perf_counter() - start, result


def measure_held(race: Race, contacts: dict[str, str]) -> list[float]:
    """Pinocchio's derivatives need its solution first, so both sides find that too. The held frames are at rest."""
    peer, held, (q, v, tau) = race.peer, HeldPeer(race.peer, contacts), (x[:STATES] for x in race.ours)
    v, _ = ts.constrained_impact(peer.model, q, v, contacts)
    their_rows = list(zip(peer.q_to_pin(q), peer.v_to_pin(v), peer.v_to_pin(tau), strict=True))

    def ours() -> tuple:
        return ts.constrained_dynamics_derivatives(peer.model, q, v, tau, contacts)

    def loop() -> None:
        for row in their_rows:
            held.derivatives(*row)

    compiling, (of_a, _) = first_call(ours)
    expected, _ = held.constrained_dynamics_derivatives(q[0], v[0], tau[0])
    np.testing.assert_allclose([each[0] for each in of_a], expected, rtol=1e-6, atol=1e-6)
    return [compiling, *(seconds / STATES for seconds in side_by_side(ours, loop))]


def measure(race: Race, ours, theirs) -> list[float]:
    peer, states = race.peer, [x[:STATES] for x in race.ours]
    their_rows = list(zip(*race.theirs, strict=True))[:STATES]
    compiling, (dq, _, _) = first_call(lambda: ours(peer.model, *states))
    expected = peer.matrix_from_pin(theirs(peer.pin_model, peer.pin_data, *their_rows[0])[0])
    np.testing.assert_allclose(dq[0], expected, rtol=1e-8, atol=1e-8)

    def loop() -> None:
        for row in their_rows:
            theirs(peer.pin_model, peer.pin_data, *row)

    return [compiling, *(seconds / STATES for seconds in side_by_side(lambda: ours(peer.model, *states), loop))]
