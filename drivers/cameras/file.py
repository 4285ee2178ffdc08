"""A video file, played at its own pace as if it were a camera."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from drivers.cameras.live import Capture, Captures, LiveCamera
from drivers.protocols import DeviceError, Frame
from drivers.specs import CameraSpec, Settings

if TYPE_CHECKING:
    from drivers.video_file import VideoReader


class FileSettings(Settings):
    path: Path = Field(description="The video", examples=["/home/range/flight.mp4"])
    loop: bool = Field(default=False, description="Start again at the end; otherwise the video is then lost")


class FileCamera(LiveCamera):
    Settings = FileSettings

    def __init__(self, settings: FileSettings, spec: CameraSpec) -> None:
        super().__init__(spec, str(settings.path), start_s=30)
        self._settings, self._holding = settings, False
        self._held_since = math.inf

    def hold(self) -> None:
        """Goes back to the first frame and repeats it until `play`, so that a target can be selected in it."""
        self._held_since, self._holding = math.inf, True

    def is_held(self, frame: Frame) -> bool:
        return (frame.arrival or 0.0) >= self._held_since

    def play(self) -> None:
        self._holding = False

    def _captures(self) -> Captures:
        from drivers.video_file import VideoReader

        try:
            video = VideoReader(self._settings.path.expanduser(), grey=self._spec.pixel_format != "bgr")
        except OSError as error:
            raise DeviceError(str(error)) from None
        with video:
            while True:
                try:
                    yield from self._play(video)
                    ending = f"{self._name}: the video has ended"
                except OSError as error:
                    ending = str(error)
                self._wait(time.monotonic() + self._spec.period * (not self._holding))
                while not (self._settings.loop or self._holding):
                    self.problem = ending
                    self._wait(time.monotonic() + self._spec.period)
                    yield None
                yield None

    def _play(self, video: "VideoReader") -> Captures:
        offset = time.monotonic()
        for frame in video:
            if self._holding and frame.index:
                return
            self._wait(frame.time + offset)
            while self._holding and not frame.index:
                self._held_since = min(self._held_since, time.monotonic())
                yield Capture(image=frame.image.copy(), arrival=time.monotonic())
                self._wait(time.monotonic() + self._spec.period)
            # A file that decodes too slowly plays slowly, rather than falling ever further behind.
            offset = max(offset, time.monotonic() - frame.time - self._spec.period * bool(frame.index))
            yield Capture(image=frame.image, arrival=frame.time + offset, number=frame.index)
