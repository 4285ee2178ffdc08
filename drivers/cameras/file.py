"""A video file, played at its own pace as if it were a camera."""

import time
from pathlib import Path

from pydantic import Field

from drivers.cameras.live import Capture, Captures, LiveCamera
from drivers.protocols import DeviceError
from drivers.specs import CameraSpec, Settings


class FileSettings(Settings):
    path: Path = Field(description="The video", examples=["/home/range/flight.mp4"])
    loop: bool = Field(default=False, description="Start again at the end; otherwise the video is then lost")


class FileCamera(LiveCamera):
    Settings = FileSettings

    def __init__(self, settings: FileSettings, spec: CameraSpec) -> None:
        super().__init__(spec, str(settings.path), start_s=30)
        self._settings = settings

    def _captures(self) -> Captures:
        yield from self._play()
        while self._settings.loop:
            self._wait(time.monotonic() + self._spec.period)
            yield from self._play()
        self.problem = f"{self._name}: the video has ended"

    def _play(self) -> Captures:
        from drivers.video_file import VideoReader

        offset = None
        try:
            with VideoReader(self._settings.path.expanduser(), grey=self._spec.pixel_format != "bgr") as video:
                for frame in video:
                    offset = time.monotonic() - frame.time if offset is None else offset
                    self._wait(frame.time + offset)
                    # A file that decodes too slowly plays slowly, rather than falling ever further behind.
                    offset = max(offset, time.monotonic() - frame.time - self._spec.period)
                    yield Capture(image=frame.image, arrival=frame.time + offset, number=frame.index)
        except OSError as error:
            if offset is None:  # otherwise, what played is all there is
                raise DeviceError(str(error)) from None
