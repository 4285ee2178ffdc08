import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from drivers.video_file import VideoReader
from gimbal.cli import main, run
from gimbal.storage.boxes import read_boxes
from gimbal.storage.files import shipped
from gimbal.storage.video import VideoWriter

DEVICES = (
    '[camera]\ndriver = "uvc"\nuvc.device = "/nonexistent/video"',
    '[head]\ndriver = "ptu"\nptu.port = "/nonexistent/tty"',
)


@pytest.fixture
def invoke(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    text = shipped("rigs", "paper.toml").read_text().replace("= 2048", "= 384").replace('"rggb"', '"mono"')
    Path("small.toml").write_text(text)
    Path("real.toml").write_text(text.replace("[camera]", DEVICES[0]).replace("[head]", DEVICES[1]))
    handler = signal.getsignal(signal.SIGTERM)

    def call(command, *arguments):
        monkeypatch.setattr(sys, "argv", ["gimbal", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            command.main()
        return ended.value.code, *capsys.readouterr()

    yield call
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A dark cross that wanders over clouds, to the very edge of the picture."""
    folder = tmp_path_factory.mktemp("clip")
    sky = cv2.resize(
        np.random.default_rng(0).integers(150, 230, (6, 8, 3), np.uint8), (320, 240), interpolation=cv2.INTER_CUBIC
    )
    boxes = [(round(150 + 130 * np.sin(n / 25)), 100 + n, 24, 16) for n in range(60)]
    with VideoWriter(folder / "clip.mp4", 30) as writer:
        for n, (x, y, w, h) in enumerate(boxes):
            image = sky.copy()
            image[y + 5 : y + 11, x : x + w] = image[y : y + h, x + 8 : x + 16] = 30
            writer.write(image, n / 30)
    np.savetxt(folder / "truth.txt", boxes, "%d", ",")
    np.savetxt(folder / "elsewhere.txt", [(10, 10, 24, 16)] * 60, "%d", ",")
    return folder


@pytest.mark.parametrize("speed", [1, 10])
def test_the_papers_uav_is_held_within_two_pixels(invoke, speed):
    code, out, _ = invoke(run, "--sim", "--rig", "small.toml", "--speed", speed, "--seconds", 7, "--json")
    summary = json.loads(out)
    assert (code, summary["locked_fraction"]) == (0, 1)
    assert summary["rms_px"] < 2
    assert summary["max_px"] >= summary["rms_px"]
    assert summary["step_ms_p99"] >= summary["step_ms_p50"]


def test_sim_never_opens_the_rigs_devices(invoke):
    assert invoke(run, "--sim", "--rig", "real.toml", "--seconds", 0.3)[0] == 0
    code, _, error = invoke(run, "--rig", "real.toml", "--acquire")
    assert (code, "/nonexistent" in error) == (3, True)


def test_a_target_that_outruns_the_head_is_lost(invoke):
    Path("slow.toml").write_text(Path("small.toml").read_text().replace("max_speed = 60", "max_speed = 0.5"))
    code, out, _ = invoke(run, "--sim", "--rig", "slow.toml", "--scenario", "flyby", "--seconds", 3)
    assert (code, "LOST" in out) == (1, True)


def test_over_a_video_the_truth_decides(invoke, clip):
    options = "--video", clip / "clip.mp4", "--box", "150,100,24,16", "--json"
    code, out, _ = invoke(run, *options, "--truth", clip / "truth.txt", "--save-video", "seen.mp4")
    assert (code, json.loads(out)["locked_fraction"]) == (0, 1)
    with VideoReader(Path("seen.mp4")) as video:
        assert len(list(video)) == 59
    code, out, _ = invoke(run, *options, "--truth", clip / "elsewhere.txt")
    assert (code, json.loads(out)["locked_fraction"]) == (1, 0)
    summary = json.loads(invoke(run, *options)[1])
    assert ("residual_rms_px" in summary, "rms_px" in summary, "locked_fraction" in summary) == (True, False, False)


def test_track_writes_a_box_for_each_frame(invoke, clip):
    assert invoke(main, "track", clip / "clip.mp4", "--box", "150,100,24,16", "--out", "boxes.csv")[0] == 0
    ours, truth = read_boxes(Path("boxes.csv")), read_boxes(clip / "truth.txt")
    assert np.abs(ours[:, :2] + ours[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2).max() < 2


def test_an_old_table_is_kept_until_the_new_one_is_whole(invoke, clip, monkeypatch):
    (old := Path("boxes.csv")).write_text("old")
    meanwhile = set()
    monkeypatch.setattr(
        "tracker.ParticleTracker.update", lambda *_: meanwhile.add(old.read_text()) or (True, (1, 2, 3, 4))
    )
    assert invoke(main, "track", clip / "clip.mp4", "--box", "150,100,24,16", "--out", old, "--force")[0] == 0
    assert meanwhile == {"old"}
    assert len(read_boxes(old)) == len(read_boxes(clip / "truth.txt"))


@pytest.mark.parametrize("fails", [False, True])
def test_an_old_video_gives_way_only_to_a_whole_one(invoke, monkeypatch, fails):
    (old := Path("seen.mp4")).write_bytes(b"old")
    meanwhile, write = set(), VideoWriter.write

    def watched(*arguments):
        write(*arguments)
        meanwhile.add(old.read_bytes())
        if fails:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(VideoWriter, "write", watched)
    invoke(run, "--sim", "--rig", "small.toml", "--seconds", "0.3", "--save-video", old, "--force")
    assert meanwhile == {b"old"}
    assert (old.read_bytes() == b"old") == fails
    assert not list(Path().glob(".*.part"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--video missing.mp4 --box 1,1,9,9", "no such file"),
        ("--video small.toml --box 1,1,9,9", "video"),
        ("--video CLIP --box 10,10,0,9", "empty"),
        ("--video CLIP --box 10,10,9", "four numbers"),
        ("--video CLIP --box 400,10,9,9", "outside the 320×240 frame"),
        ("--video CLIP", "--box"),
        ("--video CLIP --box 1,1,9,9 --save-video CLIP --force", "also an input"),
        ("--sim --save-video small.toml", "already exists"),
        ("--sim --rig nowhere", "shipped rigs"),
        ("--sim --scenario nowhere", "shipped scenarios"),
        ("--sim --rig small.toml --gamma 3", "γ"),
        ("--sim --seconds nan", "--seconds"),
        ("--video CLIP --box 1,1,9,9 --fps 0", "frame rate"),
        ("--sim --truth small.toml", "needs --video"),
        ("--rig real.toml", "--box"),
    ],
)
def test_bad_input_gets_one_line(invoke, clip, arguments, cause):
    code, out, error = invoke(run, *arguments.replace("CLIP", str(clip / "clip.mp4")).split())
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert cause in error


def test_ctrl_c_keeps_the_video_and_the_summary(tmp_path):
    command = [Path(sys.executable).with_name("gimbal-run"), "--sim", "--rig", "ptz", "--seconds", "1e4", "--json"]
    film = tmp_path / "seen.mp4"
    with subprocess.Popen([*command, "--save-video", film], stdout=subprocess.PIPE, cwd=tmp_path) as process:
        while process.poll() is None and not (film.exists() and film.stat().st_size > 10_000):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.stdout.read())
    assert process.returncode == 130
    with VideoReader(film) as video:
        assert len(list(video)) >= summary["frames"] - 1 > 0


@pytest.mark.parametrize("module", ["gimbal.cli.main", "gimbal.cli.run", "gui.main"])
def test_help_loads_nothing_heavy(module):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not {"numpy", "pydantic", "PyQt6"} & set(loaded.split())
