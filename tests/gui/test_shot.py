"""A shot as an operator works it, with the mouse and the keys."""

import math
from dataclasses import replace

import pytest
from PyQt6.QtCore import QPoint, QPointF, QRectF, Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtWidgets import QApplication

from gimbal.station import requests as r
from gimbal.station.readiness import Level
from tracker.boxes import Box

Key, Modifier = Qt.Key, Qt.KeyboardModifier


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def off_aim(operator):
    return math.dist(centre(operator.truth()), operator.video.painted.aim)


def test_arm_box_track_override_lose_reacquire_stop_record_replay(operator, qtbot):
    assert (operator.window.banner.kind.text(), operator.mode) == ("SIMULATED", "DISARMED")
    assert off_aim(operator) > 20
    operator.click(operator.panel.record)
    operator.track()
    operator.wait(0.6)
    assert off_aim(operator) < 3
    assert "REC" in operator.status.recording.text()

    operator.hold(Key.Key_Up)
    operator.wait(0.3)
    assert operator.mode == "OVERRIDE"
    assert off_aim(operator) > 20
    operator.let_go(Key.Key_Up)
    operator.wait(1.0)
    assert operator.mode == "TRACKING"
    assert off_aim(operator) < 3

    operator.station.simulation.lose_video(0.6)
    operator.wait(0.45)
    assert operator.mode == "COASTING"
    assert operator.video.warning == "No video is arriving."
    assert operator.page.readiness.checks["Frame rate"].level == Level.NO_GO
    operator.wait(0.7)
    operator.station.simulation.cut_link(0.3)
    operator.wait(0.1)
    assert operator.mode == "PAUSED"
    operator.wait(1.0)
    assert (operator.mode, operator.video.warning) == ("TRACKING", "")

    operator.type(operator.panel.note, "<b>canopy</b> open")
    operator.press(Key.Key_Return)
    operator.click(operator.status.stop)
    operator.wait(0.1)
    assert (operator.mode, operator.speeds) == ("DISARMED", (0, 0))
    operator.click(operator.panel.record)
    operator.wait(0.1)
    assert not operator.status.recording.isVisible()

    operator.click(operator.window.tabs, operator.window.tabs.tabRect(1).center())
    operator.click(operator.replay.latest)
    qtbot.waitUntil(lambda: operator.replay.take is not None, timeout=120_000)
    log = operator.replay.log
    (mark,) = log.findItems("Mark: <b>canopy</b> open", Qt.MatchFlag.MatchEndsWith)
    log.scrollToItem(mark)
    operator.click(log.viewport(), log.visualItemRect(mark).center())
    operator.look()
    assert operator.replay.video.painted.station.row.time == pytest.approx(float(mark.text().split()[0]), abs=0.1)
    assert operator.replay.video.caption.startswith("REPLAY OF SIMULATED")


def test_a_target_that_goes_behind_a_tree_is_coasted_and_found_again(open_window):
    operator = open_window("cover")
    operator.track()
    operator.client.send(r.Restart())
    operator.wait(15, until=lambda: operator.mode == "COASTING")
    assert "unseen" in operator.status.advice.text()
    assert operator.video.painted.box is None
    assert operator.video.painted.path
    operator.wait(8, until=lambda: operator.mode == "TRACKING" and operator.video.scene.box)


def test_a_box_belongs_to_the_frame_that_it_was_drawn_on(operator):
    operator.press(Key.Key_A)
    operator.wait(0.1)
    operator.panel.jog_rate.setValue(2)
    operator.hold(Key.Key_Left)
    operator.wait(0.2)
    seen, box, area = operator.video.painted.frame.index, operator.truth(), operator.target_on_screen()
    operator.session.poll()  # a newer frame has come, but has not been drawn
    operator.drag(area.topLeft(), area.bottomRight(), seconds=0.4)
    (select,) = [request for request in operator.client.sent if isinstance(request, r.Select)]
    assert select.frame == seen < operator.video.scene.frame.index - 5
    assert select.where == pytest.approx(box, abs=1.5)
    operator.let_go(Key.Key_Left)
    operator.wait(1.0)
    assert off_aim(operator) < 3


