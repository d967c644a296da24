"""Joint trajectories in CSV files: `time`, a column per joint, and optionally `JOINT.v`, `.a` and `.tau`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from torsor.core.angles import ONE_TURN, unwrapped
from torsor.core.arrays import Array
from torsor.core.errors import FileError, TorsorError, listing, warn
from torsor.core.files import PathLike
from torsor.formats.log_columns import ACCELERATION, TORQUE, VELOCITY, LogColumns
from torsor.formats.tables import Progress
from torsor.formats.units import mentioned_unit, per_si_unit, units_of
from torsor.model import Model

GAP = 10  # a step this many times the usual one is a gap in the record
FEWEST_SCREENED = 21  # rows; in a shorter log a wrong row cannot be told from the others
MOST_MISSING = 0.2  # share of the rows that may lack a value and be set aside
LIMIT_SLACK = 1e-3  # rad or m that a rounded or measured position may lie beyond its limit
LATEST_EPOCH_SECONDS = 1e11  # a larger time stamp counts milliseconds or less
LARGEST = 1e30  # in SI units; loggers write the largest float for a value that is missing
_QUANTITIES = {
    "revolute": ("angle", "angular velocity", "angular acceleration"),
    "continuous": ("angle", "angular velocity", "angular acceleration"),
    "prismatic": ("length", "velocity", "acceleration"),
}


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A motion in SI units. `q` has a row for each time; `v` and `a` hold, by joint, the columns that the file has.

    `tau` is like `q`, if torques were asked for. `lines` has each row's line in the file, and `incomplete` the lines
    that were left out because they lack a value.
    """

    time: Array
    q: Array
    v: dict[str, Array]
    a: dict[str, Array]
    tau: Array | None
    lines: NDArray[np.int64]
    incomplete: NDArray[np.int64]


