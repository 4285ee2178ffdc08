"""Targets whose look changes, and things that are not the target."""

import math

import cv2
import numpy as np
import pytest

from tracker import Box, ParticleTracker

MIDDLE = (240, 180)


def chase(picture, box, frames, shift=None):
    """What a tracker reports while the head keeps the target in the middle: a box or None for each frame."""
    tracker, boxes = ParticleTracker(), [box]
    tracker.init(picture(0), box)
    for n in range(1, frames):
        found, box = tracker.update(picture(n), shift and MIDDLE, uncertainty=shift and 4, shift=shift)
        boxes.append(box if found else None)
    return boxes


def on(box, point=MIDDLE, within=6):
    return box is not None and math.dist(box.centre, point) < within


def test_a_lit_target_that_becomes_a_silhouette(stage):
    def picture(n):
        image, blank = stage.frame(("canopy", MIDDLE, 40), pan=(100, 900 - 6 * n)), stage.frame(pan=(100, 900 - 6 * n))
        own = (cv2.absdiff(image, blank).max(2) > 12)[..., None]
        return np.where(own, image * max(1 - n / 40, 0.12), image).astype(np.uint8)

    assert all(on(box) for box in chase(picture, stage.box("canopy", MIDDLE, 40), 60))


def test_a_camera_that_goes_over_to_grey(stage):
    def picture(n):
        image = stage.frame(("canopy", MIDDLE, 30), pan=(100 + 3 * n, 880))
        return image if n < 15 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)

    assert all(on(box) for box in chase(picture, stage.box("canopy", MIDDLE, 30), 40))


def test_the_centre_stays_at_the_centroid_of_a_target_whose_parts_slide_past_each_other(stage):
    """As those of an aircraft do when it turns in depth: the part with the most detail moves from tail to nose."""

    def picture(n):
        return stage.frame(("rocket", MIDDLE, 20, 90), ("glider", (215 + n / 3, 180), 34, 90), pan=(100 + 3 * n, 100))

    boxes = chase(picture, Box.around(MIDDLE, (90, 34)), 150)
    rows, columns = np.nonzero(cv2.absdiff(picture(149), stage.frame(pan=(100 + 3 * 149, 100))).max(2) > 25)
    assert all(on(box, within=12) for box in boxes) and on(boxes[-1], (columns.mean(), rows.mean()), within=4)


def climb(stage, n, body=True):
    """The motor burns for 30 frames, and its smoke stays where it was."""
    smoke = [("smoke", (240, 222 + 5 * (n - born)), 16) for born in range(max(n - 30, 0), min(n, 30))]
    rocket = [("rocket", (240, 165), 5)] * body + [("flame", (240, 193), 9)] * (n < 30)
    return stage.frame(*smoke, *rocket, pan=(100, 500 - 5 * n))


def test_a_rocket_that_is_boxed_by_its_flame_is_kept_after_burnout(stage):
    boxes = chase(lambda n: climb(stage, n), Box(233, 170, 14, 42), 60, (0, 5))
    assert all(on(box, (240, 165)) for box in boxes[45:])


def test_smoke_is_not_taken_for_a_rocket_that_can_no_longer_be_seen(stage):
    assert not any(chase(lambda n: climb(stage, n, body=False), Box(233, 172, 14, 40), 60, (0, 5))[35:])


def test_a_lone_mover_on_the_predicted_path_is_taken_whatever_it_looks_like(stage):
    def picture(n):
        return stage.frame(("canopy", MIDDLE, 50) if n < 20 else ("rocket", MIDDLE, 5, 60), pan=(100 + 4 * n, 100))

    assert all(on(box) for box in chase(picture, stage.box("canopy", MIDDLE, 50), 45, (-4, 0))[35:])


def test_dust_that_was_there_all_along_is_not_taken_while_the_target_hides(stage):
    def picture(n):
        return stage.frame(("ball", (275, 165), 7), *[("ball", MIDDLE, 7)] * (n < 12), pan=(100 + 3 * n, 100))

    assert not any(chase(picture, stage.box("ball", MIDDLE, 7), 150, (-3, 0))[12:])


def test_a_look_alike_on_another_course_is_not_taken_while_the_target_hides(stage):
    def picture(n):
        thing = ("glider", MIDDLE if n < 10 else (240 + 7 * (n - 32), 205), 20)
        return stage.frame(thing, pan=(100 + 3 * n, 100))

    assert not any(chase(picture, stage.box("glider", MIDDLE, 20), 45, (-3, 0))[10:])


def test_the_confidence_is_high_on_a_plain_target_and_not_on_a_patch_of_trees(stage):
    confidences = []
    for things, pan in (([("glider", MIDDLE, 30)], (100, 100)), ([], (100, 880))):
        tracker = ParticleTracker()
        tracker.init(stage.frame(*things, pan=pan), stage.box("glider", MIDDLE, 30))
        for _ in range(20):
            assert tracker.update(stage.frame(*things, pan=pan))[0]
        confidences.append(tracker.confidence)
    assert confidences[0] > 0.95 and confidences[1] < 0.9


def test_the_slip_adds_up_to_the_move_from_a_flame_to_its_rocket(stage):
    tracker, slip, first = ParticleTracker(), np.zeros(2), Box(234, 175, 12, 36)
    tracker.init(climb(stage, 0), first)
    for n in range(1, 30):
        _, box = tracker.update(climb(stage, n), shift=(0, 5))
        slip += tracker.slip
    assert slip[1] < -15
    assert slip == pytest.approx(np.subtract(box.centre, first.centre), abs=5)


def test_what_is_left_of_a_target_is_taken_up_though_it_is_off_the_middle_of_the_box(stage):
    def picture(n):
        things = [("rocket", (240, 166), 3), *[("canopy", (240, 186), 30)] * (n < 15)]
        return stage.frame(*things, pan=(100, 500 - 6 * n))

    assert all(on(box, (240, 166)) for box in chase(picture, Box(224, 158, 32, 38), 36, (0, 6))[28:])
