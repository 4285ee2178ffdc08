import math

import numpy as np
import pytest

from tracker import Acquirer


def first_lock(stage, acquirer, things, frames=45, pan=lambda n: (100, 800), told=1.0, parent=None, bayer=None):
    """The frame number and box of the first acquisition, if any. The caller knows `told` of the pan."""
    for n in range(frames):
        image = stage.frame(*things(n), pan=pan(n))
        box = acquirer.update(
            stage.mosaic(image, bayer) if bayer else image,
            bayer=bayer,
            shift=told * np.subtract(pan(n - 1), pan(n)),
            parent=parent and parent(n),
        )
        if box:
            return n, box
    return None


def assert_on(lock, thing):
    assert lock, "nothing was acquired"
    n, box = lock
    _, centre, width = thing(n)
    assert math.dist(box.centre, centre) < 2 + 0.25 * width
    assert 0.4 * width < max(box.w, box.h) < 2 * width + 4


@pytest.mark.parametrize(("width", "speed"), [(4, 2), (30, 1), (30, 25), (90, 3)])
def test_locks_on_to_what_moves(stage, width, speed):
    def thing(n):
        return "ball" if width < 9 else "glider", (70 + speed * n, 110), width

    assert_on(first_lock(stage, Acquirer(), lambda n: [thing(n), ("crate", (300, 60), 20)]), thing)


@pytest.mark.parametrize(("told", "bayer"), [(1.0, None), (0.8, None), (0.0, None), (1.0, "gbrg")])
def test_while_the_head_slews(stage, told, bayer):
    def pan(n):
        return 30 + 17.3 * n, 800 + 1.6 * n

    def thing(_n):
        return "glider", (240, 100), 26  # still in the picture, so moving in the world

    assert not first_lock(stage, Acquirer(), lambda n: [], pan=pan, told=told, bayer=bayer)
    assert_on(first_lock(stage, Acquirer(), lambda n: [thing(n)], pan=pan, told=told, bayer=bayer), thing)


def test_what_sways_in_place_is_left_alone(stage):
    assert not first_lock(stage, Acquirer(), lambda n: [("crate", (240 + 3 * math.sin(n), 120), 16)])


def test_a_jump_in_exposure_is_not_a_mover(stage):
    acquirer = Acquirer()
    assert not any(acquirer.update(stage.frame(pan=(100, 800), gain=1 if n < 10 else 0.6)) for n in range(30))


def rising(n):
    return "glider", (380, 330 - 5 * n), 50


def crossing(n):
    return "ball", (40 + 4 * n, 60), 10


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"direction": 90}, rising),
        ({"direction": 350, "tolerance": 20}, crossing),
        ({"size_px": (30, 90)}, rising),
        ({"size_px": (3, 20)}, crossing),
        ({"region": (300, 100, 400, 400)}, rising),
        ({"region": (0, 0, 250, 120)}, crossing),
    ],
)
def test_filters(stage, filters, wanted):
    lock = first_lock(stage, Acquirer(**filters), lambda n: [rising(n), crossing(n)], pan=lambda n: (100, 100))
    assert_on(lock, wanted)


def test_takes_what_separates_from_the_parent_and_not_a_passer_by(stage):
    carrier = "glider", (260, 90), 70

    def load(n):
        return "crate", (260 - 0.01 * max(n - 30, 0) ** 2, 90 + 0.06 * max(n - 30, 0) ** 2), 10

    def things(n):
        return [("ball", (470 - 5 * n, 160), 9), load(n), carrier]

    lock = first_lock(stage, Acquirer(), things, 90, lambda n: (20 + 8 * n, 100), parent=lambda n: stage.box(*carrier))
    assert_on(lock, load)


def test_nothing_is_taken_while_the_parent_is_out_of_sight(stage):
    assert not first_lock(stage, Acquirer(), lambda n: [crossing(n)], parent=lambda n: None if n else (60, 90, 40, 20))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"region": (0, 0, 0, 5)}, "empty"),
        ({"size_px": (9, 3)}, "smallest"),
        ({"size_px": 9}, "min, max"),
        ({"direction": math.nan}, "finite"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Acquirer(**settings)


def test_a_region_outside_the_frame_is_refused_and_a_sliver_is_not(stage):
    with pytest.raises(ValueError, match="outside the 480×360 frame"):
        Acquirer((500, 0, 9, 9)).update(stage.frame())
    assert not first_lock(stage, Acquirer((479.5, 10, 9, 1)), lambda n: [], frames=5)


def launch(n):
    """A rocket that leaves its pad, with its flame and its smoke."""
    heights = 250 - 0.15 * np.maximum(np.arange(n + 1) - 8, 0) ** 2
    smoke = [("smoke", (240 + 0.3 * (n - born), heights[born] + 48), 14 + n - born) for born in range(8, n)]
    return [*smoke, *[("flame", (240, heights[n] + 34), 6)] * (n >= 8), ("rocket", (240, heights[n]), 10)]


def test_a_launch_is_boxed_by_the_rocket_and_not_by_its_flame_or_smoke(stage):
    n, box = first_lock(stage, Acquirer(), launch, pan=lambda n: (100, 850))
    *_, flame, rocket = launch(n)
    assert stage.box(*rocket).contains(box.centre) and not box.contains(flame[1])


def test_a_held_rocket_is_not_left_for_its_smoke(stage):
    def parent(n):
        return stage.box(*launch(n)[-1])

    assert not first_lock(stage, Acquirer(), launch, pan=lambda n: (100, 850), parent=parent)


@pytest.mark.parametrize("lost", [False, True], ids=["left on the pad", "lost"])
def test_a_launch_is_taken_when_the_box_does_not_go_with_it(stage, lost):
    def parent(n):
        return None if lost and n > 12 else (234, 258, 12, 14)

    n, box = first_lock(stage, Acquirer(), launch, pan=lambda n: (100, 850), parent=parent)
    assert stage.box(*launch(n)[-1]).contains(box.centre)


def test_dust_is_not_taken_for_a_load_while_the_parent_strays_in_the_picture(stage):
    def carrier(n):
        return "glider", (240, 150 - 2 * n), 60

    def things(n):
        return [carrier(n), ("ball", (240, 165), 9)]

    assert not first_lock(
        stage, Acquirer(), things, 35, lambda n: (20 + 8 * n, 100), parent=lambda n: stage.box(*carrier(n))
    )
