import math

import numpy as np
import pytest

from drivers import Frame
from gimbal.analysis.overlay import annotate
from gimbal.messages.telemetry import Row
from gimbal.preview import cut_out, preview
from gimbal.rig import Rig

COLOUR = {"b": 30, "g": 120, "r": 220}


def spot(layout, centre=(301.0, 181.0), size=(641, 481)):
    """An even colour with a dark round spot, as this kind of camera gives it."""
    y, x = np.indices(size[::-1]) + 0.5
    shade = 1 - 0.9 * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / 200)
    if layout == "bgr":
        image = shade[..., None] * list(COLOUR.values())
    else:
        cell = np.reshape([COLOUR[name] for name in layout.replace("mono", "gggg")], (2, 2))
        image = shade * cell[y.astype(int) % 2, x.astype(int) % 2]
    return Frame(image=image.round().astype(np.uint8), time=0, pixel_format=layout)


def centre_of(image):
    dark = (115.0 - image[..., 1]).clip(0)
    return [(dark * (axis + 0.5)).sum() / dark.sum() for axis in np.indices(dark.shape)[::-1]]


@pytest.mark.parametrize("layout", ["bgr", "mono", "rggb", "grbg", "gbrg", "bggr"])
@pytest.mark.parametrize("side", [2000, 500, 320, 100])
def test_a_preview_keeps_colour_and_position(layout, side):
    frame = spot(layout)
    image = preview(frame, side)
    scale = min(side / 641, 1)
    assert image.shape == (round(481 * scale), round(641 * scale), 3)
    assert image[10, 10].tolist() == ([120] * 3 if layout == "mono" else [30, 120, 220])
    assert centre_of(image) == pytest.approx((301 * scale, 181 * scale), abs=0.5)
    assert not np.shares_memory(image, frame.image)


@pytest.mark.parametrize("layout", ["bgr", "gbrg"])
@pytest.mark.parametrize("reach", [30.3, 170.7])
def test_a_cut_out_is_centred_to_a_fraction_of_a_pixel(layout, reach):
    image = cut_out(spot(layout), (301 - reach, 181 - reach, 2 * reach, 2 * reach), (80, 80))
    assert centre_of(image) == pytest.approx((40, 40), abs=0.1)
    assert image[3, 3].tolist() == [30, 120, 220]


@pytest.mark.parametrize("corner", [-500, -50, 440, 900])
def test_beyond_the_frame_is_black(corner):
    image = cut_out(spot("rggb"), (corner, corner, 100, 100), (50, 50))
    assert not image[0 if corner < 0 else -1].any()
    assert image.any() == (corner in (-50, 440))


def row(**values):
    words = {"frame": 1, "mode": "tracking", "status": "tracking", "limited_by": "", "gamma_override": ""}
    return Row(**dict.fromkeys(Row._fields, math.nan) | words | values)


def test_the_box_is_drawn_round_the_target_on_a_copy():
    rig = Rig.load("paper").changed({"camera.width": 1600, "camera.height": 1200})
    frame = Frame(image=np.full((1200, 1600, 3), 90, np.uint8), time=0)
    image = annotate(frame, row(box_x=400, box_y=300, box_w=100, box_h=60), rig, longest_side=800).astype(int)
    green = np.argwhere((image[..., 1] - image[..., 0] > 40)[40:]) + np.array((40.5, 0.5))
    assert (green.min(axis=0) + green.max(axis=0)) / 2 == pytest.approx((165, 225), abs=0.6)
    assert (frame.image == 90).all()


@pytest.mark.parametrize("size", [(32, 32), (320, 240), (4000, 32)])
def test_any_frame_takes_a_label_even_with_no_values(size):
    rig = Rig.load("demo").changed({"camera.width": size[0], "camera.height": size[1]})
    frame = Frame(image=np.zeros(size[::-1], np.uint8), time=0)
    assert (annotate(frame, row(), rig, label="SIMULATED") != annotate(frame, row(), rig)).any()


def test_the_caption_gives_true_angles_if_it_can_and_says_which(monkeypatch):
    texts, rig = [], Rig.load("station-a")
    monkeypatch.setattr("cv2.putText", lambda _, text, *style: texts.append(text))
    angles = {"head_azimuth": -20.6, "head_pitch": 5, "head_bearing": 99.4, "head_elevation": 5.5}
    row = Row(**dict.fromkeys(Row._fields, 0) | angles | {"mode": "manual"})
    for each in (rig, rig.changed({"alignment": None})):
        annotate(spot("bgr"), row, each)
    assert {"bearing 099.40° T", "elevation +5.50°", "head az -20.60°", "head pitch +5.00°"} <= set(texts)
