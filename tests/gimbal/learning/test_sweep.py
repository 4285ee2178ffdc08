import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gimbal.control.output import COASTING, TRACKING, Output
from gimbal.control.scales import pixel
from gimbal.errors import InputError
from gimbal.learning.logs import read_log
from gimbal.learning.modelled import fly_modelled
from gimbal.learning.plan import Sweep, ending
from gimbal.learning.sweep import Collection
from gimbal.storage.files import shipped

DRIVERS = (
    '[camera]\ndriver = "uvc"\nuvc = { device = "no-such-camera" }',
    '[head]\ndriver = "ads"\nads = { host = "127.0.0.1", net_id = "127.0.0.1.1.1" }',
)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def real_rig(tmp_path):
    text = shipped("rigs", "paper.toml").read_text().replace("[camera]", DRIVERS[0]).replace("[head]", DRIVERS[1])
    (path := tmp_path / "real.toml").write_text(text)
    return path


def test_the_default_sweep_is_the_papers_and_more(rig):
    runs = Sweep(rig=rig).runs
    assert {(run.gamma, run.speed) for run in runs if run.gamma} == {
        (gamma / 10, speed) for gamma in range(1, 11) for speed in range(1, 11)
    }
    assert len({run.name for run in runs}) == 300


def test_switching_runs_start_off_target_and_try_every_gamma(logs):
    switching, fixed = read_log(logs / "switching0001.txt"), read_log(logs / "gamma0.4-speed05.txt")
    assert set(switching.actions[switching.drawn, 0]) == set(range(10))
    assert np.abs(switching.deviations[0]).max() > 0.5 > 100 * np.abs(fixed.deviations[0]).max() / 2
    assert set(fixed.actions.flat) == {3}
    assert not fixed.drawn.any()


def test_a_run_that_rings_ends_early(logs):
    assert "# ended: rang" in (logs / "gamma1.0-speed05.txt").read_text()
    assert read_log(logs / "gamma1.0-speed05.txt").time[-1] < 5
    assert "# ended: complete" in (logs / "gamma0.4-speed05.txt").read_text()


def test_a_run_ends_when_the_target_is_gone_but_not_for_a_blink(rig):
    outputs = np.zeros(100, Output.layout)
    outputs["status"] = TRACKING
    outputs["status"][10:15] = COASTING
    assert ending(outputs, rig) == (100, "complete")
    outputs["status"][50:] = COASTING
    assert ending(outputs, rig) == (75, "lost")
    outputs["deviation"][30, 1] = 110 * pixel(rig)
    assert ending(outputs, rig) == (31, "lost")


@pytest.mark.parametrize("speed", [0.5, 3, 10, 100])
def test_the_aim_point_stays_in_the_frame_and_within_the_heads_means(rig, speed):
    run = Sweep(rig=rig, landmark=True, speeds=(speed,)).runs[0]
    aims = run.aims(rig, np.arange(0, 60, 0.01))
    assert np.abs(aims[0]).max() < 1e-9
    assert aims.max(0) == pytest.approx([64, 48], abs=0.1)
    assert np.abs(np.diff(aims, 2, axis=0)).max() * pixel(rig) / 0.01**2 < rig.head.azimuth.max_acceleration / 2


def test_an_interrupted_sweep_resumes_to_the_same_logs(rig, tmp_path):
    sweep = Sweep(rig=rig, gammas=(0.3, 0.5), speeds=(2,), switching=2, seconds=2)
    Collection(sweep, tmp_path / "whole").collect(fly_modelled)

    def interrupted(run):
        if run.gamma is None:
            raise KeyboardInterrupt
        return fly_modelled(run)

    with pytest.raises(KeyboardInterrupt):
        Collection(sweep, tmp_path / "parts").collect(interrupted)
    resumed, reported = Collection(sweep, tmp_path / "parts"), []
    resumed.collect(fly_modelled, lambda done, text="": reported.append(done))
    assert reported == [0.5, 0.75, 1]
    assert "2 were there already" in str(resumed)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")

    with pytest.raises(InputError, match="choose another folder"):
        Collection(replace(sweep, law="paper"), tmp_path / "parts")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--gammas=0.45", "γ must be one of"),
        ("--gammas=high", "must be numbers"),
        ("--speeds=0", "speeds must be above 0"),
        ("--seconds=nan", "must last from 1"),
        ("--gammas=none --switching=0", "must have from 1"),
        ("--rendered --random-rigs", "need modelled vision"),
        ("--box=1,2,30,40", "for a real rig"),
    ],
)
def test_bad_options_are_refused(gimbal, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        gimbal("collect", "--sim", "--out", tmp_path / "logs", *options.split())
    assert not (tmp_path / "logs").exists()


def test_a_real_head_is_not_opened_without_arm(gimbal, real_rig, tmp_path, monkeypatch):
    monkeypatch.setattr("gimbal.routines.sweep.runner.open_station", pytest.fail)
    with pytest.raises(InputError, match="--arm"):
        gimbal("collect", "--rig", real_rig, "--box=1,2,30,40", "--out", tmp_path / "logs")


def test_the_script_simulates_a_real_rig_and_logs_none_of_its_addresses(real_rig, tmp_path):
    script = Path(__file__).parents[3] / "tools" / "collect.py"
    options = ["--sim", "--rig", real_rig, "--gammas=0.5", "--speeds=3", "--switching=0", "--seconds=1"]
    done = subprocess.run(
        [sys.executable, script, *options, "--out", tmp_path / "logs"], capture_output=True, text=True
    )
    assert "Logged 1 runs (50 rows)" in done.stdout, done.stderr
    assert "127.0" not in (tmp_path / "logs" / "gamma0.5-speed03.txt").read_text()
