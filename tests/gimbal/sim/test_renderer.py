import math

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from drivers import CameraSpec
from gimbal import InputError
from gimbal.sim.renderer import Exposure, Renderer
from gimbal.sim.scenario import Scenario
from gimbal.sim_table import SimSettings
from gimbal.storage.files import shipped_names
from tracker.bayer import to_bgr

OUT_OF_SIGHT = {"model": "ball", "size": 0.01, "line": {"start": (0, 0, -1000)}}


def facing(azimuth, pitch, roll=0.0):
    """Worked out apart from gimbal.geometry."""
    turn = Rotation.from_euler("ZXY", [-azimuth, pitch, roll], degrees=True)
    return turn.apply([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def picture(scene, axes, focal_px, pixel_format="mono", size=(480, 360), ball=OUT_OF_SIGHT, **exposure):
    scenario = Scenario(seconds=1, scene=scene, objects={"ball": ball})
    spec = CameraSpec(width=size[0], height=size[1], fps=50, pixel_format=pixel_format)
    exposure = {"time": 0.0, "seconds": 0.0, "axes": axes, "closing_axes": axes} | exposure
    return Renderer(scenario, spec, focal_px, SimSettings(), 0).render(Exposure(**exposure))


def centroid(weights):
    rows, columns = np.indices(weights.shape) + 0.5
    return np.array([(weights * columns).sum(), (weights * rows).sum()]) / weights.sum()


@pytest.mark.parametrize("diameter_px", [3, 12, 45, 130])
def test_an_object_is_drawn_within_a_fiftieth_of_a_pixel(diameter_px):
    scene, random = {"clouds": 0, "landscape": "none"}, np.random.default_rng(diameter_px)
    ball = {"model": "ball", "size": diameter_px / 40, "colour": (0, 0, 0), "line": {"start": (0, 80, 60)}}
    for _ in range(6):
        axes = facing(random.uniform(-1, 1), 36.87 + random.uniform(-1, 1), random.uniform(0, 360))
        cover = 1 - picture(scene, axes, 4000, ball=ball) / picture(scene, axes, 4000)
        x, y, depth = axes @ (0, 80, 60)
        assert centroid(cover) == pytest.approx([240 + 4000 * x / depth, 180 + 4000 * y / depth], abs=0.02)
        assert cover.sum() == pytest.approx(math.pi * diameter_px**2 / 4, rel=0.12)


@pytest.mark.parametrize(
    ("field", "azimuth", "pitch", "pixel_format"),
    [(2, 3, 1, "mono"), (13, 30, 0, "rggb"), (45, 180, -5, "bgr"), (90, 20, 10, "mono"), (20, 0, 60, "mono"),
     (30, 77, 90, "mono"), (10, 0, -60, "mono")],
)  # fmt: skip
def test_the_background_turns_as_a_rigid_world_does(field, azimuth, pitch, pixel_format):
    focal_px = 240 / math.tan(math.radians(field / 2))
    poses = facing(azimuth, pitch, 10), facing(azimuth + min(field, 45) / 7, pitch - min(field, 45) / 11, 10)
    first, second = (picture({"landscape": "town", "clouds": 0.55}, axes, focal_px, pixel_format) for axes in poses)
    first, second = (
        cv2.GaussianBlur(to_bgr(image, "rggb" if pixel_format == "rggb" else None)[..., 1].astype("f4"), (0, 0), 2)
        for image in (first, second)
    )
    lens = np.array([[focal_px, 0, 239.5], [0, focal_px, 179.5], [0, 0, 1]])
    homography = lens @ poses[1] @ poses[0].T @ np.linalg.inv(lens)
    moved = cv2.warpPerspective(first, homography, (480, 360), flags=cv2.INTER_CUBIC)
    inner = np.s_[80:280, 90:390]
    slopes = np.stack([slope[inner].ravel() for slope in np.gradient(second)], axis=1)
    assert np.abs(np.linalg.lstsq(slopes, (moved - second)[inner].ravel())[0]).max() < (0.05 if field <= 45 else 0.1)
    assert np.abs(moved - second)[inner].mean() < 0.1 * second[inner].std()


@pytest.mark.parametrize("pixel_format", ["mono", "rggb", "grbg", "gbrg", "bggr"])
def test_every_pixel_format_shows_the_same_scene_at_an_odd_size(pixel_format):
    ball = {"model": "ball", "size": 3, "colour": (250, 30, 0), "line": {"start": (0, 100, 0)}}
    colour, other = (picture({}, facing(0, 0), 3000, form, (333, 201), ball) for form in ("bgr", pixel_format))
    if pixel_format == "mono":
        colour = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    else:
        other = to_bgr(other, pixel_format)
    assert np.abs(cv2.blur(colour, (9, 9)).astype(int) - cv2.blur(other, (9, 9))).mean() < 2


def test_a_large_colour_frame_is_the_same_scene():
    small, large = (picture({}, facing(5, 1), 2000 * n, "bgr", (640 * n, 481 * n)) for n in (1, 2))
    assert np.abs(cv2.resize(large, (640, 481), interpolation=cv2.INTER_AREA).astype(int) - small).mean() < 2


def test_a_moving_object_smears_along_its_path_and_a_slew_smears_the_scenery():
    scene, axes = {"clouds": 0, "landscape": "none"}, facing(0, 0)
    ball = {"model": "ball", "size": 0.2, "colour": (0, 0, 0), "line": {"start": (0, 100, 0), "velocity": (50, 0, 0)}}
    cover = 1 - picture(scene, axes, 4000, ball=ball, seconds=0.01) / picture(scene, axes, 4000)
    assert centroid(cover) == pytest.approx([240, 180], abs=0.02)
    assert (cover.max(axis=0) > 0.05).sum() == pytest.approx(20 + 8, abs=3)
    sharp, smeared = (picture({}, axes, 4000, closing_axes=facing(turn, 0)).astype(int) for turn in (0, 0.1))
    assert np.abs(np.diff(smeared)).mean() < 0.5 * np.abs(np.diff(sharp)).mean()


def test_a_photo_stands_where_the_scenario_says(tmp_path):
    photo = np.zeros((400, 800, 3), np.uint8)
    photo[190:210, 590:610] = 255
    cv2.imwrite(str(tmp_path / "range.png"), photo)
    text = 'seconds = 1\nscene.photo = { file = "range.png", width = 20, pitch = 3 }\n[objects.a]\nmodel = "ball"\n'
    (tmp_path / "mine.toml").write_text(text + "size = 1\nline.start = [0, -9, 0]")
    image = picture(Scenario.load(tmp_path / "mine.toml").scene, facing(5, 3), 5000)
    assert centroid(image.astype(float)) == pytest.approx([240, 180], abs=0.1)


@pytest.mark.parametrize(("content", "message"), [(None, "no such photo"), (b"hello", "not a picture")])
def test_a_bad_photo_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "photo.jpg").write_bytes(content)
    with pytest.raises(InputError, match=message):
        picture({"photo": {"file": tmp_path / "photo.jpg"}}, facing(0, 0), 1000)


@pytest.mark.parametrize("name", shipped_names("scenarios"))
def test_the_true_box_holds_what_is_drawn(name):
    scenario = Scenario.load(name).changed({"scene": {"clouds": 0, "landscape": "none"}})
    spec = CameraSpec(width=400, height=400, fps=50)
    for time in np.array([0.35, 0.7, 0.95]) * scenario.seconds:
        followed = scenario.followed(time)
        axes = facing(*scenario.angles(time)[0])
        renderer = Renderer(scenario, spec, 6000, SimSettings(), 0)
        across, high = renderer.sprite(followed, time, axes).reach()
        drawn = np.abs(
            renderer.render(Exposure(time, 0, axes, axes))
            - picture(scenario.scene, axes, 6000, "bgr", (400, 400)).astype(int)
        )
        window = drawn.max(axis=2)[round(197 - high) : round(203 + high), round(197 - across) : round(203 + across)]
        rows, columns = np.nonzero(window > 12)
        assert np.ptp(columns) + 1 == pytest.approx(2 * across, rel=0.3, abs=3)
        assert np.ptp(rows) + 1 == pytest.approx(2 * high, rel=0.3, abs=3)
