import pytest
from PyQt6.QtCore import QPoint, QPointF, Qt

Key, Modifier = Qt.Key, Qt.KeyboardModifier
PATIENCE_MS = 120_000


@pytest.fixture
def recorded(operator, qtbot):
    operator.press(Key.Key_R)
    operator.track()
    operator.wait(0.8)
    operator.press(Key.Key_R, Modifier.ShiftModifier)
    operator.wait(0.1)
    operator.window.open_recording(operator.session.snapshot.recording.path)
    qtbot.waitUntil(lambda: operator.replay.take is not None, timeout=PATIENCE_MS)
    operator.look()
    return operator


def test_the_slider_keys_and_plots_move_one_cursor(recorded):
    replay = recorded.replay
    times, plots = replay.take.times, replay.plots

    def now():
        recorded.look()
        row = replay.video.painted.station.row
        assert replay.video.painted.frame.index == row.frame
        assert {cursor.value() for cursor in plots.cursors} == {row.time}
        assert replay.transport.timeline.value() == round(1000 * row.time)
        return row.time

    recorded.click(replay.transport.timeline, QPoint(replay.transport.timeline.width() // 4, 10))
    quarter = now()
    assert quarter == pytest.approx(times[-1] / 4, abs=0.05)
    recorded.press(Key.Key_Right)
    assert now() == pytest.approx(quarter + 0.04, abs=0.002)
    recorded.press(Key.Key_Left, Modifier.ShiftModifier)
    assert now() == times[0]

    chart = plots.plots[2].chart
    chart.setXRange(0.5, 1.2, padding=0)
    for plot in plots.plots:
        assert plot.chart.viewRange()[0] == pytest.approx([0.5, 1.2], abs=0.02)
    recorded.click(chart.viewport(), chart.mapFromScene(chart.getViewBox().mapViewToScene(QPointF(1.0, 0))))
    assert now() == pytest.approx(1.0, abs=0.04)
    assert replay.video.painted.box

    recorded.client.sent.clear()
    recorded.drag(QPoint(200, 100), QPoint(230, 130), on=replay.video)
    recorded.press(Key.Key_A)
    assert recorded.client.sent == []


def test_it_plays_to_the_end_and_survives_missing_pictures(recorded, qtbot):
    replay = recorded.replay
    recorded.pick(replay.transport.rate, "×16")
    recorded.press(Key.Key_P)
    assert replay.transport.play.text() == "Pause"
    qtbot.waitUntil(lambda: recorded.session.poll() or replay.transport.play.text() == "Play", timeout=PATIENCE_MS)
    assert replay.transport.position == len(replay.take.times) - 1
    for part in replay.take.recording.path.glob("camera/0*"):
        part.unlink()
    recorded.press(Key.Key_Left)
    assert replay.video.warning == "This frame cannot be read from the disk"


def test_a_report_is_written_beside_the_recording_without_replacing_one(recorded, qtbot):
    exports, folder = recorded.replay.exports, recorded.replay.take.recording.path
    (folder / "report.html").write_text("mine")
    recorded.click(exports.buttons["Report"])
    assert not exports.buttons["Video"].isEnabled()
    qtbot.waitUntil(lambda: not exports.busy, timeout=PATIENCE_MS)
    assert exports.outcome.text().startswith("Wrote report-2.html")
    assert "SIMULATED" in (folder / "report-2.html").read_text()
    assert (folder / "report.html").read_text() == "mine"


def test_a_folder_that_is_no_recording_is_explained(open_window, tmp_path, qtbot):
    operator = open_window(rig=None)
    operator.window.open_recording(tmp_path)
    qtbot.waitUntil(lambda: "not a recording" in operator.replay.facts.text(), timeout=PATIENCE_MS)
    assert not operator.replay.transport.play.isEnabled()
