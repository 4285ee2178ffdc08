"""The Station in its own process, in real time. Waits are long because the machine may be busy."""

import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing
from dataclasses import replace

import pytest

from gimbal.messages.modes import Mode
from gimbal.platform.doors import Door, knock
from gimbal.platform.processes import Channel, in_thread
from gimbal.safety.cones import keep_outs
from gimbal.station import server
from gimbal.station.calls import Heartbeat, Hello, Stamped
from gimbal.station.requests import Acquire, Answer, Arm, FollowCue, GoTo, GoToPlace, Jog, Resume, RunJob, Select
from gimbal.station.setup import ONLY_JOGS, Setup
from gui.client import StationClient

GIMBAL_STOP = [sys.executable, "-c", "from gimbal.cli.main import main; main()", "stop"]


def wait_for(client, condition, nudge=None, seconds=200):
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        assert not client.failure
        for snapshot in client.poll():
            if condition(snapshot):
                return snapshot
            if nudge:
                client.send(Arm() if snapshot.mode == Mode.DISARMED else nudge)
        time.sleep(0.01)
    pytest.fail("the station never got there")


@pytest.fixture(autouse=True)
def own_group(monkeypatch):
    monkeypatch.setenv("GIMBAL_GROUP", uuid.uuid4().hex)


def test_a_new_window_takes_over_from_a_crashed_one(small_rig):
    first = StationClient.launch(Setup(rig=small_rig), grace_s=30)
    try:
        snapshot = wait_for(first, lambda s: s.head and s.frame and s.head.azimuth_speed > 1, Jog(2, 0))
        assert first.welcome.ring.read(snapshot.frame).image.shape == (240, 320)
        first._channel.close()
        give_up = time.monotonic() + 30
        while not (second := StationClient.attach(Hello(None))):
            assert time.monotonic() < give_up
        assert second.welcome.simulated
        wait_for(second, lambda s: abs(s.head.azimuth_speed) < 0.01)
        second.send(RunJob("no such job"))
        wait_for(second, lambda s: s.job and s.job.outcome == "failed", RunJob("no such job"))
        second.close()
        assert first._child.process.wait(30) == 0
    finally:
        first._child.close(patience=0)


def test_a_station_left_without_a_window_ends(small_rig):
    client = StationClient.launch(Setup(rig=small_rig), grace_s=0.5)
    try:
        wait_for(client, lambda s: s.head)
        client._channel.close()
        assert client._child.process.wait(30) == 0
        assert StationClient.attach(Hello(None)) is None
    finally:
        client._child.close(patience=0)


def test_a_bad_setup_comes_back_as_words(small_rig):
    client = StationClient.launch(Setup(rig=small_rig, scenario="nowhere"))
    client._child.process.wait(200)
    client.poll()
    assert "nowhere: no such file" in client.failure


def test_gimbal_stop_disarms_a_station_and_ends_one_without_a_window(small_rig):
    client = StationClient.launch(Setup(rig=small_rig), grace_s=600)
    try:
        wait_for(client, lambda s: s.mode.armed, Jog())
        with subprocess.Popen(GIMBAL_STOP, stdout=subprocess.PIPE, text=True) as stop:
            assert not wait_for(client, lambda s: any("gimbal stop" in event.text for event in s.events)).mode.armed
            assert stop.stdout.read() == "Stopped paper (SIMULATED).\n"
        client._channel.close()
        subprocess.run(GIMBAL_STOP, check=False)
        assert client._child.process.wait(60) == 0
        assert subprocess.check_output(GIMBAL_STOP, text=True) == "No station is running.\n"
    finally:
        client._child.close(patience=0)


def endless_job(station, job, report, ask):
    while True:
        yield None


