from contextlib import closing

import pytest
from pyads import constants
from pyads.testserver import AdsTestServer, AdvancedHandler, PLCVariable
from pydantic import ValidationError

from drivers import AxisSpec, DeviceError, HeadCommand
from drivers.emulators.plc_program import PlcProgram
from drivers.heads.ads import AdsHead, AdsSettings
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


def test_a_plc_task_at_the_wrong_period_is_named_and_not_armed(make_bench):
    bench = make_bench("ads")
    bench.emulator.device.program.status.fCycle = 0.01
    with pytest.raises(DeviceError, match=r"runs every 10 ms.*every 2 ms"):
        bench.head.enable()
    assert not bench.run_for(0.02, 10, 5)[-1].enabled and not bench.motors.has_moved


class ProgramVariable(PLCVariable):
    """The command, in pyads's own server. Each write runs one cycle of the PLC's program."""

    def __init__(self, program, status):
        super().__init__("GVL_Gimbal.stCommand", bytes(program.command), constants.ADST_BIGTYPE, "ST_GimbalCommand")
        self.program, self.status, self.speeds = program, status, [0, 0]

    def write(self, value, request=None):
        super().write(value, request)
        self.program.command = layout.Command.from_buffer_copy(value)
        self.speeds = self.program.cycle(0.002)
        self.program.status.fTime += 0.002
        self.status.value = bytes(self.program.status)


def test_a_whole_session_with_the_test_server_of_pyads():
    axes = (AxisSpec(limits=(-30, 80), max_speed=40, max_acceleration=200),) * 2
    program, handler = PlcProgram(axes), AdvancedHandler()
    for axis in program.axis_statuses:
        axis.fPosition, axis.nFlags = 12.5, layout.READY | layout.HOMED
    status = PLCVariable("GVL_Gimbal.stStatus", bytes(program.status), constants.ADST_BIGTYPE, "ST_GimbalStatus")
    handler.add_variable(status)
    handler.add_variable(command := ProgramVariable(program, status))

    def exchange_until(condition, speed):
        for _ in range(500):  # a reply that is late on a busy machine is passed over
            if condition(state := head.exchange(HeadCommand(azimuth_speed=speed, pitch_speed=-speed))):
                return state
        pytest.fail("it never happened")

    server = AdsTestServer(handler, "127.0.0.1", 0, logging=False)
    server.server.listen()
    settings = AdsSettings(
        host="127.0.0.1", net_id="127.0.0.1.7.7", tcp_port=server.server.getsockname()[1], timeout_ms=10_000
    )
    with server, closing(AdsHead(settings, *axes)) as head:
        for _ in range(2):
            head.open()
            assert not exchange_until(lambda state: state.azimuth == 12.5, 10).enabled
            head.enable()
            assert exchange_until(lambda _: command.speeds == [10, -10], 10).enabled
            head.reset()
            assert not exchange_until(lambda _: command.speeds == [0, 0], 10).enabled
