"""One recording while it is being written."""

import csv
import os
import shutil
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

import tomlkit

from gimbal.messages.request_text import dump_request
from gimbal.platform.disk import sync
from gimbal.recording import layout
from gimbal.recording.disk import numbered
from gimbal.recording.frames import FrameWriter
from gimbal.recording.messages import Turn
from gimbal.recording.ring import FrameRing
from gimbal.rig import Rig
from gimbal.station.requests import Describe, Request, SetLaw, Stop
from gimbal.storage.files import shipped, write_atomically

_SYNC_S = 0.25
_HURRY_S = 0.4  # of video waiting, which would be lost if this process were killed
_LAST_RESORT_QUALITY = 90
_DECIMALS = {layout.CUES: 8}  # a millimetre of latitude
_NO_TRUTH = (None,) * len(layout.TRUTH_FIELDS)


class Take:
    """Any call may raise OSError; `close` still keeps all that was written."""

    def __init__(self, path: Path, manifest: layout.Manifest, rig: Rig, rings: list[FrameRing], origin: float) -> None:
        self.path, self._manifest, self._origin = _claim(path), manifest, origin
        self.seconds, self.lost, self.dropped, self.compressed = 0.0, 0, 0, False
        self._last_frame: int | None = None
        self._hurry_at = _HURRY_S * sum(ring.camera.fps for ring in rings)
        self.backlog: deque[tuple[FrameWriter, int]] = deque()  # oldest first, as the ring overwrites them
        (self.path / layout.UNFINISHED).touch()
        (self.path / layout.RIG).write_text(tomlkit.dumps(rig.model_dump(mode="json", exclude_none=True)), "utf-8")
        self._files = {name: _new_table(self.path / name) for name in layout.COLUMNS}
        self._tables = {name: csv.writer(file, lineterminator="\n") for name, file in self._files.items()}
        for name, columns in layout.COLUMNS.items():
            self._tables[name].writerow(columns)
        self.flush()
        folders = zip((layout.CAMERA, layout.SECOND_CAMERA), rings, strict=False)
        self._cameras = [
            FrameWriter(self.path / name, ring, origin, rig.recording.jpeg_quality) for name, ring in folders
        ]
        self._keep_net(manifest.law, Path(manifest.net) if manifest.net else None)
        # Last, because this file is what makes the folder a recording.
        (self.path / layout.MANIFEST).write_bytes(_as_toml(manifest))
        self._closing = threading.Event()
        self._sync_error: OSError | None = None
        self._syncer = threading.Thread(target=self._keep_syncing, name="recording-sync", daemon=True)
        self._syncer.start()

    @property
    def frames(self) -> int:
        return self._cameras[0].written

    def add(self, turn: Turn) -> None:
        self.seconds = turn.time - self._origin
        for report in turn.reports:
            self._write(layout.REPORTS, (self.seconds, *self._from_start(layout.REPORT_FIELDS, report)))
        for cue in turn.cues:
            self._write(layout.CUES, self._from_start(cue._fields, cue))
        for event in turn.events:
            self.note(event.time, event.kind, event.text, event.request)
            if isinstance(event.request, SetLaw):
                self._keep_net(event.request.law, event.request.net)
            elif isinstance(event.request, Describe):
                self._manifest = self._manifest.model_copy(update=asdict(event.request))
                write_atomically(self.path / layout.MANIFEST, _as_toml(self._manifest))
            elif isinstance(event.request, Stop):  # goes out between two cycles
                self._write(layout.COMMANDS, (event.time - self._origin, 0.0, 0.0, turn.command[2], "disarmed", ""))
        self._write(layout.COMMANDS, (self.seconds, *turn.command, turn.mode, turn.limited_by))
        for row in turn.rows:
            truth = turn.truth if turn.truth and row is turn.rows[-1] else _NO_TRUTH
            values = *self._from_start(row._fields, row), *truth, self._manifest.source
            self._write(layout.TELEMETRY, (self._utc(row.time), *values))
            self.backlog.append((self._cameras[0], row.frame))
            self.dropped += 0 if self._last_frame is None else row.frame - self._last_frame - 1
            self._last_frame = row.frame
        self.backlog.extend((self._cameras[1], index) for index in turn.second_frames)

    def note(self, time: float, kind: str, text: str, request: Request | None = None) -> None:
        self._write(
            layout.EVENTS, (self._utc(time), time - self._origin, kind, text, request and dump_request(request))
        )

    def compress(self) -> None:
        self.compressed = True
        for camera in self._cameras:
            camera.jpeg_quality = _LAST_RESORT_QUALITY

    def write_frame(self) -> None:
        camera, index = self.backlog[0]
        self.lost += not camera.write(index, hurry=len(self.backlog) > self._hurry_at)
        self.backlog.popleft()

    def flush(self) -> None:
        for file in self._files.values():
            file.flush()

    def check(self) -> None:
        """Raises what went wrong in the background: a disk may report a failed write only when it is synced."""
        if self._sync_error:
            raise self._sync_error

    def close(self, why: str) -> None:
        self.lost += len(self.backlog)
        self._closing.set()
        self._syncer.join()
        try:
            self.note(self._origin + self.seconds, "end", why)
            self.flush()
            self._sync()
            (self.path / layout.UNFINISHED).unlink()
        finally:
            for file in self._open_files():
                with suppress(OSError):
                    file.close()

    def _write(self, table: str, values: Iterable[Any]) -> None:
        self._tables[table].writerow(_cell(value, _DECIMALS.get(table, 6)) for value in values)

    def _from_start(self, names: Iterable[str], values: Iterable[Any]) -> Iterator[Any]:
        for name, value in zip(names, values, strict=True):
            yield value - self._origin if name in layout.CLOCK_FIELDS and value is not None else value

    def _utc(self, time: float) -> str:
        return layout.utc_text(self._manifest.started + timedelta(seconds=time - self._origin))

    def _keep_net(self, law: str, own: Path | None) -> None:
        net, copy = own or shipped("nets", f"{law}.safetensors"), self.path / layout.net_copy(law, own)
        if net.is_file() and not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(net, copy)

    def _open_files(self) -> list[IO[Any]]:
        return [*(file for camera in self._cameras for file in camera.files), *self._files.values()]

    def _keep_syncing(self) -> None:
        """Bounds what a power cut loses, and keeps the kernel from saving up writes until it must stall us."""
        try:
            for path in (self.path / layout.RIG, self.path / layout.MANIFEST):
                with path.open("rb") as file:
                    os.fsync(file)
            while not self._closing.wait(_SYNC_S):
                self._sync()
        except OSError as error:
            self._sync_error = error

    def _sync(self) -> None:
        finished = [(camera, part) for camera in self._cameras for part in camera.files[:-2]]
        for file in self._open_files():
            sync(file)
        for camera, part in finished:
            camera.files.remove(part)
            part.close()


def _as_toml(manifest: layout.Manifest) -> bytes:
    return tomlkit.dumps(manifest.model_dump(exclude_none=True)).encode("utf-8", "replace")


def _claim(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for path in numbered(wanted):
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path


def _new_table(path: Path) -> IO[str]:
    # The byte-order mark is how spreadsheets tell that a mark's text is UTF-8.
    return path.open("x", encoding="utf-8-sig" if path.name == layout.EVENTS else "utf-8", errors="replace", newline="")


def _cell(value: Any, decimals: int) -> Any:
    if isinstance(value, float):
        return f"{value:.{decimals}f}".rstrip("0").rstrip(".") if value - value == 0 else ""
    if isinstance(value, str):
        return value and layout.as_cell(value)
    return int(value) if isinstance(value, bool) else value
