import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from drivers import Frame
from gimbal.errors import InputError
from gimbal.recording import disk, frames, layout
from gimbal.recording.reader import Recording
from gimbal.rig import Rig
from gimbal.station import requests as r

SECOND = {"recording_camera.camera": {"width": 64, "height": 48, "fps": 200, "pixel_format": "mono"}}


@pytest.mark.parametrize(
    "camera",
    [
        {},
        {"camera.pixel_format": "mono", "camera.width": 33, "camera.height": 35},
        {"camera.pixel_format": "grbg", "camera.width": 650, "camera.height": 490},  # big enough to bypass the cache
    ],
)
def test_all_that_goes_in_comes_out(desk, camera):
    desk = desk(camera, seed=7, law=r.SetLaw("paper", 0.4)).start()
    desk.note("request", "Select", r.Select((1.5, 2.0, 3.0, 4.0), 0))
    desk.run(12)
    recording = desk.finish()

    assert recording.complete
    assert (recording.source, recording.manifest.seed, recording.manifest.gamma) == ("SIMULATED", 7, 0.4)
    assert recording.rig == desk.rig.without_drivers()
    assert abs((datetime.now(UTC) - recording.started).total_seconds()) < 300
    assert recording.telemetry["time"] == pytest.approx(0.02 * np.arange(12))
    assert recording.telemetry["head_azimuth"] == pytest.approx(np.arange(12) / 7, abs=1e-6)
    assert recording.reports["azimuth"] == pytest.approx(np.arange(12) / 7, abs=1e-6)
    assert recording.reports["sent_time"] == pytest.approx(recording.telemetry["time"])
    assert np.isnan(recording.reports["pitch"]).all()
    assert recording.commands["azimuth_speed"].tolist() == [1.5] * 12
    assert [event.request for event in recording.events] == [r.Select((1.5, 2.0, 3.0, 4.0), 0), None]
    for n in range(12):
        frame = recording.frame(n)
        assert np.array_equal(frame.image, desk.picture(n))
        assert (frame.time, frame.pixel_format) == (pytest.approx(0.02 * n), desk.rig.camera.pixel_format)


def test_the_preroll_is_recorded_with_the_law_in_force_at_its_start(desk):
    desk = desk({"recording.preroll_s": 1.01})
    desk.note("request", "", r.SetLaw("pid"))
    desk.run(80)
    desk.note("request", "", r.SetLaw("paper"))
    desk.run(20)
    desk.start().run(10)
    recording = desk.finish()
    assert recording.frames.numbers.tolist() == recording.telemetry["frame"].tolist() == list(range(49, 110))
    assert (recording.manifest.law, recording.events[0].request) == ("pid", r.SetLaw("paper"))


def test_the_preroll_shrinks_to_fit_its_memory_and_loses_nothing(desk):
    desk = desk({"camera.width": 400, "camera.height": 400, "recording.memory_mb": 16})
    desk.run(50)
    recording = desk.start().finish()
    assert 20 < len(recording) == len(recording.frames) < desk.ring.slots == 33


def test_nothing_is_overwritten(desk):
    desk, paths = desk(), []
    for _ in range(3):
        desk.start().run(2)
        desk.recorder.stop()
        paths.append(desk.recorder.status.path)
    assert [len(Recording.open(path)) for path in paths] == [2, 4, 6]


def test_a_second_start_goes_on_with_the_same_recording(desk, tmp_path):
    desk = desk().start()
    path = desk.recorder.status.path
    desk.recorder.start(None)
    with pytest.raises(InputError, match="Already recording"):
        desk.recorder.start(tmp_path / "elsewhere")
    assert desk.recorder.status[:2] == (True, path)


def test_an_unusable_folder_is_refused_and_shown_while_idle(desk, tmp_path):
    (tmp_path / "file").touch()
    desk = desk({"recording.folder": tmp_path / "file" / "shots"})
    with pytest.raises(InputError, match="is not a folder"):
        desk.recorder.start(None)
    assert not desk.recorder.status.active
    assert "is not a folder" in desk.recorder.status.problem


def test_a_disk_that_runs_low_ends_the_recording_only(desk, monkeypatch):
    desk = desk().start()
    desk.run(10)
    assert desk.recorder.status.minutes_left > 0
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e8))
    desk.run(100)
    status = desk.recorder.status
    assert (status.active, status.minutes_left) == (False, 0)
    recording = desk.finish()
    assert "disk is full" in status.problem == recording.events[-1].text
    assert recording.complete
    assert 10 <= len(recording) == len(recording.frames) < 50


