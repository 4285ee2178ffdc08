import threading
from contextlib import contextmanager

import numpy as np
import pytest

from drivers import DeviceError
from gimbal.control.scales import pixel
from gimbal.errors import Cancelled, InputError
from gimbal.learning import spread
from gimbal.learning.logs import GATE, read_log
from gimbal.learning.plan import Sweep
from gimbal.messages.modes import Mode
from gimbal.routines.sweep.jobs import sweep
from gimbal.routines.sweep.runner import Runner, following, swinging_up
from gimbal.station import requests
from gimbal.station.opening import open_station
from gimbal.station.routine import Task
from gimbal.station.setup import Setup


@contextmanager
def hovering(rig):
    scenario = spread.hover(rig).changed({"scene.landscape": "none", "scene.clouds": 0})
    with open_station(Setup(rig=rig, scenario=scenario, lockstep=True, law=requests.SetLaw("paper", 0.2))) as station:
        yield station


def runs(rig, **options):
    return Sweep(rig=rig, **{"gammas": (0.3,), "speeds": (2,), "switching": 0, "seconds": 1} | options).runs


def test_rendered_runs_go_through_the_station(gimbal, tmp_path):
    (rig := tmp_path / "rig.toml").write_text(
        "camera = { width = 320, height = 240, pixel_size_um = 5, focal_length_mm = 15, fps = 25 }\n"
        "head.azimuth = { limits = [-90, 90], max_speed = 60, max_acceleration = 40 }\n"
        "head.pitch = { limits = [-20, 90], max_speed = 60, max_acceleration = 40 }\n"
    )
    options = "--sim --rendered --law=paper --gammas=none --switching=1 --seconds=2"
    gimbal("collect", *options.split(), "--rig", rig, "--out", tmp_path)
    log = read_log(tmp_path / "switching0001.txt")
    errors = np.hypot(*log.deviations.T) / pixel(log.rig)
    assert (log.vision, len(log.time)) == ("rendered", 50)
    assert errors[0] > 20 > 2 * errors[-5:].max()
    assert len(set(log.actions[log.drawn, 0])) > 2


def test_the_gate_holds_a_sweep_back_and_the_log_says_so(rig):
    rig = rig.changed({"keep_out": [{"azimuth": -2.4, "pitch": 5, "radius": 2}]})
    with hovering(rig) as station:
        flown = station.run(following(station, Runner(station)(runs(rig, landmark=True)[0])))
    assert flown.outputs["head"][:, 0].min() > -0.5
    assert GATE in flown.outputs["override"]


def test_the_windows_job_sweeps_a_landmark_and_leaves_the_station_as_it_was(rig, tmp_path):
    options = {"folder": tmp_path, "gammas": (0.3, 1.0), "speeds": (3,), "switching": 1, "seconds": 2}
    with hovering(rig.changed({"camera.fps": 50})) as station:
        station.require(requests.Aim(3, 4))
        fractions = []
        summary = station.run(sweep(station, lambda fraction, text="": fractions.append(fraction), **options))
        assert (station.mode, station.aim.nudge) == (Mode.DISARMED, (3, 4))
        assert station.law == requests.SetLaw("paper", 0.2)
    assert "Logged 3 runs" in summary
    assert fractions == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert "# ended: rang" in (tmp_path / "gamma1.0-speed03.txt").read_text()
    assert np.abs(read_log(tmp_path / "gamma1.0-speed03.txt").deviations).max() < 40 * pixel(rig)
    assert "# ended: complete" in (tmp_path / "switching0001.txt").read_text()
    # 3 m/s at 100 m is 1.7°/s, and the target stands still.
    assert np.hypot(*read_log(tmp_path / "gamma0.3-speed03.txt").commands.T).max() == pytest.approx(1.7, rel=0.35)


@pytest.mark.parametrize(("growth", "size_px", "flagged"), [(4, 1, True), (0, 30, False), (4, 0.001, False)])
def test_only_large_swings_that_grow_end_a_run(rig, growth, size_px, flagged):
    time = np.arange(28) / 25
    errors = size_px * pixel(rig) * np.exp(growth * time) * np.sin(time * 14)
    assert swinging_up(np.column_stack([0 * errors, errors]), rig) == flagged


def test_a_cancelled_job_stops_the_head_and_keeps_finished_runs(rig, tmp_path):
    def report(fraction, text):
        if fraction:
            raise Cancelled

    with hovering(rig) as station:
        with pytest.raises(Cancelled):
            station.run(sweep(station, report, folder=tmp_path, seconds=1))
        assert station.mode == Mode.DISARMED
    assert [path.name for path in tmp_path.iterdir()] == ["gamma0.1-speed01.txt"]


def test_the_head_tracks_on_while_the_pilot_is_asked(rig):
    asked, answer = [], threading.Event()
    with hovering(rig) as station:
        routine = following(station, Runner(station, lambda text: asked.append(text) or answer.wait())(runs(rig)[0]))
        station.task = Task(routine, station.require, lockstep=False)  # so that the question has a thread
        while not asked:
            station.cycle()
        modes = [station.cycle().mode for _ in range(11)]
        answer.set()
        while not station.task.outcome.done():
            station.cycle()
    flown = station.task.outcome.result()
    assert len(asked) == 1
    assert "γ 0.3 at 2 m/s" in asked[0]
    assert modes == [Mode.TRACKING] * 11
    assert (flown.ended, len(flown.time)) == ("complete", 25)


def test_a_lost_landmark_is_found_again_where_it_was(rig):
    (run,) = runs(rig, landmark=True)

    def astray(runner):
        yield from runner(run)
        yield requests.Release()
        yield requests.GoTo(15, 10)
        while station.manual.goal:
            yield None
        return (yield from runner(run))

    with hovering(rig) as station:
        assert station.run(following(station, astray(Runner(station)))).ended == "complete"
        assert station.simulation.truth(station.feed.newest).in_frame


@pytest.mark.parametrize(
    ("mishap", "error", "words"),
    [("", InputError, "select it again"), ("fault_head", DeviceError, "fault"), ("lose_video", DeviceError, "video")],
)
def test_a_device_failure_or_a_target_that_cannot_be_regained_ends_the_sweep(rig, mishap, error, words):
    def spoilt():
        getattr(station.simulation, mishap)() if mishap else (yield requests.Release())
        yield from Runner(station)(runs(rig)[0])

    with hovering(rig) as station:
        with pytest.raises(error, match=words):
            station.run(following(station, spoilt()))
        assert not station.mode.armed
