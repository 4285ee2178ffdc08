import math
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tracker import Box, ParticleTracker
from tracker.blank import is_blank


def weave(n):
    return np.array([240 + 60 * math.sin(n / 15), 180 + 25 * math.sin(n / 9)])


def follow(stage, thing, frames, scene=lambda n: {}, seen=lambda image: image, bayer=None, seed=0):
    """Track `thing(n)`, which must be found in every frame. Returns the centre's errors and the last box."""
    tracker, errors = ParticleTracker(seed), []
    tracker.init(seen(stage.frame(thing(0), **scene(0))), stage.box(*thing(0)), bayer=bayer)
    for n in range(1, frames):
        found, box = tracker.update(seen(stage.frame(thing(n), **scene(n))), bayer=bayer)
        assert found, f"frame {n}: {tracker.reason}"
        errors.append(np.subtract(box.centre, thing(n)[1]))
    return np.array(errors), box


def worst(errors):
    return np.hypot(*errors.T).max()


def test_a_banking_target_keeps_a_steady_centre_from_sky_to_trees_to_ground(stage):
    errors, _ = follow(
        stage,
        lambda n: ("glider", weave(n), 48, 35 * math.sin(n / 12)),
        200,
        lambda n: {"pan": (100 + 2 * n, 650 + 2.3 * n)},
    )
    assert np.sqrt((errors**2).sum(1).mean()) < 0.3
    assert np.diff(errors, axis=0).std() < 0.1


def test_a_tumbling_target(stage):
    errors, _ = follow(stage, lambda n: ("glider", weave(n), 40, 7 * n), 80)
    assert worst(errors) < 1


@pytest.mark.parametrize(("width", "allowed"), [(3, 0.6), (10, 0.5), (160, 1.0)])
def test_from_a_speck_to_a_third_of_the_frame(stage, width, allowed):
    errors, _ = follow(stage, lambda n: ("ball" if width < 20 else "glider", weave(n), width), 40)
    assert worst(errors) < allowed


@pytest.mark.parametrize(("first", "last"), [(14, 140), (140, 14)])
def test_a_tenfold_change_of_size(stage, first, last):
    widths = np.geomspace(first, last, 120)
    errors, box = follow(stage, lambda n: ("glider", weave(n), widths[n]), 120)
    assert (np.hypot(*errors.T) < 0.5 + 0.05 * widths[1:]).all()
    assert box.w == pytest.approx(last, rel=0.3)


@pytest.mark.parametrize("change", [{"gain": 0.45}, {"gain": 1.5}, {"blur": 11}])
def test_a_jump_in_exposure_or_blur(stage, change):
    errors, _ = follow(stage, lambda n: ("glider", weave(n), 40), 50, lambda n: change if 15 < n < 35 else {})
    assert worst(errors) < 3
    assert worst(errors[-5:]) < 0.5


def test_a_target_that_changes_shape_is_followed(stage):
    tracker = ParticleTracker()
    tracker.init(stage.frame(("crate", weave(0), 16)), stage.box("crate", weave(0), 16))
    for n in range(1, 90):
        lid = ("canopy", weave(n) - (0, 8), min(n, 45))
        found, box = tracker.update(stage.frame(("crate", weave(n), 16), lid))
        assert found and math.dist(box.centre, weave(n)) < 15


def read_only(image):
    image.flags.writeable = False
    return image


@pytest.mark.parametrize(
    "seen",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: image[..., 1:2],
        lambda image: image[..., ::-1],
        np.asfortranarray,
        read_only,
    ],
    ids=["grey", "one channel", "strided", "column-major", "read-only"],
)
def test_kinds_of_image(stage, seen):
    errors, _ = follow(stage, lambda n: ("glider", weave(n), 40), 15, seen=seen)
    assert worst(errors) < 0.3


def test_a_bayer_mosaic(stage):
    errors, _ = follow(
        stage, lambda n: ("glider", weave(n), 40), 15, seen=lambda i: stage.mosaic(i, "grbg"), bayer="grbg"
    )
    assert worst(errors) < 0.3


