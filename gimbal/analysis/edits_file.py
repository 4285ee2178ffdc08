"""The file of edits, as docs/review.md describes it: a header, then one JSON line for each edit, oldest first."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
import platformdirs
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from gimbal.errors import InputError
from gimbal.storage.files import read_text, write_atomically

VERSION = 1
MAX_BYTES = 1_000_000_000  # some 20 million boxes
Name = Annotated[str, Field(min_length=1, max_length=200)]
Parsed = TypeVar("Parsed")


class _Line(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Stretch(_Line):
    """Replaces a track from the first frame to the last. In a frame without a row, the object is not seen."""

    edit: Literal["track"] = "track"
    track: Name
    first: int
    last: int
    drawn: tuple[int, ...] = ()  # the frames in which the reviewer boxed it
    boxes: list[tuple[int, float, float, float, float, float]]  # frame, x, y, w, h, confidence

    @cached_property
    def table(self) -> np.ndarray:
        return np.array(self.boxes, float).reshape(-1, 6)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (np.diff(self.table[:, 0]) <= 0).any() or (self.table[:, 3:5] <= 0).any():
            raise ValueError("the frames must rise, and each box have a width and a height")
        return self


class RemovedTrack(_Line):
    edit: Literal["remove track"] = "remove track"
    track: Name


class PlacedEvent(_Line):
    edit: Literal["event"] = "event"
    name: Name
    frame: int
    time: float


class RemovedEvent(_Line):
    edit: Literal["remove event"] = "remove event"
    name: Name


class _Header(_Line):
    version: int = VERSION
    source: str = ""  # tells the recording or video from another of the same name
    revision: int = 0  # rises with every save
    undone: int = Field(default=0, ge=0)  # this many of the last edits


Edit = Stretch | RemovedTrack | PlacedEvent | RemovedEvent
_EDIT: TypeAdapter[Edit] = TypeAdapter(Annotated[Edit, Field(discriminator="edit")])
_HEADER = TypeAdapter(_Header)


def edits_beside(source: Path) -> Path:
    source = source.resolve()
    return source.with_name(source.name + ".edits.jsonl")


class EditsFile:
    """Lies beside its source or, where that folder cannot be written to, in the user's own data folder."""

    def __init__(self, source: Path, fingerprint: str) -> None:
        source = source.resolve()
        self._fingerprint = fingerprint
        self.beside = edits_beside(source)
        # Named by content, since a card or a share is not always mounted at the same place.
        key = hashlib.sha256(os.fsencode(source.name + fingerprint)).hexdigest()[:12]
        self.spare = platformdirs.user_data_path("gimbal") / "edits" / f"{key}.jsonl"
        self.path = self.beside  # where the edits are now
        self.saved = True
        self._edits: list[Edit] = []
        self._lines: list[str] = []  # kept, so that a save does not spell out every box again
        self._count = self._revision = 0
        self._read_if_newer()

    @property
    def done(self) -> list[Edit]:
        return self._edits[: self._count]

    @property
    def undone(self) -> list[Edit]:
        return self._edits[self._count :]

    def add(self, edit: Edit) -> None:
        self._read_if_newer()
        self._edits[self._count :], self._lines[self._count :] = [edit], [edit.model_dump_json()]
        self._move(1)

    def undo(self) -> Edit | None:
        self._read_if_newer()
        return self._move(-1) if self.done else None

    def redo(self) -> Edit | None:
        self._read_if_newer()
        return self._move(1) if self.undone else None

    def save(self) -> None:
        """If neither place takes them, the edits stay in memory for the next try."""
        header = _Header(source=self._fingerprint, revision=self._revision + 1, undone=len(self.undone))
        text = "\n".join([header.model_dump_json(), *self._lines, ""])
        try:
            write_atomically(self.beside, text)
        except (OSError, InputError):
            try:
                self.spare.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.spare, text)
            except OSError as error:
                places = f"neither in {self.beside.parent} nor in {self.spare.parent}"
                raise InputError(f"The edits could be saved {places}: {error.strerror}.") from None
            self.path = self.spare
        else:
            self.path = self.beside
            self.spare.unlink(missing_ok=True)
        self._revision, self.saved = self._revision + 1, True

    def _move(self, steps: int) -> Edit:
        self._count, self.saved = self._count + steps, False
        self.save()
        return self._edits[self._count - (steps > 0)]

    def _read_if_newer(self) -> None:
        """Another window may have saved since."""
        headers = {path: self._header(path) for path in (self.beside, self.spare) if path.is_file()}
        path = max(headers, key=lambda path: headers[path].revision, default=None)
        if path is None or (self._edits and headers[path].revision <= self._revision):
            return
        numbered = [(n, line) for n, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1) if line.strip()][1:]
        self._edits = [_parse(_EDIT, line, f"{path}, line {number}") for number, line in numbered]
        self._lines = [line for _, line in numbered]
        self.path, self._revision = path, headers[path].revision
        self._count = max(len(self._edits) - headers[path].undone, 0)

    def _header(self, path: Path) -> _Header:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            header = _parse(_HEADER, file.readline(1000), f"{path}, line 1")
        if header.version > VERSION:
            raise InputError(
                f"{path}: format version {header.version} is newer than this release reads; upgrade Gimbal"
            )
        if header.source != self._fingerprint:
            raise InputError(f"{path}: these edits were made for another shot of the same name; move the file away")
        return header


def _parse(form: TypeAdapter[Parsed], line: str, where: str) -> Parsed:
    try:
        return form.validate_json(line)
    except ValidationError as error:
        raise InputError(f"{where}: damaged ({error.errors()[0]['msg']:.80}); mend the file or move it away") from None
