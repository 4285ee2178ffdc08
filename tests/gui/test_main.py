"""The command, and the window on a Station in a process of its own."""

import os
import subprocess
import sys

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from typer.testing import CliRunner

from gimbal.station.calls import Hello
from gimbal.station.setup import Setup
from gimbal.storage.files import shipped
from gui import application, main
from gui.choice import Choice
from gui.session import Session

PATIENCE_MS = 240_000
COMMAND = [sys.executable, "-c", "from gui.main import main; main()"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rig", "nowhere.toml"], "nowhere.toml: no such file"),
        (["--gamma", "nan"], "--gamma must be above 0"),
        (["--net", "mine.safetensors"], "mine.safetensors: no such file"),
        (["."], "not a recording"),
        ([], "there is no display"),
    ],
)
def test_bad_input_gets_one_line_and_no_window(arguments, cause, tmp_path):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, env=environment, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (2, True)


def test_a_net_named_on_the_command_line_reaches_the_station(monkeypatch):
    net, setups = shipped("nets", "predictive.safetensors"), []
    monkeypatch.chdir(net.parent)
    monkeypatch.setattr(application, "new_application", lambda: None)
    monkeypatch.setattr(application, "open_window", lambda session, choice, setup, *_, **__: setups.append(setup))
    monkeypatch.setattr(application, "run", lambda *_: None)
    assert CliRunner().invoke(main.app, ["--net", net.name]).exit_code == 0
    assert [setup.law.net for setup in setups] == [net.resolve()]


def test_nothing_heavy_is_imported_on_the_way_up():
    script = """
import sys, gui.main
assert not {"numpy", "PyQt6", "pydantic"} & set(sys.modules)
import gui.application, gimbal.recording.messages
gui.choice.Choice().setup()
assert not {"numba", "torch", "polars", "matplotlib", "scipy", "av"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_new_window_takes_over_from_one_that_crashed_and_closing_it_ends_the_station(qtbot, small_rig):
    setup = Setup(rig=small_rig)
    first = application.open_window(Session(), Choice(), setup, Hello(setup.identity))
    qtbot.addWidget(first)
    assert (first.banner.kind.text(), first.status.mode.text()) == ("SIMULATED", "STARTING")
    client, video = first.session._client, first.station.video
    qtbot.waitUntil(lambda: video.painted is not None, timeout=PATIENCE_MS)

    def selected():  # on a busy machine the Station may drop a request as late
        QTest.keyClick(video, Qt.Key.Key_S)
        first.session.poll()
        return first.session.snapshot.has_target

    qtbot.waitUntil(selected, timeout=PATIENCE_MS)
    first.session.timer.stop()
    client._channel.close()  # all that a Station sees of a crash

    second = application.open_window(Session(), Choice(), None, Hello(setup.identity))
    qtbot.addWidget(second)
    qtbot.waitUntil(
        lambda: bool(second.session.welcome or second.session.take_over(Hello(setup.identity))), timeout=60_000
    )
    qtbot.waitUntil(lambda: second.station.video.painted is not None, timeout=PATIENCE_MS)
    assert second.session.snapshot.has_target
    second.close()
    assert client._child.process.wait(120) == 0
