"""The guide, with its jobs run at once on the lock-step Station."""

import pytest
from PyQt6.QtCore import Qt

from gimbal import InputError, Rig, geometry
from gimbal.messages.telemetry import JobStatus
from gimbal.routines.jobs import run_job
from gimbal.station import requests as r
from gimbal.storage import toml_file

TINY = {"camera.width": "320", "camera.height": "180", "camera.fps": "10", "camera.focal_length_mm": "2"}


class Guided:
    def __init__(self, operator, qtbot, file):
        self.op, self.panel, self.until, self.file = operator, operator.page.guide, qtbot.waitUntil, file
        operator.page.panels.setCurrentIndex(2)
        devices = self.turn_to("Devices")
        for key, text in TINY.items():
            devices.fields[key].setText(text)
        devices.file.setText(str(file))
        operator.click(devices.create_file)
        self.until(lambda: self.panel.file == file)
        toml_file.update(file, {"sim.heading": 100, "recording.preroll_s": 0}, Rig)
        self.reopened_by(self.panel.open_rig)

    def turn_to(self, title):
        self.panel.chooser.setCurrentIndex(index := [step.title for step in self.panel.steps].index(title))
        return self.panel.steps[index]

    def reopened_by(self, act):
        before = self.op.client
        act()
        self.until(lambda: self.op.client not in (None, before))
        self.op.wait(0.3)

    def press(self, button, pixel=None):
        self.op.click(button)
        if pixel:
            self.op.click(self.op.video, self.op.video.viewport(self.op.video.painted).to_screen(*pixel).toPoint())

    def save(self, button, pixel=None):
        self.press(button, pixel)
        job = [request for request in self.op.client.sent if isinstance(request, r.RunJob)][-1]
        self.op.client.job = JobStatus(
            job.name, 1, self.op.station.run(run_job(self.op.station, job, print, bool)), "done"
        )
        self.reopened_by(self.op.session.poll)
        return Rig.load(self.file)

    def lift(self):
        step = self.turn_to("Limits")
        assert not step.lift.isEnabled()
        step.watching.click()
        self.reopened_by(step.lift.click)
        return step


@pytest.fixture
def guided(open_window, qtbot, tmp_path):
    return Guided(open_window(rig=None), qtbot, tmp_path / "new.toml")


def test_limits_are_lifted_only_while_they_are_being_set(guided):
    step, op = guided.lift(), guided.op
    op.press(Qt.Key.Key_A)
    while op.station.head.azimuth < 48:
        op.station.require(r.Jog(30, 0.5))
        op.station.cycle()
    assert op.speeds[0] == 10
    op.wait(0.8)
    assert "LIMITS LIFTED" in op.window.banner.detail.text()
    right, down = op.station.head.azimuth, op.station.head.pitch
    guided.press(step.ends["Right"])
    guided.press(step.ends["Down"])
    rig = guided.save(step.save)
    assert (*rig.head.azimuth.limits, *rig.head.pitch.limits) == pytest.approx((-45, right, down, 45), abs=0.05)
    assert (rig.head.azimuth.max_speed, rig.presets, "gone: home" in guided.panel.outcome.text()) == (30, {}, True)
    guided.lift()
    guided.reopened_by(lambda: guided.op.page.panels.setCurrentIndex(0))
    assert guided.op.station.rig.head == rig.head


def test_lifted_limits_end_with_the_step_even_if_the_rig_file_no_longer_opens(guided):
    guided.lift()
    lifted = guided.op.client
    guided.file.write_text("[head")
    guided.turn_to("Align")
    guided.until(lambda: lifted.closed and guided.file.name in guided.panel.outcome.text())
    assert guided.op.client is None


def test_landmarks_keep_outs_presets_and_the_boresight_are_pointed_at(guided):
    step, optics = guided.turn_to("Align"), geometry.Optics.of(guided.op.station.rig.camera)
    step.site.setText("52.1, 5.2, 10")
    for azimuth in (-12, 12):
        step.where.setText(f"{100 + azimuth}, 1")
        x, y = geometry.project(optics, *guided.op.station.follower.head_at(0), geometry.direction(azimuth, 1))
        guided.press(step.add, (160 + x, 90 + y))
    rig = guided.save(step.save)
    assert (rig.alignment.heading, rig.alignment.pitch, rig.alignment.height) == pytest.approx((100, 0, 10), abs=0.1)

    step = guided.turn_to("Presets, keep-outs")
    step.name.setText("pad 7.b")
    assert list(guided.save(step.preset).presets) == ["home", "pad 7.b"]
    (cone,) = guided.save(step.keep_out, (300, 90)).keep_out
    assert (cone.azimuth, cone.radius) == pytest.approx((11.86, 5), abs=0.1)
    step.known.setCurrentIndex(2)
    assert guided.save(step.remove).keep_out == ()

    camera = guided.save(guided.turn_to("Recording camera").add, (180, 80)).recording_camera
    assert camera.boresight == pytest.approx((1.72, 0.86), abs=0.06)
    assert not guided.op.station.supervisor.has_target
    assert "# Degrees, seconds and pixels" in guided.file.read_text()


def test_a_rig_without_a_file_is_not_taught(operator):
    with pytest.raises(InputError, match="no file of its own"):
        operator.station.run(run_job(operator.station, r.RunJob("teach", {"what": "preset"}), print, bool))
