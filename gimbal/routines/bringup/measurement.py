"""Turns the log of a calibration's moves into optics and delays, or says why it cannot be trusted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from drivers import DeviceError
from gimbal import geometry
from gimbal.errors import InputError
from gimbal.geometry import Optics
from gimbal.rig import Rig
from gimbal.routines.bringup.fitting import EncoderFit, ResponseFit, Series, fit_encoder, fit_response
from gimbal.routines.bringup.motion import Mover
from gimbal.routines.bringup.orientation import Orientation
from gimbal.routines.bringup.resonance import fit_resonance, plot
from gimbal.routines.bringup.scene_lock import SceneLock
from gimbal.safety.gate import AXES

_WORST_MISFIT = 0.15
_VAGUEST_DISTORTION = 0.005  # σ


@dataclass
class Calibration:
    values: dict[str, Any]  # by dotted key of the rig file
    remarks: list[str]
    plot: Callable[[], Any]  # draws the mount's response, as a matplotlib Figure


class Sweep(NamedTuple):
    """One axis's moves."""

    frames: slice
    reports: slice
    speeds: tuple[float, float]  # slow and fast
    way: np.ndarray  # roughly where the aim goes in the picture as the angle grows


def settings_key(rig: Rig) -> str:
    """Of the table that holds the head's own settings."""
    return f"head.{rig.head.driver}" if rig.head.driver else "sim"


