"""Reads a video file, with each frame's true time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import av

from drivers.protocols import Frame
from drivers.specs import MAX_FRAME_SIDE


class VideoReader:
    """Iterates over a file's frames as BGR or grey, timed from 0. A file that cannot be read raises OSError."""

    def __init__(self, path: Path, *, grey: bool = False) -> None:
        self.path, self._format = path, "gray" if grey else "bgr24"
        if not path.is_file():
            raise OSError(f"{path}: no such file")
        try:
            self._container = av.open(str(path.resolve()), metadata_errors="ignore")
        except av.FFmpegError:
            raise OSError(f"{path}: not a video that can be read") from None
        streams = self._container.streams.video
        if (
            not streams
            or not streams[0].codec_context
            or not 0 < streams[0].width <= MAX_FRAME_SIDE >= streams[0].height
        ):
            self._container.close()
            raise OSError(f"{path}: holds no video of at most {MAX_FRAME_SIDE} pixels a side")
        self._stream = streams[0]
        self._stream.thread_type = "AUTO"
        self.width, self.height = self._stream.width, self._stream.height
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or 25)
        self.frame_count = self._stream.frames or None  # not every container says

    def __iter__(self) -> Iterator[Frame]:
        index, time, start = -1, 0.0, None
        try:
            for index, picture in enumerate(self._container.decode(self._stream)):
                stamp = index / self.fps if picture.time is None else picture.time
                start = stamp if start is None else start
                time = stamp - start if stamp - start > time or not index else time + 1 / self.fps
                image = picture.to_ndarray(format=self._format, width=self.width, height=self.height)
                # A grey image may be the decoder's own reference picture.
                yield Frame(image=image if image.ndim == 3 else image.copy(), time=time, index=index)
        except av.FFmpegError:
            raise OSError(f"{self.path}: damaged after {index + 1} frames") from None
        if index < 0:
            raise OSError(f"{self.path}: holds no frames")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()
