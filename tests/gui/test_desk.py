"""The review desk, worked with the mouse and keys."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QDesktopServices

from drivers import Frame
from gimbal.analysis.edits import Edits, TrialEvent
from gimbal.recording.reader import Recording
from gimbal.storage.boxes import read_boxes
from gimbal.storage.video import VideoWriter
from gui.desk_view import DeskView, Still
from gui.event_finder import EventFinder
from tracker.boxes import Box

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
PATIENCE_MS = 240_000
STORED = Path(__file__).parents[1] / "stored"
COUNT, APPEARS = 30, 6


def cross(number):
    return Box(40 + 4 * number, 70 + number, 24, 16)


def disc(number):
    return Box(200 - number, 20, 17, 17)


@pytest.fixture
def flight(tmp_path):
    sky = cv2.resize(np.random.default_rng(0).integers(150, 230, (6, 8, 3), np.uint8), (256, 144))
    with VideoWriter(tmp_path / "flight.mp4", 25, fragmented=False) as writer:
        for number in range(COUNT):
            image, (x, y, w, h) = cv2.circle(sky.copy(), (208 - number, 28), 8, (0, 0, 200), -1), cross(number)
            if number >= APPEARS:
                image[y + 5 : y + 11, x : x + w] = image[y : y + h, x + 8 : x + 16] = 30
            writer.write(image, number / 25)
    return tmp_path / "flight.mp4"


class Reviewer:
    def __init__(self, operator, qtbot):
        self.operator, self.page, self.press, self.click = operator, operator.replay, operator.press, operator.click
        self.corrector = self.page.corrector
        self.until = lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def open(self, path):
        before = self.page.take
        self.operator.window.open_recording(path)
        self.until(lambda: self.page.take is not before and self.page.video.painted)
        return self

    def enter(self, field, text):
        self.operator.type(field, text)
        self.press(Key.Key_Return)

    def go_to(self, number):
        self.enter(self.page.transport.frame, str(number))
        self.until(lambda: self.page.video.painted.frame.index == number)

    def on_screen(self, *point):
        return self.page.video.viewport(self.page.video.painted).to_screen(*point).toPoint()

    def box(self, x, y, w, h):
        self.operator.drag(self.on_screen(x, y), self.on_screen(x + w, y + h), on=self.page.video)

    def track(self, key):
        self.press(key)
        assert self.corrector.run
        self.until(lambda: not self.corrector.run)

    def write(self, title):
        self.click(self.page.exports.buttons[title])
        self.until(lambda: not self.page.exports.busy)
        return self.page.exports.written

    @property
    def seen(self):
        return np.flatnonzero(np.isfinite(self.corrector.track.boxes[:, 0])).tolist()

    @property
    def events(self):
        listed = self.page.events.list
        return [listed.item(row).text() for row in range(listed.count())]


@pytest.fixture
def reviewer(open_window, qtbot, monkeypatch):
    monkeypatch.setattr(EventFinder, "find", lambda *_: None)  # a process for each edit
    return lambda: Reviewer(open_window(rig=None), qtbot)


@pytest.fixture
def recording(tmp_path):
    return Path(shutil.copytree(STORED / "v1" / "recording", tmp_path / "shots" / "recording"))


def off_by(boxes, truth, numbers):
    return max(np.hypot(*np.subtract(Box(*boxes[n]).centre, truth(n).centre)) for n in numbers)


def test_a_video_is_clicked_tracked_both_ways_corrected_and_exported(reviewer, flight, monkeypatch):
    before, desk = flight.read_bytes(), reviewer().open(flight)
    desk.go_to(15)
    assert desk.page.video.painted.blank  # so no inset covers a corner
    desk.click(desk.page.video, desk.on_screen(*cross(15).centre))
    desk.until(lambda: desk.page.video.painted.offered)
    assert not desk.page.take.edits  # a click may be a slip
    desk.track(Key.Key_T)
    desk.press(Key.Key_Left, CONTROL)
    assert desk.page.transport.position == 15
    desk.track(Key.Key_B)
    assert desk.seen == list(range(APPEARS, COUNT))
    assert off_by(desk.corrector.track.boxes, cross, desk.seen) < 2

    desk.go_to(20)
    desk.box(*disc(20))  # the wrong object, which a run from before must not go over unasked
    desk.go_to(17)
    desk.track(Key.Key_T)
    assert (desk.page.transport.position, "box is yours" in desk.page.tracks.outcome.text()) == (19, True)
    desk.track(Key.Key_T)
    assert off_by(desk.corrector.track.boxes, cross, desk.seen) < 2

    desk.go_to(27)
    desk.press(Key.Key_Delete, CONTROL)
    desk.enter(desk.page.tracks.another, "the ball")
    desk.box(*disc(27))
    desk.track(Key.Key_B)
    ball = desk.write("Boxes")
    assert (ball.name, off_by(read_boxes(ball), disc, range(28)) < 2) == ("flight-the-ball-boxes.csv", True)
    monkeypatch.setattr(QDesktopServices, "openUrl", (opened := []).append)
    desk.click(desk.page.exports.open)
    assert [url.toLocalFile() for url in opened] == [str(ball)]

    desk.page.tracks.objects.textActivated.emit("target")
    assert desk.seen == list(range(APPEARS, 27))
    desk.go_to(10)
    desk.press(Key.Key_T)
    desk.press(Key.Key_Space)
    assert (desk.corrector.run, flight.read_bytes()) == (None, before)


def test_a_recording_is_boxed_again_and_that_is_undone_after_a_restart(reviewer, recording):
    desk = reviewer().open(recording)
    desk.go_to(3)
    desk.box(10, 30, 12, 8)
    desk.until(lambda: "CORRECTED" in desk.page.video.caption and desk.page.video.painted.box.x < 11)
    assert desk.page.video.painted.box == pytest.approx((10, 30, 12, 8), abs=0.2)
    desk.operator.window.close()

    desk, stored = reviewer().open(recording), Recording.open(recording)
    for key, left in ((Key.Key_Z, 27.06), (Key.Key_Y, 10)):
        desk.press(key, CONTROL)
        assert Edits.of(stored).track(stored).boxes[3, 0] == pytest.approx(left, abs=0.2)


def test_events_are_found_moved_added_and_removed(reviewer, recording, monkeypatch):
    monkeypatch.setattr(EventFinder, "find", lambda self, *_: self.found.emit([TrialEvent("apogee", 1, 0.02)], ""))
    desk = reviewer().open(recording)
    desk.until(lambda: desk.events == ["apogee: 0.02 s, frame 1 (found)"])
    listed = desk.page.events.list
    desk.click(listed.viewport(), listed.visualItemRect(listed.item(0)).center())
    desk.press(Key.Key_Right)
    desk.press(Key.Key_E)
    desk.press(Key.Key_End)
    desk.enter(desk.page.events.another, "Both parts <b>")
    assert desk.events == ["apogee: 0.04 s, frame 2", "Both parts <b>: 0.10 s, frame 5"]
    desk.click(desk.page.events.remove)
    assert desk.events == ["apogee: 0.04 s, frame 2"]
    for _ in range(3):
        desk.press(Key.Key_Z, CONTROL)
    assert desk.events == ["apogee: 0.02 s, frame 1 (found)"]


def test_a_read_only_recording_says_so_and_loses_nothing(reviewer, recording, tmp_path, monkeypatch):
    recording.with_name("recording.edits.jsonl").mkdir()  # permissions would not stop root
    monkeypatch.setattr(os, "access", lambda path, _: path != recording)
    monkeypatch.setattr("platformdirs.user_documents_path", lambda: tmp_path / "Documents")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    desk = reviewer().open(recording)
    desk.box(10, 30, 12, 8)
    assert "read-only" in desk.page.tracks.warning.text()
    boxes = desk.write("Boxes")
    assert boxes.is_relative_to(tmp_path / "Documents")
    assert read_boxes(boxes)[0] == pytest.approx((10, 30, 12, 8), abs=0.2)


def test_the_latest_recording_opens_after_a_restart_and_nobody_is_told_to_arm(operator, small_rig, qtbot):
    folder = small_rig.recording.folder
    for version, name in (("v1", "b"), ("v2", "a")):
        shutil.copytree(STORED / version / "recording", folder / name)
    newest = max((Recording.open(folder / name).started, name) for name in "ab")[1]
    operator.window.tabs.setCurrentIndex(1)
    operator.click(operator.replay.latest)
    qtbot.waitUntil(lambda: operator.replay.take is not None, timeout=PATIENCE_MS)
    operator.wait(0.5)
    assert (operator.replay.take.name, "Arm" in operator.status.advice.text()) == (newest, False)
    assert operator.window.minimumSizeHint().boundedTo(QSize(1358, 690)) == operator.window.minimumSizeHint()
    operator.window.tabs.setCurrentIndex(0)
    assert "Arm" in operator.status.advice.text()


@pytest.mark.parametrize("side", [4, 30, 70, 150, 700])
def test_the_inset_shows_the_whole_target(qtbot, side):
    qtbot.addWidget(view := DeskView())
    view.resize(800, 450)
    box, frame = Box(300, 10, side / 2, side), Frame(image=np.zeros((720, 1280), np.uint8), time=0.0)
    shown = view.inset(Still(frame=frame, boxes={}, box=box, interest=box.centre)).region
    assert shown.contains(box[:2]) and shown.contains((box.x + box.w, box.y + box.h))
    assert shown.h < max(5 * side, 24)