def test_a_seed_repeats_exactly(stage):
    frames = [stage.frame(("glider", weave(n), 40)) for n in range(10)]
    runs = []
    for tracker in (ParticleTracker(3), ParticleTracker(3)):
        tracker.init(frames[0], stage.box("glider", weave(0), 40))
        runs.append([tracker.update(frame) for frame in frames[1:]])
    assert runs[0] == runs[1]


def test_a_loose_box_follows_the_object_and_not_the_scenery_in_it(stage):
    tracker = ParticleTracker()
    tracker.init(stage.frame(("glider", weave(0), 30), pan=(100, 790)), Box.around(np.add(weave(0), (4, 3)), (70, 60)))
    for n in range(1, 60):
        found, box = tracker.update(stage.frame(("glider", weave(n), 30), pan=(100 + 3 * n, 790 - 2 * n)))
        assert found and math.dist(box.centre, weave(n)) < 8


@pytest.mark.parametrize(("kind", "width"), [("ball", 5), ("glider", 24), ("glider", 60), ("canopy", 130)])
@pytest.mark.parametrize("pan", [(100, 100), (300, 1100)], ids=["sky", "ground"])
def test_a_click_boxes_the_object(stage, kind, width, pan):
    truth = stage.box(kind, (200, 150), width)
    box = ParticleTracker().init_at(stage.frame((kind, (200, 150), width), pan=pan), (201, 151))
    assert math.dist(box.centre, truth.centre) < 1 + 0.2 * width
    assert 0.4 < math.sqrt(box.w * box.h / (truth.w * truth.h)) < 2


def test_the_callers_prediction_carries_it_through_a_slew(stage):
    tracker = ParticleTracker()
    tracker.init(stage.frame(("glider", (60, 60), 30)), stage.box("glider", (60, 60), 30))
    for n in range(1, 20):
        centre = stage.rng.uniform(40, (440, 320))
        found, box = tracker.update(stage.frame(("glider", centre, 30), pan=(40 * n, 100)), np.add(centre, (4, -3)))
        assert found and math.dist(box.centre, centre) < 0.3


def test_the_stated_noise_is_of_the_size_of_the_real_one(stage):
    tracker, errors, stated = ParticleTracker(), [], []
    tracker.init(stage.frame(("glider", weave(0), 30)), stage.box("glider", weave(0), 30))
    for n in range(1, 60):
        errors.append(tracker.update(stage.frame(("glider", weave(n), 30)))[1].centre - weave(n))
        stated.append(tracker.noise_px)
    assert 0.3 < np.median(stated) / np.std(errors, axis=0).mean() < 4


@pytest.mark.parametrize("pan", [(100, 100), (100, 880)], ids=["clouds", "trees"])
def test_cover_is_reported_and_the_target_is_taken_up_again(stage, pan):
    tracker = ParticleTracker()
    tracker.init(stage.frame(("glider", (80, 180), 36), pan=pan), stage.box("glider", (80, 180), 36))
    for n in range(1, 100):
        x = 80 + 3 * n
        found, box = tracker.update(stage.frame(("glider", (x, 180), 36), pan=pan, cover=(180, 300)))
        if 200 < x < 280:
            assert not found and tracker.reason and tracker.confidence < 0.5
        elif x < 160 or x > 335:
            assert found and not tracker.reason and tracker.confidence > 0.9
            assert math.dist(box.centre, (x, 180)) < 0.5


@pytest.mark.parametrize("width", [8, 36])
def test_a_vanished_target_is_found_anywhere_in_the_frame_and_clouds_are_not(stage, width):
    tracker = ParticleTracker()
    tracker.init(stage.frame(("glider", (60, 60), width)), stage.box("glider", (60, 60), width))
    assert all(tracker.update(stage.frame(("glider", (60, 60), width)))[0] for _ in range(10))
    assert not any(tracker.update(stage.frame(pan=(100 + 9 * n, 100)))[0] for n in range(60))
    for _ in range(80):
        found, box = tracker.update(stage.frame(("glider", (420, 300), width)))
        if found:
            break
    assert found and math.dist(box.centre, (420, 300)) < 2


