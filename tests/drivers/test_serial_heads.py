import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from drivers import AxisSpec, DeviceError, HeadCommand
from drivers.emulators import PROTOCOLS
from drivers.heads.pelco_d import PelcoDHead
from drivers.heads.positions import Angles, report
from drivers.heads.ptu import PtuHead
from drivers.heads.visca import ViscaHead
from drivers.heads.wire import SerialWire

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


def test_visca_reports_the_zoom(make_bench):
    bench = make_bench("visca-udp", zoom_table=[[0, 4], [0x4000, 64]])
    bench.emulator.device.zoom_position = 0x2000
    bench.run_until(lambda state: state.focal_length_mm == pytest.approx(16))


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
