"""Which column of a log holds what: by torsor's own names, by those of common loggers, or as the user says.

A column's meaning is `time`, a joint's name, or that with `.v`, `.a` or `.tau`.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from torsor.core.errors import listing, unknown_name, warn
from torsor.core.files import PathLike
from torsor.formats.rostopic import JOINT_STATE, JointStates
from torsor.formats.source import quote
from torsor.formats.tables import Table
from torsor.formats.units import split_unit

TIME = "time"
TIME_NAMES = (TIME, "t", "timestamp", "stamp", "__time")
VELOCITY, ACCELERATION, TORQUE = ".v", ".a", ".tau"
UR_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
_RTDE_MEASURED = {"actual_q": "", "actual_qd": VELOCITY, "actual_current_as_torque": TORQUE}
_RTDE_PLANNED = {"target_q": "", "target_qd": VELOCITY, "target_qdd": ACCELERATION}
_EXPORTED = re.compile(r"field\..+|/.+|(actual|target)_q_[0-9]", re.IGNORECASE)


def _fold(name: str) -> str:
    """What `shoulder_pan`, `Shoulder Pan` and `shoulder-pan` have in common."""
    return re.sub(r"[ \n-]", "_", unicodedata.normalize("NFKC", name).casefold())


class LogColumns:
    """A log's table, and the place and unit of each column that is needed or of use.

    `given` has headers by meaning. `all_joints` are the robot's before any was locked, for logs that number them.
    """

    def __init__(
        self, path: PathLike, joints: Sequence[str], torques: bool, given: Mapping[str, str], all_joints: Sequence[str]
    ) -> None:
        self._joints, self._given = joints, given
        suffixes = ["", VELOCITY, ACCELERATION] + [TORQUE] * torques
        self._names = {joint + suffix for joint in joints for suffix in suffixes}
        self.time_name = TIME if TIME not in self._names else "__time"
        for name in given:
            if name not in self._names | {TIME} | {joint + TORQUE for joint in joints}:
                raise unknown_name("joint or quantity in --column", name, [TIME, *sorted(self._names)])
        self._folded: dict[str, list[str]] = {}
        for name in sorted(self._names | set(TIME_NAMES)):
            self._folded.setdefault(_fold(name), []).append(name)
        self.table = Table(path, self._is_known)
        self.places: dict[str, int] = {}
        self.units: dict[str, str | None] = {}
        self.header_stamp: int | None = (
            None  # ROS's time of measuring, which is better than that of arrival if it is set
        )
        self.interleaved = "__time" in map(
            _fold, self.table.headers
        )  # whether a row may be another topic's, or hold only some of the joints
        self.in_si_units = any(map(_EXPORTED.fullmatch, self.table.headers))
        self._from_rostopic()
        self._from_user()
        self._from_own_names()
        self._from_plotjuggler()
        self._from_rtde(all_joints)
        self._check_complete([joint + TORQUE for joint in joints if torques])

    def _is_known(self, header: str) -> bool:
        if self._meaning(header) or _EXPORTED.fullmatch(header):
            return True
        return any(_is_called(header, text) for text in self._given.values())

    def _meaning(self, header: str) -> tuple[str, str | None] | None:
        """The model's name for a header, and its unit. A joint's own name may end in brackets."""
        for name, unit in ((header, None), split_unit(header)):
            matches = [name] if name in self._names else self._folded.get(_fold(name), [])
            if len(matches) == 1:
                return matches[0], unit
        return None

    def _take(self, name: str, column: int, unit: str | None) -> None:
        if name not in self.places and (name in self._names or name == self.time_name):
            self.places[name], self.units[name] = column, unit

    def _from_user(self) -> None:
        headers = self.table.headers
        for name, text in self._given.items():
            exact = [k for k, header in enumerate(headers) if header == text]
            found = exact or [k for k, header in enumerate(headers) if _is_called(header, text)]
            if not found:
                raise self.table.error(str(unknown_name("header", text, filter(None, headers))))
            if len(found) > 1:
                raise self.table.error(f"columns {found[0] + 1} and {found[1] + 1} are both {text!r}; rename one")
            if found[0] in self.places.values():
                raise self.table.error(f"--column gives the column {text!r} two meanings")
            meaning = self.time_name if name == TIME and name not in self._names else name
            units = [unit for _, unit in map(split_unit, (text, headers[found[0]])) if unit and not unit.isdigit()]
            self._take(meaning, found[0], units[0] if units else None)

    def _from_own_names(self) -> None:
        found: dict[str, tuple[int, str | None]] = {}
        for column, header in enumerate(self.table.headers):
            meaning = self._meaning(header)
            if column in self.places.values() or (meaning and meaning[0] in self._given):
                continue
            if meaning is None:
                if split_unit(header)[0].endswith((VELOCITY, ACCELERATION)) and not self.interleaved:
                    warn(self.table.locate(f"{quote(header)} names no joint; it is left out"))
            elif (first := found.setdefault(meaning[0], (column, meaning[1]))[0]) != column:
                message = f"columns {first + 1} and {column + 1} are both {meaning[0]!r}; remove or rename one"
                raise self.table.error(message)
        for name in TIME_NAMES:
            if name in found and name not in self._names:
                self._take(self.time_name, *found.pop(name))
        for name, place in found.items():
            self._take(name, *place)

    def _from_rostopic(self) -> None:
        """`rostopic echo -p` counts nanoseconds, and each row of a JointState lists its joints, in any order."""
        headers = self.table.headers
        if not any(_fold(header).startswith("field.") for header in headers):
            return
        for column, header in enumerate(headers):
            if (name := _fold(header).lstrip("%")) in (TIME, "field.header.stamp"):
                headers[column] = f"{name} [ns]"
        by_place = any(_fold(text).startswith("field.position") for text in self._given.values())
        if (messages := JointStates(headers)) and not by_place:
            self.interleaved = True
            lines = self.table.name_cells_by_row(messages)
            for name in [name for name in lines if len(lines[name]) == 1 and name + VELOCITY not in self._names]:
                if not name.endswith((VELOCITY, TORQUE)) and max(map(len, lines.values())) > 1:
                    message = f"only this row has the joint {quote(name)}, which is not the robot's and is left out"
                    warn(self.table.source.locate(lines[name][0], message))
        if "field.header.stamp [ns]" in self.table.headers and TIME not in self._given:
            self.header_stamp = self.table.headers.index("field.header.stamp [ns]")

    def _from_plotjuggler(self) -> None:
        """Its series are called /TOPIC/JOINT/position. Of several topics, /joint_states has the measurements."""
        series = {_fold(split_unit(header)[0]): column for column, header in enumerate(self.table.headers)}
        for joint in self._joints:
            ending = f"/{_fold(joint)}/position"
            topics = [name.removesuffix(ending) for name in series if name.endswith(ending)]
            topics = [topic for topic in topics if topic.endswith("joint_states")] or topics
            if joint in self.places or not topics:
                continue
            if len(topics) > 1:
                choose = f"choose one, as in --column {joint}={topics[0]}{ending}"
                raise self.table.error(f"the topics {listing(topics)} all have the joint {joint!r}; {choose}")
            for array, suffix in JOINT_STATE.items():
                if (column := series.get(f"{topics[0]}/{_fold(joint)}/{array}")) is not None:
                    self._take(joint + suffix, column, split_unit(self.table.headers[column])[1])
            if self.header_stamp is None and TIME not in self._given:
                self.header_stamp = series.get(f"{topics[0]}/header/stamp")

    def _from_rtde(self, all_joints: Sequence[str]) -> None:
        """Universal Robots numbers the joints from the base. A log without measurements is taken for its plan."""
        headers = [_fold(header) for header in self.table.headers]
        fields = _RTDE_MEASURED if "actual_q_0" in headers else _RTDE_PLANNED
        if f"{next(iter(fields))}_0" not in headers:
            return
        named = [[joint for joint in all_joints if joint.removesuffix("_joint").endswith(name)] for name in UR_JOINTS]
        count = sum(bool(re.fullmatch(f"{next(iter(fields))}_[0-9]+", header)) for header in headers)
        if all(len(matches) == 1 for matches in named):
            all_joints = [joint for (joint,) in named]
        elif count != len(all_joints):
            return
        for k, joint in enumerate(all_joints):
            for field, suffix in fields.items() if joint not in self.places else ():
                if f"{field}_{k}" in headers:
                    self._take(joint + suffix, headers.index(f"{field}_{k}"), None)

    def _check_complete(self, torques: list[str]) -> None:
        if missing := [name for name in (self.time_name, *self._joints) if name not in self.places]:
            unused = [text[:60] for k, text in enumerate(self.table.headers) if text and k not in self.places.values()]
            message = f"the header has no column for {listing(missing)}"
            message += f", and {listing(unused)} matched nothing" if unused else ""
            advice = "it needs 'time' and the name of each joint that is not locked"
            raise self.table.error(f"{message}; {advice}, or say which it is with --column {missing[0]}=HEADER")
        if missing := [name for name in torques if name not in self.places]:
            advice = f"it needs each joint's measured torque, or say which it is with --column {missing[0]}=HEADER"
            raise self.table.error(f"the header has no column for {listing(missing)}; {advice}")


def _is_called(header: str, text: str) -> bool:
    """Whether the user's `text` names this header. Either may have a unit, but `q[0]` is not `q[1]`."""
    names = [
        name if unit and not unit.isdigit() else whole for whole in (header, text) for name, unit in [split_unit(whole)]
    ]
    return _fold(names[0]) == _fold(names[1].lstrip("%#"))
