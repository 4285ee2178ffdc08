import re

import pytest
from typer.testing import CliRunner

from drivers.registry import available
from gimbal import InputError, Rig
from gimbal.cli.main import app
from gimbal.routines.bringup.template import rig_text
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.mount import Mount
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup
from gimbal.storage import toml_file


def gimbal(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def small_rig(folder, head=None, camera=None, more=""):
    text = rig_text(head, camera).replace("1280", "320").replace("720", "240").replace("_um = 3.0", "_um = 8.0")
    (folder / "rig.toml").write_text(text.replace("fps = 30", "fps = 20") + more)
    return folder / "rig.toml"


@pytest.mark.parametrize("head", available("heads"))
@pytest.mark.parametrize("camera", available("cameras"))
def test_init_writes_a_valid_file_for_every_pair_of_drivers(tmp_path, head, camera):
    assert gimbal("init", tmp_path / "rig.toml", "--head", head.upper(), "--camera", camera).exit_code == 0
    rig = Rig.load(tmp_path / "rig.toml")
    assert (rig.head.driver, rig.camera.driver) == (head, camera)
    assert ("has_own_limits = false" in (tmp_path / "rig.toml").read_text()) == rig.head.runs_on


def test_the_commented_keys_are_valid_too():
    text = re.sub(r"^# (?=\w+ = |\[)", "", rig_text("ads", "genicam"), flags=re.MULTILINE)
    assert toml_file.parse(text, Rig, "uncommented").keep_out[0].name == "tower"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "already exists"),
        (["--force", "--head", "ads"], "both"),
        (["--force", "--head", "x", "--camera", "uvc"], "pelco-d"),
    ],
)
def test_init_refuses_and_keeps_the_file(tmp_path, options, message):
    (tmp_path / "rig.toml").write_text("mine")
    with pytest.raises(InputError, match=message):
        gimbal("init", tmp_path / "rig.toml", *options)
    assert (tmp_path / "rig.toml").read_text() == "mine"


def test_calibrate_rewrites_the_file_and_the_rig_then_tracks(tmp_path):
    file = small_rig(tmp_path, more="[sim]  # hidden\nlatency_ms = 90\nceiling = true\nfocal_length_mm = 16\n")
    before, mount = file.read_text(), Mount(Rig.load(file))
    assert "camera.latency_ms: 90" in gimbal("calibrate", file).stdout
    assert (tmp_path / "rig.toml.1.bak").read_text() == before
    assert re.findall("#.*", file.read_text()) == re.findall("#.*", before)
    rig = Rig.load(file)
    assert rig.calibrated and (Mount(rig).signs, Mount(rig).optics) == (mount.signs, mount.optics)
    with open_station(Setup(rig=rig, lockstep=True)) as station:
        shot = Shot(station, Plan(seconds=4))
        shot.run()
        assert shot.summary()["rms_px"] < 2


def test_calibrate_changes_nothing_on_blank_sky(tmp_path):
    file, sky = small_rig(tmp_path), tmp_path / "sky.toml"
    sky.write_text('seconds = 1\nscene.clouds = 0\n[objects.a]\nmodel = "ball"\nsize = 0.01\nline.start = [0, 99, 60]')
    before = file.read_text()
    with pytest.raises(InputError, match="too little texture"):
        gimbal("calibrate", file, "--scenario", sky)
    assert file.read_text() == before and not list(tmp_path.glob("*.bak"))


def test_a_rehearsal_leaves_a_real_rigs_file_alone(tmp_path):
    file = small_rig(tmp_path, "ptu", "uvc")
    before = file.read_text()
    assert "No file was changed" in gimbal("calibrate", file, "--sim").stdout
    assert file.read_text() == before


@pytest.mark.parametrize("command", ["calibrate", "commission"])
def test_nothing_real_is_opened_without_arm_or_with_an_example_address(tmp_path, monkeypatch, command):
    monkeypatch.setattr("gimbal.station.opening.open_station", lambda setup: pytest.fail("it opened the rig"))
    file = small_rig(tmp_path, "ads", "uvc")
    with pytest.raises(InputError, match="--arm"):
        gimbal(command, file)
    with pytest.raises(InputError, match=r"head\.ads\.host is still the example"):
        gimbal(command, file, "--arm")


def test_commission_exits_with_1_when_a_proof_fails(tmp_path):
    assert gimbal("commission", small_rig(tmp_path), "--only", "watchdog").exit_code == 0
    result = gimbal("commission", small_rig(tmp_path, more="[sim]\nmirrored = true"))
    assert result.exit_code == 1 and "FAILED" in result.stdout and "gimbal calibrate" in result.stdout


def test_align_writes_the_alignment_and_remembers_the_site(tmp_path):
    file, marks = small_rig(tmp_path, "ads", "uvc"), tmp_path / "marks.csv"
    marks.write_text("name,azimuth,pitch,bearing,elevation\nspire,-40,1,80,1\nmast,35,2,155,2")
    with pytest.raises(InputError, match="--latitude"):
        gimbal("align", file, marks)
    gimbal("align", file, marks, "--latitude", -33.5, "--longitude", 151, "--dry-run")
    assert Rig.load(file).alignment is None
    assert "120.00° from true north" in gimbal("align", file, marks, "--latitude", -33.5, "--longitude", 151).stdout
    gimbal("align", file, marks)
    found = Rig.load(file).alignment
    assert (found.heading, found.latitude, found.longitude) == (120, -33.5, 151)
