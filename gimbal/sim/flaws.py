"""What spoils a picture between the scene and the frame that arrives: air, lens, dust, exposure and codec."""

import math
from fractions import Fraction
from typing import Any

import cv2
import numpy as np

from drivers.specs import CameraSpec
from gimbal.sim_table import SHIMMER_S, SimSettings

_EDDY_PX = 40  # across the cells of air that move the picture together
_DUST_SHADE = 0.55
_MID_GREY, _EXPOSURE_S, _EXPOSURE_BAND = 140.0, 0.3, 0.08
_KEY_FRAME_S = 2.0


class Flaws:
    """Each call is for the next frame. Images are grey or BGR."""

    def __init__(self, spec: CameraSpec, settings: SimSettings, seed: int) -> None:
        self._spec, self._settings, self._random = spec, settings, np.random.default_rng((seed, 2))
        self._size = np.array([spec.width, spec.height])
        self._air = self._eddies()
        self._gain, self._hunting = 1.0, False
        self._sources = self._undistorted() if settings.shimmer_px or settings.distortion else None
        self._dust = self._specks() if settings.dust else None
        self._codec = _H264(spec, settings.h264_kbit_s) if settings.h264_kbit_s else None

    def through_optics(self, image: np.ndarray) -> np.ndarray:
        if (sources := self._sources) is not None:
            if shimmer := self._settings.shimmer_px:
                kept = math.exp(-self._spec.period / SHIMMER_S)
                self._air = kept * self._air + math.sqrt(1 - kept**2) * self._eddies()
                sources = sources + cv2.resize(shimmer * self._air, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
            image = cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if self._dust is not None:
            image = cv2.multiply(image, self._dust if image.ndim == 3 else self._dust[..., 0], scale=1 / 255)
        return image

    def gain_for(self, image: np.ndarray, brightness: float) -> float:
        """Automatic exposure rests until the picture is clearly wrong, and then closes in."""
        if self._settings.auto_exposure:
            error = math.log(_MID_GREY / max(self._gain * brightness * float(image[::15, ::15].mean()), 1.0))
            self._hunting = abs(error) > (_EXPOSURE_BAND / 4 if self._hunting else _EXPOSURE_BAND)
            self._gain *= math.exp(self._hunting * error * min(self._spec.period / _EXPOSURE_S, 1))
        return self._gain

    def delivered(self, image: np.ndarray) -> np.ndarray:
        return self._codec.round_trip(image) if self._codec else image

    def _eddies(self) -> np.ndarray:
        return self._random.standard_normal((*(self._size[::-1] // _EDDY_PX + 2), 2), np.float32)

    def _undistorted(self) -> np.ndarray:
        """For each pixel, where a perfect lens would have put what it shows."""
        middle = (self._size - 1) / 2
        seen = np.dstack(np.meshgrid(*map(np.arange, self._size))) - middle
        radii = np.linspace(0, 1.15, 200)
        radius = np.hypot(*seen.T).T / np.hypot(*middle)
        true = np.interp(radius, radii * (1 + (self._settings.distortion or 0) * radii**2), radii)
        return (middle + seen * (true / np.maximum(radius, 1e-9))[..., None]).astype(np.float32)

    def _specks(self) -> np.ndarray:
        shade = np.full((self._spec.height, self._spec.width, 3), 255, np.uint8)
        for x, y in (self._size * self._random.uniform(0.15, 0.85, (self._settings.dust, 2))).astype(int).tolist():
            cv2.circle(shade, (x, y), int(self._random.integers(2, 6)), (255 * _DUST_SHADE,) * 3, -1)
        return cv2.GaussianBlur(shade, (0, 0), 1.5)


class _H264:
    def __init__(self, spec: CameraSpec, kbit_s: float) -> None:
        import av

        self._encoder: Any = av.CodecContext.create("libx264", "w")
        self._decoder: Any = av.CodecContext.create("h264", "r")
        self._from_array: Any = av.VideoFrame.from_ndarray
        encoder, self._count = self._encoder, 0
        encoder.width, encoder.height = spec.width + spec.width % 2, spec.height + spec.height % 2
        encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(spec.period).limit_denominator(1001)
        encoder.bit_rate, encoder.gop_size = round(1000 * kbit_s), round(_KEY_FRAME_S * spec.fps)
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency"}
        encoder.thread_count = self._decoder.thread_count = 1  # so that a run repeats

    def round_trip(self, image: np.ndarray) -> np.ndarray:
        (height, width), layout = image.shape[:2], "bgr24" if image.ndim == 3 else "gray"
        picture = self._from_array(cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE), layout)
        picture.pts, self._count = self._count, self._count + 1
        (packet,) = self._encoder.encode(picture)
        return self._decoder.decode(packet)[0].to_ndarray(format=layout)[:height, :width].copy()
