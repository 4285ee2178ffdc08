import random
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from drivers import AxisSpec, DeviceError, HeadCommand
from drivers.emulators import PROTOCOLS
from drivers.heads.goals import Goal
from drivers.heads.pelco_d import PelcoDHead
from drivers.heads.positions import Angles, report
from drivers.heads.ptu import PtuHead
from drivers.heads.visca import ViscaHead
from drivers.heads.wire import SerialWire

BOUNDED = (AxisSpec(limits=(-20, 15), max_speed=60, max_acceleration=200),) * 2
AXIS = AxisSpec(limits=(-170, 170), max_speed=100, max_acceleration=100, speeds=range(1, 21))
PELCO_AXIS = AXIS.model_copy(update={"speeds": tuple(range(1, 65))})
PELCO = PelcoDHead(PelcoDHead.Settings(port="unused"), PELCO_AXIS, PELCO_AXIS)
VISCA = ViscaHead(ViscaHead.Settings(port="unused", degrees_per_count=0.075), AXIS, AXIS)
PTU = PtuHead(PtuHead.Settings(port="unused"), AXIS, AXIS)
REPLIES = [
    (PELCO, bytes.fromhex("FF 01 00 59 23 28 A5"), {0: 90}),
    (VISCA, bytes.fromhex("90 50 00 08 0D 0B 0F 0E 07 00 FF"), {0: 170.025, 1: -30}),
    (PTU, b"* -1234\r\n", {0: -1234}),
]


def readings(head, received):
    found = (head._queries()[0].read(packet) for packet in head.split(received)[0])
    return [reading for reading in found if reading is not None]


@pytest.mark.parametrize(
    ("head", "speeds", "expected"),
    [
        (PELCO, (0x21, 0), "FF 01 00 02 20 00 23"),
        (PELCO, (-0x24, 0), "FF 01 00 04 23 00 28"),
        (PELCO, (0, 0x24), "FF 01 00 08 00 23 2C"),
        (PELCO, (0, -0x24), "FF 01 00 10 00 23 34"),
        (PELCO, (0x21, 0x11), "FF 01 00 0A 20 10 3B"),
        (PELCO, (0.4, 0), "FF 01 00 00 00 00 01"),
        (VISCA, (0, 0), "81 01 06 01 01 01 03 03 FF"),
        (VISCA, (5, 3), "81 01 06 01 05 03 02 01 FF"),
    ],
)
def test_moves_are_the_published_bytes(head, speeds, expected):
    assert head._move(*speeds) == bytes.fromhex(expected)


def test_queries_are_the_published_bytes():
    assert [query.request.hex() for query in PELCO._queries()] == ["ff010051000052", "ff010053000054"]
    assert VISCA._queries()[0].request.hex() == "81090612ff"


@pytest.mark.parametrize(("head", "reply", "angles"), REPLIES)
def test_a_cut_off_reply_is_no_angle_and_does_not_spoil_the_next(head, reply, angles):
    for length in range(len(reply) - 2):
        assert readings(head, reply[:length]) == []
        assert readings(head, reply[:length] + reply) == [pytest.approx(angles)]


@pytest.mark.parametrize("head", [PELCO, VISCA, PTU])
def test_random_bytes_are_no_angle(head):
    assert readings(head, random.Random(0).randbytes(100_000)) == []


@given(st.sampled_from(REPLIES), st.data())
def test_damaged_replies_never_crash_a_parser(case, data):
    head, reply, _ = case
    received = bytes(data.draw(st.lists(st.sampled_from(reply) | st.integers(0, 255), max_size=40)))
    packets, rest = head.split(reply[:2] + received)
    assert (reply[:2] + received).endswith(rest)
    for packet in packets:
        head._refusal(packet), head._is_acknowledgement(packet), head._fence().read(packet), readings(head, packet)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_random_bytes_never_crash_an_emulator(make_bench, protocol):
    device, rng = make_bench(protocol, opened=False).emulator.device, random.Random(0)
    for _ in range(2000):
        request = rng.randbytes(rng.randint(1, 60))
        assert 0 <= device.request_length(request) <= len(request)
        device.answer(request, 0)
    assert not any(device.plant.speeds)


def test_an_impossible_angle_is_dropped_unless_it_is_confirmed():
    angles = Angles(AXIS, zero=0)
    for when, angle in [(0.0, 99), (0.02, 10), (0.04, 10), (0.06, 77), (0.08, 11)]:
        angles.add(when, angle)
    assert (angles.at(0.0), angles.at(0.06)) == pytest.approx((10, 10.5))
    angles.add(0.10, 50)
    angles.add(0.12, 50)
    assert angles.at(0.12) == 50


@given(st.floats(-170, 170), st.floats(-100, 100))
def test_turns_are_counted_and_axes_read_in_turn_share_one_time(start, speed):
    axes = (Angles(AXIS, zero=30, wraps=True), Angles(AXIS, zero=0))
    axes[0].add(-0.01, (start + 30) % 360)
    for step in range(200):
        when = step * 0.05
        axes[0].add(when, (start + 30 + speed * when) % 360)
        axes[1].add(when + 0.025, when + 0.025)
    state = report(axes, enabled=True)
    assert (state.azimuth, state.pitch) == pytest.approx((start + speed * state.time, state.time))
    assert state.interpolated_axis == 1


