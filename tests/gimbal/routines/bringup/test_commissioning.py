import pytest

from gimbal.routines.bringup import commissioning
from gimbal.station import drive
from gimbal.station.readiness import Level

NARROW = {"head.azimuth.limits": (-3, 4), "head.pitch.limits": (-2, 3.5), "presets": {}, "camera.fps": 10}


def commission(station, *arguments, **options):
    return station.run(commissioning.commission(station, *arguments, **options))


def quiet(fraction, text):
    assert 0 <= fraction <= 1


def worse_than_go(checks):
    return {name: check.level for name, check in checks.items() if check.level != Level.GO}


@pytest.mark.parametrize("rig", ["paper", "ptz"])
def test_a_sound_rig_passes_without_exceeding_two_degrees_a_second(station_with, watch, rig):
    station, speeds, questions = station_with(NARROW, rig), [], []
    watch(station, lambda cycle: speeds.extend(station.simulation.true_speeds(cycle.time)))
    checks = commission(station, quiet, ask=lambda question: not questions.append((question, station.mode.armed)))
    assert worse_than_go(checks) == {"Stop when the computer dies": Level.CAUTION}
    assert [name for name in checks if "limit" in name] == [
        "Azimuth limit -3°", "Azimuth limit 4°", "Pitch limit -2°", "Pitch limit 3.5°",
    ]  # fmt: skip
    assert max(map(abs, speeds)) == pytest.approx(2)
    assert len(questions) == 3 and not any(armed for _, armed in questions)
    assert not station.mode.armed


@pytest.mark.parametrize(
    ("hidden", "advice"),
    [
        ({"sim.azimuth.reversed": True}, "steer wrongly"),
        ({"sim.roll": 90}, "steer wrongly"),
        ({"sim.azimuth.speed_scale": 1.6}, "scaling"),
        ({"sim.azimuth.encoder_reversed": True}, "reversed"),
        ({"sim.azimuth.stalled": True}, "stalled"),
    ],
)
def test_a_wrong_direction_ends_the_run_before_any_limit_is_tried(station_with, hidden, advice):
    station = station_with(hidden)
    (check,) = commission(station, quiet).values()
    assert check.level == Level.NO_GO and advice in check.advice
    assert not station.mode.armed


def test_the_operator_can_deny_a_direction_or_decline_the_limits(station_with):
    assert "reversed" in commission(station_with(), quiet, ask=lambda _: False)["Azimuth direction"].advice
    station = station_with()
    assert commission(station, quiet, proofs=["limits"], ask=lambda _: False)["Limits"].value == "not proved"
    assert station.simulation.true_angles(99.0) == station.simulation.start_angles


def test_a_head_that_runs_on_fails(station_with, monkeypatch):
    monkeypatch.setattr(drive, "COMMAND_LIFETIME_S", 0.6)
    (check,) = commission(station_with(), quiet, proofs=["watchdog"]).values()
    assert check.level == Level.NO_GO
    assert float(check.value.split()[3]) == pytest.approx(600 + 25, abs=20)


def test_a_limit_that_is_crossed_fails(station_with):
    checks = commission(station_with(NARROW | {"sim.command_delay_ms": 330}), quiet, proofs=["limits"])
    assert checks["Azimuth limit -3°"].value.startswith("crossed by")


def test_a_keep_out_in_the_way_leaves_that_limit_unproved(station_with):
    mast = {"keep_out": [{"name": "mast", "azimuth": 3, "pitch": 0.86, "radius": 1}]}
    checks = commission(station_with(NARROW | mast), quiet, proofs=["limits"])
    assert worse_than_go(checks) == {"Azimuth limit 4°": Level.CAUTION}
