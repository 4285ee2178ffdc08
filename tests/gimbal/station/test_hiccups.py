"""Deadlines for stopping, and the shot going on afterwards, on a stepped clock with the real time limits."""

import math
from dataclasses import replace

import pytest

from drivers import DeviceError, HeadCommand
from drivers.emulators.plc_program import PlcProgram
from drivers.plc import layout
from gimbal.messages.modes import Mode
from gimbal.sim import plant
from gimbal.station import drive
from gimbal.station.requests import Acquire, Arm, GoTo, Jog, Release, Reset, Restart, Resume, Select, Stop

DEADLINE_S = 0.25


def told_to_stop_by(op, time):
    """The drive's set speed is zero, allowing for its own delay."""
    axis = op.sim._machine.axes[0]
    last = axis.knots[axis.newest % plant.HISTORY]
    return last.set_speed == 0 and last.time - axis.delay <= time


def stall(op, seconds):
    op.station.clock.sleep(seconds)


def cut_link(op, seconds):
    op.sim.cut_link(seconds)
    op.wait(seconds)


@pytest.fixture
def op(operate):
    op = operate()
    op.track(3)
    assert op.speed > 1
    return op


def test_a_stalled_loop_stops_the_head_in_time(op):
    op.station.clock.sleep(0.17)
    assert not told_to_stop_by(op, op.station.clock.now())
    op.station.clock.sleep(DEADLINE_S - 0.17)
    assert told_to_stop_by(op, op.station.clock.now())


def test_the_plcs_watchdog_stops_the_head_in_time_when_nothing_reaches_it(small_rig):
    plc = PlcProgram(small_rig.head.axes)
    for axis in plc.axis_statuses:
        axis.nFlags = layout.READY | layout.HOMED
    for counter, speed in enumerate((0, 0, 5), 1):
        fields = {"nCounter": counter, "nArmCode": 1, "nFlags": layout.ENABLE, "nVersion": layout.VERSION}
        plc.command = layout.Command(nAzimuthSpeed=round(speed * layout.COUNTS_PER_DEGREE), **fields)
        speeds = plc.cycle(0.002)
    assert speeds[0] == 5
    assert next(n for n in range(1, 1000) if not any(plc.cycle(0.002))) * 0.002 <= DEADLINE_S


@pytest.mark.parametrize("hiccup", [stall, cut_link])
@pytest.mark.parametrize("seconds", [0.2, 0.4, 1.6])
def test_the_shot_goes_on_after_a_short_hiccup(op, hiccup, seconds):
    hiccup(op, seconds)
    op.wait(2.5)
    assert (op.station.mode, math.hypot(*op.offset) < 3) == (Mode.TRACKING, True)
    assert op.events("notice")[-1].endswith("That has cleared; the shot goes on.")
    assert (len(op.events("hiccup")), op.events("fault")) == (1, [])


def test_the_shot_goes_on_after_the_plcs_watchdog(op, monkeypatch):
    head = op.station.devices.link._keeper._head
    exchange, enable, tripped = head.exchange, head.enable, [True]

    def with_watchdog(command):
        if not tripped:
            return exchange(command)
        return replace(exchange(HeadCommand()), enabled=False, fault="the watchdog stopped it", timed_out=True)

    monkeypatch.setattr(head, "exchange", with_watchdog)
    monkeypatch.setattr(head, "enable", lambda: tripped.clear() or enable())
    op.wait(1)
    assert (op.station.mode, op.events("hiccup")) == (Mode.TRACKING, ["the watchdog stopped it"])
    assert math.hypot(*op.offset) < 3


def waits_for_the_operator(op):
    op.wait(1)
    return not op.station.mode.armed and op.speed < 0.01


@pytest.mark.parametrize("hiccup", [stall, cut_link])
def test_a_long_hiccup_waits_for_the_operator(op, hiccup):
    hiccup(op, 2.1)
    assert waits_for_the_operator(op)
    assert op.station.message.endswith("That has cleared; arm to go on.")
    assert op.station.request(Arm()) is op.station.request(Resume()) is None


@pytest.mark.parametrize(("limit", "seconds", "goes_on"), [(0, 0.2, False), (5, 3, True)])
def test_the_rig_file_says_how_long_is_long(operate, limit, seconds, goes_on):
    op = operate({"head.resume_within_s": limit}, scenario="still")
    op.track(0.5)
    stall(op, seconds)
    op.wait(1)
    assert op.station.mode.following == goes_on


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.parametrize("veto", [Stop(), Release(), "drive fault", "sleep"])
def test_nothing_resumes_after_a_veto(op, veto, noticed, monkeypatch):
    op.sim.cut_link(0.5)
    op.wait(0.1) if noticed else stall(op, 0.3)
    if veto == "sleep":
        monkeypatch.setattr(drive, "asleep_s", lambda: 1e9)
    else:
        op.sim.fault_head() if isinstance(veto, str) else op.station.require(veto)
    op.wait(0.5)
    assert waits_for_the_operator(op)


@pytest.mark.parametrize("asked", [Jog(5, 0), GoTo(60, 10)])
def test_manual_motion_does_not_resume(operate, asked):
    op = operate()
    op.station.require(Arm())
    op.wait(0.2, holding=asked)
    stall(op, 0.3)
    assert waits_for_the_operator(op)


def test_acquisition_outlives_a_hiccup(operate):
    op = operate(scenario="weave")
    for request in (Arm(), Acquire()):
        op.station.require(request)
    op.wait(0.2)
    stall(op, 0.4)
    op.station.require(Restart())
    op.wait(3)
    assert (op.station.mode, math.hypot(*op.offset) < 15) == (Mode.TRACKING, True)


@pytest.mark.parametrize("failure", ["lose_video", "freeze_video"])
@pytest.mark.parametrize("seconds", [0.2, 1.0])
def test_a_gap_in_the_video_is_a_hidden_target(op, failure, seconds):
    first = len(op.cycles)
    getattr(op.sim, failure)(seconds)
    op.wait(seconds + 1.5)
    assert {cycle.mode for cycle in op.cycles[first:]} <= {Mode.TRACKING, Mode.COASTING}
    assert min(abs(cycle.command.azimuth_speed) for cycle in op.cycles[first : first + 15]) > 0.5
    assert (op.station.mode, math.hypot(*op.offset) < 3) == (Mode.TRACKING, True)


def test_without_video_the_head_coasts_but_does_not_search(op):
    op.sim.lose_video()
    op.wait(3)
    rested = op.angles
    op.wait(10)
    assert op.angles == pytest.approx(rested, abs=0.01)
    assert (op.station.mode, "no video" in op.station.message) == (Mode.MANUAL, True)


def test_a_drive_that_refuses_to_switch_on_is_a_fault_that_outlasts_its_cause(op, monkeypatch):
    def refuse():
        raise DeviceError("it does not switch on")

    with monkeypatch.context() as patch:
        patch.setattr(op.station.devices.link._keeper._head, "enable", refuse)
        stall(op, 0.3)
        op.wait(0.5)
    assert waits_for_the_operator(op)
    assert (op.station.mode, "does not switch on" in op.station.message) == (Mode.FAULT, True)
    op.station.require(Reset())
    op.wait(0.1)
    assert op.station.mode == Mode.DISARMED


def test_an_outage_is_named_and_nothing_is_followed_blind(op):
    op.sim.lose_video(12)
    op.wait(11)
    for request in (Resume(), Select((100, 100, 20, 20), op.station.feed.newest.index)):
        assert op.station.request(request) == "No video is arriving."
    op.wait(1.5)
    assert {"No video is arriving.", "The video is back."} <= set(op.events("notice"))