def test_a_click_selects_through_the_zoom_and_the_inset(operator):
    at = QPointF(operator.target_on_screen().center())
    wheel = QWheelEvent(
        at,
        at,
        QPoint(),
        QPoint(0, 360),
        Qt.MouseButton.NoButton,
        Modifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(operator.video, wheel)
    operator.press(Key.Key_I)
    operator.look()
    assert operator.video.zoom == 2
    assert (QPointF(operator.target_on_screen().center()) - at).manhattanLength() < 8
    operator.click(operator.video, operator.target_on_screen().center())
    assert operator.client.sent[-1].where == pytest.approx(centre(operator.truth()), abs=1)
    operator.wait(0.2)
    assert math.dist(centre(operator.video.painted.box), centre(operator.truth())) < 6
    assert operator.speeds == (0, 0)  # not armed

    operator.press(Key.Key_I)
    operator.press(Key.Key_0)
    operator.look()
    inset = operator.video.inset(operator.video.painted)
    operator.click(operator.video, inset.to_screen(*centre(operator.truth())).toPoint())
    assert operator.client.sent[-1].where == pytest.approx(centre(operator.truth()), abs=1)


def test_the_aim_point_is_nudged_pointed_at_and_put_back(operator):
    operator.track()
    for _ in range(3):
        operator.press(Key.Key_Right, Modifier.ControlModifier)
    operator.click(operator.panel.nudges["▲"])
    operator.wait(0.8)
    assert operator.video.painted.aim == pytest.approx((246, 133))
    assert off_aim(operator) < 3
    view = operator.video.viewport(operator.video.painted)
    operator.click(operator.video, view.to_screen(200, 150).toPoint(), Modifier.ControlModifier)
    operator.wait(0.1)
    assert operator.video.painted.aim == pytest.approx((200, 150))
    operator.press(Key.Key_C)
    operator.wait(0.1)
    assert operator.video.painted.aim == pytest.approx((240, 135))


def test_automatic_acquisition_watches_a_region_and_locks_on(open_window):
    operator = open_window("weave")
    operator.press(Key.Key_A)
    operator.press(Key.Key_Q)
    operator.wait(0.1)
    assert operator.panel.acquire.isChecked()
    operator.click(operator.panel.acquire)
    operator.wait(0.1)
    assert not operator.panel.acquire.isChecked()
    view = operator.video.viewport(operator.video.painted)
    operator.drag(view.to_screen(60, 40).toPoint(), view.to_screen(420, 230).toPoint(), Modifier.ShiftModifier)
    operator.wait(0.1)
    assert operator.video.painted.watched == pytest.approx((60, 40, 360, 190), abs=1)
    operator.client.send(r.Restart())
    operator.wait(6, until=lambda: operator.mode == "TRACKING")
    assert operator.video.painted.watched is None


def test_a_fault_says_what_to_do_and_is_reset_from_the_window(operator):
    operator.track()
    operator.station.simulation.fault_head("Pitch drive too hot")
    operator.wait(0.2)
    assert operator.mode == "FAULT"
    assert operator.status.advice.text() == "Pitch drive too hot. Mend the cause, then reset."
    assert operator.status.arm.text() == "RESET"
    operator.click(operator.status.arm)
    operator.wait(0.2)
    assert (operator.mode, operator.speeds) == ("DISARMED", (0, 0))
    operator.press(Key.Key_A)
    operator.press(Key.Key_T)
    operator.wait(0.2)
    assert operator.mode == "TRACKING"
    operator.press(Key.Key_X)
    operator.wait(0.2)
    assert (operator.mode, operator.video.painted.box) == ("MANUAL", None)


def test_a_full_disk_is_announced_and_tracking_goes_on(operator, monkeypatch):
    operator.track()
    operator.press(Key.Key_R)
    operator.wait(0.2)
    monkeypatch.setattr("gimbal.recording.disk.RESERVE_MB", 1e15)
    operator.wait(2, until=lambda: not operator.session.snapshot.recording.active)
    assert "full" in operator.status.notice.text()
    assert (operator.mode, operator.panel.record.isChecked()) == ("TRACKING", False)
    assert operator.page.readiness.checks["Disk"].level == Level.NO_GO


def test_go_to_presets_home_and_restart(operator):
    def arrive(azimuth, pitch):
        operator.wait(5, until=lambda: not operator.session.snapshot.going_to)
        assert (operator.station.head.azimuth, operator.station.head.pitch) == pytest.approx((azimuth, pitch), abs=0.1)

    operator.press(Key.Key_A)
    operator.wait(0.1)
    operator.type(operator.panel.azimuth, "2,5")
    operator.type(operator.panel.pitch, "7")
    operator.click(operator.panel.go)
    arrive(2.5, 7)
    operator.press(Key.Key_H)
    arrive(0, 5)
    operator.pick(operator.panel.presets, "zenith")
    assert operator.client.sent[-1] == r.GoTo(0, 89)
    operator.wait(0.2)
    operator.press(Key.Key_F5)
    arrive(*operator.station.simulation.start_angles)

    operator.type(operator.panel.azimuth, "175")
    operator.click(operator.panel.go)
    operator.wait(0.1)
    assert "outside the travel limits" in operator.status.notice.text()


def test_the_plots_sky_and_checks_follow_the_telemetry(operator):
    operator.track()
    operator.press(Key.Key_F)
    operator.wait(1.0)
    plots, row = operator.page.plots, operator.video.painted.row

    def newest():
        for _ in plots.plots:
            plots.draw_next()
        curves = {name: curve for plot in plots.plots if plot.isVisible() for name, curve in plot.curves.items()}
        assert {curve.getOriginalDataset()[0][-1] for curve in curves.values()} == {0}
        return {name: curve.getOriginalDataset()[1][-1] for name, curve in curves.items()}

    assert (newest()["target_up"], plots.plots[0].title.text()) == (row.target_pitch, "Head's own pitch, °")
    operator.click(plots.servo)
    assert len(servo := newest()) == 10
    assert servo == {name: getattr(row, name) for name in servo}
    assert operator.page.sky.track[-1] == pytest.approx((row.target_azimuth, row.target_pitch), abs=0.05)
    checks = operator.page.readiness.checks
    assert {check.level for name, check in checks.items() if name not in ("Disk", "Sun")} == {Level.GO}
    assert checks["Sun"].value == "not aligned"
    assert operator.page.log.item(0).text().endswith("Trigger fired on key")


def test_the_inset_holds_the_whole_target_of_any_size(operator):
    scene = operator.video.painted
    for box in (Box(200, 100, 3, 3), Box(100, 20, 30, 200), Box(5, 90, 470, 40)):
        row = scene.row._replace(**dict(zip(("box_x", "box_y", "box_w", "box_h"), box, strict=True)))
        inset = operator.video.inset(replace(scene, row=row))
        assert QRectF(inset.target).contains(inset.box_to_screen(box))
