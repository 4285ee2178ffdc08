"""How the simulated cameras really sit on the head, and the head on the ground."""

import numpy as np

from gimbal.geometry import Optics, angles, camera_axes
from gimbal.rig import Rig
from gimbal.sim_table import true_value


class Mount:
    """Turns the drive's angles into directions of the scenario, in which the head's zero is at `sim.facing`."""

    def __init__(self, rig: Rig) -> None:
        sim, camera, stated = rig.sim, rig.camera, rig.alignment
        # Hanging a head upside down is the same as reversing both axes and turning the camera over.
        self.signs = tuple(
            -1.0 if (axis.reversed if hidden.reversed is None else hidden.reversed) != sim.ceiling else 1.0
            for axis, hidden in zip(rig.head.axes, sim.axes, strict=True)
        )
        self.optics = Optics(
            true_value(sim.focal_length_mm, camera.focal_length_mm) * 1000 / camera.pixel_size_um,
            true_value(sim.roll, camera.roll) + 180.0 * sim.ceiling,
            -1.0 if (camera.mirrored if sim.mirrored is None else sim.mirrored) else 1.0,
        )
        self.heading = true_value(sim.heading, stated.heading if stated else 0)
        pitch = true_value(sim.base_pitch, stated.pitch if stated else 0)
        roll = true_value(sim.base_roll, stated.roll if stated else 0)
        self._base = _right_forward_up(roll, float(sim.facing), pitch)
        self.tilt, self._rig = (pitch, roll), rig

    def tracking_axes(self, azimuth: float, pitch: float) -> np.ndarray:
        """Rows: the directions of the image's x, its y and the optical axis, at these true angles."""
        return np.array(camera_axes(self.optics, azimuth, pitch)) @ self._base

    def recording_axes(self, azimuth: float, pitch: float) -> np.ndarray:
        assert self._rig.recording_camera is not None
        on_head = np.array(camera_axes(Optics(1.0), *map(float, self._rig.recording_camera.boresight)))
        return on_head @ _right_forward_up(0.0, azimuth, pitch) @ self._base

    def head_angles(self, position: np.ndarray) -> tuple[float, float]:
        """The true angles that aim at a point of the scenario."""
        return angles(tuple(self._base @ position))

    def compass(self, position: np.ndarray) -> tuple[float, float]:
        """The bearing from north and the elevation of a point of the scenario."""
        bearing, elevation = angles(tuple(self.east_north_up(position).tolist()))
        return bearing % 360, elevation

    def east_north_up(self, position: np.ndarray) -> np.ndarray:
        return position @ _right_forward_up(0.0, self.heading - self._rig.sim.facing, 0.0)


def _right_forward_up(roll: float, azimuth: float, pitch: float) -> np.ndarray:
    right, down, forward = np.array(camera_axes(Optics(1.0, roll), azimuth, pitch))
    return np.array([right, forward, -down])
