from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from drivers import Frame
from gimbal.station.feed import Feed

SCENE = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)


@pytest.mark.parametrize(
    ("driver", "image", "problem"),
    [("genicam", SCENE, "The video is frozen."), ("genicam", SCENE * 0, None), ("stream", SCENE, None)],
)
def test_a_sensor_that_repeats_a_picture_is_frozen_even_if_the_head_is_still(small_rig, driver, image, problem):
    frames, clock = (Frame(image=image, time=n / 50, index=n) for n in count()), [0.0]
    spec = small_rig.camera.model_copy(update={"driver": driver})
    feed = Feed(
        spec, SimpleNamespace(take=lambda _: [next(frames)], problem=None), lambda: clock[0], lambda _: (0.0, 0.0)
    )
    for n in range(16):
        clock[0] = n / 50
        feed.read(0)
    assert feed.problem == problem
