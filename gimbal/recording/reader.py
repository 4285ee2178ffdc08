"""Opens a recording, finished or not."""

from collections.abc import Sequence
from copy import copy
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self, get_type_hints

import numpy as np

from drivers import Frame
from gimbal.errors import InputError
from gimbal.messages.compass import compass_angles
from gimbal.messages.modes import Mode
from gimbal.messages.request_text import parse_request
from gimbal.messages.telemetry import SKIPPED, Event, Row
from gimbal.recording import layout
from gimbal.recording.frames import FrameStore, nearest
from gimbal.rig import Rig
from gimbal.storage import toml_file
from gimbal.storage.files import read_text
from gimbal.storage.tables import Table, parse_table

Columns = dict[str, np.ndarray]

BOX = ("box_x", "box_y", "box_w", "box_h")
FOLLOWING = [mode.value for mode in Mode if mode.following]
MAX_TABLE_BYTES = 750_000_000  # some ten hours at 50 fps
_TEXT = {name for name, kind in get_type_hints(Row).items() if kind is str} | {"fault", "problem"}
_WORDS = {"mode", "status"}
_REQUIRED = {"frame", "time", "received"}
_SHOWN = 8


class Recording:
    """Times are seconds since `started`. Tables are dictionaries of NumPy columns, with NaN where a cell is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = toml_file.load(path / layout.MANIFEST, layout.Manifest, layout.VERSION)
        self.complete = not (path / layout.UNFINISHED).exists()  # False while it is written, and after a crash
        for name in (layout.RIG, layout.TELEMETRY):
            self._file(name)
        self.rig = Rig.load(path / layout.RIG)
        truth = layout.TRUTH_FIELDS if self.simulated else ()
        absent = layout.ADDED_IN_3 if self.manifest.version < 3 else ()
        self.telemetry = self._columns(layout.TELEMETRY, [n for n in (*Row._fields, *truth) if n not in absent])
        self.telemetry |= {name: np.full(len(self), np.nan) for name in absent}
        if absent and self.rig.alignment:
            for of in ("target", "head"):
                true = compass_angles(self.rig.alignment, *self.stack(f"{of}_azimuth", f"{of}_pitch").T)
                self.telemetry[f"{of}_bearing"], self.telemetry[f"{of}_elevation"] = true
        self.telemetry["frame"] = self.telemetry["frame"].astype(np.int64)

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """`path` is a recording's folder, a file in it, or a folder that holds exactly one recording."""
        return cls(locate(Path(path)))

    @property
    def simulated(self) -> bool:
        """Believe this, not `rig.simulated`: the stored rig names no drivers, so it can never move a head."""
        return self.manifest.source == "SIMULATED"

    @cached_property
    def has_truth(self) -> bool:
        """A simulated head that was steered over a video has none."""
        return self.simulated and bool(np.isfinite(self.telemetry["true_x"]).any())

    @property
    def source(self) -> str:
        return self.manifest.source

    @property
    def started(self) -> datetime:
        return self.manifest.started.astimezone(UTC)

    @property
    def seconds(self) -> float:
        return float(self.telemetry["sent"][-1]) if len(self) else 0.0

    def __len__(self) -> int:
        return len(self.telemetry["time"])

    def tracked(self) -> Self:
        """The same without the rows of frames that were skipped."""
        view, kept = copy(self), self.telemetry["status"] != SKIPPED
        view.telemetry = {name: column[kept] for name, column in self.telemetry.items()}
        return view

    def row(self, position: int) -> Row:
        return Row._make(self.telemetry[name].item(position) for name in Row._fields)

    def stack(self, *names: str) -> np.ndarray:
        """These columns of the telemetry side by side."""
        return np.column_stack([self.telemetry[name] for name in names])

    def row_of(self, frame: Frame) -> Row | None:
        position = int(np.searchsorted(self.telemetry["frame"], frame.index))
        return self.row(position) if position < len(self) and self.telemetry["frame"][position] == frame.index else None

    def position_at(self, time: float) -> int:
        """The row nearest to this time."""
        return nearest(self.telemetry["time"], time)

    def frame(self, position: int) -> Frame | None:
        """That row's picture, or None if it was lost."""
        return self.frames.numbered(self.telemetry["frame"][position])

    def true_box(self, position: int) -> list[float] | None:
        box = [self.telemetry[name].item(position) for name in layout.TRUTH_FIELDS] if self.simulated else None
        return box if box and np.isfinite(box).all() else None

    def require_video(self) -> None:
        if not len(self) or not len(self.frames):
            raise InputError(f"{self.path}: holds no video")

    def files(self) -> list[Path]:
        """All that the recorder wrote."""
        folders = layout.CAMERA, layout.SECOND_CAMERA, layout.NETS
        inner = [file for folder in folders for file in self.path.glob(f"{folder}/*")]
        tables = [name for name in layout.COLUMNS if name != layout.CUES or self.manifest.version >= 3]
        return [self.path / name for name in (layout.MANIFEST, layout.RIG, *tables)] + inner

    @cached_property
    def frames(self) -> FrameStore:
        return FrameStore(self.path / layout.CAMERA)

    @cached_property
    def second_frames(self) -> FrameStore:
        """The recording camera's; empty unless it was recorded here."""
        return FrameStore(self.path / layout.SECOND_CAMERA)

    @cached_property
    def reports(self) -> Columns:
        """All that the head reported."""
        return self._columns(layout.REPORTS, layout.COLUMNS[layout.REPORTS])

    @cached_property
    def commands(self) -> Columns:
        """All that was sent to the head."""
        return self._columns(layout.COMMANDS, layout.COLUMNS[layout.COMMANDS])

    @cached_property
    def cues(self) -> Columns:
        """All that a cue said of where the target was. Those with a `problem` were not to be trusted."""
        if self.manifest.version < 3:
            return {name: np.empty(0, object if name in _TEXT else float) for name in layout.COLUMNS[layout.CUES]}
        return self._columns(layout.CUES, layout.COLUMNS[layout.CUES])

    @cached_property
    def events(self) -> list[Event]:
        """The Station's events and, last in a complete recording, one of kind "end" that says why it ended."""
        table = self._table(layout.EVENTS)
        events = []
        cells = zip(table.numbers("time"), *map(table.text, ("kind", "text", "request")), strict=True)
        for number, (time, kind, text, request) in enumerate(cells):
            try:
                asked = parse_request(request) if request else None
            except ValueError:
                where = f"{table.path}, line {table.line_of(number)}"
                raise InputError(f"{where}: the request {request!r:.60} cannot be read") from None
            events.append(Event._make((float(time), kind.lower(), layout.from_cell(text), asked)))
        return sorted(events, key=lambda event: event.time)

    def _file(self, name: str) -> Path:
        if not (self.path / name).is_file():
            raise InputError(f"{self.path}: the recording has no {name}")
        return self.path / name

    def _table(self, name: str) -> Table:
        path = self._file(name)
        if self.complete or path.stat().st_size > MAX_TABLE_BYTES:
            text = read_text(path, MAX_TABLE_BYTES)
        else:  # a crash can cut the last row short, and a power cut can leave zeros after it
            text = path.read_bytes().partition(b"\0")[0].rpartition(b"\n")[0].decode("utf-8-sig", "replace")
        return parse_table(text, path, header_with="time")

    def _columns(self, name: str, wanted: Sequence[str]) -> Columns:
        table = self._table(name)
        columns = {
            column: _text(table, column) if column in _TEXT else table.numbers(column, gaps=column not in _REQUIRED)
            for column in wanted
        }
        keys = columns[wanted[0]]
        if (np.diff(keys) < 0).any():  # sorted another way in a spreadsheet
            order = np.lexsort([columns["time"], keys])
            columns = {column: values[order] for column, values in columns.items()}
        return columns


