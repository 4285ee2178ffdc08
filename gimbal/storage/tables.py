"""Reads the tables that users bring, however a spreadsheet or an editor left them.

The separator is a tab, semicolon, comma or spaces. Lines above the table, and lines that start with #, are notes,
unless the # begins a row's name. A unit stands in brackets after a column's name, or in a row under the names.
"""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from gimbal.errors import InputError
from gimbal.storage.files import read_text
from gimbal.storage.units import UNITS, bare, is_units_row, split_unit

MAX_BYTES = 500_000_000
_MAX_NOTE_LINES = 500
_NUMBER = re.compile(r"[-+−]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_GROUPED = r"^[-+]?[1-9]\d{0,2}[,.]\d{3}$"  # 1,234: a thousand and more, or a little over one
_ERROR_CELL = re.compile(r"#([A-Z/0]+[!?]|N/A|#+\"?[,;\t])")  # a spreadsheet's, as in #DIV/0!, is not a note
_MISSING = ["na", "n/a", "null", "none"]
_LINE = "\0line"
LABELS = ("", "#", "name", "label", "id", "index", "number", "no", "waypoint", "obstacle", "landmark")
Column = str | int  # its name or its place
HeaderTest = Callable[[list[str]], bool]  # whether these are the names of the columns


class NoHeader(InputError):
    pass


@dataclass(frozen=True)
class Table:
    path: Path
    notes: list[str]  # without their # and without the empty cells that a spreadsheet adds
    names: list[str]  # lower case, with _ for spaces; "1", "2", ... where there is no header row
    units: list[str]  # empty where a column names none
    has_header: bool
    cells: pl.DataFrame

    def __len__(self) -> int:
        return self.cells.height

    def line_of(self, row: int) -> int:
        return int(self.cells[_LINE][int(row)])

    def text(self, column: Column) -> list[str]:
        return self.series(column).fill_null("").to_list()

    def series(self, column: Column) -> pl.Series:
        return self.cells.to_series(self._place(column))

    def numbers(self, column: Column, *, gaps: bool = False, unit: str | None = None) -> np.ndarray:
        """A column as floats, in metres, seconds or degrees if it names a unit. `unit` says which of those it must be.

        An empty cell, `nan` or `NA` gives NaN if `gaps`, and is refused otherwise.
        """
        place = self._place(column)
        name, stated, cells = self.names[place], self.units[place], self.series(place)
        if stated and (stated not in UNITS or unit not in (None, UNITS[stated].base)):
            expected = f"must be in {unit}" if unit else "has an unknown unit"
            raise InputError(f"{self.path}: column {name} {expected}; found {stated:.40}")
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count():
            cells = cells.set(cells.str.to_lowercase().is_in(_MISSING).fill_null(False), None) if gaps else cells
            values = self._respelt(name, cells).cast(pl.Float64, strict=False)
        self._refuse_thousands_points(name, cells)
        array = values.to_numpy().copy()
        bad = np.isinf(array) | (values.is_null() & cells.is_not_null()).to_numpy() if gaps else ~np.isfinite(array)
        if bad.any():
            row = int(bad.argmax())
            found = "an empty cell" if cells[row] is None else f"{cells[row]!r:.40}"
            raise InputError(f"{self.path}, line {self.line_of(row)}, column {name}: expected a number, found {found}")
        return array * UNITS[stated].factor if stated else array

    def columns(self, names: Sequence[str], *, gaps: bool = False) -> np.ndarray:
        """These columns side by side: by name under a header row, otherwise in this order."""
        if not self.has_header and len(self.names) != len(names):
            raise InputError(f"{self.path}: has {len(self.names)} columns; expected {', '.join(names)}")
        return np.column_stack([self.numbers(name, gaps=gaps) for name in (names if self.has_header else self.names)])

    def _place(self, name: Column) -> int:
        if isinstance(name, int):
            return name
        if self.names.count(name) != 1:
            problem = "more than one column" if name in self.names else "no column"
            raise InputError(f"{self.path}: {problem} is called {name}; found {', '.join(self.names):.200}")
        return self.names.index(name)

    def _respelt(self, name: str, cells: pl.Series) -> pl.Series:
        commas = cells.filter(cells.str.contains(",", literal=True))
        if len(commas) and (commas.str.contains(_GROUPED).all() or cells.str.contains(".", literal=True).any()):
            raise self._ambiguous(name, cells, commas[0], "comma")
        return cells.str.replace(",", ".", literal=True).str.replace("−", "-", literal=True)

    def _refuse_thousands_points(self, name: str, cells: pl.Series) -> None:
        """Among decimal commas, 2.871 may be nearly three thousand."""
        points = cells.filter(cells.str.contains(".", literal=True))
        if not len(points) or not re.match(_GROUPED, points[0]) or not points.str.contains(_GROUPED).all():
            return
        if any(column.str.contains(r"^[-+]?\d+,\d+$").any() for column in self.cells.drop(_LINE)):
            raise self._ambiguous(name, cells, points[0], "point")

    def _ambiguous(self, name: str, cells: pl.Series, cell: str, sign: str) -> InputError:
        return InputError(
            f"{self.path}, line {self.line_of((cells == cell).arg_true()[0])}, column {name}: the {sign} in "
            f"{cell!r:.40} is ambiguous; write numbers with a decimal point and no thousands separator"
        )


def read_table(path: Path, max_bytes: int = MAX_BYTES, *, usual: Sequence[str] = ()) -> Table:
    return parse_table(read_text(path, max_bytes), path, usual=usual)


def parse_table(
    text: str, path: Path, header_with: str | HeaderTest | None = None, *, usual: Sequence[str] = ()
) -> Table:
    """A table that may be empty, or mostly words, is found by the name of one of its columns: `header_with`.

    A header row may start with #, as numpy and OpenRocket write it, if `header_with` or the `usual` names show it.
    """
    lines = text.split("\n")
    above, separator = _header_by_name(path, lines, header_with) if header_with else _header(path, lines, usual)
    if above is None:
        start = _first_row(path, lines)[0]
        names = [str(n + 1) for n in range(len(_cells(lines[start], separator)))]
        units, headings = [""] * len(names), []
    else:
        names, units = map(list, zip(*map(split_unit, _heading(lines[above], separator)), strict=True))
        start, headings = above + 1, [lines[above]]
        first = next((n for n in range(start, len(lines)) if _is_row(lines[n])), None)
        if first is not None and is_units_row(below := _cells(lines[first], separator)):
            if separator == " " and len(below) != len(names):
                raise InputError(f"{path}, line {first + 1}: give each column a unit, or - for none")
            units = [bare(cell) or unit for unit, cell in zip(units, below + [""] * len(names), strict=False)]
            headings.append(lines[first])

    notes, numbers, hashed = [line for n, line in enumerate(lines[:start]) if n != above], [], []
    for n in range(start, len(lines)):
        if lines[n] in headings:  # also where files were joined end to end
            continue
        if _is_row(lines[n]):
            numbers.append(n)
        elif "#" in lines[n]:
            hashed.append(n)
    named = _named_with_hash(path, lines, hashed, numbers, separator, names[0])
    notes += [lines[n] for n in hashed if n not in named]
    numbers = sorted([*numbers, *named])
    cells = _split(path, [lines[n] for n in numbers], separator, len(names))
    cells = cells.with_columns(pl.Series(_LINE, numbers, pl.Int64) + 1)
    if (overfull := cells.to_series(len(names)).is_not_null()).any():
        raise InputError(f"{path}, line {numbers[overfull.arg_true()[0]] + 1}: more than {len(names)} cells")
    notes = [kept for note in notes if (kept := _note(note, separator))]
    return Table(path, notes, names, units, above is not None, cells)


def _named_with_hash(
    path: Path, lines: list[str], hashed: list[int], plain: list[int], separator: str, first_name: str
) -> set[int]:
    """The lines that are rows with a name such as `#1 mast`. Under a column of numbers, # puts a row out of use."""
    starts = [lines[n].lstrip(' "')[:1] for n in plain[:100]]
    if first_name not in LABELS and starts and not any(start.isalpha() for start in starts):
        return set()
    like_rows = [n for n in hashed if _is_numeric(_cells(lines[n], separator)[1:], share=0.3)]
    for n in like_rows if plain else ():
        if not re.match(r'\s*(#\d|"#)', lines[n]):
            raise InputError(
                f"{path}, line {n + 1}: this may be a row whose name begins with #, or one that is put out of use; "
                "delete the # or the line"
            )
    return set(like_rows)


def _is_row(line: str) -> bool:
    start = line.lstrip(' \t,;"')
    return start[:1] not in ("", "#") or bool(_ERROR_CELL.match(start))


def _is_title(cells: list[str], separator: str) -> bool:
    """Between spaces a sentence splits like a header row, but its words are not column names."""
    return separator == " " and not all(re.fullmatch(r"[^\W\d][\w()/\[\]°²^]*", cell) for cell in cells)


def _is_numeric(cells: list[str], share: float = 0.5) -> bool:
    filled = [cell for cell in cells if cell]
    numeric = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
    return numeric >= 2 and numeric > share * len(filled)


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in next(csv.reader([line.strip(" ")[:100_000]], delimiter=separator))]
    if separator == " ":
        return [cell for cell in cells if cell]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _heading(line: str, separator: str) -> list[str]:
    if separator != " ":
        cells = _cells(line, separator)
        return [cells[0].lstrip("# ") or cells[0], *cells[1:]] if cells else []
    line = line[:10_000].lstrip("# ").rstrip()
    if line.count(")") > 1 and not re.search(r"\)\s+\S+$|^\S+\s+\S+\s*\(", line):  # Time (s) Lateral distance (m)
        return re.split(r"(?<=\))\s+(?!\()", line)
    return _cells(re.sub(r"\s+(?=[(\[])", "", line), separator)


