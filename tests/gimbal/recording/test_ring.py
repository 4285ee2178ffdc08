import pickle

import numpy as np

from drivers import CameraSpec, Frame
from gimbal import Rig
from gimbal.recording.ring import FrameRing


def frame(index):
    return Frame(image=np.full((32, 40), index, np.uint8), time=index / 10, index=index, pixel_format="rggb")


def test_a_copy_reads_what_is_written_until_it_is_overwritten():
    ring = FrameRing(CameraSpec(width=40, height=32, fps=10, pixel_format="rggb"), slots=3)
    reader = pickle.loads(pickle.dumps(ring))
    assert reader.read(0) is None
    for index in (0, 1, 3):
        ring.write(frame(index))
    assert [reader.holds(index) for index in range(4)] == [False, True, False, True]
    seen = reader.read(3)
    assert (seen.time, seen.bayer, seen.arrival, seen.image.tolist()) == (0.3, "rggb", None, frame(3).image.tolist())


def test_the_preroll_stays_under_the_memory_cap():
    rig = Rig.load("paper")
    assert FrameRing.for_preroll(rig.camera, rig.recording).slots >= 5 * 50
    colour = rig.changed({"camera.pixel_format": "bgr"}).camera
    assert FrameRing.for_preroll(colour, rig.recording).slots * colour.frame_bytes <= 2e9