def read_trajectory(
    path: PathLike,
    model: Model,
    *,
    torques: bool = False,
    columns: Mapping[str, str] | None = None,
    all_joints: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> Trajectory:
    """The motion of `model` that a CSV file gives. Angles that wrap around are unwrapped.

    With `torques`, every joint needs a column `JOINT.tau`. `columns` gives headers by what they hold, and `all_joints`
    the robot's joints before any was locked. `progress(lines_done, lines)` is called now and then.
    """
    _check_joints(model)
    layout = LogColumns(path, model.joint_names, torques, columns or {}, all_joints or model.joint_names)
    file = _TrajectoryFile(layout, model.joint_names, progress)
    time = file.time()
    q = np.empty((len(time), model.nq))
    rates: tuple[dict[str, Array], dict[str, Array]] = ({}, {})
    for joint in model.joint_names:
        kind, index = model.joint(joint).kind, model.q_index(joint).start
        limits = float(model.lower_limits[index]), float(model.upper_limits[index])
        q[:, index] = file.position(joint, _QUANTITIES[kind][0], limits)
        for suffix, quantity, found in zip((VELOCITY, ACCELERATION), _QUANTITIES[kind][1:], rates, strict=True):
            if joint + suffix in file.values:
                found[joint] = file.rate(joint, suffix, quantity)
        if joint in rates[0] and not file.is_usable_velocity(joint, time, q[:, index], rates[0][joint]):
            del rates[0][joint]
    measured = [file.torque(joint, model.joint(joint).kind) for joint in model.joint_names if torques]
    return Trajectory(time, q, *rates, np.column_stack(measured) if torques else None, file.lines, file.incomplete)


def time_fault(before: float, time: float) -> str:
    fault = "stands still at" if time == before else f"runs backwards from {before} to"
    return f"time {fault} {time} s; give each time once, in rising order"


def _check_joints(model: Model) -> None:
    if model.floating:
        raise TorsorError("a trajectory file has no columns for a floating base; load the robot with a fixed one")
    if not model.joint_names:
        raise TorsorError(f"the robot {model.name!r} has no joint that moves")
    for joint in model.joint_names:
        if (kind := model.joint(joint).kind) not in _QUANTITIES:
            raise TorsorError(f"joint {joint!r} is {kind}, but a trajectory file has one column per joint; lock it")


class _TrajectoryFile:
    """The columns of a trajectory by the model's names for them, and the checks that each must pass."""

    def __init__(self, layout: LogColumns, joints: Sequence[str], progress: Progress | None) -> None:
        self._layout, self._table, self._units = layout, layout.table, layout.units
        self._time_name = layout.time_name
        places = [*layout.places.values(), *([] if layout.header_stamp is None else [layout.header_stamp])]
        values, self.lines = self._table.read(places, progress, allow_missing=True)
        self.values: dict[str, Array] = dict(zip(layout.places, np.ascontiguousarray(values.T), strict=False))
        self._stamps = None if layout.header_stamp is None else values[:, -1]
        self.incomplete = self.lines[:0]
        self._doubted: set[str] = set()  # the quantities of whose unit a warning has been given
        if not (values.min() > -LARGEST and values.max() < LARGEST):
            self._cope_with_missing(joints)

    def _cope_with_missing(self, joints: Sequence[str]) -> None:
        for name in [name for name in self.values if name.endswith((VELOCITY, ACCELERATION)) and name not in joints]:
            if np.isnan(self.values[name]).all():
                del self.values[name]  # a column that the logger never filled
        if self._layout.interleaved:
            self._align_topics(joints)
        missing = ~np.all([np.abs(values) < LARGEST for values in self.values.values()], axis=0)
        if missing.any() and (len(missing) < FEWEST_SCREENED or missing.mean() > MOST_MISSING):
            row = int(missing.argmax())
            name, value = next((name, x[row]) for name, x in self.values.items() if not abs(x[row]) < LARGEST)
            if not np.isnan(value):
                raise self._error(row, f"{name!r} is {value:g}, which is no measurement; correct it")
            found = "the cell is empty or not a finite number"
            raise self._error(
                row, f"in the column {self._table.headers[self._layout.places[name]]!r}, {found}; correct that row"
            )
        self.incomplete = self.lines[missing]
        self._keep(~missing)

    def _align_topics(self, joints: Sequence[str]) -> None:
        """Keep the rows of the joint that has most. In those, a value from another message is held until its next."""
        present = {name: ~np.isnan(values) for name, values in self.values.items()}
        main = max(joints, key=lambda joint: np.count_nonzero(present[joint]))
        rows = np.any([known for name, known in present.items() if name in (main, main + VELOCITY)], axis=0)
        rows = rows if rows.sum() < (1 + MOST_MISSING / len(present)) * present[main].sum() else present[main]
        for name, known in present.items():
            if not known.any():
                raise self._table.error(f"no row has a value for {name!r}")
            if known[rows].mean() >= 1 - MOST_MISSING / len(present):
                continue  # it comes in the same messages, and a row without it is incomplete
            if name.endswith((VELOCITY, ACCELERATION)) and name not in joints:
                del self.values[name]  # a held rate would have steps, so it is found from the positions instead
            else:
                latest = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
                self.values[name] = self.values[name][latest]
        self._keep(rows)

    def _keep(self, rows: NDArray[np.bool_]) -> None:
        self.values, self.lines = {name: values[rows] for name, values in self.values.items()}, self.lines[rows]
        self._stamps = None if self._stamps is None else self._stamps[rows]

    def time(self) -> Array:
        if self._stamps is not None and (self._stamps > 0).mean() > 0.5 and np.ptp(self._stamps) > 0:
            self.values[self._time_name] = self._stamps
        time = self._in_si(self._time_name, "time")
        steps = np.diff(time)
        if len(time) < FEWEST_SCREENED and len(stalls := np.flatnonzero(steps <= 0)):
            raise self._error(stalls[0] + 1, time_fault(time[stalls[0]], time[stalls[0] + 1]))
        usual = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
        if self._units[self._time_name] is None:
            header = self._table.headers[self._layout.places[self._time_name]]
            advice = f"name the unit in the header, as in '{header} [ms]' or '{header} [s]'"
            if (middle := time[len(time) // 2]) > LATEST_EPOCH_SECONDS:
                raise self._error(len(time) // 2, f"the time stamp {middle:g} is too large to be in seconds; {advice}")
            if usual >= 1 and len(steps) > 20:
                self._warn(1, f"time advances by {usual:g} a row, and is read as seconds; {advice}")
        if len(gaps := np.flatnonzero(steps > GAP * usual)) and len(time) >= FEWEST_SCREENED:
            lasting = np.diff(_running_median(time))  # a stray stamp is no gap
            gaps = gaps[lasting[gaps] > GAP * usual]
        if len(gaps):
            more = f", the first of {len(gaps)}," if len(gaps) > 1 else ""
            gap = f"a gap of {steps[gaps[0]]:g} s{more} where rows are usually {usual:g} s apart"
            self._warn(gaps[0] + 1, f"there is {gap}; the motion within it is unknown")
        return time

    def position(self, joint: str, quantity: str, limits: tuple[float, float]) -> Array:
        q = self._in_si(joint, quantity)
        if self._units[joint] is None and not self._layout.in_si_units:
            self._check_scale(joint, q, quantity, max(map(abs, limits)))
        if len(outside := np.flatnonzero((q < limits[0] - LIMIT_SLACK) | (q > limits[1] + LIMIT_SLACK))):
            at = f"{q[outside[0]]:g} {units_of(quantity)[0]}"
            self._warn(outside[0], f"joint {joint!r} is at {at}, outside its limits {limits[0]:g} to {limits[1]:g}")
        return self._unwrapped(joint, q) if quantity == "angle" else q

    def rate(self, joint: str, suffix: str, quantity: str) -> Array:
        unit = self._units[joint]
        if self._units[joint + suffix] is None and unit and unit.casefold() not in ("rad", "m"):
            example = f"{joint}{suffix} [{unit}{'/s' if suffix == VELOCITY else '/s^2'}]"
            message = f"{joint!r} is in {unit}, but {joint + suffix!r} has no unit; give it one, as in {example!r}"
            raise self._table.error(message)
        return self._in_si(joint + suffix, quantity)

    def torque(self, joint: str, kind: str) -> Array:
        return self._in_si(joint + TORQUE, "force" if kind == "prismatic" else "torque")

    def is_usable_velocity(self, joint: str, time: Array, q: Array, v: Array) -> bool:
        """Warn of a velocity column in another unit, or one that the logger never filled, which is left out."""
        if len(time) >= FEWEST_SCREENED:
            stride = max(1, min(len(time) // 200, 8))
            time, q, v = (_running_median(values, stride) for values in (time, q, v))
        travel = (v[1:] + v[:-1]) / 2 * np.diff(time)
        if np.ptp(q) <= 10 * LIMIT_SLACK or 0.5 * (travel @ travel) < travel @ np.diff(q) < 2 * (travel @ travel):
            return True
        outcome = (
            "but is used as given; check its unit and time's" if v.any() else "but zero throughout; it is left out"
        )
        warn(self._table.locate(f"{joint + VELOCITY!r} is not the rate of {joint!r}, {outcome}"))
        return bool(v.any())

    def _in_si(self, name: str, quantity: str) -> Array:
        if (unit := self._units[name]) is None:
            self._heed_remarks(name, quantity)
        count = 1.0 if unit is None else per_si_unit(quantity, unit)
        if count is None:
            choices = listing(units_of(quantity))
            raise self._table.error(f"{unit!r} is no unit of {quantity}, for {name!r}; choose from {choices}")
        return self.values[name] / count

    def _heed_remarks(self, name: str, quantity: str) -> None:
        """Prose may speak of another column, or of what the values were converted from, so it is not obeyed."""
        for line, text in self._table.remarks:
            if (unit := mentioned_unit(text, quantity)) and quantity not in self._doubted:
                self._doubted.add(quantity)
                header, si = self._table.headers[self._layout.places[name]], units_of(quantity)[0]
                found = f"this line speaks of {unit}, but {header!r} has no unit and is read in {si}"
                warn(self._table.source.locate(line, f"{found}; write '{header} [{unit}]' or '{header} [{si}]'"))

    def _check_scale(self, joint: str, q: Array, quantity: str, reach: float) -> None:
        """Refuse degrees and millimetres that no header declares. `reach` is the size of the larger limit."""
        if np.abs(q).max() <= 1:
            return
        usual = _running_median(q, max(1, len(q) // 10_000)) if len(q) >= FEWEST_SCREENED else q  # without outliers
        size = np.abs(usual).max()
        row, (other, si) = int(np.argmax(np.abs(q) == size)), (("deg", "rad") if quantity == "angle" else ("mm", "m"))
        message = f"{joint!r} reaches {q[row]:g}, which looks like {'degrees' if si == 'rad' else 'millimetres'}"
        advice = f"name the unit in the header, as in '{joint} [{other}]' or '{joint} [{si}]'"
        if size > (1.1 * max(reach, math.tau) if quantity == "angle" else max(10 * reach, 1.0)):
            raise self._error(row, f"{message}; {advice}")
        if quantity == "angle" and reach > 100 * math.tau and size > 1.1 * math.tau:
            self._warn(row, f"{message} but is read as radians; {advice}")

    def _unwrapped(self, joint: str, q: Array) -> Array:
        steps = np.abs(np.diff(q))
        doubtful = np.flatnonzero((steps > math.pi) & (steps < 1.5 * math.pi))
        if len(doubtful) and np.ptp(q) <= ONE_TURN and (len(q) < FEWEST_SCREENED or np.median(steps) > 1):
            jump = f"{joint!r} jumps by {steps[doubtful[0]]:g} rad"
            self._warn(doubtful[0] + 1, f"{jump}, and is taken to go the shorter way round; sample it more often")
        return unwrapped(q)

    def _error(self, row: int, message: str) -> FileError:
        return self._table.source.error(int(self.lines[row]), message)

    def _warn(self, row: int, message: str) -> None:
        warn(self._table.source.locate(int(self.lines[row]), message))


def _running_median(values: Array, stride: int = 1) -> Array:
    """At every `stride`th row. It passes over a few wrong values, and leaves a rise or a fall as it is."""
    reach = FEWEST_SCREENED // 3
    windows = sliding_window_view(np.pad(values, reach, mode="reflect"), 2 * reach + 1)
    return np.sort(windows[::stride])[:, reach]
