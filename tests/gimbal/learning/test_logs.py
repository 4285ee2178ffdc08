import csv
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gimbal.errors import InputError
from gimbal.learning import spread
from gimbal.learning.logs import find_logs, read_log, write_log
from gimbal.learning.modelled import fly_modelled
from gimbal.learning.plan import Sweep
from gimbal.rig import Rig

ARRAYS = "time", "drawn", "states", "actions", "usual", "deviations", "commands"
PLAIN = "0.01 0.5 -20\n0.02 0.25 12.5\n"


@pytest.fixture
def text(logs):
    return (logs / "switching0001.txt").read_text()


def written(path, text):
    path.write_text(text, newline="")
    return path


def through_spreadsheet(text, separator):
    rows = [line.split("\t") for line in text.splitlines()]
    if separator == ";":
        rows = [[cell.replace(".", ",") for cell in row] if len(row) > 1 else row for row in rows]
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(row + [""] * (len(rows[-1]) - len(row)) for row in [*rows, []])
    return "\ufeff" + saved.getvalue()


def test_the_header_explains_the_log(text):
    for line in ("version: 1", "law: paper", "vision: modelled", "units: time s", "rig.camera.fps: 50"):
        assert f"\n# {line}" in text


@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1))
def test_a_log_reads_back_as_flown(tmp_path_factory, seed):
    rig = spread.random_rig(np.random.default_rng(seed), "").changed({"head.pitch.speeds": (0.5, 3.0, 20.0)})
    (run,) = Sweep(rig=rig, gammas=(), switching=1, seconds=2, seed=seed).runs
    flown, path = fly_modelled(run), tmp_path_factory.mktemp("log") / "run.txt"
    write_log(path, run, flown, run.sweep.usual)
    log, outputs = read_log(path), flown.outputs[flown.seen]
    assert log.rig == rig
    np.testing.assert_allclose(log.states[..., 1], outputs["omega"], atol=1e-5)
    np.testing.assert_allclose(log.deviations, outputs["deviation"], atol=1e-6)
    np.testing.assert_allclose((log.actions + 1) / 10, outputs["gamma"])
    np.testing.assert_allclose(log.twin[0], flown.twin[flown.seen]["deviation"], atol=1e-6)
    np.testing.assert_array_equal(log.drawn, flown.drawn[flown.seen])


def test_the_usual_gamma_is_the_nets_own_choice(rig):
    (run,) = Sweep(rig=rig, law="paper", gammas=(), switching=1, seconds=10).runs
    flown = fly_modelled(run)
    undrawn = replace(flown, drawn=~flown.drawn & flown.seen)
    assert np.mean(undrawn.usual_gammas(run.sweep.usual, 0) == flown.outputs["gamma"][:, 0]) > 0.99
    assert np.mean(flown.usual_gammas(run.sweep.usual, 0) == flown.outputs["gamma"][:, 0]) < 0.95


@pytest.mark.parametrize("separator", "\t,;")
def test_a_spreadsheet_changes_nothing(logs, text, tmp_path, separator):
    clean = read_log(logs / "switching0001.txt")
    saved = read_log(written(tmp_path / "saved.csv", through_spreadsheet(text, separator)))
    assert (saved.rig, saved.law, saved.vision) == (clean.rig, "paper", "modelled")
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(saved, name), getattr(clean, name))


def test_a_log_without_its_header_needs_the_law_and_the_rig(text, tmp_path):
    path = written(tmp_path / "bare.txt", re.sub("#.*\n", "", text))
    with pytest.raises(InputError, match="--law and --rig"):
        read_log(path)
    assert len(read_log(path, law="paper", rig=Rig.load("paper")).time) > 100


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "upgrade Gimbal"),
        ("law: paper", "law: pid", "made with the pid law"),
        ("camera.fps: 50.0", "camera.fps: fast", "header: camera.fps"),
        ("\t0.4\t0.4\t", "\t0.45\t0.4\t", r"line \d+: γ must be one of"),
        ("\n0.100000\t", "\n0.010000\t", r"line \d+: the time falls"),
        ("omega_pitch", "speed", "no column is called omega_pitch"),
    ],
)
def test_a_spoilt_log_is_refused_by_name(text, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_log(written(tmp_path / "spoilt.txt", text.replace(old, new, 1)))


def test_a_log_of_another_law_is_refused(logs):
    with pytest.raises(InputError, match="expected predictive"):
        read_log(logs / "switching0001.txt", law="predictive")


@pytest.mark.parametrize(
    ("name", "content", "gamma"),
    [
        ("run.txt", PLAIN, 0.4),
        ("gamma_0.4_speed_1.txt", PLAIN, None),
        ("gamma0.9.txt", PLAIN, 0.4),
        ("run.txt", "# γ = 0.4\n" + PLAIN, None),
        ("run.csv", "α,θ,ω\n-20,0.01,0.5\n12.5,0.02,0.25\n", 0.4),
        ("run.csv", "frame,theta,omega,alpha\n1,0.01,0.5,-20\n2,0.02,0.25,12.5\n", 0.4),
        ("run.csv", "Omega;Theta (deg);Alpha\n0,5;0,01;-20\n0,25;0,02;12,5\n", 0.4),
    ],
)
def test_plain_files(tmp_path, name, content, gamma):
    log = read_log(written(tmp_path / name, content), gamma=gamma)
    np.testing.assert_allclose(log.states[:, 0], [[0.01, 0.5, -20], [0.02, 0.25, 12.5]])
    assert (log.law, log.actions.tolist()) == ("paper", [[3], [3]])


@pytest.mark.parametrize(
    ("content", "gamma", "message"),
    [
        (PLAIN, None, "pass --gamma"),
        (PLAIN, 0.45, "γ must be one of"),
        ("1 2\n3 4\n", 0.4, "has 2 columns"),
        ("theta_rad omega alpha\n" + PLAIN, 0.4, "radians"),
    ],
)
def test_unclear_plain_files_are_refused(tmp_path, content, gamma, message):
    with pytest.raises(InputError, match=message):
        read_log(written(tmp_path / "run.txt", content), gamma=gamma)


def test_folders_are_searched_for_tables(tmp_path):
    (tmp_path / "day").mkdir()
    for name in ("day/b.CSV", "a.txt", "._a.txt", "net.safetensors"):
        (tmp_path / name).touch()
    assert find_logs(tmp_path) == [tmp_path / "a.txt", tmp_path / "day/b.CSV"]
