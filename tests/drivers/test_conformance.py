"""What every head driver promises, checked through its real client library and its emulator."""

import math
import re
import time
from itertools import pairwise

import pytest

from drivers import DeviceError, HeadCommand
from drivers.emulators import PROTOCOLS

pytestmark = pytest.mark.parametrize("protocol", PROTOCOLS)
ANGLE_STEP = 0.04


def test_opens_at_rest_and_moves_only_once_enabled(make_bench, protocol):
    bench = make_bench(protocol)
    state = bench.run_for(0.07, 10, 5)[-1]
    assert (state.azimuth, state.pitch) == pytest.approx((12, -7), abs=ANGLE_STEP)
    assert (state.enabled, state.homed, state.fault) == (False, True, None)
    assert not bench.motors.has_moved

    bench.head.enable()
    state = bench.run_until(lambda state: state.azimuth > 12.5 and state.pitch < -7.2, 10, -5)
    assert state.enabled
    assert bench.motors.speeds == pytest.approx((10, -5), rel=0.2)
    if protocol != "ads":  # which carries every command at once
        assert (state.sent_azimuth_speed, state.sent_pitch_speed) == pytest.approx(bench.motors.speeds)
        assert state.sent_time < state.time
    bench.run_until(lambda _: bench.motors.speeds[0] < 0 < bench.motors.speeds[1], -10, 5)

    bench.head.disable()
    bench.wait_until_still()
    assert not bench.run_for(0.07, 10, 5)[-1].enabled
    assert not any(bench.motors.speeds)


def test_speeds_are_clamped_and_nonsense_stops(make_bench, protocol):
    bench = make_bench(protocol)
    bench.head.enable()
    bench.run_until(lambda _: all(bench.motors.speeds), -1e12, 1e12)
    assert bench.motors.speeds == pytest.approx((-60, 40), abs=0.01)
    bench.run_until(lambda _: not any(bench.motors.speeds), math.nan, 5)


def test_stop_and_close_stop_the_motors_without_another_exchange(make_bench, protocol):
    bench = make_bench(protocol)
    bench.start_moving()
    bench.emulator.inject("mute")
    for _ in range(20):
        bench.head.stop()
    bench.wait_until_still()
    bench.emulator.heal()

    bench.run_until(lambda _: all(bench.motors.speeds), 10, 5)
    bench.head.close()
    bench.wait_until_still()
    bench.head.close()
    bench.head.stop()
    with pytest.raises(DeviceError):
        bench.head.exchange(HeadCommand())


def test_reports_are_stamped_when_sampled_and_azimuth_is_unwrapped(make_bench, protocol):
    bench = make_bench(protocol, at=(172, 0))
    bench.head.enable()
    states = []
    bench.run_until(lambda state: states.append(state) or state.azimuth > 185, 60, 0)
    assert all(a.time <= b.time and 0 <= b.azimuth - a.azimuth + ANGLE_STEP < 90 for a, b in pairwise(states))
    assert states[-1].time <= time.monotonic()
    # The motors' path is a straight line by now, so the best report lies on it however busy the machine is.
    origin = bench.motors.angles[0] - 60 * bench.motors.time
    assert min(abs(state.azimuth - 60 * state.time - origin) for state in states[len(states) // 2 :]) < 0.5


def test_closed_link_is_a_fault_and_reconnecting_leaves_the_head_stopped(make_bench, protocol):
    bench = make_bench(protocol, timeout_ms=10_000)
    bench.start_moving()
    bench.emulator.inject("closed")
    _, error = bench.run_until_error(10, 5)
    assert "closed" in error
    bench.head.close()
    with pytest.raises(DeviceError):
        bench.head.open()

    bench.emulator.heal()
    bench.head.open()
    bench.wait_until_still()
    state = bench.run_for(0.07, 10, 5)[-1]
    assert (state.enabled, state.fault, any(bench.motors.speeds)) == (False, None, False)
    bench.start_moving()


def test_after_a_cut_cable_the_head_goes_no_further_than_its_settings_say(make_bench, protocol):
    near = {"run_on_ms": 300} if protocol.startswith(("visca", "ptu")) else {}
    bench = make_bench(protocol, patience=3, **({"run_on_ms": 1000} if protocol == "onvif" else near))
    motors, run_on_s = bench.motors, bench.settings.run_on_s * (3 if protocol == "ads" else 1)
    bench.start_moving()
    bench.run_for(0.35, 10, 5)  # past the first goal
    bench.run_until(lambda _: all(motors.speeds), 10, 5)
    bench.emulator.inject("closed")
    cut_at, began = motors.angles[0], time.monotonic()
    assert math.isinf(run_on_s) == (protocol in ("akd", "pelco-d"))
    if math.isinf(run_on_s):
        bench.wait_until(lambda: motors.angles[0] > cut_at + 4)
        assert all(motors.speeds)
        return
    bench.wait_until(lambda: not any(motors.speeds))
    # The PLC's watchdog counts only the time for which its emulator ran.
    late = time.monotonic() - began if protocol == "ads" else 2 * motors.longest_pause
    assert motors.angles[0] - cut_at < 11 * (run_on_s + late) + 0.5


@pytest.mark.parametrize("fault", ["silent", "noise", "cut"])
def test_a_link_without_good_replies_is_a_fault_and_never_an_angle(make_bench, protocol, fault):
    bench = make_bench(protocol, patience=1, opened=False, timeout_ms=400)
    bench.open_patiently()
    bench.emulator.inject(fault)
    states, error = bench.run_until_error()
    assert "\n" not in error
    for state in states:
        assert (state.azimuth, state.pitch) == pytest.approx((12, -7), abs=ANGLE_STEP)


def test_late_replies_are_not_taken_for_new_ones(make_bench, protocol):
    bench = make_bench(protocol, patience=1, timeout_ms=10_000)
    motors = bench.motors
    origin, motors.drift = time.monotonic(), 20  # so each angle tells when it was really read
    states = [bench.run_until(lambda state: state.azimuth > 12.2)]
    bench.emulator.inject("late")
    states += bench.run_for(0.4)
    bench.emulator.heal()
    healed = time.monotonic()
    bench.run_until(lambda state: states.append(state) or state.time > healed)
    assert max(state.time - origin - (state.azimuth - 12) / 20 for state in states) < 0.04


def test_a_lost_reply_is_no_fault(make_bench, protocol):
    bench = make_bench(protocol, timeout_ms=10_000, **({} if protocol == "ads" else {"reply_ms": 60}))
    bench.head.enable()
    bench.emulator.inject("mute")
    bench.run_for(0.15)
    bench.emulator.heal()
    since = time.monotonic()
    assert bench.run_until(lambda state: state.time > since).enabled


def test_a_drive_fault_is_told_in_words_and_needs_a_reset(make_bench, protocol):
    bench = make_bench(protocol, patience=3)
    if "drive-fault" not in bench.emulator.known_faults:
        with pytest.raises(ValueError, match="has no fault"):
            bench.emulator.inject("drive-fault")
        return
    bench.start_moving()
    bench.emulator.inject("drive-fault")
    state = bench.run_until(lambda state: state.fault and not state.enabled, 10, 5)
    assert re.match("azimuth drive: .*(Lag|following) error", state.fault)
    bench.emulator.heal()
    bench.head.reset()
    assert not bench.run_until(lambda state: not state.fault, 10, 5).enabled
    assert not any(bench.motors.speeds)
    bench.start_moving()
    bench.head.disable()
    bench.emulator.inject("not-homed")
    bench.run_until(lambda state: not state.homed)
