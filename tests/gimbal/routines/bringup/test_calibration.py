from dataclasses import replace

import numpy as np
import pytest

from drivers import DeviceError
from drivers.heads.onvif import OnvifSettings
from drivers.zoom import focal_length_mm
from gimbal import InputError
from gimbal.errors import Cancelled
from gimbal.routines.bringup import calibration
from gimbal.routines.bringup.calibration import REACH
from gimbal.sim.scenario import Scenario

SLOW = {"sim.latency_ms": 230, "sim.command_delay_ms": 25, "sim.response_time_ms": 95}


def calibrate(station, *arguments, **options):
    return station.run(calibration.calibrate(station, *arguments, **options))


def quiet(fraction, text):
    assert 0 <= fraction <= 1


def total_delay(values):
    return values["camera.latency_ms"] + values["head.command_delay_ms"] + values["head.response_time_ms"]


def tables(stated, true):
    values = {"head.speed_step": 0}
    for axis in ("azimuth", "pitch"):
        values |= {f"head.{axis}.speeds": stated, f"sim.{axis}.speeds": true}
    return values


def assert_at_rest(station):
    assert not station.mode.armed
    assert station.simulation.true_speeds(station.clock.now() + 3) == pytest.approx((0, 0), abs=1e-6)


def test_a_servo_rig_is_measured_with_small_moves_in_under_a_minute(station_with, watch):
    hidden = {"sim.latency_ms": 33, "sim.command_delay_ms": 6, "sim.response_time_ms": 22, "sim.roll": 3}
    station = station_with(hidden | {"sim.focal_length_mm": 11, "sim.base_pitch": -40, "sim.distortion": -0.07})
    visited = []
    watch(station, lambda cycle: visited.append(station.simulation.true_angles(cycle.time)))
    result = calibrate(station, quiet)
    values = result.values
    assert values["camera.focal_length_mm"] == pytest.approx(11, rel=0.003)
    assert values["camera.roll"] == pytest.approx(3, abs=0.2)
    assert values["camera.distortion"] == pytest.approx(-0.07, abs=0.004)
    delays = [values[key] for key in ("camera.latency_ms", "head.command_delay_ms", "head.response_time_ms")]
    assert delays == pytest.approx([33, 6, 22], abs=1)
    assert not (values["camera.mirrored"] or values["head.azimuth.reversed"] or values["head.pitch.reversed"])
    assert (result.remarks, [key for key in values if "resonance" in key]) == ([], [])
    assert station.clock.now() < 60
    assert np.abs(np.subtract(visited, visited[0])).max() < REACH
    assert visited[-1] == pytest.approx(visited[0], abs=0.3)
    assert_at_rest(station)


@pytest.mark.parametrize(
    ("hidden", "options", "roll", "expected"),
    [
        ({"sim.ceiling": True}, {}, 180, (False, True, True)),
        ({"sim.roll": 90, "sim.azimuth.reversed": True, "camera.pixel_format": "mono"}, {}, 90, (False, True, False)),
        (
            {"sim.roll": -20, "sim.mirrored": True, "sim.pitch.reversed": True},
            {"mirrored": True},
            -20,
            (True, False, True),
        ),
    ],
)
def test_signs_mirroring_and_roll(station_with, hidden, options, roll, expected):
    values = calibrate(station_with(hidden), quiet, **options).values
    assert (values["camera.roll"] - roll + 180) % 360 - 180 == pytest.approx(0, abs=0.5)
    assert (values["camera.mirrored"], values["head.azimuth.reversed"], values["head.pitch.reversed"]) == expected
    assert total_delay(values) == pytest.approx(45, abs=2)


def test_a_coarse_geared_head_gets_its_delays_and_speed_table(station_with):
    true = [0.6, 1.0, 2.0, 3.7, 7.4, 11, 100]
    coarse = {"sim.encoder_step": 0.075, "sim.backlash": 0.05, "sim.focal_length_mm": 6}
    station = station_with(SLOW | coarse | tables([0.5, 1.0, 1.5, 3, 6, 10, 50], true), "ptz")
    result = calibrate(station, quiet)
    assert result.values["camera.focal_length_mm"] == pytest.approx(6, rel=0.01)
    assert total_delay(result.values) == pytest.approx(350, rel=0.03)
    for axis in ("azimuth", "pitch"):
        assert result.values[f"head.{axis}.speeds"] == pytest.approx([*true[:-1], 55], rel=0.02)
    assert "6 of 7 azimuth speeds were measured" in result.remarks[0]
    assert_at_rest(station)


def test_a_head_without_position_reports_is_measured_by_the_picture_alone(station_with):
    blind = {"sim.reports_position": False, "sim.base_pitch": -25}
    values = calibrate(station_with(SLOW | blind | tables([0.5, 2, 5], [0.8, 2.4, 7]), "ptz"), quiet).values
    assert total_delay(values) == pytest.approx(350, rel=0.03)
    assert values["head.azimuth.speeds"] == pytest.approx([0.8, 2.4, 7], rel=0.02)


