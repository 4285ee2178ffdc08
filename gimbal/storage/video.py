"""Video files in and out, with each frame's true time."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np

from drivers import Frame
from drivers.specs import MAX_FRAME_SIDE
from gimbal.errors import InputError

_TICK = Fraction(1, 90_000)


class VideoReader:
    """Iterates over a file's frames as BGR, timed from 0."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            self._container = av.open(str(path.resolve()))
        except av.FFmpegError:
            raise InputError(f"{path}: not a video that can be read") from None
        streams = self._container.streams.video
        if (
            not streams
            or not streams[0].codec_context
            or not 0 < streams[0].width <= MAX_FRAME_SIDE >= streams[0].height
        ):
            self._container.close()
            raise InputError(f"{path}: holds no video of at most {MAX_FRAME_SIDE} pixels a side")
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
                image = picture.to_ndarray(format="bgr24", width=self.width, height=self.height)
                yield Frame(image=image, time=time, index=index)
        except av.FFmpegError:
            raise InputError(f"{self.path}: damaged after {index + 1} frames") from None
        if index < 0:
            raise InputError(f"{self.path}: holds no frames")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()


class VideoWriter:
    """Writes BGR images as H.264 in MP4, in one-second fragments so that a cut-off file still plays."""

    def __init__(self, path: Path, fps: float, quality: int = 20, *, fragmented: bool = True) -> None:
        """Some players cannot seek in fragments, so a file that is written in one go is better without them."""
        self._path, self._fps, self._quality, self._fragmented = path, fps, quality, fragmented
        if not path.resolve().parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        self._container: av.container.OutputContainer | None = None
        self._start, self._last_tick = 0.0, -1

    def write(self, image: np.ndarray, time: float) -> None:
        # 4:2:0, which every player opens, needs even sides.
        image = np.ascontiguousarray(image[: image.shape[0] & ~1, : image.shape[1] & ~1])
        if self._container is None:
            self._container, self._start = self._open(image.shape[1], image.shape[0]), time
        picture = av.VideoFrame.from_ndarray(image, format="bgr24")
        self._last_tick = max(round((time - self._start) / _TICK), self._last_tick + 1)
        picture.pts, picture.time_base = self._last_tick, _TICK
        self._container.mux(self._container.streams.video[0].encode(picture))

    def _open(self, width: int, height: int) -> av.container.OutputContainer:
        fragments = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
        muxing = fragments if self._fragmented else {"movflags": "faststart"}
        container = av.open(str(self._path.resolve()), "w", format="mp4", options=muxing)
        options = {"crf": str(self._quality), "preset": "superfast", "tune": "zerolatency"}
        stream = container.add_stream("libx264", Fraction(self._fps).limit_denominator(1001), options)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        stream.codec_context.time_base = _TICK
        return container

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._container:
            with self._container:
                self._container.mux(self._container.streams.video[0].encode(None))
