import pytest

from drivers import AxisSpec, DeviceError
from drivers.heads.akd import AkdHead


@pytest.mark.parametrize(("fault", "unit"), [("closed", 0), ("silent", 1)])
def test_one_drive_failing_stops_the_other(make_bench, fault, unit):
    bench = make_bench("akd", patience=3)
    bench.start_moving()
    bench.emulator.inject(fault, unit)
    assert bench.run_until_error(10, 5)[1].startswith(("azimuth drive", "pitch drive")[unit])
    bench.wait_until(lambda: bench.motors.speeds[1 - unit] == 0)
    assert bench.motors.speeds[unit] != 0  # an AKD has no watchdog


def test_the_reachable_drive_is_stopped_although_the_other_is_gone(make_bench):
    bench = make_bench("akd")
    bench.start_moving()
    bench.emulator.inject("closed", 0)
    with pytest.raises(DeviceError, match=r"azimuth drive.*cannot connect"):
        bench.build().open()
    bench.wait_until(lambda: bench.motors.speeds[1] == 0)


def test_bytes_scaling_gearing_and_zero(make_bench, monkeypatch):
    bench = make_bench("akd", opened=False, release_on_close=True)
    table, device, requests = bench.emulator.table, bench.emulator.device, set()
    answer = device.answer
    monkeypatch.setattr(device, "answer", lambda request, unit: requests.add(request[2:]) or answer(request, unit))
    bench.head = bench.build(pitch=table["pitch"] | {"gear_ratio": 2, "zero": 1}, release_on_close=True)
    bench.head.open()
    bench.head.enable()
    assert bench.run_for(0.01)[-1].pitch == pytest.approx(-7 / 2 - 1, abs=0.001)
    bench.run_until(lambda _: all(bench.motors.speeds), -10, 3)
    assert bench.motors.speeds == pytest.approx((-10, 6), abs=0.001)
    assert bytes.fromhex("0000 000B 01 10 0354 0002 04 FFFF8E39") in requests
    assert bytes.fromhex("0000 0006 01 03 024C 0004") in requests

    bench.head.disable()
    assert device.active == [True, True]  # they hold the camera up
    bench.head.close()
    assert device.active == [False, False]


@pytest.mark.parametrize(
    ("registers", "words"), [({"mode": 226}, r"DRV\.OPMODE.*WorkBench"), ({"fault": 2}, "register 2 ")]
)
def test_a_wrong_mode_or_register_is_named(make_bench, registers, words):
    with pytest.raises(DeviceError, match=words):
        make_bench("akd", registers=registers)


def test_a_speed_that_overflows_its_register_is_refused():
    drive = {"host": "192.0.2.1", "counts_per_turn": 2**32}
    settings = AkdHead.Settings(azimuth=drive, pitch=drive | {"host": "192.0.2.2"})
    axis = AxisSpec(limits="continuous", max_speed=200, max_acceleration=100)
    with pytest.raises(ValueError, match="32 bits"):
        AkdHead(settings, axis, axis)


def test_counts_per_turn_must_be_what_the_drive_is_scaled_to(make_bench):
    bench = make_bench("akd", opened=False)
    pitch = bench.emulator.table["pitch"] | {"counts_per_turn": 360_000}
    with pytest.raises(DeviceError, match=r"pitch drive.*PSCALE is 20.*counts_per_turn"):
        bench.build(pitch=pitch).open()
    bench.head = bench.build(pitch=pitch | {"speed_counts_per_turn": 60_000})
    bench.head.open()


def test_a_home_that_was_found_is_not_enough_and_a_drive_that_drops_out_says_what_to_check(make_bench):
    bench = make_bench("akd")
    bench.emulator.inject("not-homed")
    assert bench.emulator.device._values(0)[268] == 0b010
    bench.run_until(lambda state: not state.homed)
    bench.start_moving()
    bench.emulator.device.active[1] = False
    assert "pitch drive: it switched off; check safe torque off" in bench.run_until(lambda s: s.fault, 10, 5).fault