@pytest.mark.parametrize("noise", [0, 1.5, 8])
def test_blank_sky_is_refused_before_anything_moves(station_with, noise):
    sky = Scenario.load("still").changed({"offset": (30, 30), "scene.clouds": 0})
    station = station_with({"sim.noise": noise}, scenario=sky)
    with pytest.raises(InputError, match="too little texture"):
        calibrate(station, quiet)
    assert station.simulation.true_angles(99.0) == station.simulation.start_angles


@pytest.mark.parametrize(
    ("hidden", "message"),
    [
        ({"sim.azimuth.stalled": True}, "azimuth axis is stalled"),
        ({"sim.azimuth.encoder_reversed": True}, "azimuth axis (counts against|is reversed)"),
        ({"head.azimuth.limits": (-0.04, 0.04), "presets": {}}, "no room to move"),
        ({"sim.base_pitch": -80}, "of the vertical"),
    ],
)
def test_a_faulty_rig_is_named_and_stopped(station_with, hidden, message):
    station = station_with(hidden)
    with pytest.raises((DeviceError, InputError), match=message):
        calibrate(station, quiet)
    assert_at_rest(station)
    assert abs(station.simulation.true_angles(99.0)[0]) < 1


@pytest.mark.parametrize(
    ("mishap", "error", "message"),
    [
        (lambda simulation: simulation.lose_video(), DeviceError, "No video"),
        (lambda simulation: simulation.freeze_video(), DeviceError, "frozen"),
        (lambda simulation: simulation.fault_head("overheated"), DeviceError, "overheated"),
        (lambda simulation: simulation.camera.adjust(0.001, None), InputError, "scene was lost"),
    ],
)
def test_a_mishap_during_the_moves_ends_it(station_with, watch, mishap, error, message):
    station = station_with()
    watch(station, lambda cycle: cycle.time > 2.5 and mishap(station.simulation))
    with pytest.raises(error, match=message):
        calibrate(station, quiet)
    assert_at_rest(station)


def test_cancelling_stops_the_head(station_with, watch):
    def cancel(cycle):
        if cycle.command.azimuth_speed:
            station.task.cancel()

    station = station_with()
    watch(station, cancel)
    with pytest.raises(Cancelled):
        calibrate(station, quiet)
    assert_at_rest(station)


@pytest.mark.parametrize("hz", [4, 9, 17])
def test_the_mounts_resonance_is_measured_and_does_not_spoil_the_delays(station_with, hz):
    hidden = {"sim.mount_hz": hz, "sim.pitch.mount_hz": 0.9 * hz, "sim.mount_damping": 0.04, "sim.loop_damping": 0.65}
    result = calibrate(station := station_with(hidden | {"sim.gust_deg": 0.001, "camera.fps": 25}), quiet)
    values, rig = result.values, station.rig
    found = values["head.azimuth.resonance_hz"], values["head.pitch.resonance_hz"]
    assert found == pytest.approx((hz, 0.9 * hz), rel=0.03)
    assert values["head.azimuth.resonance_damping"] == pytest.approx(0.04, abs=0.025)
    stated = rig.camera.latency_ms + rig.head.command_delay_ms + rig.head.response_time_ms
    assert total_delay(values) == pytest.approx(stated, abs=3)
    assert f"rings at {found[0]:g} Hz" in result.plot().axes[0].get_title()


def test_a_zoom_table_is_measured(station_with):
    true = ((0, 5), (0.5, 8), (1, 24))
    station = station_with({"sim.zoom_table": [[0, 6], [1, 20]], "sim.true_zoom_table": true})
    table = calibrate(station, quiet).values["sim.zoom_table"]
    assert (table[0][0], table[-1][0], len(table) > 12) == (0, 1, True)
    assert [length for _, length in table] == pytest.approx([focal_length_mm(true, at) for at, _ in table], rel=0.02)
    assert station.head.zoom_position == pytest.approx(0.5, abs=0.02)


def test_an_onvif_heads_tilt_is_put_into_degrees(station_with):
    station = station_with()
    poll, settings = station.drive._link.poll, OnvifSettings(host="camera", tilt_degrees=(-18, 108))
    station.rig = station.rig.model_copy(
        update={"head": station.rig.head.model_copy(update={"driver": "onvif", "settings": settings})}
    )
    station.drive._link.poll = lambda: [
        each._replace(state=replace(each.state, pitch=1.2 * each.state.pitch, pitch_speed=None)) for each in poll()
    ]
    values = calibrate(station, quiet).values
    assert values["head.onvif.tilt_degrees"] == pytest.approx([-15, 90], rel=0.01)
    assert values["camera.focal_length_mm"] == pytest.approx(8, rel=0.005)