def test_zero_and_counting_direction_can_be_set(make_bench):
    state = make_bench("pelco-d", azimuth_zero=350, pitch_zero=10, tilt_counts_down=False).run_for(0)[-1]
    assert (state.azimuth, state.pitch) == pytest.approx((22, -3))


def test_a_head_without_positions_still_moves(make_bench):
    for protocol in ("pelco-d", "visca"):
        bench = make_bench(protocol, blind=True)
        bench.start_moving()
        assert bench.run_for(0.05)[-1].azimuth is None
        bench.head.stop()
        bench.wait_until_still()


def test_no_more_is_written_than_the_line_can_carry(make_bench, monkeypatch):
    bench, written, write = make_bench("pelco-d"), bytearray(), SerialWire.write
    monkeypatch.setattr(SerialWire, "write", lambda wire, data: written.extend(data) or write(wire, data))
    bench.head.enable()
    start = time.monotonic()
    for speed in range(1, 13):
        bench.head.exchange(HeadCommand(azimuth_speed=speed))
    for _ in range(100):
        bench.head.stop()
    assert len(written) <= (time.monotonic() - start) * 960 + 2 * 7


def test_a_refused_speed_stops_the_head(make_bench):
    bench = make_bench("visca")
    bench.start_moving()
    del bench.emulator.device.speed_tables[0][15:]
    assert "speed table" in bench.run_until_error(60, 0)[1]
    bench.wait_until_still()


def test_a_ptu_is_kept_within_its_own_speed_limits(make_bench):
    bench = make_bench("ptu", opened=False)
    bench.emulator.device.slowest_steps = 100
    bench.head.open()
    bench.head.enable()
    bench.run_until(lambda _: any(bench.motors.speeds), 0.2, -0.5)
    assert bench.motors.speeds == pytest.approx((0, -0.643), abs=0.001)
    bench.head.close()
    bench.axes = (AXIS, AXIS)
    with pytest.raises(DeviceError, match=r"azimuth\.max_speed be 60"):
        bench.build().open()


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(ValueError, match="1 to 24 speeds, not 64"):
        ViscaHead(ViscaHead.Settings(port="unused", degrees_per_count=1), PELCO_AXIS, AXIS)
    with pytest.raises(ValidationError, match="degrees_per_count is missing"):
        ViscaHead.Settings(port="unused")
    with pytest.raises(ValidationError, match="either port"):
        ViscaHead.Settings()
    (tmp_path / "file").touch()
    for name, words in (("absent", "No such file"), ("file", "not a serial port")):
        with pytest.raises(DeviceError, match=words):
            PtuHead(PtuHead.Settings(port=str(tmp_path / name)), AXIS, AXIS).open()


def test_a_goal_is_kept_while_it_serves_and_stays_within_the_travel():
    angles = Angles(AXIS, zero=0)
    goal = Goal(AXIS, angles, run_on_s=0.3)

    def needed(when, angle, speed):
        angles.add(when - 0.01, angle)
        angles.add(when, angle)
        goal.sent(goal.needed(speed, when, 0.0), speed)
        return goal.angle

    assert needed(0.0, 0, 10) == needed(0.1, 1, 10) == 3.5  # 0.3 s ahead, and room to brake
    assert needed(0.2, 2, 10) == 5.5
    assert needed(0.3, 3, 2) == pytest.approx(3.62)
    assert needed(0.4, 3.2, 0) == needed(0.5, 3.3, 0) == 3.2
    assert needed(1.0, 169, 10) == 170
    assert (needed(2.0, 175, 10), needed(3.0, 175, -10)) == (175, 171.5)


def test_visca_goals_are_the_published_bytes_and_a_stop_cancels_them():
    settings = ViscaHead.Settings(port="unused", degrees_per_count=0.075, pan_counts_left=True)
    head = ViscaHead(settings, AXIS, AXIS)
    assert head._move_to((5, 0), [-0x08DB, -400], [True, True]).hex() == "810106020501" + "00080d0b0f0e0700ff"
    assert head._halt().hex() == "8121ff8122ff" + "8101060101010303ff"


@pytest.mark.parametrize("protocol", ["visca-tcp", "ptu"])
def test_goals_end_at_the_rigs_limits_whatever_the_zero(make_bench, protocol):
    bench = make_bench(protocol, axes=BOUNDED, azimuth_zero=-1)
    bench.head.enable()
    bench.run_until(lambda state: state.azimuth > 14.9 and not any(bench.motors.speeds), 4, 0)
    assert bench.motors.angles == pytest.approx([14, -7], abs=0.1 + 10 * bench.motors.longest_pause)