def test_a_failed_write_ends_the_recording_only(desk, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    desk = desk().start()
    desk.run(10)
    monkeypatch.setattr(os, "pwrite", full)
    desk.run(10)
    status = desk.recorder.status
    assert (status.active, status.frames, status.lost) == (False, 10, 1)
    assert "disk is full" in status.problem
    assert len(desk.finish().frames) == 10


def test_a_frame_overwritten_while_it_is_saved_is_lost_not_torn(desk, monkeypatch):
    desk, write = desk().start(), os.pwrite

    def overtaken(*arguments):
        if desk.index == 1:
            desk.ring.write(Frame(image=desk.picture(99), time=0, index=1 + desk.ring.slots))
        return write(*arguments)

    monkeypatch.setattr(os, "pwrite", overtaken)
    desk.run(3)
    recording = desk.finish()
    assert (desk.recorder.status.lost, recording.frame(1)) == (1, None)
    assert np.array_equal(recording.frame(2).image, desk.picture(2))


def test_long_video_is_split_into_parts(desk, monkeypatch):
    monkeypatch.setattr(frames, "PART_BYTES", 200_000)
    desk = desk().start()
    desk.run(10)
    recording = desk.finish()
    assert len(list(recording.path.glob("camera/*.frames"))) == 4
    assert all(np.array_equal(frame.image, desk.picture(n)) for n, frame in enumerate(recording.frames))


@pytest.mark.parametrize("layout", ["bgr", "mono", "rggb"])
def test_jpeg_is_small_and_close(desk, layout):
    desk = desk({"camera.pixel_format": layout, "camera.width": 161, "recording.jpeg_quality": 90})
    image = cv2.GaussianBlur(desk.picture(0), None, 2)
    if layout == "rggb":
        image[0::2, 0::2] += 90
    desk.picture = lambda _: image
    desk.start().run(3)
    recording = desk.finish()
    assert np.abs(recording.frame(2).image.astype(int) - image).mean() < 3
    assert (recording.path / "camera/00000.frames").stat().st_size < 1.5 * image.size


def test_a_live_recording_names_its_drivers_and_holds_no_address(desk):
    camera = {"camera.driver": "stream", "camera.stream": {"url": "rtsp://admin:hunter2@127.0.0.1/a"}}
    drives = {
        axis: {"host": f"127.0.0.{n}", "counts_per_turn": 2**20} for n, axis in enumerate(("azimuth", "pitch"), 1)
    }
    head = {"head.driver": "akd", "head.akd": drives, "recording_camera": None}
    desk = desk(camera | head).start()
    desk.run(2)
    recording = desk.finish()
    assert (recording.source, recording.simulated) == ("LIVE", False)
    assert recording.manifest.drivers == {"camera": "stream", "head": "akd"}
    assert not any(word in file.read_bytes() for file in recording.files() for word in (b"hunter2", b"127.0.0"))


def test_a_users_net_is_kept(desk, tmp_path):
    (net := tmp_path / "mine.safetensors").write_bytes(b"weights")
    recording = desk(law=r.SetLaw(net=net)).start().finish()
    assert (recording.path / layout.net_copy("predictive", net)).read_bytes() == b"weights"


class Burst:
    """A second camera with these frames waiting."""

    def __init__(self, indexes, width=64):
        self.waiting = [
            Frame(image=np.full((48, width), n, np.uint8), time=1000 + n / 200, index=i) for n, i in enumerate(indexes)
        ]

    def read(self, timeout):
        return self.waiting.pop(0) if self.waiting else None


def test_the_second_camera_is_recorded_across_a_reconnection(desk):
    desk = desk(SECOND, second_camera=Burst([0, 1, 2, 0, 1])).start()
    desk.run(2)
    second = desk.finish().second_frames
    assert [frame.image[0, 0] for frame in second] == second.numbers.tolist() == [0, 1, 2, 3, 4]
    assert second.times == pytest.approx(np.arange(5) / 200)


def test_a_second_camera_of_the_wrong_size_is_named_and_the_first_goes_on(desk):
    desk = desk(SECOND, second_camera=Burst([0], width=80)).start()
    desk.run(110)
    assert "gives 80×48" in desk.recorder.status.problem
    assert len(desk.finish().frames) == 110


def test_the_writer_process_records_counts_losses_and_survives_a_flood(desk):
    desk = desk(SECOND | {"recording.preroll_s": 0}, lockstep=False, second_camera=Burst([])).start()
    assert desk.recorder.status.active
    desk.run(20)
    desk.idle_until(lambda status: status.frames == 20)
    process = desk.recorder._writer._child.process
    process.send_signal(signal.SIGSTOP)  # a stalled disk
    try:
        desk.run(desk.ring.slots + 30)
        for n in range(400):
            desk.note("mark", f"{n:1000}")
        desk.run(1)
    finally:
        process.send_signal(signal.SIGCONT)
    recording, status = desk.finish(), desk.recorder.status
    assert (status.frames, status.lost) == (20 + desk.ring.slots - 1, 32)
    assert len(recording.frames) == status.frames
    assert all(np.array_equal(frame.image, desk.picture(frame.index)) for frame in recording.frames)
    assert "were not recorded" in status.problem


def test_a_killed_writer_leaves_a_recording_that_opens_and_can_be_started_again(desk):
    desk = desk(lockstep=False).start()
    desk.run(30)
    desk.idle_until(lambda status: status.frames == 30)
    desk.recorder._writer._child.process.kill()
    desk.idle_until(lambda status: not status.active)
    assert "stopped unexpectedly" in desk.recorder.status.problem
    first = Recording.open(desk.folder)
    assert (first.complete, len(first), len(first.frames)) == (False, 30, 30)
    desk.start().run(5)
    assert len(desk.finish().frames) == 5


def test_a_killed_station_leaves_a_complete_recording(tmp_path):
    script = (
        "import os, pathlib, conftest\n"
        f"desk = conftest.Desk(pathlib.Path({str(tmp_path)!r}), lockstep=False).start()\n"
        "desk.run(5); desk.idle_until(lambda status: status.frames); desk.run(20); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-B", "-c", script], cwd=Path(__file__).parents[1]).returncode == -9
    give_up = time.monotonic() + 60
    while not (recording := Recording.open(tmp_path)).complete and time.monotonic() < give_up:
        time.sleep(0.1)
    recording = Recording.open(tmp_path)
    assert recording.complete
    assert 22 <= len(recording) == len(recording.frames)
    assert "unexpectedly" in recording.events[-1].text


def test_timing_a_disk_leaves_nothing_behind(tmp_path):
    speed = disk.time_disk(tmp_path / "not" / "yet", seconds=0)
    assert min(speed) > 0
    assert not list(tmp_path.iterdir())
    assert disk.needed_mb_per_s(Rig.load("demo").changed(SECOND)) == pytest.approx(138.24 + 0.6144)
