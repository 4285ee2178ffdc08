import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gimbal import InputError, Rig
from gimbal.cli.main import app
from gimbal.control.controller import Controller
from gimbal.paths.reading import read_path
from gimbal.sim.fast import fly
from gimbal.storage.files import shipped

SITE = "[alignment]\nheading = 180\nlatitude = 47\nlongitude = 8\nheight = 502\n"


@pytest.fixture(autouse=True)
def _flights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    times = np.arange(0, 8, 0.02)
    climb = 40 * times**2 - 45 * np.maximum(times - 1.5, 0) ** 2
    for name, points in {
        "rocket": (climb / 20, 0 * times, climb),
        "pass": (30 * times - 120, 100 + 0 * times, 20),
    }.items():
        rows = np.column_stack(np.broadcast_arrays(times, *points))
        np.savetxt(f"{name}.csv", rows, "%.3f", ",", header="time,east,north,up")


def gimbal(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False).stdout


def plan(*arguments, file="rocket.csv", rig="ptz", more=""):
    Path("rig.toml").write_text(shipped("rigs", f"{rig}.toml").read_text() + more)
    return json.loads(gimbal("plan", file, "--rig", "rig.toml", "--json", *arguments))


def causes(result):
    return [failure["cause"] for failure in result["failures"]]


def test_path_says_what_is_in_a_file():
    facts = json.loads(gimbal("path", "pass.csv", "--json", "--unit", "FT"))
    assert [facts[key] for key in ("points", "seconds", "lowest_m", "highest_m")] == [400, 7.98, 6.096, 6.096]
    assert "at up to 30 m/s" in gimbal("path", "pass.csv")


def test_the_simulator_loses_the_shot_that_fails_and_holds_it_from_where_the_plan_says_to_stand():
    near = plan("--at", "0,-35")
    back = plan("--at", f"0,-{near['stand_back_m']}")
    assert (near["verdict"], back["verdict"]) == ("fails", "holds")
    assert near["failures"][0]["from_s"] < 1
    path = read_path("rocket.csv")
    for result, held in ((near, False), (back, True)):
        flown = fly(Controller(Rig.load("ptz")), lambda t, at=result["camera_at_m"]: path.position(t - 2) - at, 9)
        assert flown.held == held


def test_the_demands_are_those_of_the_geometry():
    result = plan("--size", 0.5, file="pass.csv")
    assert result["max_speed"][0] == pytest.approx(np.degrees(30 / 100), rel=1e-3)
    assert result["max_acceleration"][0] == pytest.approx(np.degrees(0.6495 * 0.3**2), rel=0.02)
    assert result["size_px"][1] == pytest.approx(4000 * 0.5 / np.hypot(100, 20), rel=1e-3)


def test_a_flight_that_starts_in_the_air_is_seen_from_the_ground():
    assert plan("--at", "120,-18", file="pass.csv")["highest_elevation"] == pytest.approx(45, abs=0.1)


def test_a_steep_flight_comes_with_how_far_it_may_stray():
    assert "strays 154 m towards the camera" in " ".join(plan("--at", "0,-150")["advice"])


def test_size_is_judged_only_if_given():
    assert plan("--at", "0,-3000")["verdict"] == "holds"
    small = plan("--at", "0,-3000", "--size", 1)
    assert (causes(small), small["stand_within_m"]) == (["small"], 750)  # 4 px at 1000 m, and it climbs to 659 m
    assert "--focal-length 37" in " ".join(small["advice"])


def test_an_aligned_rig_meets_its_travel_its_keep_outs_and_the_sun():
    south, north = ("--pad", "46.995,8"), ("--pad", "47.005,8")
    assert plan(*south, rig="demo", more=SITE)["camera_at_m"] == pytest.approx([0, 556, 2], abs=0.5)
    assert causes(plan(*north, rig="demo", more=SITE)) == ["travel"]
    assert causes(plan(*south, more=SITE + "[[keep_out]]\nazimuth = 0\npitch = 20\nradius = 3\n")) == ["keep-out"]
    noon = plan(*south, "--time", "2026-12-21T11:30Z", more=SITE)
    assert causes(noon) == ["sun"]
    assert "in the way of a start from 10:" in noon["advice"][-1]
    assert causes(plan(*south, "--time", "2026-12-21T15:30+01:00", more=SITE)) == []


def test_with_no_site_it_chooses_one_and_draws_without_replacing_anything():
    Path("plan-1.png").write_text("old")
    assert "The shot holds" in gimbal("plan", "rocket.csv", "--rig", "ptz")
    assert (Path("plan-1.png").read_text(), Path("plan-2.png").read_bytes()[1:4]) == ("old", b"PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--at", "far"], "two or three numbers"),
        (["--site", "47,8"], "give --pad"),
        (["--site", "47,8", "--pad", "8,47"], "km from the camera"),
        (["--time", "2026-12-21 11:30"], "its zone"),
        (["--from", "20"], "the flight lasts 7.98 s"),
        (["--size", "nan"], "--size must be"),
        (["--unit", "yards"], "--unit: expected"),
        (["--out", "rocket.csv"], "must end in .png"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        plan(*arguments)


def test_a_rocket_that_flies_away_from_the_camera_is_said_to_be_end_on():
    def said(at):
        return any("end on" in line for line in plan("--at", at, "--size", 3)["advice"])

    assert (said("0,-20"), said("0,-1000")) == (True, False)


def test_a_flight_given_as_the_rig_is_called_the_wrong_file():
    with pytest.raises(InputError, match=r"wrong file\? A rig is a \.toml"):
        gimbal("plan", "ptz.toml", "--rig", "rocket.csv")
