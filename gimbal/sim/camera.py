"""The simulated camera: when frames are exposed, dropped and delivered, in lock-step and in real time."""

import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from drivers.protocols import Frame
from drivers.specs import CameraSpec
from gimbal.sim.clock import Clock
from gimbal.sim.renderer import Exposure, Renderer
from gimbal.sim_table import SimSettings

DEFAULT_EXPOSURE_MS = 2.0
_DRAWS = 16381  # the pattern of jitter and drops repeats after this many frames
_REMEMBERED = 1 << 16
_BRIGHTEST = 1000.0


class SimCamera:
    """Renders in the caller, and waits by sleeping on the clock: the camera of lock-step runs."""

    def __init__(
        self,
        spec: CameraSpec,
        settings: SimSettings,
        latency_ms: float,
        renderer: Renderer,
        axes_at: Callable[[float, float], np.ndarray],
        state_at: Callable[[float], tuple[float, float, float]],
        clock: Clock,
        seed: int,
    ) -> None:
        """`state_at` gives the scenario's time and the head's true angles; `axes_at` how the camera faces at them."""
        self._spec, self._settings, self._renderer, self._clock = spec, settings, renderer, clock
        self._axes_at, self._state_at = axes_at, state_at
        self._latency = latency_ms / 1000
        self._origin = clock.now()
        random = np.random.default_rng((seed, 1))
        furthest = min(0.49 * spec.period, self._latency)  # frames keep their order, and follow their exposure
        self._jitter = np.clip(random.normal(0, settings.jitter_ms / 1000, _DRAWS), -furthest, furthest).tolist()
        self._dropped = (random.random(_DRAWS) < settings.dropped_frames).tolist()
        self._exposure = self._first_exposure = min((spec.exposure_ms or DEFAULT_EXPOSURE_MS) / 1000, spec.period)
        self._gain_db = spec.gain_db or 0.0
        self._states, self._zooms = np.zeros((_REMEMBERED, 3)), np.ones(_REMEMBERED)
        self._next = 0
        self._open = False
        self._last_image: np.ndarray | None = None
        self.buffered = 0  # in lock-step: late frames that are handed out in order, as to a reader with its own thread
        self.optics_at: Callable[[float], tuple[float, float]] = lambda _: (1.0, 0.0)  # the zoom, and the defocus
        self.lost_until = self.frozen_until = -math.inf

    def open(self) -> None:
        self._expose(self._next)  # compiles, so that the first real frame is not late
        self._next = max(self._next, math.ceil((self._clock.now() - self._origin) * self._spec.fps))
        self._open = True

    def close(self) -> None:
        self._open = False

    def adjust(self, exposure_ms: float | None, gain_db: float | None) -> None:
        if exposure_ms is not None:
            self._exposure = min(exposure_ms / 1000, self._spec.period)
        if gain_db is not None:
            self._gain_db = gain_db

    def read(self, timeout: float) -> Frame | None:
        now = self._clock.now()
        index = self._deliverable(now, now + timeout) if self._open else None
        if index is None:
            self._clock.sleep(timeout)
            return None
        self._clock.sleep(self._due(index) - now)
        self._next = index + 1
        return replace(self._expose(index), arrival=min(self._due(index), self._clock.now()))

    def state_of(self, frame: Frame) -> tuple[float, float, float]:
        """The scenario's time and the head's true angles when this frame was exposed."""
        time, azimuth, pitch = self._states[frame.index % _REMEMBERED].tolist()
        return time, azimuth, pitch

    def zoom_of(self, frame: Frame) -> float:
        return float(self._zooms[frame.index % _REMEMBERED])

    def _exposed_at(self, index: int) -> float:
        return self._origin + index * self._spec.period

    def _due(self, index: int) -> float:
        return self._exposed_at(index) + self._latency + self._jitter[index % _DRAWS]

    def _arrives(self, index: int) -> bool:
        dimmed = self._settings.dim_fps and index % self._stride(index)
        return not (self._dropped[index % _DRAWS] or dimmed) and self._due(index) >= self.lost_until

    def _stride(self, index: int) -> int:
        return self._settings.frame_stride(self._spec.fps, self._state_at(self._exposed_at(index))[0])

    def _deliverable(self, now: float, deadline: float) -> int | None:
        """The newest unread frame that has arrived, or else the first that will by the deadline."""
        newest = None
        index = max(self._next, int((now - self._origin - self._latency) * self._spec.fps) - 4 - self.buffered)
        while (due := self._due(index)) <= (deadline if newest is None else now) + 1e-9:
            if self._arrives(index):
                newest = index
                if due > now or self.buffered:
                    break
            index += 1
        return newest

    def _expose(self, index: int) -> Frame:
        exposed_at, seconds = self._exposed_at(index), self._exposure
        time, azimuth, pitch = self._states[index % _REMEMBERED] = self._state_at(exposed_at)
        closing_time, *closing_angles = self._state_at(exposed_at + seconds / 2)
        zoom, defocus_px = self.optics_at(exposed_at)
        self._zooms[index % _REMEMBERED] = zoom
        if exposed_at + self._latency < self.frozen_until and self._last_image is not None:
            image = self._last_image.copy()
        else:
            gain = min(10 ** (min(self._gain_db - (self._spec.gain_db or 0.0), 100) / 20), _BRIGHTEST)
            exposure = Exposure(
                time=time,
                seconds=2 * (closing_time - time),
                axes=self._axes_at(azimuth, pitch),
                closing_axes=self._axes_at(*closing_angles),
                brightness=min(gain * seconds / self._first_exposure, _BRIGHTEST),
                noise=self._settings.noise * gain,
                index=index,
                readout=self._settings.rolling_shutter_ms / 1000 / seconds,
                zoom=zoom,
                defocus_px=defocus_px,
            )
            image = self._renderer.render(exposure)
            self._last_image = image.copy() if exposed_at + self._latency < self.frozen_until else None
        # A driver knows only the latency that the rig file states.
        arrival = self._due(index) if self._settings.stamped_on_arrival else exposed_at + self._latency
        return Frame(
            image=image,
            time=arrival - self._spec.latency_ms / 1000,
            index=index,
            exposure=seconds,
            pixel_format=self._spec.pixel_format,
        )


