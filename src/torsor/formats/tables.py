"""Tables of numbers in CSV files: read as people save them, written in one plain form."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from torsor.core.arrays import Array, as_finite
from torsor.core.errors import FileError, TorsorError, warn
from torsor.core.files import PathLike, atomic_write, path_text
from torsor.formats.cells import NUMBER, NumberReader, plain_rows, shows_decimal_point
from torsor.formats.source import Source, quote
from torsor.formats.text import read_text
from torsor.formats.units import is_unit, same_unit, split_unit

DELIMITERS = ",;\t "
MOST_TITLE_LINES = 200
CELLS_AT_ONCE = 20_000
CHARACTERS_AT_ONCE = 1 << 20
ROWS_COMPARED = 10  # above the last, to see whether the file was cut short
_LINE = re.compile(r".*\n")
_SHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?]|#+(?![^,;\t\n]))"  # what a spreadsheet leaves in a cell, which is no comment
_COMMENT = re.compile(rf'\s*(?!{_SHEET_ERROR})(?:"?#|%|//|```)')
_TRAILING_COMMENT = re.compile(rf"(?<=[0-9]) +(?!{_SHEET_ERROR})#[^\n]*")
_UNITS_LABEL = re.compile(r"^[\s#%/]*(?:units?\s*[:=]\s*)?", re.IGNORECASE)
_FORMULA = re.compile(r"'*\s*[-+=@]|'*[\t\r]")  # what a spreadsheet would run, and names that look already guarded

Progress = Callable[[int, int], None]
NamedCells = Callable[[list[str]], dict[str, str] | None]


class Columns(NamedTuple):
    """Numbers from a table, with a row for each of its rows, and the line of the file that each came from."""

    values: Array
    lines: NDArray[np.int64]


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Header(NamedTuple):
    first_line: int
    last_line: int  # a later one, if a quoted cell has line breaks
    delimiter: str
    cells: list[str]


class Table:
    """A CSV file whose header has been found. Only the columns that are asked for need to hold numbers.

    The header is the line, and the delimiter, that gives the most cells for which `is_known` holds. Lines above it are
    titles. A row of units above or below it, which may be a comment, is added to the headers as `NAME [unit]`. The
    other titles and comments before the first row are `remarks`, with their lines.
    """

    def __init__(self, path: PathLike, is_known: Callable[[str], bool]) -> None:
        self.source = Source(path_text(path))
        self._text = read_text(path)
        self._ends_within_line = not self._text.endswith("\n")
        if self._ends_within_line:
            self._text += "\n"
        self.header_line, self._last_header_line, self._delimiter, self.headers = self._find_header(is_known)
        self._named: NamedCells | None = None
        self._labelled = not is_known(self.headers[0]) if self.headers else False
        self._repeated_header = list(self.headers)
        self.remarks: list[tuple[int, str]] = []
        self._read_preamble()

    def locate(self, message: str) -> str:
        return self.source.locate(self.header_line, message)

    def error(self, message: str) -> FileError:
        return FileError(self.locate(message))

    def name_cells_by_row(self, named: NamedCells) -> dict[str, list[int]]:
        """Let `named` say what each row's cells are, in place of the header. Gives each name's first two lines."""
        lines: dict[str, list[int]] = {}
        for line, cells in self._file_rows():
            for name in named(cells) or ():
                if len(lines.setdefault(name, [])) < 2:
                    lines[name].append(line)
        self.headers, self._named = list(lines) or self.headers, named
        return lines

    def read(self, columns: Sequence[int], progress: Progress | None = None, *, allow_missing: bool = False) -> Columns:
        """The numbers in the columns at these positions. `progress(lines_done, lines)` is called now and then.

        With `allow_missing`, a cell that is empty or says that it has no value gives NaN.
        """
        rows, total = self._rows(), self._text.count("\n")
        if self._ends_within_line and len(self.headers) - 1 in columns:
            self._warn_if_cut_short(total)
        if (plain := self._plain_numbers(total, progress)) is not None:
            return Columns(plain[:, list(columns)], np.arange(self._last_header_line, total) + 1)
        numbers = NumberReader(self.source, self._delimiter, allow_missing)
        blocks, lines = [], []
        while block := list(itertools.islice(rows, max(1, CELLS_AT_ONCE // len(self.headers)))):
            self._check_widths(block, max(columns))
            at = [row[0] for row in block]
            blocks.append(
                np.column_stack([numbers.read(self.headers[k], [r[1][k] for r in block], at) for k in columns])
            )
            lines.append(np.array(at))
            if progress:
                progress(block[-1].line, total)
        if not blocks:
            raise self.source.error(self.header_line, "there are no rows of numbers below this header")
        numbers.finish()
        return Columns(np.concatenate(blocks), np.concatenate(lines))

    def _read_preamble(self) -> None:
        """Take the units and remarks from the lines around the header, and let the rows start after them."""
        first = next(self._rows(), None)
        if first and len(first.cells) <= len(self.headers) and not any(map(NUMBER.fullmatch, first.cells)):
            self._add_units(first.line, first.cells)
            units_line = self._last_header_line = first.line
            first = next(self._rows(), None)
        else:
            units_line = self._last_header_line
        end = first.line - 1 if first else units_line
        for number, line in enumerate(itertools.islice(self._lines(), end), 1):
            if line.strip() and (number < self.header_line or (number > self.header_line and _COMMENT.match(line))):
                if units := self._units_in(line):
                    self._add_units(number, units)
                else:
                    self.remarks.append((number, line))
        self._last_header_line = end

    def _units_in(self, line: str) -> list[str] | None:
        """The cells of a title or a comment that has one for each column, and mostly units in them."""
        for delimiter in self._delimiter + DELIMITERS:
            cells = _header([(0, _UNITS_LABEL.sub("", line))], delimiter).cells
            filled = [unit for cell in cells if (unit := cell.strip("[]()-"))]
            aligned = sum(map(bool, self.headers)) <= len(cells) and not any(cells[len(self.headers) :])
            if aligned and 2 * sum(map(is_unit, filled)) >= len(filled) > 0 and not any(map(NUMBER.fullmatch, filled)):
                return cells
        return None

    def _add_units(self, line: int, cells: list[str]) -> None:
        for column, cell in enumerate(cells[: len(self.headers)]):
            unit, stated = cell.strip().strip("[]()-"), split_unit(self.headers[column])[1]
            if unit and not (stated and is_unit(stated)):
                self.headers[column] += f" [{unit}]"
            elif stated and is_unit(unit) and not same_unit(unit, stated):
                raise self.source.error(line, f"this row puts {quote(self.headers[column])} in {unit}; keep one unit")

    def _warn_if_cut_short(self, line: int) -> None:
        """A logger that is stopped can leave part of a number, which then has fewer decimals than all above it."""
        rows = self._text[:-1].rsplit("\n", ROWS_COMPARED + 1)[1:]
        cells = [row.rpartition(self._delimiter)[2].strip() for row in rows]
        if len(cells) <= ROWS_COMPARED or not all(map(NUMBER.fullmatch, cells)):
            return
        *above, last = (len(cell.replace(",", ".").partition(".")[2]) for cell in cells)
        if last < min(above) == max(above):
            message = f"the file ends in {quote(cells[-1])}, with fewer decimals than the rows above"
            warn(self.source.locate(line, f"{message}; if it was cut short, remove this row"))

    def _lines(self) -> Iterator[str]:
        return map(re.Match.group, _LINE.finditer(self._text))

    def _plain_numbers(self, total: int, progress: Progress | None) -> Array | None:
        """The whole table through a far quicker parser, if every line is a full row of finite numbers."""
        first = list(itertools.islice(self._rows(), ROWS_COMPARED))
        doubtful = self._delimiter != "," and not shows_decimal_point(cell for row in first for cell in row.cells)
        if not first or self._named is not None or doubtful:
            return None
        done, blocks = self._last_header_line, []
        start = sum(map(len, itertools.islice(self._lines(), done)))
        while start < len(self._text):
            end = self._text.find("\n", min(start + CHARACTERS_AT_ONCE, len(self._text) - 1))
            values = plain_rows(self._text[start:end], self._delimiter, len(self.headers))
            if values is None:
                return None
            blocks.append(values)
            start, done = end + 1, done + len(values)
            if progress:
                progress(done, total)
        return np.concatenate(blocks)

    def _find_header(self, is_known: Callable[[str], bool]) -> _Header:
        numbered = ((number, line) for number, line in enumerate(self._lines(), 1) if line.strip())
        lines = list(itertools.islice(numbered, MOST_TITLE_LINES))
        candidates = [_header(lines[first:], delimiter) for first in range(len(lines)) for delimiter in DELIMITERS]
        if not candidates:
            raise FileError(f"{self.source.path} is empty")
        best = max(candidates, key=lambda candidate: sum(map(is_known, candidate.cells)))
        if any(map(is_known, best.cells)):
            return best
        return max(candidates[: len(DELIMITERS) - 1], key=lambda candidate: len(candidate.cells))

    def _rows(self) -> Iterator[_Row]:
        """The rows below the header, with their cells in the order of `headers`."""
        return self._file_rows() if self._named is None else self._named_rows(self._named)

    def _named_rows(self, named: NamedCells) -> Iterator[_Row]:
        for line, cells in self._file_rows():
            if (found := named(cells)) is None:
                raise self.source.error(
                    line, "the row's names and numbers do not pair up; if it was cut short, remove it"
                )
            yield _Row(line, [found.get(name, "") for name in self.headers])

    def _without_comment(self, line: str) -> str:
        if _COMMENT.match(line):
            # In a column of labels, "#3" starts a row like any other.
            cells = line.split(self._delimiter)
            is_row = self._labelled and len(cells) >= len(self.headers) > 1 and any(map(NUMBER.fullmatch, cells[1:3]))
            return line if is_row and not re.match(r"\s*(#|%|//) ", line) else "\n"
        return line if '"' in line.partition("#")[0] or "#" not in line else _TRAILING_COMMENT.sub("", line)

    def _file_rows(self) -> Iterator[_Row]:
        """Without empty rows, comments, and the header again where a logger was restarted."""
        skipped = self._last_header_line
        lines: Iterator[str] = itertools.islice(self._lines(), skipped, None)
        lines = (line if line[0].isdigit() and "#" not in line else self._without_comment(line) for line in lines)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        line = skipped + 1
        try:
            for cells in reader:
                if cells and (cells[0].strip() or "".join(cells).strip()) and cells != self._repeated_header:
                    yield _Row(line, cells)
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            raise self.source.error(line, f"the row cannot be read ({error}); check its quotation marks") from None

    def _check_widths(self, block: list[_Row], last_needed: int) -> None:
        """Refuse rows whose cells may have slipped into other columns. Only trailing remarks may be left out."""
        width = len(self.headers)
        uneven = [row for row in block if len(row[1]) != width]
        if not uneven:
            return
        numeric = (k for row in block for k, cell in enumerate(row.cells[:width]) if NUMBER.fullmatch(cell))
        needed = 1 + max(last_needed, max(numeric, default=0))
        for line, cells in uneven:
            if len(cells) < needed:
                raise self.source.error(line, f"the row ends before the column {quote(self.headers[len(cells)])}")
            if "".join(cells[width:]).strip():
                advice = "; with decimal commas, separate the cells by semicolons" if self._delimiter == "," else ""
                raise self.source.error(line, f"the row has {len(cells)} cells, but the header has {width}{advice}")


def _header(lines: list[tuple[int, str]], delimiter: str) -> _Header:
    """The row that starts on the first of these numbered lines."""
    (number, first), others = lines[0], (line for _, line in lines[1:])
    texts = (line.rstrip() + "\n" for line in itertools.chain([first.lstrip("#% ")], others))
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    try:
        cells = [cell.strip() for cell in next(reader)]
    except csv.Error:
        return _Header(number, number, delimiter, [])
    names = [cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in cells]
    return _Header(number, lines[reader.line_num - 1][0], delimiter, names)


def write_table(
    path: PathLike,
    names: Sequence[str],
    columns: NDArray[Any] | Iterable[ArrayLike],
    progress: Progress | None = None,
    *,
    allow_inf: bool = False,
) -> None:
    """Write comma-separated UTF-8, whole or not at all, with finite numbers that read back to the same bits.

    `columns` is one array of shape (rows, names), or a sequence of columns and of such blocks, side by side. A name
    that a spreadsheet would run as a formula gets a leading apostrophe, which `Table` takes off again.
    `progress(rows_done, rows)` is called now and then. With `allow_inf`, +∞ is written as inf.
    """
    parts = [columns] if isinstance(columns, np.ndarray) else list(columns)
    for part in parts:
        as_finite("columns", np.where(np.equal(part, np.inf), 0, part) if allow_inf else part)
    blocks = [block[:, None] if block.ndim == 1 else block for block in (np.asarray(part, float) for part in parts)]
    shapes = [block.shape for block in blocks]
    rectangular = all(len(shape) == 2 for shape in shapes) and len({shape[0] for shape in shapes}) == 1
    if not rectangular or not names or sum(shape[1] for shape in shapes) != len(names):
        raise TorsorError(f"a table needs an equally long column for each of its {len(names)} names, but got {shapes}")
    step = max(1, CELLS_AT_ONCE // len(names))
    with atomic_write(path) as file:
        file.write(_header_line(names).encode(errors="backslashreplace"))
        for first in range(0, shapes[0][0], step):
            file.write(_number_lines(np.hstack([block[first : first + step] for block in blocks])))
            if progress:
                progress(min(first + step, shapes[0][0]), shapes[0][0])


def _number_lines(rows: Array) -> bytes:
    """JSON's numbers are the shortest that read back alike, and msgspec writes them far faster than `repr`."""
    import msgspec

    text = np.frombuffer(msgspec.json.encode(rows.ravel().tolist())[1:-1] + b",", dtype=np.uint8).copy()
    text[np.flatnonzero(text == ord(","))[rows.shape[1] - 1 :: rows.shape[1]]] = ord("\n")
    return text.tobytes().replace(b"null", b"inf")


def _header_line(names: Sequence[str]) -> str:
    cells = []
    for name in names:
        guarded = "'" + name if _FORMULA.match(name) else name
        # A spreadsheet may split at semicolons or tabs too, so a name that holds any delimiter is quoted.
        cells.append('"' + guarded.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', name) else guarded)
    return ",".join(cells) + "\n"
