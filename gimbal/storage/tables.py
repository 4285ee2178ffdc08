"""Reads the tables that users bring, however a spreadsheet or an editor left them.

The separator is a tab, semicolon, comma or spaces. Lines above the table, and lines that start with #, are notes.
"""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from gimbal.errors import InputError
from gimbal.storage.files import read_text

MAX_BYTES = 500_000_000
_MAX_NOTE_LINES = 500
_NUMBER = re.compile(r"[-+−]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"  # 1,234: a thousand and more, or a little over one
_ERROR_CELL = re.compile(r"#([A-Z/0]+[!?]|N/A|#+\"?[,;\t])")  # a spreadsheet's, as in #DIV/0!, is not a note
_LINE = "\0line"


@dataclass(frozen=True)
class Table:
    path: Path
    notes: list[str]  # without their # and without the empty cells that a spreadsheet adds
    names: list[str]  # lower case, with _ for spaces; "1", "2", ... where there is no header row
    has_header: bool
    cells: pl.DataFrame

    def __len__(self) -> int:
        return self.cells.height

    def line_of(self, row: int) -> int:
        return int(self.cells[_LINE][int(row)])

    def text(self, name: str) -> list[str]:
        return self._column(name).fill_null("").to_list()

    def numbers(self, name: str, *, gaps: bool = False) -> np.ndarray:
        """A column as floats. An empty cell or `nan` gives NaN if `gaps`, and is refused otherwise."""
        cells = self._column(name)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count():
            values = self._respelt(name, cells).cast(pl.Float64, strict=False)
        array = values.to_numpy().copy()
        bad = np.isinf(array) | (values.is_null() & cells.is_not_null()).to_numpy() if gaps else ~np.isfinite(array)
        if bad.any():
            row = int(bad.argmax())
            found = "an empty cell" if cells[row] is None else f"{cells[row]!r:.40}"
            raise InputError(f"{self.path}, line {self.line_of(row)}, column {name}: expected a number, found {found}")
        return array

    def columns(self, names: Sequence[str], *, gaps: bool = False) -> np.ndarray:
        """These columns side by side: by name under a header row, otherwise in this order."""
        if not self.has_header and len(self.names) != len(names):
            raise InputError(f"{self.path}: has {len(self.names)} columns; expected {', '.join(names)}")
        return np.column_stack([self.numbers(name, gaps=gaps) for name in (names if self.has_header else self.names)])

    def _column(self, name: str) -> pl.Series:
        if self.names.count(name) != 1:
            problem = "more than one column" if name in self.names else "no column"
            raise InputError(f"{self.path}: {problem} is called {name}; found {', '.join(self.names):.200}")
        return self.cells.to_series(self.names.index(name))

    def _respelt(self, name: str, cells: pl.Series) -> pl.Series:
        commas = cells.filter(cells.str.contains(",", literal=True))
        if len(commas) and (commas.str.contains(_GROUPED).all() or cells.str.contains(".", literal=True).any()):
            line = self.line_of((cells == commas[0]).arg_true()[0])
            raise InputError(
                f"{self.path}, line {line}, column {name}: the comma in {commas[0]!r:.40} is ambiguous; "
                "write numbers with a decimal point and no thousands separator"
            )
        return cells.str.replace(",", ".", literal=True).str.replace("−", "-", literal=True)


def read_table(path: Path, max_bytes: int = MAX_BYTES) -> Table:
    return parse_table(read_text(path, max_bytes), path)


def parse_table(text: str, path: Path, header_with: str | None = None) -> Table:
    """A table that may be empty, or mostly words, is found by the name of one of its columns: `header_with`."""
    lines = text.split("\n")
    first, separator = _after_header(path, lines, header_with) if header_with else _first_row(path, lines)
    above = next((n for n in reversed(range(first)) if _is_row(lines[n])), None)
    heading = [] if above is None else _cells(lines[above], separator)
    width = len(heading if header_with else _cells(lines[first], separator))
    has_header = len(heading) >= width and not _is_title(heading, separator)
    names = [re.sub(r"\s+", "_", name.lower()) for name in heading] if has_header else []
    names = names or [str(n + 1) for n in range(width)]

    notes = [line for n, line in enumerate(lines[:first]) if not (has_header and n == above)]
    numbers = []
    for n in range(first, len(lines)):
        if not _is_row(lines[n]):
            notes.append(lines[n])
        elif not (has_header and above is not None and lines[n] == lines[above]):  # files joined end to end
            numbers.append(n)
    cells = _split(path, [lines[n] for n in numbers], separator, len(names))
    cells = cells.with_columns(pl.Series(_LINE, numbers, pl.Int64) + 1)
    if (overfull := cells.to_series(len(names)).is_not_null()).any():
        raise InputError(f"{path}, line {numbers[overfull.arg_true()[0]] + 1}: more than {len(names)} cells")
    return Table(path, [kept for note in notes if (kept := _note(note, separator))], names, has_header, cells)


def _is_row(line: str) -> bool:
    start = line.lstrip(' \t,;"')
    return start[:1] not in ("", "#") or bool(_ERROR_CELL.match(start))


def _is_title(cells: list[str], separator: str) -> bool:
    """Between spaces a sentence splits like a header row, but its words are not column names."""
    return separator == " " and not all(re.fullmatch(r"[^\W\d][\w()/\[\]°²^]*", cell) for cell in cells)


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in next(csv.reader([line.strip(" ")[:100_000]], delimiter=separator))]
    if separator == " ":
        return [cell for cell in cells if cell]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _after_header(path: Path, lines: list[str], name: str) -> tuple[int, str]:
    for n, line in enumerate(lines[:_MAX_NOTE_LINES]):
        for separator in "\t;," if _is_row(line) else "":
            cells = _cells(line.lower(), separator)
            if len(cells) > 2 and name in cells:
                return n + 1, separator
    raise InputError(f"{path}: found no header row with a column called {name}")


def _first_row(path: Path, lines: list[str]) -> tuple[int, str]:
    """The first line that is mostly numbers, and its separator."""
    for n, line in enumerate(lines[:_MAX_NOTE_LINES]):
        if not _is_row(line):
            continue
        # Spaces come before the comma only where no comma touches one: "1,5 2,5" but not "1, 2".
        for separator in "\t;," if re.search(r",\s|\s,", line) else "\t; ,":
            filled = [cell for cell in _cells(line, separator) if cell]
            numeric = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
            if numeric >= 2 and 2 * numeric > len(filled):
                return n, separator
    raise InputError(f"{path}: found no rows of numbers")


def _split(path: Path, rows: list[str], separator: str, width: int) -> pl.DataFrame:
    """Cells as text, with one column to spare so that an overfull row shows."""
    if separator == " ":
        rows = [" ".join(row.split()) for row in rows]
    spare = separator.join(f"c{n}" for n in range(width + 1))
    try:
        cells = pl.read_csv(
            io.BytesIO("\n".join([spare, *rows]).encode()),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.ComputeError:
        cells = pl.DataFrame()
    if cells.height != len(rows):
        raise InputError(f"{path}: a quotation mark is not closed on its line")
    return cells.select(pl.all().str.strip_chars().replace("", None))


def _note(line: str, separator: str) -> str:
    if line.startswith('"') and separator != " ":
        line = separator.join(_cells(line, separator))
    return line.lstrip(" \t#").rstrip(" \t,;")
