"""Numbers in the cells of a table, whose decimal mark may be a point or a comma."""

import contextlib
import re
from collections.abc import Iterable, Sequence

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError
from torsor.formats.source import Source, quote

NUMBER = re.compile(r"\s*[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+−]?[0-9]+)?\s*")
_MISSING = frozenset(
    ["", "nan", "-nan", "+nan", "inf", "-inf", "+inf", "infinity", "-infinity", "n/a", "na", "#n/a", "null", "none"]
)
_GROUPED = re.compile(r"\s*[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*")  # 1,010 may be a thousand and ten
_HUNDREDS = re.compile(r"\s*[-+−]?[0-9]{3}\s*")


class NumberReader:
    """Reads the cells of one file, and watches that its decimal mark is beyond doubt."""

    def __init__(self, source: Source, delimiter: str, allow_missing: bool) -> None:
        self._source, self._allow_missing = source, allow_missing
        self._first: dict[str, tuple[int, str]] = {}  # the line and cell in which each mark was first seen
        self._delimiter, self._surely_decimal = delimiter, False
        self._hundreds: set[str] = set()  # the columns with whole numbers of three digits
        self._marked: set[str] = set()

    def read(self, header: str, cells: list[str], lines: Sequence[int]) -> Array:
        """Part of a column. Where that is allowed, a cell that is empty or says that it has no value gives NaN."""
        text = "\0".join(cells)
        values = _parse(text)
        if values is None and self._allow_missing:
            present = np.array([cell.strip().casefold() not in _MISSING for cell in cells])
            if not present.all():
                values, rows = np.full(len(cells), np.nan), np.flatnonzero(present).tolist()
                if rows:
                    values[present] = self.read(header, [cells[k] for k in rows], [lines[k] for k in rows])
                return values
        if values is None:
            line, cell = next((line, cell) for line, cell in zip(lines, cells, strict=True) if _parse(cell) is None)
            found = f"{quote(cell)} is not a finite number" if cell.strip() else "the cell is empty"
            raise self._source.error(line, f"in the column {quote(header)}, {found}; {_remedy(cell)}")
        self._watch_marks(header, text, cells, lines)
        return values

    def finish(self) -> None:
        """Refuse a file in which every mark might separate thousands. Points are doubted only as in 990; 1.000."""
        points_doubted = self._delimiter != "," and self._hundreds & self._marked
        for mark, (line, cell) in self._first.items():
            if not self._surely_decimal and (mark == "," or points_doubted):
                whole, fraction = cell.strip().replace(mark, ""), cell.strip().replace(mark, ".")
                doubt = (
                    f"{quote(cell)} may be {whole} or {float(fraction.replace('−', '-')):g}, and no other cell tells"
                )
                raise self._source.error(
                    line, f"{doubt}; save the file without thousands separators, or with four decimals"
                )

    def _watch_marks(self, header: str, text: str, cells: list[str], lines: Sequence[int]) -> None:
        for mark in ".,":
            if mark not in self._first and mark in text:
                self._first[mark] = next(pair for pair in zip(lines, cells, strict=True) if mark in pair[1])
        if len(self._first) > 1:
            examples = ", ".join(f"{quote(self._first[mark][1])} on line {self._first[mark][0]}" for mark in ".,")
            raise FileError(
                f"{self._source.path} has both points and commas in its numbers ({examples}); "
                "use one decimal mark, and no thousands separators"
            )
        if not self._surely_decimal:
            self._surely_decimal = any(("." in cell or "," in cell) and not _GROUPED.fullmatch(cell) for cell in cells)
            self._hundreds |= {header} if any(map(_HUNDREDS.fullmatch, cells)) else set()
            self._marked |= {header} if "." in text else set()


def shows_decimal_point(cells: Iterable[str]) -> bool:
    """Whether these first cells of a file show that its points are decimal points."""
    return any("." in cell and not _GROUPED.fullmatch(cell) for cell in cells)


def plain_rows(text: str, delimiter: str, width: int) -> Array | None:
    """Lines that each have `width` finite numbers with decimal points and nothing else, or None.

    Most loggers write numbers as JSON does, and msgspec reads those three times as fast as NumPy.
    """
    import msgspec

    data = text.encode()
    characters = np.frombuffer(data + b"\n", dtype=np.uint8)
    ends_line = characters[(characters == ord(delimiter)) | (characters == ord("\n"))] == ord("\n")
    rows = np.count_nonzero(ends_line)
    if (
        len(ends_line) == rows * width
        and ends_line[width - 1 :: width].all()
        and (delimiter == "," or b"," not in data)
    ):
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            listed = data.translate(bytes.maketrans(b"\n" + delimiter.encode(), b",,"))
            return np.fromiter(msgspec.json.decode(b"[" + listed + b"]", type=list[float]), float).reshape(rows, width)
    lines = text.split("\n")
    if not lines[0].strip():  # NumPy warns of a block without numbers
        return None
    try:
        values = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (rows, width) and np.isfinite(values).all() else None


def _parse(text: str) -> Array | None:
    """The numbers in `text`, which are separated by NUL, or None unless all are finite numbers."""
    if "_" in text:  # float() would pass over it
        return None
    try:
        values = np.array(list(map(float, text.replace(",", ".").replace("−", "-").split("\0"))))
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _remedy(cell: str) -> str:
    if re.fullmatch(r"\s*[-+−]?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]*)?\s*", cell):
        return "save the file without thousands separators"
    if re.fullmatch(r"\s*[-+−]?[0-9][0-9.,]*\s*([^\W\d]|°)\S*\s*", cell):
        return "a unit belongs in the header, as in 'time [ms]'"
    return "correct that row"
