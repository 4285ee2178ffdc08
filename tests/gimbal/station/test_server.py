"""The Station in its own process, in real time. Waits are long because the machine may be busy."""

import socket
import time
import uuid
from contextlib import ExitStack, closing

import pytest

from gimbal.messages.modes import Mode
from gimbal.platform.processes import Channel
from gimbal.station import server
from gimbal.station.requests import Acquire, Arm, Jog, RunJob
from gimbal.station.setup import Setup
from gui.client import Heartbeat, Hello, Stamped, StationClient, addresses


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


@pytest.fixture
def name():
    return f"gimbal-test-{uuid.uuid4()}"


def test_a_new_window_takes_over_from_a_crashed_one(small_rig, name):
    first = StationClient.launch(Setup(rig=small_rig), name, grace_s=30)
    try:
        snapshot = wait_for(first, lambda s: s.head and s.frame and s.head.azimuth_speed > 1, Jog(2, 0))
        assert first.welcome.ring.read(snapshot.frame).image.shape == (240, 320)
        first._channel.close()
        give_up = time.monotonic() + 30
        while not (second := StationClient.attach(name)):
            assert time.monotonic() < give_up
        assert second.welcome.simulated
        wait_for(second, lambda s: abs(s.head.azimuth_speed) < 0.01)
        second.send(RunJob("no such job"))
        wait_for(second, lambda s: s.job and s.job.outcome == "failed", RunJob("no such job"))
        second.close()
        assert first._child.process.wait(30) == 0
    finally:
        first._child.close(patience=0)


def test_a_station_left_without_a_window_ends(small_rig, name):
    client = StationClient.launch(Setup(rig=small_rig), name, grace_s=0.5)
    try:
        wait_for(client, lambda s: s.head)
        client._channel.close()
        assert client._child.process.wait(30) == 0
        assert StationClient.attach(name) is None
    finally:
        client._child.close(patience=0)


def test_a_bad_setup_comes_back_as_words(small_rig, name):
    client = StationClient.launch(Setup(rig=small_rig, scenario="nowhere"), name)
    client._child.process.wait(200)
    client.poll()
    assert "nowhere: no such file" in client.failure


@pytest.fixture
def in_process(operate, name):
    """A server round a lock-step Station, and the window's end of its channel."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs, closing(server._listen(name)) as listener:
        op = operate(recordable=True)
        yield op, server._Server(op.station, Channel(theirs), listener, grace_s=600), Channel(ours)


@pytest.mark.parametrize("caller_gave_up", [False, True])
def test_a_busy_station_keeps_its_window_when_another_calls(in_process, name, caller_gave_up):
    op, serving, window = in_process
    with ExitStack() as stack:
        connection = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        connection.connect(addresses(name)[0])
        Channel(connection).send(Hello(simulated_only=False))
        stack.close() if caller_gave_up else window.send(Heartbeat())
        serving._heard_at -= 5
        op.station.cycle()
        window.receive()
        assert not window.closed


def test_acquiring_takes_the_head_over_from_a_job(in_process, monkeypatch):
    op, serving, window = in_process

    def job(station, _report):
        window.send(Stamped(time.monotonic() + 600, Acquire()))
        station.cycle()
        return "It ran on."

    monkeypatch.setattr(server, "_UNRESPONSIVE_S", 600)
    monkeypatch.setattr(server, "find_job", lambda _: job)
    serving._run_job(RunJob("any"))
    assert (serving._job.outcome, op.station.mode) == ("cancelled", Mode.DISARMED)
