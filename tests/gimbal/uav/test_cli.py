import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from gimbal.cli.uav import app
from gimbal.errors import InputError
from gimbal.storage.files import shipped
from gimbal.storage.tables import read_table


def invoke(*arguments):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hop.csv").write_text("x,y,z\n0,0,1\n1,0,1\n")


def test_the_headless_flight_meets_its_target_without_torch():
    script = (
        "import sys; sys.modules.update(torch=None, rotorpy=None, stable_baselines3=None)\n"
        "from gimbal.cli.uav import run_following; sys.exit(run_following(4, True))"
    )
    result = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert list(result["mean_error_m"]) == ["square", "zigzag", "lemniscate"]
    assert max(result["mean_error_m"].values()) < 0.05
    assert not any(result["frames_out_of_view"].values())


def test_the_sample_route_beats_the_pid_by_the_papers_margin(tmp_path):
    result = json.loads(invoke("fly", "--json"))
    assert len(result["flights"]) == 27
    assert result["actor_saves"]["velocity PID"]["position_l1_m"] > 0.5814
    assert (tmp_path / "uav-flight-1/flight.png").read_bytes().startswith(b"\x89PNG")
    desired = read_table(tmp_path / "uav-flight-1/trajectory.csv")
    assert desired.columns(["x", "y", "z", "r33", "thrust"])[0] == pytest.approx([0, 0, 1, 1, 4.905])


def test_results_are_never_replaced_unasked(tmp_path):
    (tmp_path / "uav-flight-1").mkdir()
    (tmp_path / "uav-flight-1/scores.csv").write_text("mine")
    assert "velocity PID" in invoke("fly", "hop.csv", "--wind", 0, "--noise", 0)
    assert len(read_table(tmp_path / "uav-flight-2/scores.csv")) == 3
    with pytest.raises(InputError, match="already exists"):
        invoke("fly", "hop.csv", "--out", "uav-flight-1")
    assert (tmp_path / "uav-flight-1/scores.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fly", "--wind", "nan"], "--wind must be from 0 to 12"),
        (["fly", "--max-speed", "9"], "speed limit must be from 0.05 to 5"),
        (["fly", "--out", "hop.csv"], "is not a folder"),
        (["follow", "--ground", "hop.csv"], "not a picture"),
        (["follow", "--weights", shipped("uav", "trajectory-default.safetensors")], "expected uav-following"),
        (["train", "following", "--resume"], "checkpoint: no such file"),
        (["train", "following", "--out", "hop.csv"], "already exists"),
        (["train", "following", "--out", "nowhere/a"], "no folder"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        invoke(*arguments)


def test_an_option_that_needs_rotorpy_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "rotorpy.vehicles.hummingbird_params", None)
    with pytest.raises(InputError, match="pip install rotorpy"):
        invoke("fly", "hop.csv", "--rotorpy")


def test_export_says_when_it_could_not_simulate(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    result = json.loads(invoke("export", "core", "--json"))
    assert result["verilog"] is None
    assert result["fixed_point_rmse_m"] == pytest.approx(result["float_rmse_m"], rel=0.1)
    assert (tmp_path / "core/actor_core.v").exists()
