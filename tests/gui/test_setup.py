"""Choosing what to run, and what the window remembers."""

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog, QLabel, QSplitter

from gimbal.messages.telemetry import JobStatus
from gimbal.station import requests as r
from gimbal.station.readiness import Level
from gimbal.storage.files import shipped
from gui.choice import Choice

Key = Qt.Key
PATIENCE_MS = 60_000


@pytest.fixture
def real_rig(tmp_path):
    """Names drivers, which the lock-step client never opens."""
    text = shipped("rigs", "demo.toml").read_text().replace("version = 1", 'name = "<i>pad 7</i>"')
    text = text.replace("width = 1280", 'driver = "file"\nwidth = 320').replace("height = 720", "height = 180")
    text = text.replace("[head]", '[head]\ndriver = "ads"')
    path = tmp_path / "pad-7.toml"
    tables = '[camera.file]\npath = "none.mp4"\n[head.ads]\nhost = "127.0.0.1"\nnet_id = "127.0.0.1.1.1"\n'
    path.write_text(f'{text}\n{tables}[recording]\nfolder = "{tmp_path}"\n')
    return path


def choose_file(operator, chooser, text, path):
    operator.pick(chooser, text)
    dialog = [each for each in operator.window.findChildren(QFileDialog) if each.isVisible()][-1]
    dialog.selectFile(str(path))
    dialog.accept()


def reopen(operator, qtbot, control):
    before = operator.client
    operator.click(control)
    qtbot.waitUntil(lambda: operator.client not in (None, before), timeout=PATIENCE_MS)
    assert before.closed
    operator.wait(0.1)


def test_a_live_rig_says_so_and_is_only_offered_next_time(open_window, real_rig, qtbot):
    operator = open_window()
    assert not operator.window.offer.isVisible()
    operator.page.panels.setCurrentIndex(1)
    choose_file(operator, operator.setup.rig, "Another file…", real_rig)
    reopen(operator, qtbot, operator.setup.live)
    assert (operator.window.banner.kind.text(), operator.mode) == ("LIVE", "DISARMED")
    assert "<i>pad 7</i>" in operator.window.banner.detail.text()
    assert all(each.textFormat() == Qt.TextFormat.PlainText for each in operator.window.banner.findChildren(QLabel))
    assert operator.page.readiness.checks["Calibration"].level == Level.CAUTION
    operator.window.activateWindow()
    operator.panel.rewind()
    assert operator.client.sent == []  # a rehearsal's restart arms the head; it must never do so here

    operator.click(operator.status.arm)
    operator.wait(0.1)
    operator.page.panels.setCurrentIndex(1)
    operator.click(operator.setup.simulate)
    qtbot.waitUntil(lambda: "Stop the head" in operator.setup.problem.text(), timeout=PATIENCE_MS)
    client = operator.client
    operator.window.close()
    assert client.closed

    operator = open_window()
    assert operator.window.banner.kind.text() == "SIMULATED"
    assert operator.window.offer.text() == "Open the last rig: pad-7"
    reopen(operator, qtbot, operator.window.offer)
    assert operator.client.asked_for.rig_file == real_rig
    assert (operator.window.banner.kind.text(), operator.window.offer.isVisible()) == ("LIVE", False)


def test_rehearsing_a_real_rig_reaches_no_device_and_cannot_change_its_file(real_rig):
    setup = Choice(rig=str(real_rig), simulate=True, scenario="rocket", via="ads").setup()
    assert (setup.simulated, setup.rig_file, setup.scenario.name, setup.via) == (True, None, "rocket", "ads")


def test_a_bad_rig_file_is_explained_and_leaves_the_station_running(operator, tmp_path, qtbot):
    (tmp_path / "bad.toml").write_text(shipped("rigs", "demo.toml").read_text().replace("fps", "fsp"))
    operator.page.panels.setCurrentIndex(1)
    operator.click(operator.setup.live)
    qtbot.waitUntil(lambda: "names no devices" in operator.setup.problem.text(), timeout=PATIENCE_MS)
    choose_file(operator, operator.setup.rig, "Another file…", tmp_path / "bad.toml")
    operator.click(operator.setup.simulate)
    qtbot.waitUntil(lambda: "camera.fsp: unknown key" in operator.setup.problem.text(), timeout=PATIENCE_MS)
    assert not operator.client.closed


