"""Reads a video file or a folder of numbered images: any frame, at its true time, as a player shows it."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from drivers.image_folder import ASSUMED_FPS, ImageFolder
from drivers.protocols import Frame
from drivers.video_decoder import Decoder


class VideoReader:
    """Frames are BGR or grey, and are numbered and timed from 0. What cannot be read raises OSError.

    `fps` replaces the file's own rate. Use a reader from one thread at a time.
    """

    def __init__(self, path: Path, *, grey: bool = False, fps: float | None = None) -> None:
        self.path = path
        with self._naming_the_file():
            if not path.is_file() and not path.is_dir():
                raise OSError("no such file")
            source = self._source = ImageFolder(path, grey=grey) if path.is_dir() else Decoder(path, grey=grey)
        self.files = source.files
        self.width: int = source.size[0]
        self.height: int = source.size[1]
        steps = np.diff(source.times)
        even = steps[np.abs(steps / np.quantile(steps, 0.5, method="lower") - 1) < 0.5] if len(steps) else steps
        own = round(1 / float(even.mean()), 6) if len(even) else ASSUMED_FPS  # not the median, as stamps are rounded
        self.fps, self.times = fps or own, source.times * (own / fps if fps else 1)
        self.frame_count = len(self.times)
        self.timed = source.timed or fps is not None  # otherwise the rate is only assumed
        self.problem = None  # why it ends early
        if source.cut_off:
            self.problem = f"breaks off after {self.frame_count} frames ({self.times[-1]:.2f} s); copy it again"

    @property
    def fingerprint(self) -> str:
        """Tells it from another video, and stays the same when a broken copy is completed."""
        with self.files[0].open("rb") as file:
            return f"{zlib.crc32(file.read(65536)):08x}"

    def frame(self, position: int) -> Frame | None:
        """None if the file has no picture for it. Recent frames are kept, so stepping either way is quick."""
        return self._frame(position, keep=True)

    def on_the_way_to(self, position: int) -> range:
        """Frames that cost next to nothing more if read first, for a caller who may change its mind meanwhile."""
        return self._source.on_the_way_to(position)

    def frames(self, positions: Iterable[int]) -> Iterator[Frame]:
        yield from filter(None, (self._frame(position, keep=False) for position in positions))

    def __iter__(self) -> Iterator[Frame]:
        return self.part(range(self.frame_count))

    def part(self, positions: range) -> Iterator[Frame]:
        """Timed from its own start. It fails at the end if that is where the file breaks off."""
        start = float(self.times[positions[0]])
        yield from (replace(frame, time=frame.time - start) for frame in self.frames(positions))
        if self.problem and positions.stop == self.frame_count:
            raise OSError(f"{self.path}: {self.problem}")

    def close(self) -> None:
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _frame(self, position: int, *, keep: bool) -> Frame | None:
        with self._naming_the_file():
            image = self._source.image(position, keep=keep)
        return None if image is None else Frame(image=image, time=float(self.times[position]), index=position)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(f"{self.path}: {error.strerror or error}") from None