def _header_by_name(path: Path, lines: list[str], wanted: str | HeaderTest) -> tuple[int, str]:
    test = wanted if callable(wanted) else lambda names: len(names) > 2 and wanted in names
    top = list(enumerate(lines[:_MAX_NOTE_LINES]))
    # A row before a note, and the note nearest the numbers before those above it.
    for n, line in [entry for entry in top if _is_row(entry[1])] + [e for e in top[::-1] if not _is_row(e[1])]:
        for separator in "\t;, ":
            heading = _heading(line, separator)
            if not test([split_unit(cell)[0] for cell in heading]):
                continue
            below = next((row for row in lines[n + 1 : n + _MAX_NOTE_LINES] if _is_row(row)), "").split()
            if separator != " " or (len(below) == len(heading) and (_is_numeric(below) or is_units_row(below))):
                return n, separator
    raise NoHeader(f"{path}: found no header row" + ("" if callable(wanted) else f" with a column called {wanted}"))


def _header(path: Path, lines: list[str], usual: Sequence[str]) -> tuple[int | None, str]:
    """The line of names above the first row of numbers, if there is one, and the separator."""
    first, separator = _first_row(path, lines)
    width = len(_cells(lines[first], separator))
    rows = [n for n in reversed(range(first)) if _is_row(lines[n])]
    if rows and is_units_row(_cells(lines[rows[0]], separator)):
        del rows[0]
    if rows and len(heading := _heading(lines[rows[0]], separator)) >= width and not _is_title(heading, separator):
        return rows[0], separator
    for n in reversed(range(first)):
        names = [split_unit(cell)[0] for cell in _heading(lines[n], separator)]
        if len(names) >= width and len(set(usual) & set(names)) > 1:
            return n, separator
    return None, separator


def _first_row(path: Path, lines: list[str]) -> tuple[int, str]:
    """The first line that is mostly numbers, and its separator. It starts with # only if every one does."""
    top = list(enumerate(lines[:_MAX_NOTE_LINES]))
    for n, line in [entry for entry in top if _is_row(entry[1])] + [e for e in top if re.match(r'"?#\S', e[1])]:
        # Spaces come before the comma only where no comma touches one: "1,5 2,5" but not "1, 2".
        for separator in "\t;," if re.search(r",\s|\s,", line) else "\t; ,":
            if _is_numeric(_cells(line, separator)):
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
