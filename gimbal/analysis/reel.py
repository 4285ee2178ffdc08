"""A recording or a plain video, as the desk, re-tracking and export see either: timed frames, and their tracks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from drivers import Frame
from gimbal.analysis.edits import TARGET, Edits, Track
from gimbal.analysis.edits_file import edits_beside
from gimbal.errors import InputError
from gimbal.recording import layout

if TYPE_CHECKING:
    from gimbal.recording.reader import Recording


class Reel(ABC):
    """A position counts frames from 0. Frames are read from one thread at a time."""

    path: Path
    numbers: np.ndarray  # of each position's frame, as edits and tables name it
    times: np.ndarray
    size: tuple[int, int]
    recording: "Recording | None" = None
    problem = ""  # why it ends early
    assumption = ""  # that its times rest on

    @property
    @abstractmethod
    def edits(self) -> Edits: ...

    @abstractmethod
    def frame(self, position: int) -> Frame | None:
        """None if it was not stored; InputError if it cannot be read."""

    @abstractmethod
    def files(self) -> list[Path]:
        """What an output must never replace."""

    @abstractmethod
    def output(self, name: str) -> Path:
        """Where a product of this name goes unless the user says."""

    def __len__(self) -> int:
        return len(self.times)

    def frames(self, positions: Iterable[int]) -> Iterator[Frame]:
        return filter(None, map(self.frame, positions))

    def on_the_way_to(self, position: int) -> range:
        return range(0)

    def position_of(self, number: int) -> int:
        """That frame's, or the next one's if it was dropped."""
        return min(int(self.numbers.searchsorted(number)), len(self) - 1)

    def track(self, name: str = TARGET) -> Track:
        if self.recording:
            return self.edits.track(self.recording, name)
        return self.edits.track_over(self.numbers, name)

    def track_named(self, typed: str) -> str:
        names = self.edits.track_names
        if not (found := [name for name in names if name.casefold() == typed.strip().casefold()]):
            raise InputError(f"{self.path}: has no track named {typed!r}, only {', '.join(names)}")
        return found[0]

    def tracked(self, typed: str, purpose: str) -> Track:
        """The track that the user names, which must have a box."""
        if np.isnan((track := self.track(self.track_named(typed))).boxes).all():
            raise InputError(
                f"{self.path}: no target was tracked, so there is nothing to {purpose}; track one in gimbal-gui"
            )
        return track

    def require_whole(self, until: float = math.inf) -> None:
        if self.problem and until > self.times[-1]:
            raise InputError(f"{self.path}: {self.problem}")

    def close(self) -> None:  # noqa: B027 - a recording holds nothing open
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RecordedReel(Reel):
    recording: "Recording"

    def __init__(self, recording: "Recording") -> None:
        if not len(recording):
            raise InputError(f"{recording.path}: the recording has no frames")
        self.recording, self.path = recording, recording.path
        self.numbers, self.times = recording.telemetry["frame"], recording.telemetry["time"]
        self.size = recording.rig.camera.width, recording.rig.camera.height

    @cached_property
    def edits(self) -> Edits:
        return Edits.of(self.recording)

    def frame(self, position: int) -> Frame | None:
        with _as_input_error():
            return self.recording.frame(position)

    def files(self) -> list[Path]:
        return [*self.recording.files(), edits_beside(self.path)]

    def output(self, name: str) -> Path:
        return self.path / name


class VideoReel(Reel):
    def __init__(self, path: Path, fps: float | None = None) -> None:
        from drivers.video_file import VideoReader

        if fps is not None and not 0.001 <= fps <= 1e6:
            raise InputError(f"the frame rate must be from 0.001 to 1,000,000, not {fps:g}")
        with _as_input_error():
            video = self.video = VideoReader(path, fps=fps)
        self.path, self.numbers, self.times = path, np.arange(video.frame_count), video.times
        self.size, self.problem = (video.width, video.height), video.problem or ""
        if not video.timed:
            self.assumption = f"It states no frame rate, so the times assume {video.fps:g} fps; --fps sets another."

    @cached_property
    def edits(self) -> Edits:
        return Edits.of_video(self.path, self.video.fingerprint)

    def frame(self, position: int) -> Frame | None:
        with _as_input_error():
            return self.video.frame(position)

    def frames(self, positions: Iterable[int]) -> Iterator[Frame]:
        with _as_input_error():
            yield from self.video.frames(positions)

    def on_the_way_to(self, position: int) -> range:
        return self.video.on_the_way_to(position)

    def files(self) -> list[Path]:
        return [*self.video.files, edits_beside(self.path)]

    def output(self, name: str) -> Path:
        path = self.path.resolve() if self.path.is_dir() else self.path
        return path.with_name(f"{path.name if path.is_dir() else path.stem}-{name}")

    def close(self) -> None:
        self.video.close()


def find_reel(path: Path) -> Path:
    """The recording's folder, the video or the folder of images that the user means, without opening it."""
    from drivers.image_folder import is_frame

    path = path.expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        recorded = any(path.glob(layout.MANIFEST)) or any(path.glob(f"*/{layout.MANIFEST}"))
        if not recorded and not any(map(is_frame, path.iterdir())):
            raise InputError(f"{path}: not a recording, which has a {layout.MANIFEST}, nor a folder of numbered images")
    else:
        recorded = path.suffix.lower() in (".toml", ".csv", ".html")
    if not recorded:
        return path.parent if path.is_file() and is_frame(path) else path
    from gimbal.recording.reader import locate

    return locate(path)


def open_reel(path: Path, fps: float | None = None) -> Reel:
    path = find_reel(path)
    if not (path / layout.MANIFEST).is_file():
        return VideoReel(path, fps)
    if fps is not None:
        raise InputError(f"{path}: a recording has each frame's true time, so it takes no frame rate")
    from gimbal.recording.reader import Recording

    return RecordedReel(Recording(path))


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
