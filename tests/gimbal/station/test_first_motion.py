"""A rig file with real drivers, whose devices are swapped for simulated ones on a stepped clock."""

import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest

from gimbal.errors import InputError
from gimbal.messages.progress import unreported
from gimbal.routines.bringup.commissioning import commission
from gimbal.station import opening, requests
from gimbal.station.readiness import Level
from gimbal.station.setup import Setup

DEVICES = {"head.driver": "ptu", "head.ptu.port": "unused", "camera.driver": "file", "camera.file.path": "unused"}
NARROW = {"head.azimuth.limits": (-1, 2), "head.pitch.limits": (-1, 2), "presets": {}, "camera.fps": 10}


@pytest.fixture
def open_real(small_rig, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    choose = opening.choose

    def simulated(setup, stack):
        parts = choose(replace(setup, rig=setup.rig.without_drivers(), lockstep=True), stack)
        return parts._replace(setup=replace(parts.setup, rig=setup.rig))

    monkeypatch.setattr(opening, "choose", simulated)
    with ExitStack() as stack:

        def start(changes=None):
            stack.close()
            for thread in threading.enumerate():
                if thread.name.endswith("(_set)"):
                    thread.join()
            station = stack.enter_context(opening.open_station(Setup(rig=small_rig.changed(DEVICES | (changes or {})))))
            station.wait_until_ready()
            return station

        yield start


def jog(station, seconds, speeds=(20, 0)):
    """The speeds that were sent, and how far azimuth really went."""
    start, sent = station.clock.now(), []
    station.require(requests.Arm())
    while station.clock.now() < start + seconds:
        station.request(requests.Jog(*speeds))
        sent.append(station.cycle().command.azimuth_speed)
    return sent, station.simulation.true_angles(station.clock.now())[0] - station.simulation.start_angles[0]


def test_the_first_motion_is_a_crawl_and_a_proof_lasts_until_the_settings_change(open_real):
    station = open_real()
    assert jog(station, 0.2, (0, 0))[1] == 0
    sent, gone = jog(station, 0.25)
    assert (max(sent), station.drive.limited_by) == (1, "first motion") and 0 < gone < 0.3
    assert max(jog(station, 0.4)[0]) == 20

    station = open_real()
    assert max(jog(station, 0.2)[0]) == 20
    jog(station, 0.1, (0, 20))
    assert station.drive.command.pitch_speed == 1
    assert max(jog(open_real({"head.ptu.azimuth_zero": 5}), 0.2)[0]) == 1


@pytest.mark.parametrize(
    ("hidden", "words", "furthest"),
    [
        ({"speed_scale": 3}, "far more", 1.2),
        ({"speed_scale": 2.25}, "far more", 3),
        ({"speed_scale": 0.3}, "far less", 0.5),
        ({"encoder_reversed": True}, "reversed", 0.4),
        ({"stalled": True}, "stalled", 0.01),
    ],
)
def test_a_wrong_scale_or_direction_is_found_at_a_crawl(open_real, hidden, words, furthest):
    station = open_real({"sim.azimuth": hidden})
    sent, gone = jog(station, 1.6)
    assert words in station.message and not station.mode.armed
    assert max(sent) == 1 and abs(gone) < furthest


def test_a_head_that_runs_on_is_armed_only_if_the_rig_file_says_that_it_has_limits(open_real):
    bare = {"head.ptu.self_limiting": False}
    with pytest.raises(InputError, match=r"has_own_limits = true under \[head\]"):
        open_real(bare).require(requests.Arm())
    assert open_real(bare | {"head.has_own_limits": True}).request(requests.Arm()) is None


def test_the_gate_leaves_room_for_a_whole_goal(open_real):
    assert open_real({"head.ptu.run_on_ms": 500}).drive.gate.axes[0].hold == pytest.approx(0.505)


def test_commission_sweeps_an_unaligned_camera_only_once_it_is_capped(open_real):
    station, questions = open_real(NARROW), []
    (check,) = station.run(commission(station, unreported, proofs=["limits"])).values()
    assert (check.value, "--capped" in check.advice) == ("not proved", True)
    station.run(commission(station, unreported, proofs=["limits"], ask=questions.append))
    assert "is the lens capped?" in questions[0]
    assert station.simulation.true_angles(station.clock.now()) == station.simulation.start_angles

    checks = station.run(commission(station, unreported, proofs=["watchdog", "limits"], capped=True))
    assert [check.level for name, check in checks.items() if "dies" not in name] == [Level.GO] * 5