@pytest.fixture
def in_process(operate):
    """A server round a lock-step Station, and the window's end of its channel."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs, closing(Door()) as door:
        op = operate(recordable=True)
        op.station.devices = replace(op.station.devices, door=door)
        yield op, server.Server(op.station, Channel(theirs), endless_job, grace_s=600), Channel(ours)


@pytest.mark.parametrize(
    ("meanwhile", "identity", "taken_over"),
    [
        ("window beats", None, False),
        ("caller leaves", None, False),
        ("", "simulated ptz", False),
        ("", "ads://192.0.2.1:48898", False),
        ("", "simulated paper", True),
        ("", None, True),
    ],
)
def test_a_window_takes_over_only_a_station_of_its_rig_that_has_none(in_process, meanwhile, identity, taken_over):
    _, serving, window = in_process
    (caller,) = knock()
    caller.send(Hello(identity))
    if meanwhile:
        caller.close() if meanwhile == "caller leaves" else window.send(Heartbeat())
    serving._heard_at -= 5
    serving.cycle()
    window.receive()
    assert window.closed == taken_over


def test_acquiring_takes_the_head_over_from_a_job(in_process, monkeypatch):
    op, serving, window = in_process
    monkeypatch.setattr(server, "_UNRESPONSIVE_S", 600)
    for request in (Arm(), RunJob("any"), Acquire()):
        window.send(Stamped(time.monotonic() + 600, request))
        serving.cycle()
        serving.cycle()
    assert (serving.job.outcome, op.station.mode) == ("cancelled", Mode.DISARMED)


def test_a_job_waits_for_the_answer_to_its_question(in_process, monkeypatch):
    def asking(station, job, report, ask):
        answer = in_thread(lambda: ask("Did it turn?"))
        while not answer.done():
            yield None
        return repr(answer.result())

    _, serving, window = in_process
    monkeypatch.setattr(server, "_UNRESPONSIVE_S", 600)
    serving._jobs = asking
    window.send(Stamped(time.monotonic() + 600, RunJob("teach")))
    while not (serving.job and serving.job.asks):
        serving.cycle()
    assert serving.job.text == "Did it turn?"
    window.send(Stamped(time.monotonic() + 600, Answer(yes=False)))
    while serving.job.outcome == "running":
        serving.cycle()
    assert serving.job.text == "False"


def test_with_the_limits_lifted_only_a_jog_moves_the_head(in_process, monkeypatch):
    op, serving, window = in_process
    op.station.setup = op.station.setup.with_limits_lifted()
    monkeypatch.setattr(server, "_UNRESPONSIVE_S", 600)
    op.station.require(Arm())
    for request in (GoTo(1, 1), GoToPlace(1, 1, 1), Select((9, 9)), Acquire(), Resume(), FollowCue(), RunJob("sweep")):
        op.station.note("notice", "")
        window.send(Stamped(time.monotonic() + 600, request))
        serving.cycle()
        assert (op.station.message, op.station.mode, serving.job) == (ONLY_JOGS, Mode.MANUAL, None)
    assert op.station.request(Jog(1, 0)) is None


def test_lifted_limits_leave_the_keep_outs_and_the_suns_standing(small_rig):
    cone = {"name": "mast", "azimuth": 20, "pitch": 10, "radius": 5}
    rig = small_rig.changed({"keep_out": [cone], "alignment": {"heading": 0, "latitude": 0.1, "longitude": 0.1}})
    noon = 1.8e9 + 4 * 3600
    cones = keep_outs(Setup(rig=rig).with_limits_lifted().rig, noon, None)
    assert (cones, [each.name for each in cones]) == (keep_outs(rig, noon, None), ["mast", "the sun"])


def test_lifted_limits_do_not_outlive_their_window(in_process):
    op, serving, _ = in_process
    op.station.setup = op.station.setup.with_limits_lifted()
    op.station.require(Arm())
    (caller,) = knock()
    caller.send(Hello(None))
    serving._heard_at -= 5
    serving.cycle()
    assert (serving.finished, op.station.mode, caller.receive()) == (True, Mode.DISARMED, [])