class Measurement:
    def __init__(self, mover: Mover, lock: SceneLock, sweeps: list[Sweep]) -> None:
        self._mover, self._rig, self._sweeps = mover, mover.rig, sweeps
        self._times = np.array(lock.times)
        self.focal_px = self._rig.camera.focal_px
        self.encoders: list[EncoderFit] = []
        settings = self._rig.head.settings
        self._unitless = settings if settings and settings.with_pitch_scaled(1.0) else None
        self._pitch_unit = 1.0  # true degrees in a reported one, which azimuth's degree is then the measure of
        self._fit(lock, [0.0, 0.0])
        if any(each.hz for each in self.resonances):  # the ringing would bias the delays
            self._fit(lock, [each.bend for each in self.resonances])
        self._check()

    def _fit(self, lock: SceneLock, bends: Sequence[np.ndarray | float]) -> None:
        mover, sweeps = self._mover, self._sweeps
        # Without positions or a trusted speed there is no degree to measure by, so the stated lens is the unit.
        measurable = mover.home or not any(axis.speeds for axis in self._rig.head.axes)
        for _ in range(10):
            self._undistort(lock)
            self._orient(lock)
            angles = self.angles(lock, self.pitch)
            seen = [Series(self._times[s.frames], angles[s.frames, axis]) for axis, s in enumerate(sweeps)]
            pictures = [Series(times, values - bend) for (times, values), bend in zip(seen, bends, strict=True)]
            if mover.home:
                self.encoders = [fit_encoder(picture, self._encoder(axis)) for axis, picture in enumerate(pictures)]
                scale = float(np.mean([fit.scale for fit in self.encoders]))
                if self._unitless and self._scales_apart() > 1e-3:
                    self._pitch_unit *= self.encoders[0].scale / self.encoders[1].scale
                    continue
            else:
                scale = 1 / float(np.mean([self._response(axis, p).gain for axis, p in enumerate(pictures)]))
            if not measurable or not 0.01 < scale < 100 or abs(scale - 1) < 2e-4:
                break
            self.focal_px /= scale
        self.responses = [self._response(axis, picture) for axis, picture in enumerate(pictures)]
        pixel = math.degrees(1 / self.focal_px)
        self.resonances = [fit_resonance(a, fit.shaft, pixel) for a, fit in zip(seen, self.responses, strict=True)]

    def _undistort(self, lock: SceneLock) -> None:
        """A value that the scene shows too vaguely is left as stated."""
        found, sigma = lock.fit_distortion(self.focal_px)
        self._distortion_shown = sigma < _VAGUEST_DISTORTION
        lock.distortion = self.distortion = found if self._distortion_shown else self._rig.camera.distortion

    def angles(self, lock: SceneLock, pitch: float) -> np.ndarray:
        """The head's angles in each of the lock's frames, given the pitch in its first."""
        lock.distortion = self.distortion
        roll, mirrored, _ = Orientation.of(*self.ways)
        optics = Optics(float(self.focal_px), roll, -1.0 if mirrored else 1.0)
        offsets = lock.turns(self.focal_px)[0].tolist()
        angles = np.array([geometry.angles(geometry.unproject(optics, 0.0, pitch, dx, dy)) for dx, dy in offsets])
        if math.cos(math.radians(pitch)) < 0:  # over the top, looking backwards
            return np.column_stack([angles[:, 0] % 360 - 180, 180 - angles[:, 1]])
        return angles

    def pitch_at(self, stamp: float) -> float:
        mover, response = self._mover, self.responses[1]
        if mover.home:
            times, pitches = np.array([(r.time, r.pitch) for r in mover.reports[-1000:]], float).T
            return self._pitch_unit * float(np.interp(stamp - self.encoders[1].lateness, times, pitches))
        return self.pitch + response.gain * mover.commanded(stamp - response.delay - response.lag)[1]

    def calibration(self) -> Calibration:
        camera, head = self._rig.camera, self._rig.head
        lag = 1000 * float(np.mean([fit.lag for fit in self.responses]))
        pure = camera.latency_ms + 1000 * float(np.mean([fit.delay for fit in self.responses]))
        remarks = []
        if self.encoders:
            latency = camera.latency_ms + 1000 * float(np.mean([fit.lateness for fit in self.encoders]))
        else:
            latency = pure - head.command_delay_ms
            remarks.append("This head reports no position, so only the sum of latency and command delay was measured.")
        # The loop feels the sum, so a part that comes out below zero is taken from the others.
        lag, pure = max(lag + min(pure, 0), 0), max(pure, 0)
        latency = min(max(latency, 0), pure)
        for name, spec, fit in zip(AXES, head.axes, self.responses, strict=True):
            if not spec.speeds and abs(fit.gain - 1) > 0.05:
                remarks.append(f"The {name} axis runs at {fit.gain:.0%} of its command. Check the drive's scaling.")
            if fit.acceleration < 0.6 * spec.max_acceleration:
                remarks.append(
                    f"The {name} axis accelerates at about {fit.acceleration:.0f}°/s². Lower its max_acceleration, "
                    "which braking before the limits counts on."
                )
        if self.encoders and (apart := self._scales_apart()) > 0.03:
            remarks.append(f"The two axes' scales differ by {apart:.0%}. Is the scene too near, or pitch 0 not level?")
        values: dict[str, Any] = {
            "camera.focal_length_mm": float(f"{self.focal_px * camera.pixel_size_um / 1000:.5g}"),
            "camera.latency_ms": round(latency, 1),
            "head.command_delay_ms": round(pure - latency, 1),
            "head.response_time_ms": round(lag, 1),
        }
        if self._distortion_shown:
            values["camera.distortion"] = round(self.distortion, 3) + 0.0
        else:
            remarks.append("Distortion was not measured. It needs a distant scene with texture out to the edges.")
        if self._unitless and (scaled := self._unitless.with_pitch_scaled(self._pitch_unit)):
            values |= {f"{settings_key(self._rig)}.{key}": value for key, value in scaled.items()}
        for name, spec, each in zip(AXES, head.axes, self.resonances, strict=True):
            if each.hz:
                values[f"head.{name}.resonance_hz"] = float(f"{each.hz:.3g}")
                values[f"head.{name}.resonance_damping"] = round(each.damping, 3)
            elif spec.resonance_hz:
                remarks.append(f"The {name} axis was not seen to ring. If its mount has changed, delete resonance_hz.")
        return Calibration(values, remarks, partial(plot, self.resonances, math.degrees(1 / self.focal_px)))

    def _orient(self, lock: SceneLock) -> None:
        offsets, twists = lock.turns(self.focal_px)
        ways = []
        for sweep in self._sweeps:
            way = np.linalg.eigh(np.cov(offsets[sweep.frames].T))[1][:, -1]
            ways.append(way * math.copysign(1, way @ sweep.way))
        self.ways = ways[0], ways[1]
        if self._mover.home:
            self.pitch = self._pitch_unit * self._mover.home[1]
        else:  # turning in azimuth twists the picture by the tangent of the pitch
            frames, mirror = self._sweeps[0].frames, -1 if Orientation.of(*self.ways).mirrored else 1
            slope = np.polyfit(offsets[frames] @ ways[0] / self.focal_px, twists[frames], 1)[0]
            self.pitch = math.degrees(math.atan(-mirror * slope))

    def _encoder(self, axis: int) -> Series:
        table = np.array([(r.time, r.azimuth, r.pitch) for r in self._mover.reports[self._sweeps[axis].reports]], float)
        if np.ptp(table[:, 1 + axis]) == 0:
            raise DeviceError(
                f"The {AXES[axis]} axis turns, but its reported angle does not change. Check the encoder."
            )
        return Series(table[:, 0], table[:, 1 + axis] * (self._pitch_unit if axis else 1.0))

    def _response(self, axis: int, picture: Series) -> ResponseFit:
        commands = self._mover.on_the_wire()
        limit = self._rig.head.axes[axis].max_acceleration
        return fit_response(picture, Series(commands[:, 0], commands[:, 1 + axis]), self._sweeps[axis].speeds, limit)

    def _scales_apart(self) -> float:
        return abs(self.encoders[0].scale / self.encoders[1].scale - 1)

    def _check(self) -> None:
        if (skew := math.degrees(math.asin(min(abs(self.ways[0] @ self.ways[1]), 1)))) > 5:
            raise InputError(
                f"The axes move the picture {skew:.0f}° from square to each other. "
                "Check that the pixels are square and the mount is firm, and that the scene stands still."
            )
        misfits = [fit.misfit for fit in self.encoders] + [fit.misfit for fit in self.responses]
        if not max(misfits) < _WORST_MISFIT:
            raise InputError(
                f"The picture does not follow the head ({max(misfits):.0%} of its motion is unexplained). Switch off "
                "image stabilisation, close other programs, and face a scene that stands still."
            )
        if self.encoders and self._scales_apart() > 0.15:
            raise InputError(
                f"The two axes' scales differ by {self._scales_apart():.0%}. Check each axis's counts for a degree, "
                "that pitch 0 is level, and that the pixels are square."
            )
