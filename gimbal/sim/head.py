"""The simulated head. Its state is in shared memory, so it may run in another process than the camera."""

import math

import numpy as np

from drivers.protocols import DeviceError, HeadCommand, HeadState
from gimbal.platform.shared_memory import SharedBlock
from gimbal.sim.clock import Clock
from gimbal.sim.lens import SimLens
from gimbal.sim.plant import Axis, Plant
from gimbal.sim_table import SimSettings

_SIGNALS = np.dtype([("link_cut_until", "f8"), ("trigger", "i8"), ("fault", "S240")])


class Machine:
    """The plant and the signals around it. A pickled copy is the same machine."""

    def __init__(self, plant: Plant) -> None:
        self.__setstate__(SharedBlock(_SIGNALS.itemsize + Plant.layout.itemsize))
        self.axes[:] = plant.axes
        self.signals["link_cut_until"] = -math.inf

    def __getstate__(self) -> SharedBlock:
        return self._block

    def __setstate__(self, block: SharedBlock) -> None:
        self._block = block
        self.signals = np.ndarray((), _SIGNALS, block.buffer)
        self.axes = np.frombuffer(block.buffer, Axis.layout, offset=_SIGNALS.itemsize)


class SimHead:
    """Like a drive without a watchdog, it keeps its last speed when nobody talks to it."""

    def __init__(self, machine: Machine, settings: SimSettings, clock: Clock, lens: SimLens | None = None) -> None:
        self._machine, self._settings, self._clock, self._lens = machine, settings, clock, lens
        self._azimuth, self._pitch = machine.axes
        self._enabled = False
        self._focus_m: float | None = None

    def open(self) -> None:
        self._reach()
        self.disable()
        self._azimuth.report(self._clock.now())  # loads the compiled code before time matters

    def close(self) -> None:
        self.disable()
        self.focus_at(None)
        self.drive_lens(0.0, 0.0)

    def enable(self) -> None:
        self._reach()
        self._enabled = not self._machine.signals["fault"].item()

    def disable(self) -> None:
        self._enabled = False
        self.stop()

    def reset(self) -> None:
        self._reach()
        self._machine.signals["fault"] = b""

    def exchange(self, command: HeadCommand) -> HeadState:
        self._reach()
        fault = self._machine.signals["fault"].item().decode(errors="ignore") or None
        self._enabled = self._enabled and not fault
        self._machine.signals["trigger"] = command.trigger
        now = self._send(command if self._enabled else HeadCommand())
        sampled, azimuth, azimuth_speed = self._azimuth.report(now)
        _, pitch, pitch_speed = self._pitch.report(now)
        positions = self._settings.reports_position
        speeds = positions and self._settings.reports_speed
        zoom_position, focal_mm = self._lens.reading(sampled) if self._lens else (None, None)
        return HeadState(
            time=sampled,
            azimuth=azimuth if positions else None,
            pitch=pitch if positions else None,
            azimuth_speed=azimuth_speed if speeds else None,
            pitch_speed=pitch_speed if speeds else None,
            enabled=self._enabled,
            fault=fault,
            focal_length_mm=focal_mm,
            zoom_position=zoom_position,
        )

    def drive_lens(self, zoom_speed: float, focus_speed: float) -> None:
        if self._lens and self._linked():
            self._lens.drive(self._clock.now(), (zoom_speed, focus_speed), self._focus_m)

    def focus_at(self, metres: float | None) -> None:
        self._focus_m = metres

    def stop(self) -> None:
        if self._linked():
            self._send(HeadCommand())

    def _send(self, command: HeadCommand) -> float:
        now = float(self._clock.now())
        self._azimuth.command(now, float(command.azimuth_speed))
        self._pitch.command(now, float(command.pitch_speed))
        return now

    def _linked(self) -> bool:
        return self._clock.now() >= self._machine.signals["link_cut_until"].item()

    def _reach(self) -> None:
        if not self._linked():
            raise DeviceError("the simulated head does not answer; wait for its link to come back")
