"""Takes every frame that a camera gives into its ring, however busy the control loop is."""

import threading
from collections import deque
from dataclasses import replace

import numpy as np

from drivers import Camera, CameraSpec, DeviceError, Frame
from drivers.zoom import ZoomHistory
from gimbal.recording.ring import FrameRing

_NO_IMAGE = np.empty((0, 0), np.uint8)


class Intake:
    """In real time it has a thread of its own."""

    def __init__(self, camera: Camera, spec: CameraSpec, ring: FrameRing | None, *, lockstep: bool) -> None:
        self._camera, self._spec, self.ring = camera, spec, ring
        self.zoom = ZoomHistory()  # as the head reports it, for frames that carry none
        self._fresh: deque[Frame] = deque(maxlen=ring.slots if ring else 1)
        self._newest, self._index_offset = -1, 0
        self._rejected: str | None = None
        self.misfit = False  # the frames are not as the rig file says, which waiting will not mend
        self._failure: Exception | None = None
        self._arrived, self._closing = threading.Condition(), threading.Event()
        self._thread = None if lockstep else threading.Thread(target=self._run, name="intake", daemon=True)
        if self._thread:
            self._thread.start()

    @property
    def problem(self) -> str | None:
        """Why no frames come, if that is known."""
        return getattr(self._camera, "problem", None) or self._rejected  # optional, so that a driver stays small

    def take(self, timeout: float = 0.0) -> list[Frame]:
        """The frames since the last call, waiting up to `timeout` for one. Only the last still has its image."""
        while not self._thread and self._fetch(timeout):
            timeout = 0.0
        with self._arrived:
            if self._thread and timeout:
                self._arrived.wait_for(lambda: self._fresh, timeout)
            if self._failure:
                raise self._failure
            return [self._fresh.popleft() for _ in range(len(self._fresh))]

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                if not self._fetch(0.05):
                    self._closing.wait(0.001)
        except Exception as error:
            self._failure = error

    def _fetch(self, timeout: float) -> bool:
        try:
            frame = self._camera.read(timeout)
        except DeviceError as error:
            self._rejected, frame = str(error), None
        if not frame:
            return False
        (height, width), spec = frame.image.shape[:2], self._spec
        if (width, height) != (spec.width, spec.height) or frame.image.size > spec.frame_bytes:
            self._rejected = (
                f"it gives {width}×{height} {'colour' if frame.image.ndim == 3 else 'raw'} frames, "
                f"but the rig file says {spec.width}×{spec.height} {spec.pixel_format}"
            )
            self.misfit = True
            return False
        if frame.index + self._index_offset <= self._newest:  # it reconnected
            self._index_offset = self._newest + 1 - frame.index
        self._newest, self._rejected, self.misfit = frame.index + self._index_offset, None, False
        frame = replace(frame, index=self._newest, focal_length_mm=frame.focal_length_mm or self.zoom.at(frame.time))
        if self.ring:
            self.ring.write(frame)
        with self._arrived:
            if self._fresh:
                self._fresh[-1] = replace(self._fresh[-1], image=_NO_IMAGE)  # the ring has it
            self._fresh.append(frame)
            self._arrived.notify()
        return True
