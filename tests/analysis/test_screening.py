"""Logs with the faults of real loggers, against motions known in closed form."""

import functools
import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import torsor as ts
from tests.analysis.moves import minimum_jerk, sines, trapezoid

INERTIA, PEAK = 2.0, 8.0  # the joint moves as sin 2t
TIME = np.arange(2500) / 500
ROWS = np.arange(len(TIME))
RECORDERS = {
    "exact": lambda q: q,
    "four decimals": lambda q: q.round(4),
    "noisy": lambda q: q + 2e-5 * np.random.default_rng(0).normal(size=q.shape),
}


@functools.cache
def wheel():
    b = ts.ModelBuilder()
    b.add_link("wheel", mass=1, inertia=INERTIA)
    b.add_joint("pan", "continuous", "world", "wheel", axis=(0, 0, 1))
    return b.build()


def sized(time, q, *rates, model=None, **options):
    """The sizing, and all its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ts.TorsorWarning)
        sizing = ts.size_motors(model or wheel(), time, q.reshape(len(time), -1), *rates, **options)
    return sizing, "\n".join(str(warning.message) for warning in caught)


def peak(sizing):
    return sizing.joints["pan"].peak_torque


def some_rows(share):
    return np.flatnonzero(np.random.default_rng(1).random(len(TIME)) < share)


def changed(values, rows, to):
    values = values.copy()
    values[rows] = to
    return values


@pytest.fixture(params=RECORDERS)
def q(request):
    return RECORDERS[request.param](np.sin(2 * TIME))


@pytest.mark.parametrize(
    ("share", "delay"), [(0.01, 1.5e-3), (0.1, 1.5e-3), (0.01, -1.5e-3), (0.01, 7e-3), (0.002, 1e6)]
)
@pytest.mark.parametrize("start", [0, 1.7e9])
def test_stray_stamps_are_named_and_replaced(q, share, delay, start):
    rows = some_rows(share)
    sizing, told = sized(start + changed(TIME, rows, TIME[rows] + delay), q)
    assert peak(sizing) == pytest.approx(PEAK, rel=0.02)
    assert list(sizing.set_aside) == rows.tolist()
    assert re.match(f"rows? {rows[0]}[,: ]", told)
    assert_allclose(sizing.time - start, TIME, atol=1e-5)


def in_bursts(time):
    """Each 97th row waits for the eight that follow it."""
    wait = np.maximum(8 - (ROWS - 50) % 97, 0)
    return time + wait * (0.002 - 1e-5)


@pytest.mark.parametrize(
    "stamp",
    [
        lambda t: t.round(2),
        lambda t: t.round(1),
        lambda t: np.floor(64 * t) / 64,
        lambda t: t + 2e-4 * np.random.default_rng(0).normal(size=len(t)),
        lambda t: np.maximum.accumulate(t + np.random.default_rng(0).exponential(2e-3, len(t))),
        in_bursts,
    ],
    ids=["0.01 s", "0.1 s", "Windows clock", "jitter", "network", "bursts"],
)
def test_poor_stamps_give_way_to_an_even_clock(q, stamp):
    sizing, told = sized(stamp(TIME), q)
    assert peak(sizing) == pytest.approx(PEAK, rel=0.02)
    assert "even clock" in told


def test_stamps_rounded_to_hundredths_at_125_hz(q):
    sizing, told = sized(TIME[::4].round(2), q[::4])
    assert peak(sizing) == pytest.approx(PEAK, rel=0.02)
    assert_allclose(np.diff(sizing.time), 0.008, rtol=1e-3)
    assert "rounded" in told


@pytest.mark.parametrize(
    "stamp", [lambda t: t.round(2), lambda t: changed(t, some_rows(0.01), t[some_rows(0.01)] + 15e-4)]
)
def test_poor_stamps_and_lost_rows(q, stamp):
    kept = np.random.default_rng(2).random(len(TIME)) > 0.02
    assert peak(sized(stamp(TIME)[kept], q[kept])[0]) == pytest.approx(PEAK, rel=0.1)


@pytest.mark.parametrize("ratio", [0.4, 0.95, 1.04, 4.1])
def test_a_logger_that_polls_at_its_own_pace(q, ratio):
    polls = np.cumsum(0.002 * ratio * np.random.default_rng(0).normal(1, 0.03, int(2400 / ratio)))
    sizing, told = sized(polls, q[(500 * polls).astype(int)])
    assert peak(sizing) == pytest.approx(PEAK, rel=0.1)
    assert told


@pytest.mark.parametrize("stale", [ROWS % 50 == 49, ROWS % 2 == 1, ROWS % 40 > 36, abs(ROWS - 1500) < 40])
def test_stale_rows(q, stale):
    sizing, told = sized(TIME, q[np.maximum.accumulate(ROWS * ~stale)])
    assert peak(sizing) == pytest.approx(PEAK, rel=0.03)
    assert "repeated during motion" in told
    named = np.isin(ROWS, list(sizing.set_aside))
    assert named[stale & (np.abs(np.cos(2 * TIME)) > 0.2)].all()  # at a turning point, a stale value is as good as new
    assert not named[~stale & (np.abs(np.cos(2 * TIME)) > 0.2)].any()


@pytest.mark.parametrize("rows", [[400], [0], [2499], [400, 401, 403], range(400, 440), range(20), range(2480, 2500)])
def test_ticks_that_read_zero(q, rows):
    sizing, told = sized(TIME, changed(q + 2, list(rows), 0))
    assert peak(sizing) == pytest.approx(PEAK, rel=0.02)
    assert list(sizing.set_aside) == list(rows)
    assert "set aside" in told


@pytest.mark.parametrize(("share", "size"), [(0.01, 1e-3), (0.05, 0.3), (0.005, 1e9)])
def test_outliers_of_any_size(q, share, size):
    rows = some_rows(share)
    errors = size * np.random.default_rng(0).choice([-1.7, -1, 1, 1.3], len(rows))
    sizing, _ = sized(TIME, changed(q, rows, q[rows] + errors))
    assert peak(sizing) == pytest.approx(PEAK, rel=0.02)
    assert set(rows[(rows > 10) & (rows < 2490)]) <= set(sizing.set_aside) <= set(rows)


@pytest.mark.parametrize("row", [0, 2499])
def test_a_small_outlier_in_the_first_or_last_row(q, row):
    sizing, _ = sized(TIME, changed(q, row, q[row] + 0.002))
    assert (peak(sizing), list(sizing.set_aside)) == (pytest.approx(PEAK, rel=0.02), [row])


def test_an_outlier_in_a_joint_at_rest():
    sizing, _ = sized(TIME, changed(np.full(len(TIME), 1.2), [700], 0))
    assert (peak(sizing), sizing.set_aside) == (0, {700: "an outlier in 'pan'"})


@pytest.mark.parametrize("order", [np.r_[:701, 700:2500], np.r_[:700, 600:2500]], ids=["a row", "a block"])
def test_rows_written_twice(q, order):
    sizing, told = sized(TIME[order], q[order])
    assert peak(sizing) == pytest.approx(PEAK, rel=0.02)
    assert len(sizing.set_aside) == len(order) - len(TIME)
    assert len(sizing.tau) == len(order)
    assert "a copy of an earlier row" in told


def test_an_encoder_that_is_zeroed_again(q):
    sizing, told = sized(TIME, q + 0.05 * (ROWS >= 900))
    assert peak(sizing) == pytest.approx(PEAK, rel=0.03)
    assert told.startswith("row 900: set aside: a jump in 'pan'")


def test_a_clock_that_starts_again_is_refused():
    with pytest.raises(ts.TorsorError, match=r"time\[1500\] is 0.0 after 2.998"):
        sized(TIME % 3, np.sin(2 * TIME))
    with pytest.raises(ts.TorsorError, match="time must rise"):
        sized(0 * TIME, np.sin(2 * TIME))


@pytest.mark.parametrize(("lowest", "turns"), [(-np.pi, 1), (0, 1), (-2 * np.pi, 2)])
def test_angles_that_wrap(q, lowest, turns):
    sizing, told = sized(TIME, (q + 3 * TIME - lowest) % (turns * 2 * np.pi) + lowest)
    assert (peak(sizing), told) == (pytest.approx(PEAK, rel=0.02), "")


def test_a_zero_where_an_angle_wraps():
    q = (np.sin(2 * TIME) + 3 + np.pi) % (2 * np.pi) - np.pi
    row = int(np.argmin(np.diff(q))) + 1
    sizing, _ = sized(TIME, changed(q, row, 0))
    assert (peak(sizing), list(sizing.set_aside)) == (pytest.approx(PEAK, rel=1e-3), [row])


def test_a_quick_spin_is_no_wrap():
    assert_allclose(sized(TIME, 2000 * TIME)[0].v, 2000)


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("uneven", [0, 0.45])
@pytest.mark.parametrize("start", [0.003, 0.7137])
def test_steps_of_acceleration_are_no_outliers(recorder, uneven, start):
    time = TIME + 0.002 * uneven * np.random.default_rng(0).uniform(-1, 1, len(TIME))
    q, _, a = trapezoid(time - start, 1.0)
    sizing, told = sized(time, RECORDERS[recorder](q))
    assert told == ""
    assert_array_equal(sizing.time, time)
    assert_array_equal(sizing.a, sized(time, RECORDERS[recorder](q), keep_rows=True)[0].a)
    assert_allclose(np.median(sizing.a[a > 0]), a.max(), rtol=0.02)


def test_a_step_of_acceleration_survives_beside_an_outlier():
    q, _, a = trapezoid(TIME - 0.7137, 1.0)
    corner = int(np.argmax(a > 0))
    sizing, _ = sized(TIME, changed(q + 1, [corner + 6, corner + 137], 0))
    assert list(sizing.set_aside) == [corner + 6, corner + 137]
    assert peak(sizing) == pytest.approx(INERTIA * a.max(), rel=0.02)
    assert_allclose(sizing.a[corner - 20 : corner + 20, 0], a[corner - 20 : corner + 20], atol=0.02 * a.max())


def test_a_bounce_is_no_outlier():
    phase = (TIME + 0.1003) % 0.8
    sizing, told = sized(TIME, phase * (0.8 - phase))
    assert (told, np.median(sizing.a)) == ("", pytest.approx(-2))


@pytest.mark.parametrize("column", [0, 1, 2])
def test_an_outlier_in_a_log_with_rates(column):
    log = np.array([np.sin(2 * TIME), 2 * np.cos(2 * TIME), -4 * np.sin(2 * TIME)])[..., None]
    log[column, 400] = 50
    for given in range(max(column, 1), 3):
        sizing, _ = sized(TIME, *log[: given + 1])
        assert (peak(sizing), list(sizing.set_aside)) == (pytest.approx(PEAK, rel=1e-3), [400])
        assert sizing.joints["pan"].peak_speed == pytest.approx(2)


def test_a_given_pulse_of_acceleration_is_kept_if_the_velocity_shows_it():
    a = changed(0 * TIME, 400, 500)
    v = np.cumsum(a) * 0.002
    sizing, told = sized(TIME, np.cumsum(v) * 0.002, v[:, None], a[:, None])
    assert (peak(sizing), told) == (INERTIA * 500, "")


def test_a_joint_that_is_updated_less_often_than_the_others():
    model = ts.examples.load("double_pendulum")
    q, v, a = sines(TIME, 2, 0)
    held = np.c_[q[:, 0], q[ROWS // 10 * 10, 1]].round(6)
    sizing, told = sized(TIME, held, model=model)
    assert_allclose(
        np.abs(sizing.tau).max(axis=0), np.abs(ts.size_motors(model, TIME, q, v, a).tau).max(axis=0), rtol=0.02
    )
    assert re.search("'elbow' has a new position in only 2[45]. of the 2500 rows", told)


def test_an_arm_with_every_fault_at_once():
    arm = ts.examples.load("arm")
    q, v, a = (np.outer(x, [1.5, 0.8, -1.1, 0.9, -0.7, 2.0]) for x in minimum_jerk(TIME - 0.7, 3.0))
    q += [2.5, -1.6, 1.4, -0.9, 1.2, -0.5]
    tau = ts.inverse_dynamics(arm, q, v, a) + ts.joint_friction(arm, v)
    logged = ((q + np.pi) % (2 * np.pi) - np.pi).round(5)[ROWS - (ROWS % 50 == 49)]
    logged[1111], logged[300, 2] = 0, 9
    time, order = changed(TIME, some_rows(0.01), TIME[some_rows(0.01)] + 15e-4), np.r_[:901, 900:2500]
    sizing, _ = sized(1.7e9 + time[order], logged[order], model=arm)
    assert_allclose(np.abs(sizing.tau).max(axis=0), np.abs(tau).max(axis=0), rtol=0.02)
    assert {300, 901, 1112} <= set(sizing.set_aside)


def test_rows_can_be_kept():
    sizing, told = sized(TIME, changed(np.sin(2 * TIME), 400, 0), keep_rows=True)
    assert (sizing.set_aside, told) == ({}, "")
    assert peak(sizing) > 10 * PEAK


def test_differentiate_sets_rows_aside_too():
    with pytest.warns(ts.TorsorWarning, match="row 400: set aside: an outlier in column 1"):
        _, a = ts.differentiate(TIME, np.c_[TIME**2, changed(np.sin(2 * TIME), 400, 0)])
    assert_allclose(a, np.c_[2 + 0 * TIME, -4 * np.sin(2 * TIME)], atol=1e-3)


def test_identification_from_a_log_with_wrong_positions_stamps_and_torques():
    q, v, a = sines(TIME, 1, 0)
    tau = 3 * a + 0.4 * v + 0.7 * np.sign(v) + 0.02 * np.random.default_rng(0).normal(size=q.shape)
    time = changed(TIME, [100, 1300], TIME[[100, 1300]] + 15e-4)
    with pytest.warns(ts.TorsorWarning, match="set aside"):
        fit = ts.identify(wheel(), time, changed(q, 400, 2).round(6), changed(tau, [800, 801], 900), rotors=False)
    assert list(fit.set_aside) == [100, 400, 800, 801, 1300]
    assert_allclose(
        [fit.values[name] for name in ("wheel.Izz", "pan.damping", "pan.friction")], [3, 0.4, 0.7], rtol=0.01
    )
    assert_allclose(fit.error_after, 0.02, rtol=0.1)
    assert fit.residual.shape == tau.shape
