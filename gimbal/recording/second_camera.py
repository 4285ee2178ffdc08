"""Takes frames from the recording camera into a ring of their own."""

import threading
from collections import deque
from dataclasses import replace

from drivers import Camera, CameraSpec, DeviceError
from gimbal.recording.ring import FrameRing
from gimbal.rig import RecordingSettings

_SILENCE_S = 1.0


class SecondCamera:
    """It may run far faster than the control loop, so in real time it has a thread."""

    def __init__(self, camera: Camera, spec: CameraSpec, settings: RecordingSettings, *, lockstep: bool) -> None:
        self._camera, self._spec = camera, spec
        self.ring = FrameRing.for_preroll(spec, settings)
        self._fresh: deque[int] = deque()
        self._newest, self._index_offset = -1, 0
        self._rejected: str | None = None
        self._heard_at: float | None = None
        self.problem: str | None = None
        self._closing = threading.Event()
        self._thread = None if lockstep else threading.Thread(target=self._run, name="second-camera", daemon=True)
        if self._thread:
            self._thread.start()

    def new_frames(self, now: float) -> list[int]:
        while not self._thread and self._fetch(0.0):
            pass
        fresh = [self._fresh.popleft() for _ in range(len(self._fresh))]
        if fresh or self._heard_at is None:
            self._heard_at = now
        silent = now - self._heard_at > _SILENCE_S + self._spec.period
        self.problem = (self._rejected or "No video is arriving from the recording camera.") if silent else None
        return fresh

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        while not self._closing.is_set():
            if not self._fetch(0.1):
                self._closing.wait(0.001)

    def _fetch(self, timeout: float) -> bool:
        try:
            frame = self._camera.read(timeout)
        except DeviceError as error:
            self._rejected = f"The recording camera has failed: {error}"
            return False
        if not frame:
            return False
        (height, width), spec = frame.image.shape[:2], self._spec
        if (width, height) != (spec.width, spec.height) or frame.image.size > spec.frame_bytes:
            self._rejected = (
                f"The recording camera gives {width}×{height} {'colour' if frame.image.ndim == 3 else 'raw'} frames, "
                f"but the rig file says {spec.width}×{spec.height} {spec.pixel_format}."
            )
            return False
        if frame.index + self._index_offset <= self._newest:  # it reconnected
            self._index_offset = self._newest + 1 - frame.index
        self._newest, self._rejected = frame.index + self._index_offset, None
        self.ring.write(replace(frame, index=self._newest))
        self._fresh.append(self._newest)
        return True