class LiveSimCamera(SimCamera):
    """Renders in a thread of its own as each exposure ends, and holds the frame back until it is due."""

    def open(self) -> None:
        if self._open:
            return
        super().open()
        self._waiting: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="simulated camera", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._open:
            super().close()
            self._closing.set()
            self._thread.join()

    def read(self, timeout: float) -> Frame | None:
        if not self._open:
            return super().read(timeout)
        deadline = self._clock.now() + timeout
        with self._changed:
            while True:
                now = self._clock.now()
                self._forget_superseded(now)
                due = _arrival(self._waiting[0]) if self._waiting else math.inf
                if due <= now:
                    return self._waiting.popleft()
                if now >= deadline:
                    return None
                self._changed.wait(min(due, deadline) - now)

    def _forget_superseded(self, now: float) -> None:
        while len(self._waiting) > 1 and _arrival(self._waiting[1]) <= now:
            self._waiting.popleft()

    def _run(self) -> None:
        while not self._closing.wait(self._exposed_at(self._next) + self._exposure / 2 - self._clock.now()):
            # A machine that cannot keep up drops frames, as a camera does.
            index = max(self._next, int((self._clock.now() - self._origin) * self._spec.fps))
            self._next = index + 1
            if self._arrives(index):
                frame = self._expose(index)
                with self._changed:
                    now = self._clock.now()
                    self._waiting.append(replace(frame, arrival=max(self._due(index), now)))
                    self._forget_superseded(now)
                    self._changed.notify_all()


def _arrival(frame: Frame) -> float:
    assert frame.arrival is not None
    return frame.arrival
