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
