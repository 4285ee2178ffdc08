"""A way round the keep-out cones. It only advises: the gate is what keeps the head out of them.

The way is the shortest through a ring of waypoints round each cone, found by A* in the head's own angles.
"""

import math
from collections.abc import Sequence

import numpy as np

from gimbal.geometry import Optics, angles, direction, project, separation, unproject, wrap
from gimbal.platform.structs import Struct, array
from gimbal.rig import MOST_KEEP_OUTS, KeepOut, Pair, Rig
from gimbal.safety.cones import Cone, place_cones
from tracker.compiling import compiled

EDGE = 0.15  # degrees that a goal keeps from a cone
WAYPOINTS = 10  # round each cone
MOST_CONES = 8  # of those nearest the straight way, that get waypoints
_NODES = 2 + WAYPOINTS * MOST_CONES
_BERTH_SHARE, _BERTH = 1.15, 1.0  # the gate lets the head go only slowly close to a cone


class Detour(Struct):
    cones: Sequence[Cone] = array(Cone, MOST_KEEP_OUTS + 1)
    count: int
    length: float  # of the last way that was asked for
    travel: np.ndarray = array(float, 2, 2)
    nodes: np.ndarray = array(float, _NODES, 2)  # scratch from here on; the goal first, and then the head
    lengths: np.ndarray = array(float, _NODES)
    first_steps: np.ndarray = array(np.int64, _NODES)
    done: np.ndarray = array(np.uint8, _NODES)
    gaps: np.ndarray = array(float, MOST_KEEP_OUTS + 1)

    def __init__(self, rig: Rig) -> None:
        self.travel = np.array([spec.travel for spec in rig.head.axes])
        self.keep_out(rig.keep_out if rig.reports_position else ())

    def keep_out(self, cones: Sequence[KeepOut]) -> None:
        self.count = place_cones(self.cones, cones)

    @compiled
    def clearance(self, place: Pair) -> float:
        """Degrees to the nearest cone; negative inside."""
        least = math.inf
        for n in range(self.count):
            least = min(least, self._clearance_of(n, place))
        return least

    @compiled
    def outside(self, place: Pair) -> Pair:
        """The nearest place that is clear of each cone in turn."""
        for n in range(self.count):
            if self._clearance_of(n, place) < EDGE:
                cone = self.cones[n]
                x, y = project(Optics(1.0, 0.0, 1.0), cone.azimuth, cone.pitch, direction(*place))
                place = self._round(n, math.atan2(y, x), cone.radius + EDGE, place[0])
        return place

    @compiled
    def towards(self, head: Pair, goal: Pair) -> Pair:
        """Where to head for now: the goal itself, if the way is clear or if there is none."""
        self.length = math.hypot(goal[0] - head[0], goal[1] - head[1])
        if self._is_clear(head, goal):
            return goal
        count, nodes = self._lay_out(head, goal), self.nodes
        self.lengths[:], self.done[:], self.lengths[1] = math.inf, False, 0.0
        while True:
            best, least = -1, math.inf
            for n in range(count):
                estimate = self.lengths[n] + math.hypot(nodes[n, 0] - goal[0], nodes[n, 1] - goal[1])
                best, least = (n, estimate) if estimate < least and not self.done[n] else (best, least)
            if best <= 0:
                self.length = least
                return goal if best < 0 else (nodes[self.first_steps[0], 0], nodes[self.first_steps[0], 1])
            self.done[best], here = True, (nodes[best, 0], nodes[best, 1])
            for n in range(count):
                length = self.lengths[best] + math.hypot(nodes[n, 0] - here[0], nodes[n, 1] - here[1])
                if length < self.lengths[n] and self._is_clear(here, (nodes[n, 0], nodes[n, 1])):
                    self.lengths[n], self.first_steps[n] = length, n if best == 1 else self.first_steps[best]

    @compiled
    def _lay_out(self, head: Pair, goal: Pair) -> int:
        (self.nodes[0, 0], self.nodes[0, 1]), (self.nodes[1, 0], self.nodes[1, 1]), count = goal, head, 2
        for n in range(self.count):
            self.gaps[n] = self._clearance_of(n, head) + self._clearance_of(n, goal)
        for _ in range(min(self.count, MOST_CONES)):
            n = int(np.argmin(self.gaps[: self.count]))
            self.gaps[n], radius = math.inf, _BERTH_SHARE * self.cones[n].radius + _BERTH
            for point in range(WAYPOINTS):
                azimuth, pitch = self._round(n, math.tau * point / WAYPOINTS, radius, (head[0] + goal[0]) / 2)
                azimuth = min(max(azimuth, self.travel[0, 0] + EDGE), self.travel[0, 1] - EDGE)
                pitch = min(max(pitch, self.travel[1, 0] + EDGE), self.travel[1, 1] - EDGE)
                if self.clearance((azimuth, pitch)) > EDGE:
                    self.nodes[count, 0], self.nodes[count, 1] = azimuth, pitch
                    count += 1
        return count

    @compiled
    def _is_clear(self, start: Pair, end: Pair) -> bool:
        """Steps along by the clearance, since no way on the sky is longer than it is in the head's angles."""
        length, gone = math.hypot(end[0] - start[0], end[1] - start[1]), 0.0
        while gone < length:
            share = gone / length
            clearance = self.clearance((start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])))
            if clearance < 0.0 and gone > 0.0:
                return False
            gone += max(abs(clearance), EDGE)
        return True

    @compiled
    def _clearance_of(self, n: int, place: Pair) -> float:
        cone = self.cones[n]
        return separation(direction(*place), direction(cone.azimuth, cone.pitch)) - cone.radius

    @compiled
    def _round(self, n: int, phase: float, radius: float, near: float) -> Pair:
        """The place this far from a cone's middle, with its azimuth near the one given."""
        cone, reach = self.cones[n], math.tan(math.radians(min(radius, 89.9)))
        x, y = reach * math.cos(phase), reach * math.sin(phase)
        azimuth, pitch = angles(unproject(Optics(1.0, 0.0, 1.0), cone.azimuth, cone.pitch, x, y))
        return near + wrap(azimuth - near), pitch