def test_law_gamma_net_exposure_and_gain_reach_the_station(operator, tmp_path):
    setup = operator.setup
    operator.track()
    operator.page.panels.setCurrentIndex(1)
    operator.pick(setup.law, "paper")
    operator.pick(setup.gain_source, "Fixed")
    operator.wait(0.1)
    operator.type(setup.gamma, "0.3")
    operator.press(Key.Key_Return)
    operator.type(setup.exposure, "1.5")
    operator.type(setup.gain, "3")
    operator.press(Key.Key_Return)
    operator.wait(0.2)
    assert (operator.mode, operator.video.painted.row.gamma_azimuth) == ("TRACKING", 0.3)
    assert operator.video.painted.frame.exposure == pytest.approx(0.0015)
    assert operator.client.sent[-2:] == [r.Adjust(exposure_ms=1.5), r.Adjust(gain_db=3)]

    (tmp_path / "net.safetensors").write_text("not a net")
    choose_file(operator, setup.gain_source, "Q-net from a file…", tmp_path / "net.safetensors")
    operator.wait(0.1)
    assert "net.safetensors" in operator.status.notice.text()
    assert (setup.law.currentText(), setup.gain_source.currentText()) == ("paper", "Fixed")
    operator.pick(setup.law, "pid")
    operator.wait(0.1)
    assert operator.station.law == r.SetLaw("pid")
    assert not setup.gain_source.isEnabled()


def test_a_job_needs_an_armed_head_and_shows_its_progress_and_result(operator):
    setup = operator.setup
    operator.page.panels.setCurrentIndex(1)
    assert not setup.calibrate.isEnabled()
    operator.press(Key.Key_A)
    operator.wait(0.1)
    operator.click(setup.calibrate)
    operator.click(setup.sweep)
    assert [request.name for request in operator.client.sent[-2:]] == ["calibrate", "sweep"]
    operator.client.job = JobStatus("sweep", 0.4, "γ = 0.4")
    operator.wait(0.1)
    assert (operator.mode, setup.progress.value(), setup.sweep.isEnabled()) == ("BUSY", 40, False)
    operator.client.job = JobStatus("sweep", 1.0, "γ = 0.6 was best.", "done")
    operator.wait(0.1)
    assert (setup.outcome.text(), setup.progress.isVisible()) == ("γ = 0.6 was best.", False)


def test_a_station_that_falls_silent_or_ends_is_never_shown_as_running(operator):
    operator.track()
    operator.session._heard_at -= 5
    operator.look()
    assert (operator.mode, operator.video.warning) == ("NO ANSWER", "THE STATION IS NOT ANSWERING")
    operator.client.failure = "The camera did not open."
    operator.session.poll()
    operator.look()
    assert (operator.mode, operator.status.advice.text()) == ("NO STATION", "The camera did not open.")
    assert (operator.window.banner.kind.text(), operator.status.arm.isEnabled()) == ("OFFLINE", False)
    assert operator.setup.simulate.isVisible()


def test_the_layout_fits_a_small_laptop_and_is_remembered(open_window, settings):
    first = open_window(rig=None, size=None)
    smallest = first.window.minimumSizeHint()
    assert smallest.width() <= 1366 - 80
    assert smallest.height() <= 768 - 80
    first.window.resize(1366, 700)
    first.look()
    first.window.findChild(QSplitter, "controls").moveSplitter(300, 1)
    first.panel.jog_rate.setValue(1)
    first.press(Key.Key_I)
    first.window.close()

    second = open_window(rig=None)
    assert second.page.panels.width() == 300
    assert (second.panel.jog_rate.value(), second.video.inset_shown) == (1, False)
    second.window.close()

    for key in settings.allKeys():
        settings.setValue(key, "damaged")
    assert open_window(rig=None).page.panels.width() == 290


def test_the_uav_page_is_built_only_when_it_is_first_shown(open_window, qtbot):
    window = open_window(rig=None).window
    assert window.uav.page is None
    window.tabs.setCurrentIndex(2)
    qtbot.waitUntil(lambda: type(window.uav.page).__name__ == "UavTab", timeout=PATIENCE_MS)
