"""A stored picture as a player shows it: upright, with square pixels, and in 8 bits."""

from collections.abc import Iterable
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from drivers.levels import Levels
from drivers.specs import MAX_FRAME_SIDE

_GREY_WITHIN = 2  # levels between a picture's colours


class Display:
    def __init__(
        self, first: av.VideoFrame, aspect: Fraction | None, samples: Iterable[av.VideoFrame], *, grey: bool
    ) -> None:
        """`aspect` is a pixel's width over its height. `samples` are asked for only if the video has over 8 bits."""
        self._grey, self._reformat = grey, VideoReformatter().reformat
        self._stored = max(round(first.width * (aspect or 1)), 1), first.height
        if self._stored[0] > MAX_FRAME_SIDE:
            raise OSError(f"is over {MAX_FRAME_SIDE} pixels wide as it is shown")
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._flip = {(True, True): -1, (False, True): 0, (True, False): 1}.get((across, down))  # OpenCV's codes
        self.size = self._stored[::-1] if self._transposed else self._stored
        self._levels = None
        if first.format.components[0].bits > 8 and self._is_grey(first):
            pictures = [first, *samples]
            self._levels = Levels(list(map(self._deep, pictures))) if all(map(self._is_grey, pictures)) else None

    def show(self, picture: av.VideoFrame) -> np.ndarray:
        """BGR or grey, and the caller's to keep."""
        if self._levels:
            image = self._levels.apply(self._deep(picture))
            image = image if self._grey else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        else:
            shown = self._reformat(picture, *self._stored, "gray" if self._grey else "bgr24")
            image = shown.to_ndarray().copy() if shown is picture else np.ascontiguousarray(shown.to_ndarray())
        image = cv2.transpose(image) if self._transposed else image
        return image if self._flip is None else cv2.flip(image, self._flip)

    def _is_grey(self, picture: av.VideoFrame) -> bool:
        return bool(np.ptp(picture.to_ndarray(format="bgr24")[::4, ::4], axis=2).max() <= _GREY_WITHIN)

    def _deep(self, picture: av.VideoFrame) -> np.ndarray:
        whole = {"src_color_range": "JPEG", "dst_color_range": "JPEG"}  # counts below video's black are data too
        return np.ascontiguousarray(self._reformat(picture, *self._stored, "gray16le", **whole).to_ndarray())  # type: ignore[arg-type]
