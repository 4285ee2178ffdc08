import pytest
from pydantic import ValidationError

from drivers import AxisSpec, DeviceError, HeadCommand
from drivers.heads.ads import AdsSettings
from drivers.plc import layout

NOT_A_PLC = {"host": "192.0.2.1", "net_id": "192.0.2.1.1.1"}


def test_the_watchdog_stops_an_unfed_head_and_shows_as_a_fault(make_bench):
    bench = make_bench("ads", patience=5)
    bench.start_moving()
    bench.wait_until_still()
    state = bench.run_for(0.05, 10, 5)[-1]
    assert "watchdog" in state.fault
    assert (state.enabled, any(bench.motors.speeds)) == (False, False)
    bench.start_moving()
    assert bench.head.exchange(HeadCommand()).fault is None


def test_a_disabled_head_that_is_not_fed_is_no_fault(make_bench):
    bench = make_bench("ads", patience=5)
    bench.head.enable()
    bench.head.disable()
    bench.run_until(lambda _: bench.motors.trigger, trigger=True)
    bench.wait_until(lambda: not bench.motors.trigger)  # the watchdog's time is up
    assert bench.head.exchange(HeadCommand()).fault is None


def test_an_unhomed_head_says_so_and_only_creeps(make_bench):
    bench = make_bench("ads")
    bench.emulator.inject("not-homed")
    bench.head.enable()
    assert not bench.run_until(lambda _: any(bench.motors.speeds), 30, -30).homed
    assert bench.motors.speeds == (5, -5)


@pytest.mark.parametrize(
    ("settings", "words"), [({"status_symbol": "MAIN.stOther"}, "symbol is missing"), ({"ams_port": 801}, "ams_port")]
)
def test_wrong_settings_are_named(make_bench, settings, words):
    with pytest.raises(DeviceError, match=words):
        make_bench("ads", **settings)


def test_other_structures_are_refused_before_anything_is_written(make_bench):
    bench = make_bench("ads", opened=False)
    bench.emulator.device.program.status.nVersion = layout.VERSION + 1
    with pytest.raises(DeviceError, match="import drivers/plc again"):
        bench.head.open()
    assert not any(bytes(bench.emulator.device.program.command))


def test_a_rig_may_not_count_on_harder_braking_than_the_plc_allows(make_bench):
    bench = make_bench("ads", opened=False)
    bench.axes = (bench.axes[0], AxisSpec(limits=(-30, 80), max_speed=40, max_acceleration=300))
    with pytest.raises(DeviceError, match=r"pitch\.max_acceleration to 200"):
        bench.build().open()


def test_a_changed_plc_program_is_a_fault_and_handles_are_released(make_bench):
    bench = make_bench("ads")
    handles = bench.emulator.device.handles
    handles.clear()
    assert "program was changed" in bench.run_until_error()[1]
    bench.head.open()
    assert len(handles) == 2
    bench.head.close()
    bench.wait_until(lambda: not handles)


@pytest.mark.parametrize("wrong", [{"net_id": "1.2.3.4"}, {"net_id": "1.2.3.4.5.256"}, {"host": "192.0.2.1:851"}])
def test_malformed_addresses_are_refused(wrong):
    with pytest.raises(ValidationError, match="expected"):
        AdsSettings(**NOT_A_PLC | wrong)
