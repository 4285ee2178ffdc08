"""The shipped nets and the paper's findings, in closed loop."""

from functools import partial

import numpy as np
import pytest

from gimbal.control.controller import Controller
from gimbal.control.qnet import GAMMAS, shipped_net
from gimbal.errors import InputError
from gimbal.learning import scoring, spread
from gimbal.learning.baselines import tuned_pid
from gimbal.learning.experiments import FAST, SLOW, run_experiments
from gimbal.learning.plan import LAWS, SPEEDS
from gimbal.rig import Rig
from gimbal.routines.sweep.rendered import rendered_tracking
from gimbal.sim.fast import Vision
from gimbal.station.requests import SetLaw

STABLE = {"predictive": GAMMAS[2:], "paper": GAMMAS[1:5]}  # the others lag far behind, or ring


@pytest.fixture(scope="module")
def results():
    return run_experiments(Rig.load("paper"))


@pytest.fixture(scope="module")
def courses():
    return scoring.courses(scoring.unseen_rigs(10, seed=5), seed=5)


@pytest.mark.parametrize("law", LAWS)
def test_shipped_nets_say_how_they_were_made(law):
    details = shipped_net(law).details
    assert (details["command"], details["seed"]) == ("python tools/build_nets.py", 0)
    assert len(details["scores"]) == 11


@pytest.mark.parametrize(("law", "share"), [("paper", 1.0), ("predictive", 1.05)])
def test_shipped_nets_hold_their_own_against_the_gamma_that_is_best_in_hindsight(courses, law, share):
    def overall(choice):
        scores = scoring.scores(courses, law, choice)
        return scoring.Score(*scoring.mean(scores[:, :2]), np.median(scores[:, 2]))

    fixed, net = list(map(overall, STABLE[law])), overall(shipped_net(law))
    best = min(fixed)
    tied = [each.shake for each in fixed if each.error_px < 1.05 * best.error_px]  # which of these wins is chance
    assert net.error_px < share * best.error_px
    assert net.shake < 1.5 * np.median(tied)
    assert net.jump_s < 1.2 * best.jump_s


def test_tuning_improves_the_pid(courses):
    course = courses[0]
    assert course.tracking(tuned_pid(course, 20))[0] < course.tracking(partial(Controller, law="pid"))[0]


def test_the_least_time_for_a_jump():
    rig = Rig.load("paper")  # 3.23° at 200°/s², and 55 ms of delay
    assert scoring.least_jump_s(rig) == pytest.approx(2 * (3.227 / 200) ** 0.5 + 0.055, abs=1e-3)
    slow = rig.changed({"head.azimuth.max_speed": 2})
    assert scoring.least_jump_s(slow) == pytest.approx(3.227 / 2 + 0.01 + 0.055, abs=1e-3)


@pytest.mark.parametrize("law", ["literal", "paper"])
def test_gamma_one_shakes_and_a_small_one_does_not(results, law):
    assert results.error_px(law, 1.0, 0.0) > 20 * results.error_px(law, 0.1, 0.0)


def test_a_small_gamma_lags_and_the_best_one_rises_with_speed(results):
    assert results.worst_px("paper", 0.1, FAST) > 1.5 * results.worst_px("paper", 0.4, FAST)
    assert results.best_gamma("paper", SLOW) < results.best_gamma("paper", FAST) < results.shakes_from("paper", FAST)


@pytest.mark.parametrize("law", LAWS)
def test_the_net_holds_every_speed(results, law):
    assert max(results.worst_px(law, None, speed) for speed in SPEEDS) < 4


def test_the_command_writes_plots_and_a_table_and_keeps_earlier_plots(gimbal, results, tmp_path, monkeypatch):
    monkeypatch.setattr("gimbal.learning.experiments.run_experiments", lambda *_: results)
    printed = gimbal("experiments", "--out", tmp_path).stdout
    assert all(words in printed for words in ("Algorithm 1", "1. Still", "5. UAV", "Final."))
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"\x89PNG"] * 3
    with pytest.raises(InputError, match="--force"):
        gimbal("experiments", "--out", tmp_path)


def test_rendered_scoring_sees_a_small_gamma_lag(rig):
    trial = scoring.Trial(spread.paper_flight(rig, 10), Vision(), seed=0)
    lagging, keeping_up = (rendered_tracking(rig, trial, SetLaw("paper", gamma), 3)[0] for gamma in (0.1, 0.5))
    assert lagging > 2 * keeping_up > 0
