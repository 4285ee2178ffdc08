import subprocess
import sys

import numpy as np
import pytest

from drivers.video_file import VideoReader
from gimbal import InputError, weights
from gimbal.storage.boxes import parse_box, read_boxes
from gimbal.storage.files import refuse_existing, replacing
from gimbal.storage.video import VideoWriter


def test_weights_round_trip_and_damage_is_refused(tmp_path):
    path = tmp_path / "net.safetensors"
    weights.save(path, "q-net", {"w": np.arange(6.0).reshape(2, 3)}, {"seed": 3})
    tensors, details = weights.load(path, "q-net")
    assert (tensors["w"].tolist(), details) == ([[0, 1, 2], [3, 4, 5]], {"seed": 3})
    with pytest.raises(InputError, match="expected actor"):
        weights.load(path, "actor")
    whole = path.read_bytes()
    for damaged in (whole[:-1] + b"\1", whole[:-9], b"", whole.replace(b'": 3', b'": 4')):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            weights.load(path, "q-net")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_output_never_replaces_an_input(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(InputError, match="already exists"):
        refuse_existing(path, force=False)
    with pytest.raises(InputError, match="also an input"):
        refuse_existing(path, force=True, inputs=[path])


def test_video_keeps_uneven_frame_times(tmp_path):
    times = [5.0, 5.02, 5.04, 5.13, 5.15]
    with VideoWriter(tmp_path / "clip.mp4", fps=50) as writer:
        for n, time in enumerate(times):
            writer.write(np.full((49, 65, 3), 40 * n, np.uint8), time)
    with VideoReader(tmp_path / "clip.mp4") as reader:
        frames = list(reader)
    assert [frame.time + 5 for frame in frames] == pytest.approx(times, abs=1e-3)
    assert [frame.image.mean() for frame in frames] == pytest.approx([0, 40, 80, 120, 160], abs=4)


@pytest.mark.parametrize("text", ["1,2,3,4", "1 2 3 4", "(1, 2, 3, 4)", "1;2;3;4"])
def test_a_box_as_typed(text):
    assert parse_box(text) == (1, 2, 3, 4)


def test_part_of_a_box_is_not_an_absent_target(tmp_path):
    (path := tmp_path / "truth.csv").write_text("x,y,w,h\n1,2,3,4\n1,2,3,\n")
    with pytest.raises(InputError, match="line 3: part of the box is missing"):
        read_boxes(path)


def test_absent_targets_in_a_box_file(tmp_path):
    (path := tmp_path / "truth.txt").write_text("1,2,3,4\nnan,nan,nan,nan\n0,0,0,0\n")
    assert np.isnan(read_boxes(path)).all(axis=1).tolist() == [False, True, True]


@pytest.mark.parametrize("heading", ["Frame", "frame_id", "Time (s)"])
def test_boxes_sorted_by_another_column_are_put_back_in_order(tmp_path, heading):
    (path := tmp_path / "truth.csv").write_text(f"{heading},x,y,w,h\n3,10,1,5,5\n1,20,1,5,5\n2,30,1,5,5\n")
    assert read_boxes(path)[:, 0].tolist() == [20, 30, 10]


@pytest.mark.parametrize(("second", "message"), [(1, "frame 1 comes twice"), (3, "frame 3 follows a gap")])
def test_a_frame_that_is_doubled_or_missing_is_refused(tmp_path, second, message):
    (path := tmp_path / "truth.csv").write_text(f"frame,x,y,w,h\n1,10,1,5,5\n{second},20,1,5,5\n")
    with pytest.raises(InputError, match=f"line 3: {message}"):
        read_boxes(path)


def test_a_writer_that_is_killed_leaves_nothing_behind(tmp_path):
    script = (
        "import os, pathlib; from gimbal.storage.files import replacing\n"
        "with replacing(pathlib.Path('out')) as scratch: scratch.write_text('half'); os.kill(os.getpid(), 9)"
    )
    # The sweeper shares the writer's standard error, so this returns when both have ended.
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True).returncode == -9
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("heading", "label"), [("", "{}"), ("image", "run2/img{}.jpg"), ("Frame", "{}.png")])
def test_boxes_are_put_in_the_order_of_their_index_or_image(tmp_path, heading, label):
    rows = "".join(f"{label.format(n)},{n},1,5,5\n" for n in (10, 8, 9))
    (file := tmp_path / "truth.csv").write_text(f"{heading},x,y,w,h\n{rows}")
    assert read_boxes(file)[:, 0].tolist() == [8, 9, 10]
