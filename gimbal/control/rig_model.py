"""The rig as the controller believes it to be: what turns a place in a frame into a bearing, and back."""

import math
from collections.abc import Sequence

import numpy as np

from gimbal.control.biases import BACKLASH, BIASES, ROLL, SCALE, VIDEO_DELAY, Biases
from gimbal.control.drive_model import DELAY, LAG
from gimbal.control.head_model import HeadModel
from gimbal.control.mount import Mount, pole_of
from gimbal.control.sightings import Sighting
from gimbal.geometry import Optics, Vector, distorted, project, undistorted, unproject
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair, Rig
from tracker.compiling import compiled


class Beliefs(Struct):
    """What sightings can teach."""

    biases: np.ndarray = array(float, 2, BIASES)  # values and variances
    mounts: np.ndarray = array(complex, 2, 2)  # poles and gains


class RigModel(Struct):
    marked: Beliefs
    heads: Sequence[HeadModel] = array(HeadModel, 2)
    mounts: Sequence[Mount] = array(Mount, 2)
    biases: Biases
    focal_px: float
    roll: float
    mirror: float
    distortion: float
    frame_px: np.ndarray = array(float, 2)
    latency: float  # as stated
    blind: bool  # the head reports no position
    over_the_top: bool  # tracking upside down, beyond 90° of pitch

    def __init__(self, rig: Rig) -> None:
        self.heads, self.biases = [HeadModel(rig, spec) for spec in rig.head.axes], Biases(rig)
        for mount, spec in zip(self.mounts, rig.head.axes, strict=True):
            mount.become(pole_of(spec.resonance_hz or 0.0, spec.resonance_damping), 1 + 0j)
        self.focal_px, self.roll, self.mirror = Optics.of(rig.camera)
        self.frame_px, self.distortion = np.array([rig.camera.width, rig.camera.height]), rig.camera.distortion
        self.latency, self.blind = rig.camera.latency_ms / 1000, not rig.reports_position

    @compiled
    def pixel(self) -> float:
        return math.degrees(1.0 / self.focal_px)

    @compiled
    def field(self, axis: int) -> float:
        """Degrees across, or down, the frame."""
        half = self.frame_px[axis] / 2 / self.focal_px * math.exp(-self.biases.values[SCALE + axis])
        return 2 * math.degrees(math.atan(half))

    @compiled
    def delays(self) -> float:
        """Seconds round the loop, as measured, without the wait for a frame."""
        first, second = self.heads[0].drive.values, self.heads[1].drive.values
        drive = (first[DELAY] + first[LAG] + second[DELAY] + second[LAG]) / 2
        return max(self.latency + self.biases.values[VIDEO_DELAY] + drive, 0.0)

    @compiled
    def exposure(self, stamp: float) -> float:
        """When the frame with this stamp was really taken."""
        return stamp - self.biases.values[VIDEO_DELAY]

    @compiled
    def advance(self, stamp: float) -> None:
        for axis in range(2):
            self.heads[axis].drive.backlash = self.biases.values[BACKLASH + axis]
            self.mounts[axis].advance(self.heads[axis], self.exposure(stamp))

    @compiled
    def mark(self) -> None:
        for n in range(BIASES):
            self.marked.biases[0, n], self.marked.biases[1, n] = self.biases.values[n], self.biases.variances[n]
        for axis in range(2):
            self.marked.mounts[0, axis], self.marked.mounts[1, axis] = self.mounts[axis].pole, self.mounts[axis].gain

    @compiled
    def unlearn(self) -> None:
        """Goes back to the mark."""
        for n in range(BIASES):
            self.biases.values[n], self.biases.variances[n] = self.marked.biases[0, n], self.marked.biases[1, n]
        for axis in range(2):
            self.mounts[axis].become(self.marked.mounts[0, axis], self.marked.mounts[1, axis])

    @compiled
    def camera_at(self, stamp: float) -> Pair:
        return self._camera(0, self.exposure(stamp)), self._camera(1, self.exposure(stamp))

    @compiled
    def ray(self, x: float, y: float) -> Vector:
        """The direction of a place in the frame, in focal lengths from the centre, with the head at zero."""
        x, y = undistorted(x, y, self.distortion, self._corner())
        right, forward, up = unproject(self._optics(), 0.0, 0.0, x, y)
        right, up = right * math.exp(-self.biases.values[SCALE]), up * math.exp(-self.biases.values[SCALE + 1])
        length = math.sqrt(right**2 + forward**2 + up**2)
        return right / length, forward / length, up / length

    @compiled
    def offset_of(self, stamp: float, bearing: Vector) -> Pair:
        """Where a direction falls in the frame with this stamp, in pixels."""
        azimuth, pitch = self.camera_at(stamp)
        right, down = project(Optics(1.0, 0.0, 1.0), azimuth, pitch, bearing)
        seen = right * math.exp(self.biases.values[SCALE]), 1.0, -down * math.exp(self.biases.values[SCALE + 1])
        x, y = project(self._optics(), 0.0, 0.0, seen)
        x, y = distorted(x, y, self.distortion, self._corner())
        return x * self.focal_px, y * self.focal_px

    @compiled
    def bearing_of(self, stamp: float, dx: float, dy: float) -> Vector:
        return turned(self.ray(dx / self.focal_px, dy / self.focal_px), self.camera_at(stamp))

    @compiled
    def resolve(self, sighting: Sighting) -> None:
        """Fills in its bearing, and the head's motion at the time."""
        self.advance(sighting.stamp)
        for axis in range(2):
            motion = self.heads[axis].motion_at(self.exposure(sighting.stamp))
            sighting.head[axis] = self.heads[axis].geared(motion)
            sighting.speeds[axis], sighting.plays[axis] = motion.speed, motion.play
        across, up = self.mounts[0], self.mounts[1]
        camera = sighting.head[0] + (across.gain * across.mode).real, sighting.head[1] + (up.gain * up.mode).real
        sighting.direction[0], sighting.direction[1], sighting.direction[2] = turned(
            self.ray(sighting.x, sighting.y), camera
        )

    @compiled
    def on_sky(self, axis: int, pitch: float) -> float:
        """Degrees that the line of sight moves, right or up, for one degree of an axis."""
        if axis:
            return -1.0 if self.over_the_top else 1.0
        return math.cos(math.radians(pitch))

    @compiled
    def set_slopes(self, sighting: Sighting, pitch: float, innovation: Pair) -> None:
        seen, slopes = self.ray(sighting.x, sighting.y), self.biases.slopes
        for axis in range(2):
            slopes[VIDEO_DELAY, axis] = sighting.speeds[axis] * self.on_sky(axis, pitch)
            slopes[BACKLASH + axis, axis] = sighting.plays[axis] * self.on_sky(axis, pitch)
            # The offset that was expected, since the measured one holds the very innovation that it is compared with.
            offset = math.degrees(seen[2] if axis else seen[0]) * self.on_sky(1, pitch) - innovation[axis]
            slopes[SCALE + axis, axis] = offset
            slopes[ROLL, 1 - axis] = math.radians(offset) * (-1.0 if axis else 1.0)

    @compiled
    def _camera(self, axis: int, time: float) -> float:
        head = self.heads[axis]
        return head.geared(head.motion_at(time)) + self.mounts[axis].bend_at(head, time)

    @compiled
    def _corner(self) -> float:
        return math.hypot(self.frame_px[0], self.frame_px[1]) / 2 / self.focal_px

    @compiled
    def _optics(self) -> Optics:
        return Optics(1.0, self.roll + self.biases.values[ROLL], self.mirror)


@compiled
def turned(ray: Vector, camera: Pair) -> Vector:
    """The bearing of a ray of the camera's, with the camera at these angles."""
    return unproject(Optics(ray[1], 0.0, 1.0), camera[0], camera[1], ray[0], -ray[2])
