"""Writes video files, with each frame's true time."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np

from gimbal.errors import InputError

_TICK = Fraction(1, 90_000)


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
