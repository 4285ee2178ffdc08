import math
from collections import deque

import numpy as np
import pytest

from gimbal import Follower, Frame, HeadState, Rig
from gimbal.geometry import Optics, direction, project
from gimbal.sim.plant import Plant

RIG = Rig.load("paper").changed({"camera.width": 320, "camera.height": 240, "camera.focal_length_mm": 8})
CENTRE = np.array([160, 120])


class Shot:
    """Dark spots on a plain sky, seen from the simulated head."""

    def __init__(self, *spots, **options):
        self.spots, self.follower, self.head = list(spots), Follower(RIG, **options), Plant(RIG, 0, 10).axes
        self.time, self.zoom, self.format, self.frames = 0.0, None, None, deque(maxlen=300)
        self.hidden, self.before_each, self.dust = set(), lambda: None, []
        self.frame()

    def place(self, spot=0):
        camera = (axis.motion(self.time)[2] for axis in self.head)
        return CENTRE + project(Optics.of(RIG.camera, self.zoom), *camera, direction(*self.spots[spot](self.time)))

    def box(self, spot=0):
        return (*(self.place(spot) - 8), 16, 16)

    def frame(self):
        y, x = np.ogrid[0.5:240, 0.5:320]
        image = np.full((240, 320), 200.0)
        for across, down in [self.place(n) for n in range(len(self.spots)) if n not in self.hidden] + self.dust:
            image -= 170 * np.clip(6.5 - np.hypot(x - across, 1.4 * (y - down)), 0, 1)
        self.frames.append(
            Frame(
                image=image.clip(0).astype(np.uint8),
                time=self.time,
                focal_length_mm=self.zoom,
                pixel_format=self.format,
            )
        )
        (sampled, azimuth, _), (_, pitch, _) = (axis.report(self.time + 0.02) for axis in self.head)
        self.follower.observe(HeadState(time=sampled, azimuth=azimuth, pitch=pitch))
        return self.frames[-1]

    def run(self, seconds, jog=None):
        steps = []
        for _ in range(round(seconds * 50)):
            self.time += 0.02
            self.before_each()
            steps.append(self.follower.step(self.frame(), self.time + 0.02))
            speeds = jog or (steps[-1].azimuth_speed, steps[-1].pitch_speed)
            for axis, speed in zip(self.head, speeds, strict=True):
                axis.command(self.time + 0.02, speed)
            self.follower.commanded(self.time + 0.02, *speeds)
        return steps

    def error(self, spot=0):
        return math.dist(self.place(spot), CENTRE + self.follower.aim)


@pytest.fixture
def new_shot():
    return Shot