def test_the_callers_uncertainty_bounds_the_search(stage):
    tracker = ParticleTracker()
    tracker.init(stage.frame(("glider", (60, 60), 30)), stage.box("glider", (60, 60), 30))
    elsewhere = stage.frame(("glider", (400, 280), 30))
    assert not any(tracker.update(elsewhere, (60, 60), uncertainty=5)[0] for _ in range(40))
    assert any(tracker.update(elsewhere, (60, 60), uncertainty=math.inf)[0] for _ in range(40))


def test_a_look_alike_that_crosses_is_not_taken(stage):
    tracker = ParticleTracker()
    tracker.init(stage.frame(("glider", (100, 180), 36)), stage.box("glider", (100, 180), 36))
    for n in range(1, 80):
        centre = (100 + 3 * n, 180)
        found, box = tracker.update(stage.frame(("glider", (340 - 3 * n, 144 + n), 36), ("glider", centre, 36)))
        assert found and math.dist(box.centre, centre) < 3


def test_a_look_alike_is_not_taken_while_the_target_hides(stage):
    tracker, twin = ParticleTracker(), ("glider", (240, 215), 36)
    tracker.init(stage.frame(("glider", (240, 180), 36), twin), stage.box("glider", (240, 180), 36))
    assert all(tracker.update(stage.frame(("glider", (240, 180), 36), twin))[0] for _ in range(20))
    assert not any(tracker.update(stage.frame(twin))[0] for _ in range(150))
    assert "look-alike" in tracker.reason


@pytest.mark.parametrize(
    ("expected", "level", "reason"),
    [((-500, 1e30), None, "outside the frame"), (None, 0, "too dark"), (None, 255, "washed out")],
)
def test_reasons(stage, expected, level, reason):
    tracker, box = ParticleTracker(), stage.box("glider", (240, 180), 36)
    tracker.init(stage.frame(("glider", (240, 180), 36)), box)
    image = stage.frame() if level is None else np.full_like(stage.frame(), level)
    assert tracker.update(image, expected) == (False, box)
    assert tracker.reason == reason


@pytest.mark.parametrize("opens_at", [30, 0, None], ids=["opens", "open from the start", "none"])
def test_the_box_glides_to_a_canopy_that_opens(stage, opens_at):
    def picture(n):
        filled = 0 if opens_at is None else 1 if not opens_at else min((n - opens_at) / 20, 1)
        canopy = [("canopy", (240, 220 - 50 * filled), 56 * filled)] if filled > 0 else []
        return stage.frame(("crate", (240, 220), 14), *canopy, pan=(100, 4 * n))

    tracker, heights = ParticleTracker(), []
    tracker.init(picture(0), stage.box("crate", (240, 220), 14))
    for n in range(1, 170):
        found, box = tracker.update(picture(n), shift=(0, -4))
        assert found
        heights.append(box.centre[1])
    assert np.abs(np.diff(heights)).max() < 2
    assert box.contains((240, 220))
    assert box.contains((240, 170)) == bool(opens_at)


IMAGE = np.zeros((60, 80, 3), np.uint8)


@pytest.mark.parametrize(
    ("image", "box", "bayer", "cause"),
    [
        (None, (1, 1, 9, 9), None, "NumPy array"),
        (IMAGE[:0], (1, 1, 9, 9), None, "empty"),
        (IMAGE.astype(float), (1, 1, 9, 9), None, "uint8"),
        (np.zeros((60, 80, 4), np.uint8), (1, 1, 9, 9), None, "grey or BGR"),
        (IMAGE, (1, 1, 9, 9), "rggb", "one channel"),
        (IMAGE[..., 0], (1, 1, 9, 9), "rgb", "bayer must be"),
        (IMAGE, (1, 1, 0, 9), None, "empty"),
        (IMAGE, (1, math.nan, 9, 9), None, "finite"),
        (IMAGE, (1, 1, 9), None, "x, y, width, height"),
        (IMAGE, "box", None, "x, y, width, height"),
        (IMAGE, (80, 1, 9, 9), None, "outside the 80×60 frame"),
    ],
)
def test_bad_input_is_refused_in_one_line_and_the_target_is_kept(stage, image, box, bayer, cause):
    tracker, frame = ParticleTracker(), stage.frame(("glider", (240, 180), 36))
    tracker.init(frame, stage.box("glider", (240, 180), 36))
    with pytest.raises(ValueError, match=cause) as refusal:
        tracker.init(image, box, bayer=bayer)
    assert "\n" not in str(refusal.value)
    assert tracker.update(frame)[0]


