"""A whole simulated rig in one scenario: its cameras, its head, the truth, and faults to order."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from drivers.protocols import Frame, Head
from drivers.specs import CameraSpec
from gimbal.geometry import Optics, distorted, project, separation
from gimbal.rig import Rig
from gimbal.sim.camera import LiveSimCamera, SimCamera
from gimbal.sim.clock import Clock, SteppedClock
from gimbal.sim.head import Machine, SimHead
from gimbal.sim.lens import SimLens
from gimbal.sim.mount import Mount
from gimbal.sim.plant import Plant
from gimbal.sim.renderer import Renderer
from gimbal.sim.scenario import Scenario
from gimbal.sim_table import true_value
from tracker.boxes import Box


@dataclass(frozen=True, kw_only=True, slots=True)
class Truth:
    """What a frame really shows. It is for the first box and for scoring, never for steering."""

    time: float  # in the scenario
    name: str  # of the object that should be followed
    centre: tuple[float, float]  # also when outside the frame
    box: Box
    visible: bool  # not hidden by a tree or inside its carrier, wherever the camera points
    in_frame: bool
    error: float  # degrees off the optical axis
    azimuth: float  # where the camera really points, as an upright head would count it
    pitch: float


class Simulation:
    def __init__(self, rig: Rig, scenario: Scenario, seed: int, clock: Clock) -> None:
        scenario = scenario.seen_from(rig.sim.place) if any(rig.sim.place) else scenario
        self.rig, self.scenario, self.clock = rig, scenario, clock
        self._distortion = true_value(rig.sim.distortion, rig.camera.distortion)
        self.mount = Mount(rig)
        self._seed = seed % 2**63
        self._started = math.inf
        aim = np.add(self.mount.head_angles(scenario.positions(0.0)[0]), scenario.offset)
        # The limits are in the signs that the rig file states, which may be wrong.
        stated = np.array([-1.0 if axis.reversed else 1.0 for axis in rig.head.axes])
        lowest, highest = np.transpose([axis.travel for axis in rig.head.axes])
        azimuth, pitch = np.clip(aim * self.mount.signs * stated, lowest, highest).tolist()
        self.start_angles = (azimuth, pitch)  # as the station counts them
        self._machine = Machine(Plant(rig, stated[0] * azimuth, stated[1] * pitch, self._seed))
        self.lens = SimLens(rig, self.range_m(0.0)) if rig.sim.zoom_table else None
        self.make_head: Callable[[], Head] = partial(SimHead, self._machine, rig.sim, clock, self.lens)

        flaws = rig.sim.model_copy(update={"distortion": self._distortion})
        self._renderer = Renderer(scenario, rig.camera, self.mount.optics.focal_px, flaws, self._seed)
        latency_ms = true_value(rig.sim.latency_ms, rig.camera.latency_ms)
        self.camera = self._camera(rig.camera, latency_ms, self._renderer, self.mount.tracking_axes)
        if lens := self.lens:
            drawn_mm = self.mount.optics.focal_px * rig.camera.pixel_size_um / 1000
            self.camera.optics_at = lambda time: (
                lens.true_focal_length_mm(time) / drawn_mm,
                lens.defocus_px(time, self.range_m(time) if rig.sim.nearest_focus_m else math.inf),
            )
        self.second_camera: SimCamera | None = None
        if rig.recording_camera and (spec := rig.recording_camera.camera):
            focal_px = spec.width / 2 / math.tan(math.radians(min(rig.recording_camera.field[0], 170) / 2))
            renderer = Renderer(scenario, spec, focal_px, flaws, self._seed)
            self.second_camera = self._camera(spec, spec.latency_ms, renderer, self.mount.recording_axes)
            self.second_camera.buffered = math.ceil(0.1 * spec.fps)
        # Compiles what `truth` calls now, so that no frame waits for it.
        project(Optics(self.mount.optics.focal_px), 0.0, 0.0, (0.0, 1.0, 0.0))
        separation((0.0, 0.0, 1.0), (0.0, 0.0, 1.0))
        distorted(0.0, 0.0, 0.0, 1.0)

    def start(self, time: float) -> None:
        """Begins the scenario, or begins it again, at this time on the clock. The head stays where it is."""
        self._started = time

    def close(self) -> None:
        self.camera.close()
        if self.second_camera:
            self.second_camera.close()

    def scenario_time(self, time: float) -> float:
        return max(time - self._started, 0.0)

    def range_m(self, time: float) -> float:
        return max(math.hypot(*self.scenario.positions(self.scenario_time(time))[0]), 0.01)

    def true_angles(self, time: float) -> tuple[float, float]:
        """Where the camera really points."""
        (azimuth, pitch), signs = self._machine.axes, self.mount.signs
        return signs[0] * azimuth.motion(float(time))[2], signs[1] * pitch.motion(float(time))[2]

    def true_speeds(self, time: float) -> tuple[float, float]:
        (azimuth, pitch), signs = self._machine.axes, self.mount.signs
        return signs[0] * azimuth.motion(float(time))[1], signs[1] * pitch.motion(float(time))[1]

    @property
    def trigger(self) -> bool:
        """The level of the head's trigger output."""
        return bool(self._machine.signals["trigger"])

    def truth(self, frame: Frame, name: str | None = None) -> Truth:
        """Of a frame from `camera`: about the object that should be followed, or the one named."""
        time, azimuth, pitch = self.camera.state_of(frame)
        name = name or self.scenario.followed(time)
        axes, camera, zoom = self.mount.tracking_axes(azimuth, pitch), self.rig.camera, self.camera.zoom_of(frame)
        right, down, ahead = (axes @ self.scenario.positions(time, name)[0]).tolist()
        dx, dy = project(Optics(self.mount.optics.focal_px * zoom), 0.0, 0.0, (right, ahead, -down))
        dx, dy = distorted(dx, dy, self._distortion, math.hypot(camera.width, camera.height) / 2)
        x, y = dx + camera.width / 2, dy + camera.height / 2
        sprite = self._renderer.sprite(name, time, axes, zoom)
        across, high = sprite.reach().tolist() if sprite else (1.0, 1.0)
        return Truth(
            time=time,
            name=name,
            centre=(x, y),
            box=Box(x - across, y - high, 2 * across, 2 * high),
            visible=not self._renderer.hidden(name, time),
            in_frame=0 <= x < camera.width and 0 <= y < camera.height,
            error=separation((right, down, ahead), (0.0, 0.0, 1.0)),
            azimuth=azimuth,
            pitch=pitch,
        )

    def lose_video(self, seconds: float = math.inf) -> None:
        """No frames arrive for this long. Each fault is ended early by asking for 0 seconds of it."""
        self.camera.lost_until = self.clock.now() + seconds

    def freeze_video(self, seconds: float = math.inf) -> None:
        """Frames keep arriving with new times, but all show the same picture."""
        self.camera.frozen_until = self.clock.now() + seconds

    def cut_link(self, seconds: float = math.inf) -> None:
        """The head hears nothing, not even a stop, and calls to it raise DeviceError."""
        self._machine.signals["link_cut_until"] = self.clock.now() + seconds

    def fault_head(self, words: str = "simulated drive fault") -> None:
        """From its next command on, the head is disabled and reports this fault until it is reset."""
        self._machine.signals["fault"] = words.encode()

    def stall(self, axis: Literal["azimuth", "pitch"], stalled: bool = True) -> None:
        """From its next command on, the axis stands still and reports no fault."""
        self._machine.axes[("azimuth", "pitch").index(axis)].stalled = stalled

    def _camera(
        self, spec: CameraSpec, latency_ms: float, renderer: Renderer, axes_at: Callable[[float, float], np.ndarray]
    ) -> SimCamera:
        kind = SimCamera if isinstance(self.clock, SteppedClock) else LiveSimCamera
        return kind(spec, self.rig.sim, latency_ms, renderer, axes_at, self._state_at, self.clock, self._seed)

    def _state_at(self, time: float) -> tuple[float, float, float]:
        return self.scenario_time(time), *self.true_angles(time)
