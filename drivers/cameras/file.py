"""A video file, played at its own pace as if it were a camera."""

import time
from pathlib import Path

from pydantic import Field

from drivers.cameras.live import Capture, Captures, LiveCamera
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
        import av

        from drivers.cameras.decoding import has_video, pictures, to_image

        path = self._settings.path.expanduser().resolve()
        if not path.is_file():
            raise self._error("no such file")
        offset = None
        try:
            with av.open(str(path), metadata_errors="ignore") as container:
                for number, picture in enumerate(pictures(container) if has_video(container) else ()):
                    image = to_image(picture, self._spec)
                    stamp = number * self._spec.period if picture.time is None else picture.time
                    offset = time.monotonic() - stamp if offset is None else offset
                    self._wait(stamp + offset)
                    # A file that decodes too slowly plays slowly, rather than falling ever further behind.
                    offset = max(offset, time.monotonic() - stamp - self._spec.period)
                    yield Capture(image=image, arrival=stamp + offset, number=number)
        except av.FFmpegError:
            pass  # what played is all there is
        if offset is None:
            raise self._error("not a video that can be read")