def test_other_refusals():
    tracker = ParticleTracker()
    with pytest.raises(ValueError, match="no target yet"):
        tracker.update(IMAGE)
    with pytest.raises(ValueError, match="outside"):
        tracker.init_at(IMAGE, (99, 5))
    tracker.init(cv2.circle(IMAGE.copy(), (9, 9), 3, (255, 255, 255), -1), (5, 5, 9, 9))
    with pytest.raises(ValueError, match="finite"):
        tracker.update(IMAGE, (math.nan, 3))
    with pytest.raises(ValueError, match="uncertainty"):
        tracker.update(IMAGE, (3, 3), uncertainty=math.nan)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_odd_boxes_and_pictures_give_finite_answers(seed, monkeypatch):
    monkeypatch.setattr("tracker.particle_tracker.is_blank", lambda *where: is_blank(*where) and False)
    rng = np.random.default_rng(seed)
    size = rng.choice([4, 5, 33, 300], 2)
    images = [rng.integers(0, rng.choice([1, 256]), size[::-1], np.uint8) for _ in range(8)]
    bayer, tracker = (None, "bggr")[seed % 2], ParticleTracker(seed)
    if seed % 5:
        tracker.init(images[0], Box.around(rng.random(2) * size, rng.choice([0.01, 1, 7, 900], 2)), bayer=bayer)
    else:
        tracker.init_at(images[0], rng.choice([0, 1], 2) * size, bayer=bayer)
    for image in images:
        _, box = tracker.update(image, shift=(0, -9), bayer=bayer)
        assert np.isfinite([*box, tracker.noise_px]).all() and min(box.w, box.h, tracker.noise_px) > 0
        assert 0 <= tracker.confidence <= 1


def test_nothing_compiles_or_is_imported_after_construction():
    script = """
import sys
import numpy as np
from numba.core import dispatcher
import tracker

def state():
    ours = [module for name, module in sys.modules.items() if name.startswith("tracker.")]
    kernels = [each for module in ours for each in vars(module).values() if isinstance(each, dispatcher.Dispatcher)]
    return sum(len(each.signatures) for each in kernels), set(sys.modules)

follower = tracker.ParticleTracker()
before = state()
frames = np.full((14, 200, 300, 3), 90, np.uint8)
for n in range(10):
    frames[n, 20 + 9 * n : 40 + 9 * n, 50:80] = 250
frames.flags.writeable = False
for images, bayer in ((frames, None), (frames[..., 0], None), (frames[..., 0], "rggb")):
    follower.init_at(images[0], (60, 30), bayer=bayer)
    acquirer = tracker.Acquirer()
    for image in images:
        follower.update(image, shift=(0, -9), bayer=bayer)
        acquirer.update(image, bayer=bayer)
assert state() == before, (before[0], state()[0], state()[1] - before[1])
assert not {"torch", "gimbal", "drivers"} & before[1]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("noise", [0, 2, 8])
@pytest.mark.parametrize("where", [(200, 100), (150, 80, 12, 8), (100, 40, 150, 120)])
def test_a_selection_with_nothing_in_it_is_refused_and_a_faint_speck_is_not(noise, where):
    sky = np.linspace(150, 190, 240)[:, None, None] + np.random.default_rng(0).normal(0, noise, (240, 320, 3))
    tracker, click = ParticleTracker(), len(where) == 2
    with pytest.raises(ValueError, match="nothing to follow"):
        (tracker.init_at if click else tracker.init)(sky.astype(np.uint8), where)
    sky[82:86, 154:158] -= 8 + 4 * noise
    tracker.init(sky.astype(np.uint8), (150, 80, 12, 8))
    assert tracker.confidence > 0
