import numpy as np
import pytest

from gimbal import Rig
from gui.plotted import FIELDS, plotted

NAN = float("nan")


def shown(rig, **telemetry):
    columns = {name: np.array(telemetry.get(name, [0.0] * 3), float) for name in FIELDS}
    return plotted(rig, columns, np.zeros(3, bool))


def test_a_flight_across_north_is_one_line_with_a_gap_where_it_was_unseen():
    rig = Rig.load("ptz").changed({"alignment": {"heading": 0, "latitude": 50, "longitude": 8}})
    curves = shown(rig, head_bearing=[358, 359.9, 2], target_bearing=[359, 0.5, 3], box_x=[1, 1, NAN])
    assert curves["target_round"] == pytest.approx([359, 360.5, NAN], nan_ok=True)
    assert curves["head_round"] == pytest.approx([358, 359.9, 362])


def test_framing_is_100_at_the_edge_of_the_camera_that_films():
    rig = Rig.load("ptz").changed({"recording_camera": None})
    curves = shown(rig, box_x=[rig.camera.width - 5] * 3, box_w=[10] * 3, box_y=[rig.camera.height / 4] * 3)
    assert (curves["framing_right"][0], curves["framing_up"][0]) == (100, 50)
    curves = shown(rig.changed({"recording_camera.field": (4, 2)}), deviation_pitch=[-1, 0.5, 0])
    assert curves["framing_up"] == pytest.approx([-100, 50, 0])