@pytest.mark.parametrize("protocol", ["visca-tcp", "ptu"])
def test_bare_speeds_can_be_asked_for_and_are_known_to_run_on(make_bench, protocol):
    bench = make_bench(protocol, self_limiting=False, run_on_ms=100)
    bench.start_moving()
    bench.wait_until(lambda: bench.motors.angles[0] > 15)
    assert all(bench.motors.speeds) and bench.settings.run_on_s == float("inf")
    bench.head.stop()
    bench.wait_until_still()


def test_visca_with_five_digits_on_both_axes(make_bench):
    bench = make_bench("visca-udp", opened=False, pan_digits=5, tilt_digits=5)
    bench.emulator.device.digits = 5
    bench.head.open()
    assert bench.run_for(0)[-1].pitch == pytest.approx(-7)
    bench.start_moving()


def test_visca_needs_no_reply_from_a_camera_that_gives_none(make_bench):
    bench = make_bench("visca-udp", blind=True, opened=False, timeout_ms=50)
    bench.emulator.inject("mute")
    with pytest.raises(DeviceError, match="acknowledges = false"):
        bench.head.open()
    bench.head = bench.build(acknowledges=False, timeout_ms=50)
    bench.head.open()
    bench.start_moving()
    assert bench.run_for(0.1, 10, 5)[-1].enabled


def test_visca_listens_on_sonys_port_and_says_when_that_is_taken(make_bench):
    assert ViscaHead.Settings(host="192.0.2.30", degrees_per_count=1).local_port == 52381
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match=r"local_port \d+ is in use"):
            make_bench("visca-udp", local_port=other.getsockname()[1])


def test_pelco_d_leaves_80_ms_after_a_move_but_a_stop_does_not_wait(make_bench, monkeypatch):
    bench, writes, write = make_bench("pelco-d", opened=False), [], SerialWire.write
    del bench.emulator.table["pause_ms"]
    bench.head = bench.build()
    bench.head.open()
    monkeypatch.setattr(SerialWire, "write", lambda *call: writes.append((time.monotonic(), call[1])) or write(*call))
    bench.head.enable()
    bench.run_until(lambda _: any(data[3] == 0x02 for _, data in writes[:-1]), 10, 0)
    moved = next(index for index, (_, data) in enumerate(writes) if data[3] == 0x02)
    assert writes[moved + 1][0] - writes[moved][0] > 0.06
    bench.run_until(lambda _: writes[-1][1][3] == 0x04, -10, 0)
    bench.head.stop()
    assert writes[-1][1][3] == 0


def test_a_ptu_that_hits_its_end_is_lost_until_it_has_found_its_zero(make_bench):
    bench = make_bench("ptu", axes=BOUNDED)
    bench.start_moving()
    bench.emulator.device.unasked = b"!T"
    state = bench.run_until(lambda state: state.fault, 1, 1)
    assert ("pitch axis hit its end" in state.fault, state.homed, state.enabled) == (True, False, False)
    bench.wait_until_still()
    bench.head.open()
    bench.head.reset()
    bench.head.enable()
    assert bench.run_for(0.05, 1, 1)[-1].fault and not any(bench.motors.speeds)

    bench.motors.angles = [0.0, 0.0]
    bench.run_until(lambda state: state.azimuth == state.pitch == 0)
    bench.head.reset()
    assert bench.run_for(0)[-1].homed
    assert PTU.split(b"* 1\r\n!P!") == ([b"!P", b"* 1"], b"!")


def test_a_ptu_that_turns_without_end_may_pass_its_sensor(make_bench):
    bench = make_bench("ptu")
    bench.emulator.device.unasked = b"!P"
    bench.run_until(lambda _: not bench.emulator.device.unasked)
    since = time.monotonic()
    assert not bench.run_until(lambda state: state.time > since).fault


@pytest.mark.parametrize(
    ("mode", "change", "words"),
    [
        ("LD", {}, "limits are off.*send it LE"),
        ("LE", {"limits": (-20, 30)}, r"-22.00° to 17.00°.*azimuth\.limits"),
        ("LE", {"max_acceleration": 250}, r"azimuth\.max_acceleration be 200"),
    ],
)
def test_a_ptu_that_cannot_do_what_the_rig_counts_on_is_refused(make_bench, mode, change, words):
    bench = make_bench("ptu", axes=BOUNDED, opened=False)
    bench.emulator.device.limit_mode = mode
    bench.axes = (BOUNDED[0].model_copy(update=change), BOUNDED[1])
    with pytest.raises(DeviceError, match=words):
        bench.build().open()


def test_a_ptu_gets_the_rigs_limits_only_for_as_long_as_it_is_open(make_bench):
    bench = make_bench("ptu", axes=BOUNDED)
    device = bench.emulator.device
    assert (device.limit_mode, device.user_limits) == ("LU", [[-3111, 2333]] * 2)
    bench.head.close()
    bench.wait_until(lambda: (device.limit_mode, device.user_limits) == ("LE", [[0, 0]] * 2))
    device.has_user_limits = False
    bench.head = bench.build()
    bench.head.open()
    assert device.limit_mode == "LE"
