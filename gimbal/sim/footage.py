"""Real footage as the simulated world: the simulated head steers a window over a video."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from drivers import DeviceError, Frame
from drivers.video_file import VideoReader
from gimbal.errors import InputError
from gimbal.geometry import Optics, angles, camera_axes, unproject
from gimbal.rig import Pair, Rig
from gimbal.sim.clock import Clock
from gimbal.sim.head import Machine, SimHead
from gimbal.sim.plant import Plant
from gimbal.storage.boxes import read_boxes, require_inside
from gimbal.storage.frame_times import between
from tracker.boxes import Box

_SMALLEST_SIDE = 64
_WIDEST_FIELD = 0.35  # the video's long side over the focal length: about 20°


@dataclass(frozen=True)
class WindowTruth:
    centre: Pair
    box: Box
    visible: bool = True


def _window_rig(rig: Rig, video: VideoReader) -> Rig:
    """The rig's head and latency, with a camera that sees half the video's width and height."""
    if min(video.width, video.height) < _SMALLEST_SIDE:
        raise InputError(f"{video.path}: {video.width}×{video.height} is too small; each side needs {_SMALLEST_SIDE}")
    focal_px = max(rig.camera.focal_px, max(video.width, video.height) / _WIDEST_FIELD)
    camera = {"width": video.width // 2, "height": video.height // 2, "fps": min(max(video.fps, 1), 1000)}
    camera |= {"pixel_size_um": rig.camera.pixel_size_um, "latency_ms": rig.camera.latency_ms}
    camera["focal_length_mm"] = focal_px * rig.camera.pixel_size_um / 1000
    # The video has no place in the rig's surroundings, so its limits and keep-outs do not apply.
    free = {
        f"head.{axis}.{key}": v
        for axis in ("azimuth", "pitch")
        for key, v in (("limits", "continuous"), ("reversed", False))
    }
    plain: dict[str, object] = {
        "keep_out": (),
        "alignment": None,
        "recording_camera": None,
        "sim.azimuth": {},
        "sim.pitch": {},
    }
    return rig.changed({"camera": camera} | free | plain)


class Footage:
    """A Camera. The video is what a fixed camera saw at the head's zero; it rests on its first frame until `start`."""

    def __init__(
        self, rig: Rig, path: Path, box: Box, truth: Path | None, span: Pair, fps: float | None, clock: Clock
    ) -> None:
        self._video = video = VideoReader(path, fps=fps)
        self._truth = read_boxes(truth) if truth else None
        if self._truth is not None and not video.problem and len(self._truth) != video.frame_count:
            raise InputError(f"{truth}: has {len(self._truth)} boxes, but the video has {video.frame_count} frames")
        require_inside(box, video.width, video.height)
        self.rig = rig = _window_rig(rig, video)
        chosen = between(video.times, *span)
        self.seconds = len(chosen) / video.fps
        self._spec, self._clock = rig.camera, clock
        self._optics = Optics.of(rig.camera)
        x, y, w, h = box
        start = angles(unproject(self._optics, 0.0, 0.0, x + (w - video.width) / 2, y + (h - video.height) / 2))
        self._machine = Machine(Plant(rig, *start))
        self.make_head = partial(SimHead, self._machine, rig.sim, clock)
        self._video_to_rays = np.linalg.inv(self._rays_to_image(0.0, 0.0, video.width, video.height))
        self.first_box = _in_window(box, self._homography(clock.now()))
        self._frames = video.part(chosen)
        self._upcoming: Frame | None = next(self._frames)
        self._origin = self._shown_at = clock.now()
        self._started = self._playing = False
        self._shown: list[tuple[int, np.ndarray]] = []  # of each frame so far: the video's, and how it was warped

    @property
    def finished(self) -> bool:
        return self._upcoming is None

    def start(self) -> None:
        self._started = True

    def open(self) -> None:
        pass

    def close(self) -> None:
        self._video.close()

    def adjust(self, exposure_ms: float | None, gain_db: float | None) -> None:
        raise DeviceError("a video's exposure cannot be changed")

    def read(self, timeout: float) -> Frame | None:
        if self._started and not self._playing:
            self._playing, self._origin, self._upcoming = True, self._shown_at, next(self._frames, None)
        source, latency, now = self._upcoming, self._spec.latency_ms / 1000, self._clock.now()
        if not self._playing:
            self._origin = max(self._origin, now - latency)
        if source is None or (wait := self._origin + source.time + latency - now) > timeout:
            self._clock.sleep(timeout)
            return None
        self._clock.sleep(wait)
        self._shown_at = self._origin + source.time
        self._shown.append((source.index, to_window := self._homography(self._shown_at)))
        # OpenCV puts pixel centres on whole numbers, half a pixel from ours.
        half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        warp, size = np.linalg.inv(half) @ to_window @ half, (self._spec.width, self._spec.height)
        image = cv2.warpPerspective(source.image, warp, size, borderMode=cv2.BORDER_REPLICATE)
        if self._playing:
            self._upcoming = next(self._frames, None)
        else:
            self._origin += self._spec.period
        return Frame(image=image, time=self._shown_at, index=len(self._shown) - 1, arrival=self._clock.now())

    def truth(self, frame: Frame) -> WindowTruth | None:
        assert self._truth is not None
        position, to_window = self._shown[frame.index]
        if position >= len(self._truth):
            raise InputError(f"the truth file has {len(self._truth)} boxes, but the video has more frames")
        if np.isnan(self._truth[position]).any():
            return None
        x, y, w, h = _in_window(self._truth[position].tolist(), to_window)
        return WindowTruth((x + w / 2, y + h / 2), Box(x, y, w, h))

    def _rays_to_image(self, azimuth: float, pitch: float, width: int, height: int) -> np.ndarray:
        focal = self._optics.focal_px
        lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        return lens @ np.array(camera_axes(self._optics, azimuth, pitch))

    def _homography(self, time: float) -> np.ndarray:
        azimuth, pitch = (axis.motion(float(time))[2] for axis in self._machine.axes)
        return self._rays_to_image(azimuth, pitch, self._spec.width, self._spec.height) @ self._video_to_rays


def _in_window(box: Box, to_window: np.ndarray) -> Box:
    x, y, w, h = box
    across, down, scale = (to_window @ (x + w / 2, y + h / 2, 1)).tolist()
    return Box(across / scale - w / 2, down / scale - h / 2, w, h)
