"""The simulated zoom lens. Its motors' state is in shared memory, like the head's."""

import math

import numpy as np

from drivers.zoom import focal_length_mm, position_of
from gimbal.platform.shared_memory import SharedBlock
from gimbal.rig import Rig
from gimbal.sim_table import true_value

ZOOM, FOCUS = 0, 1
_KNOTS = 1024
_KNOT = np.dtype([("time", "f8"), ("places", "f8", 2), ("rates", "f8", 2)])
_FOCUS_S, _WORST_BLUR_PX = 3.0, 8.0
_SERVO_S = 0.15  # time constant of focusing at a distance


class SimLens:
    """A pickled copy is the same lens. It starts in focus, at the rig file's focal length."""

    def __init__(self, rig: Rig, range_m: float) -> None:
        sim, stated = rig.sim, rig.camera.focal_length_mm
        self._table, self._true_table = sim.zoom_table, sim.true_zoom_table or sim.zoom_table
        self._error = 1.0 if sim.true_zoom_table else true_value(sim.focal_length_mm, stated) / stated
        self._delay = true_value(sim.command_delay_ms, rig.head.command_delay_ms) / 1000
        self._lowest, self._highest = np.array([[self._table[0][0], -1.0], [self._table[-1][0], 1.0]])
        self._full_rates = (self._highest - self._lowest) / (sim.zoom_s, _FOCUS_S)
        self._block = SharedBlock(_KNOTS * _KNOT.itemsize)
        self._knots["time"] = -1e9
        self._knots["places"][:, ZOOM] = position_of(self._true_table, stated)
        self._nearest_m = sim.nearest_focus_m
        self._knots["places"][:, FOCUS] = self._sharpest(range_m)

    def drive(self, time: float, speeds: tuple[float, float], focus_m: float | None = None) -> None:
        if focus_m and self._nearest_m:
            left = self._sharpest(focus_m) - self._places(time + self._delay)[FOCUS]
            speeds = speeds[0], round(left / _SERVO_S / self._full_rates[FOCUS], 2)
        knots, rates = self._knots, np.clip(speeds, -1, 1) * self._full_rates
        newest = int(knots["time"].argmax())
        if (knots[newest]["rates"] != rates).any():
            acts_at = max(time + self._delay, knots[newest]["time"] + 1e-9)
            places, knot = self._places(acts_at), knots[(newest + 1) % _KNOTS]
            knot["places"], knot["rates"] = places, rates
            knot["time"] = acts_at  # last, since another process may be reading

    def reading(self, time: float) -> tuple[float, float]:
        """The zoom's position, and the focal length that the rig file gives for it."""
        position = float(self._places(time)[ZOOM])
        return position, focal_length_mm(self._table, position)

    def true_focal_length_mm(self, time: float) -> float:
        return self._error * focal_length_mm(self._true_table, self._places(time)[ZOOM])

    def defocus_px(self, time: float, range_m: float = math.inf) -> float:
        return _WORST_BLUR_PX * abs(float(self._places(time)[FOCUS]) - self._sharpest(range_m))

    def _sharpest(self, range_m: float) -> float:
        return max(1 - 2 * self._nearest_m / range_m, -1.0) if self._nearest_m else 0.0

    @property
    def _knots(self) -> np.ndarray:
        return np.frombuffer(self._block.buffer, _KNOT)

    def _places(self, time: float) -> np.ndarray:
        knots = self._knots
        knot = knots[np.where(knots["time"] <= time, knots["time"], -np.inf).argmax()]
        return np.clip(knot["places"] + knot["rates"] * (time - knot["time"]), self._lowest, self._highest)
