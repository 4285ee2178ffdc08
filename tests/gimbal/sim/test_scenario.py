import numpy as np
import pytest

from gimbal import InputError, Rig
from gimbal.sim.scenario import Scenario
from gimbal.storage.files import shipped_names

BALL = 'seconds = 4\n[objects.ball]\nmodel = "ball"\nsize = 1\n'


@pytest.mark.parametrize("name", shipped_names("scenarios"))
def test_shipped_scenarios_are_within_reach_of_every_shipped_rig(name):
    scenario = Scenario.load(name)
    angles = scenario.angles(np.arange(0, scenario.seconds, 0.02))
    speed, acceleration = (1, 1) if name == "launch" else (0.7, 0.3)  # that one is too fast to chase, on purpose
    for rig in shipped_names("rigs"):
        for axis, track in zip(Rig.load(rig).head.axes, angles.T, strict=True):
            assert axis.travel[0] < track.min() <= track.max() < axis.travel[1]
            assert np.abs(np.diff(track)).max() / 0.02 < speed * axis.max_speed
            assert np.abs(np.diff(track, 2)).max() / 0.02**2 < acceleration * axis.max_acceleration


@pytest.mark.parametrize("speed", [1, 10])
def test_the_uav_speeds_up_cruises_stops_and_comes_back(speed):
    scenario = Scenario.load("uav").at_speed(speed)
    times = np.array([0.5, 3, 7.5, 14.5, 22.5, 307.5])
    speeds = (scenario.positions(times + 1e-4) - scenario.positions(times))[:, 0] / 1e-4
    assert speeds == pytest.approx(speed * np.array([0, 0.5, 1, 0, -1, 1]), abs=1e-3)
    assert scenario.positions(7.5)[0, :2] == pytest.approx([0, 100])


def test_the_load_leaves_with_the_aircraft_then_sinks_under_its_canopy_and_stays_down():
    scenario = Scenario.load("airdrop")
    assert [scenario.followed(time) for time in (-1, 3.9, 4, 100)] == ["aircraft", "aircraft", "load", "load"]
    apart = scenario.positions([3, 4, 4.2], "load") - scenario.positions([3, 4, 4.2], "aircraft")
    assert apart[:, 2] == pytest.approx([0, 0, -9.81 * 0.2**2 / 2], abs=0.01)
    sinking, later, landed, long_after = scenario.positions([18, 19, 29, 1000])
    assert later - sinking == pytest.approx([-2, 0, -7], abs=0.02)
    assert landed == pytest.approx(long_after)
    assert scenario.angles(29)[0, 1] < 0.3


def test_waypoints_are_passed_at_their_times(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(BALL + "waypoints.points = [[1, 0, 50, 5], [2, 4, 50, 9], [4, -3, 60, 5]]", encoding="utf-8-sig")
    scenario = Scenario.load(file)
    assert scenario.name == "mine"
    assert scenario.positions([0, 2, 9]) == pytest.approx(np.array([[0, 50, 5], [4, 50, 9], [-3, 60, 5]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BALL, "exactly one of line"),
        (BALL + "line.strat = [0, 1, 2]", "strat: unknown key"),
        (BALL + "line.start = [0, nan, 2]", "objects.ball.line.start"),
        (BALL + 'ballistic.carrier = "ball"', "listed before it"),
        (BALL + "ballistic.release_s = 1", "either pad or carrier"),
        (BALL + "waypoints.points = [[1, 0, 5, 5], [1, 4, 5, 9]]", "must rise"),
        ("version = 2\n" + BALL, "newer"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Scenario.load(tmp_path / "bad.toml")


def test_only_a_shuttle_has_a_speed_to_set():
    with pytest.raises(InputError, match="shuttle"):
        Scenario.load("rocket").at_speed(3)
