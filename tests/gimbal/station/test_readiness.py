import math
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from drivers import Frame, HeadCommand, HeadState
from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import RecordingStatus, Row, Snapshot, VideoHealth
from gimbal.rig import Rig
from gimbal.safety.cones import minutes_to_sun
from gimbal.station import sun_guard
from gimbal.station.readiness import NAMES, Level, Look, assess, look_at, verdict
from gimbal.station.requests import Arm, GoTo, SetLaw

RIG = Rig.load("demo").changed({"calibrated": "2027-01-02T08:00:00Z"})
WELL = Snapshot(
    time=0.0, mode=Mode.DISARMED, message="", head=HeadState(time=0.0), command=HeadCommand(), limited_by="",
    overriding=False, going_to=None, frame=0, rows=[], events=[], reason="", path=[], has_target=False,
    acquiring=False, nudge=(0, 0), law=SetLaw(), cones=(), video=VideoHealth(None, 50.0, 22.0),
    recording=RecordingStatus(minutes_left=30), sun_minutes=math.inf,
)  # fmt: skip


def judged(rig=RIG, recent=range(500), look=(3.0, 0.0), **changes):
    return assess(rig, False, replace(WELL, **changes), recent, Look(*look))


def boxed(x, y, w, h):
    return Row._make([math.nan] * len(Row._fields))._replace(box_x=x, box_y=y, box_w=w, box_h=h)


def picture(blur, level=40, layout="bgr"):
    image = np.full((200, 300, 3), (200, 170, 140), np.float32)
    image[85:115, 130:170] = level
    image = cv2.GaussianBlur(image, (0, 0), blur) + np.random.default_rng(0).normal(0, 1.5, image.shape)
    if layout == "rggb":
        rows, columns = np.indices(image.shape[:2])
        image = image[rows, columns, 2 - rows % 2 - columns % 2]
    return Frame(image=image.clip(0, 255).astype(np.uint8), time=0.0, pixel_format=layout)


def test_a_sound_station_is_go_on_every_line():
    assert [(name, check.level, check.advice) for name, check in judged().items()] == [(n, Level.GO, "") for n in NAMES]


@pytest.mark.parametrize(
    ("name", "level", "change"),
    [
        ("Link", Level.NO_GO, {"head": None}),
        ("Link", Level.NO_GO, {"mode": Mode.FAULT, "message": "Too hot."}),
        ("Homed", Level.NO_GO, {"head": HeadState(time=0.0, homed=False)}),
        ("Calibration", Level.CAUTION, {"rig": Rig.load("demo")}),
        ("Calibration", Level.CAUTION, {"delay_error": -0.02}),
        ("Frame rate", Level.CAUTION, {"video": VideoHealth(None, 42.0, 22.0)}),
        ("Frame rate", Level.NO_GO, {"video": VideoHealth(None, 100.0, 22.0)}),
        ("Frame rate", Level.NO_GO, {"video": VideoHealth("The video is frozen.")}),
        ("Latency", Level.CAUTION, {"video": VideoHealth(None, 50.0, 40.0)}),
        ("Latency", Level.NO_GO, {"video": VideoHealth(None, 50.0, 70.0)}),
        ("Drops", Level.CAUTION, {"recent": [n for n in range(500) if n % 20 != 5]}),
        ("Drops", Level.NO_GO, {"recent": range(0, 500, 2)}),
        ("Focus", Level.NO_GO, {"look": (15.0, 0.0)}),
        ("Saturation", Level.CAUTION, {"look": (3.0, 0.3)}),
        ("Disk", Level.CAUTION, {"recording": RecordingStatus(minutes_left=3)}),
        ("Disk", Level.NO_GO, {"recording": RecordingStatus(minutes_left=0, problem="The disk is full.")}),
        ("Disk", Level.CAUTION, {"recording": RecordingStatus(active=True, lost=3, minutes_left=30)}),
    ],
)
def test_each_trouble_shows_on_its_own_line_with_advice(name, level, change):
    checks = judged(**change)
    assert {n: check.level for n, check in checks.items() if check.level > Level.GO} == {name: level}
    assert checks[name].advice.endswith(".")
    assert verdict(checks) == level


def test_what_cannot_be_judged_does_not_hold_a_shot_up():
    checks = judged(look=(), recent=[], recording=RecordingStatus())
    assert [name for name in NAMES if checks[name].level == Level.UNKNOWN] == ["Drops", "Focus", "Saturation", "Disk"]
    assert verdict(checks) == Level.GO


@pytest.mark.parametrize("layout", ["bgr", "rggb"])
def test_focus_is_read_from_the_width_of_edges_and_faulted_only_on_a_target(layout):
    def levels(row):
        return [judged(look=look_at(picture(blur, layout=layout), row))["Focus"].level for blur in (0.7, 3.2, 6.0)]

    assert levels(boxed(130, 85, 40, 30)) == [Level.GO, Level.CAUTION, Level.NO_GO]
    assert levels(None) == [Level.GO, Level.UNKNOWN, Level.UNKNOWN]


def test_plain_sky_and_a_box_off_the_frame_say_nothing_of_focus():
    assert math.isnan(look_at(picture(1), boxed(10, 10, 30, 30)).edge_px)
    assert all(map(math.isnan, look_at(picture(1), boxed(-80, 400, 30, 30))[:2]))


def test_saturation_is_the_targets_own():
    assert look_at(picture(0.7, level=300), boxed(130, 85, 40, 30)).saturated == 1
    assert look_at(picture(0.7, level=300), boxed(30, 85, 40, 30)).saturated == 0


def test_it_says_when_the_sun_will_drift_into_a_still_view(operate, monkeypatch):
    noon = 1_805_544_450  # on 20 March 2027, when the sun is overhead there
    site = {"heading": 90, "latitude": 0, "longitude": 0, "sun_margin": 0}
    rig = RIG.changed({"alignment": site, "camera.focal_length_mm": 1e5, "recording_camera": None})

    def sun(minutes_after_noon, pitch=60, focal_length_mm=None):  # facing where it is at two o'clock
        minutes = minutes_to_sun(rig, noon + 60 * minutes_after_noon, (180, pitch), focal_length_mm)
        return judged(rig, sun_minutes=minutes)["Sun"]

    assert [sun(minutes).level for minutes in (-30, 60, 100, 113, 120, 130)] == [
        Level.GO, Level.GO, Level.CAUTION, Level.NO_GO, Level.NO_GO, Level.GO,
    ]  # fmt: skip
    assert int(sun(60).value.split()[1]) == pytest.approx(56, abs=1)
    assert (sun(-30).value, sun(120).value, sun(100, focal_length_mm=4).value) == ("clear", "in view", "in view")
    assert "cap the lens" in sun(100).advice
    assert sun(470, pitch=-30).value == "clear"  # it has set
    assert judged(sun_minutes=None)["Sun"] == (Level.UNKNOWN, "not aligned", "")

    monkeypatch.setattr(sun_guard, "time", SimpleNamespace(time=lambda: noon - 7 * 3600))  # an hour before sunrise
    operator = operate({"alignment": site, "camera.fps": 10})
    operator.station.require(Arm())
    operator.station.require(GoTo(0, 0))
    operator.wait(4.1)
    assert operator.station.snapshot([], []).sun_minutes == pytest.approx(52, abs=1)  # when it is 2° below