def _text(table: Table, column: str) -> np.ndarray:
    cells = table.text(column)
    meanings = {cell: cell.lower() if column in _WORDS else layout.from_cell(cell) for cell in set(cells)}
    # This also catches a row of totals, which would otherwise pass for a frame.
    if column == "mode" and (strange := [cells.index(c) for c, mode in meanings.items() if mode not in list(Mode)]):
        where, found = f"{table.path}, line {table.line_of(min(strange))}", cells[min(strange)]
        raise InputError(f"{where}, column mode: expected one of {', '.join(Mode)}, found {found!r:.40}")
    return np.array([meanings[cell] for cell in cells], object)


def locate(path: Path) -> Path:
    path = path.expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such folder")
    folder = path if path.is_dir() else path.parent
    if (folder / layout.MANIFEST).is_file():
        return folder
    found = sorted(manifest.parent for manifest in path.glob(f"*/{layout.MANIFEST}"))
    if not found:
        raise InputError(f"{path}: not a recording, which is a folder with a {layout.MANIFEST}")
    if len(found) > 1:
        names = ("..., " if len(found) > _SHOWN else "") + ", ".join(each.name for each in found[-_SHOWN:])
        raise InputError(f"{path}: holds {len(found)} recordings; name one of them: {names}")
    return found[0]
