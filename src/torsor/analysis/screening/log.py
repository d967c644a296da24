"""The steps of screening a log, in order: rows written twice, stale values, the clock, outliers and jumps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from torsor.analysis.noise import even_times
from torsor.analysis.screening.clock import NEIGHBOURS, averaged_stamps, better_times, in_order, restarts, stray_stamps
from torsor.analysis.screening.findings import Findings
from torsor.analysis.screening.outliers import Signal
from torsor.analysis.screening.repeats import FEWEST_ALIKE, stale_rows, written_twice
from torsor.analysis.smoothing import WIDEST_RANGE, Indices, Mask, smoothed_derivatives
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.formats.trajectory import FEWEST_SCREENED

SLIP_NOISE = 0.4  # of a slip; the sawtooth that regular slips make has a standard deviation of 0.29
MOST_PASSES = 4  # a huge outlier hides small ones until it is gone


class Column(NamedTuple):
    """A signal of a log. A position cannot jump, and is stale if it stands still in mid-motion; a rate may do both."""

    name: str
    values: Array
    is_position: bool
    noise: float = 0.0  # if it was given


class Screened:
    """The `rows` of a log that are believed, their strictly rising `time`, and the columns' `signals` in those rows.

    A log too short to judge, or any with `keep_rows`, is taken as it stands. `rows` are the only ones to look at.
    """

    def __init__(
        self, stamps: Array, columns: Sequence[Column], findings: Findings, keep_rows: bool, rows: Indices | None = None
    ) -> None:
        self._stamps, self._columns, self._findings = stamps, columns, findings
        self.rows: Indices = np.arange(len(stamps))
        self.time, self._retimed = stamps, False
        self._least_noise: Array | None = None
        self.signals: Array = np.array([column.values for column in columns]).reshape(len(columns), len(stamps))
        self._positions: Mask = np.array([column.is_position for column in columns], dtype=bool)
        if rows is not None:
            self._drop(~np.isin(self.rows, rows))
        if max(self.signals.max(initial=0), -self.signals.min(initial=0), np.ptp(stamps)) > WIDEST_RANGE:
            raise TorsorError(f"times and values must be below {WIDEST_RANGE:g}; check their units")
        if not keep_rows:
            for step in (self._drop_copies, self._drop_stale, self._settle_time, self._judge_values):
                if len(self.rows) >= FEWEST_SCREENED:
                    step()
        if len(self.rows) < min(3, len(stamps)):
            raise TorsorError(f"only {len(self.rows)} of the {len(stamps)} rows say anything new; check the logger")
        self._require(np.append(True, np.diff(self.time) > 0))
        if len(self.time) > 1 and np.diff(self.time).min() < 1 / WIDEST_RANGE:
            raise TorsorError(f"time steps must be above {1 / WIDEST_RANGE:g}; check their units")

    def derivatives(self, chosen: Mask, order: int) -> list[Array]:
        """The smoothed derivatives of the chosen columns, in the believed rows."""
        signals = self.signals if chosen.all() else self.signals[chosen]
        given = np.array([column.noise for column in self._columns])[chosen]
        least = None if self._least_noise is None else self._least_noise[chosen]
        return smoothed_derivatives(self.time, signals, order, given if given.all() else None, least)

    def all_times(self) -> Array:
        """A time for every row of the log, never falling. Rows that were set aside lie evenly between the others."""
        if len(self.rows) == len(self._stamps):
            return self.time.copy()
        between = np.interp(np.arange(len(self._stamps)), self.rows, self.time)
        untouched = np.array_equal(self.time, self._stamps[self.rows]) and (np.diff(self._stamps) >= 0).all()
        return self._stamps.copy() if untouched and in_order(np.unique(self._stamps)).all() else between

    def spread(self, signals: Array, times: Array) -> Array:
        """Signals over the believed rows, interpolated to the `times` of all rows."""
        if len(self.rows) == len(times):
            return signals
        return np.array([np.interp(times, self.time, signal) for signal in signals]).reshape(-1, len(times))

    def drop_false_accelerations(self, name: str, v: Array, a: Array) -> None:
        """Set aside outliers of a given acceleration, unless the velocity changes with them, as in an impact."""
        if len(self.rows) < FEWEST_SCREENED:
            return
        v, a = v[self.rows], a[self.rows]
        rows = Signal(self.time, a, even=False).outliers()
        before, after = np.maximum(rows - 1, 0), np.minimum(rows + 1, len(a) - 1)
        usual = np.interp(self.time[rows], np.delete(self.time, rows), np.delete(a, rows))
        shown = (v[after] - v[before]) / (self.time[after] - self.time[before]) - usual
        false = np.abs(shown) < np.abs(a[rows] - usual) / 4  # a true pulse in one row shows by half
        self._drop(np.isin(np.arange(len(a)), rows[false]), f"an outlier in {name}")

    def _drop(self, wrong: Mask, reason: str | None = None) -> None:
        if wrong.any():
            if reason:
                self._findings.add(self.rows[wrong], reason)
            self.rows, self.time, self.signals = self.rows[~wrong], self.time[~wrong], self.signals[:, ~wrong]
            if self._least_noise is not None:
                self._least_noise = self._least_noise[:, ~wrong]

    def _require(self, allowed: Mask) -> None:
        if not allowed.all():
            row = int(np.argmin(allowed))
            raise self._findings.names.time_error(int(self.rows[row]), self.time[row - 1], self.time[row])

    def _drop_copies(self) -> None:
        if not (np.diff(self.time) > 0).all():
            self._drop(written_twice(self.time, self.signals), "a copy of an earlier row")

    def _drop_stale(self) -> None:
        stale = stale_rows(self.time, self.signals[self._positions])
        self._drop(stale, "the positions of the row before, repeated during motion")
        if np.count_nonzero(self._positions) > 1:
            for k in np.flatnonzero(self._positions).tolist():
                stale = stale_rows(self.time, self.signals[k, None])
                self._drop(stale, f"the position of {self._columns[k].name}, repeated during motion")

    def _settle_time(self) -> None:
        rising = in_order(self.time)
        if rising.all() and even_times(self.time) is not None:
            return
        self._require(~restarts(self.time))
        if (times := better_times(self.time, self.signals, rising)) is not None:
            self.time, self._retimed = times, True
        elif np.mean(rising) > 0.5:
            self._drop(~rising, "a time stamp out of order")
        else:
            self._require(np.append(True, np.diff(self.time) > 0))

    def _judge_values(self) -> None:
        """Slips show only once the outliers are gone, and then raise the size from which a value is one."""
        rows, time, values = self.rows, self.time, self.signals
        signals, outliers = self._drop_outliers()
        positions = {int(k): signals[k] for k in np.flatnonzero(self._positions)} if signals else {}
        slips = max((signal.slips() for signal in positions.values()), key=len, default=np.zeros(0))
        if len(slips) >= FEWEST_ALIKE:
            speeds = np.array([np.interp(rows, self.rows, signal.speeds()) for signal in signals])
            self.rows, self.time, self.signals = rows, time, values
            self._allow_for_slips(float(np.quantile(slips, 0.75)), speeds)
            _, outliers = self._drop_outliers()
        else:
            self._close_jumps(positions)
            if self._retimed:
                self._allow_for_clock(signals)
        for name, found in outliers:
            self._findings.add(found, f"an outlier in {name}")

    def _drop_outliers(self) -> tuple[list[Signal], list[tuple[str, Indices]]]:
        """Gives the signals that remain, unless they are too short to judge, and the rows dropped, by column."""
        found: list[tuple[str, Indices]] = []
        signals = self._judged()
        for _ in range(MOST_PASSES):
            wrong = np.zeros(len(self.rows), dtype=bool)
            for signal, column in zip(signals, self._columns, strict=False):
                outliers = signal.outliers()
                found.append((column.name, self.rows[outliers]))
                wrong[outliers] = True
            if not wrong.any():
                break
            self._drop(wrong)
            signals = self._judged()
        return signals, found

    def _judged(self) -> list[Signal]:
        if len(self.rows) < FEWEST_SCREENED:
            return []
        grid = even_times(self.time)
        time = self.time if grid is None else grid
        floors = np.array([[column.noise] for column in self._columns])
        if self._least_noise is not None:
            floors = np.maximum(floors, self._least_noise)
        pairs = zip(self.signals, floors, strict=True)
        return [Signal(time, values, grid is not None, floor) for values, floor in pairs]

    def _allow_for_slips(self, slip: float, speeds: Array) -> None:
        """Where samples are often skipped or late in ways that the stamps do not show, that is noise in the values."""
        self._least_noise = SLIP_NOISE * slip * speeds
        if self._retimed and (np.diff(averaged := averaged_stamps(self._stamps[self.rows])) > 0).all():
            self.time = averaged
        found = f"the positions often run ahead of their time stamps or behind them, by about {slip:.2g} s"
        self._findings.names.warn(None, f"{found}; this is smoothed away as noise, and quick motion with it")

    def _allow_for_clock(self, signals: list[Signal]) -> None:
        """Tell what the clock replaced. Across missing samples, it is no better known than the stamps were."""
        stamps, steps = self._stamps[self.rows], np.diff(self.time)
        stray, period = stray_stamps(stamps, self.time), float(np.median(steps))
        self._findings.add(self.rows[stray], "a time stamp off the log's even clock, whose time is used instead")
        jitter = float(np.quantile(np.abs(stamps - self.time)[~stray], 0.95))
        if jitter > 0.01 * period:
            found = f"the time stamps are rounded or jitter, by about {jitter:.2g} s"
            self._findings.names.warn(None, f"{found}; the rows are put on an even clock of {1 / period:.5g} Hz")
        missing = steps > (np.diff(self.rows) + 0.5) * period
        if missing.any() and signals:
            near = np.convolve(np.append(missing, False), np.ones(NEIGHBOURS), "same") > 0
            doubt = max(jitter, period * bool((stray & near).any()))
            self._least_noise = doubt * near * np.array([signal.speeds() for signal in signals])

    def _close_jumps(self, signals: dict[int, Signal]) -> None:
        for k, signal in signals.items():
            rows, sizes = signal.jumps()
            if len(rows):
                self._findings.add(self.rows[rows], f"a jump in {self._columns[k].name}, which is not taken as motion")
                self.signals[k] -= np.cumsum(np.bincount(rows, sizes, len(self.rows)))
