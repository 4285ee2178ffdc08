import cv2
import numpy as np
import pytest

from gimbal.cli.track import track
from gimbal.errors import InputError
from gimbal.storage.video import VideoWriter


def picture(number):
    """A cross that appears late."""
    image = cv2.resize(np.random.default_rng(0).integers(150, 230, (4, 5, 3), np.uint8), (160, 96))
    if number >= 5:
        image[45:51, 2 * number : 2 * number + 24] = image[40:56, 2 * number + 8 : 2 * number + 16] = 30
    return image


def test_a_part_of_a_folder_of_images(tmp_path):
    for number in range(12):
        cv2.imwrite(tmp_path / f"{number}.png", picture(number))
    track(tmp_path, "10,40,24,16", tmp_path / "boxes.csv", start=0.167, end=0.3, fps=30)
    table = np.loadtxt(tmp_path / "boxes.csv", delimiter=",", skiprows=1)
    assert table[:, :2] == pytest.approx(np.array([(n, n / 30) for n in range(5, 10)]), abs=1e-6)
    assert table[:, 2] + table[:, 4] / 2 == pytest.approx(2 * table[:, 0] + 12, abs=1)
    with pytest.raises(InputError, match="also an input"):
        track(tmp_path, "10,40,24,16", tmp_path / "3.png", force=True)
    with pytest.raises(InputError, match=r"runs from 0\.00 to 0\.44 s"):
        track(tmp_path, "10,40,24,16", tmp_path / "late.csv", start=9)


def test_a_half_copied_video_fails_and_keeps_what_was_tracked(tmp_path):
    with VideoWriter(video := tmp_path / "a.mp4", 25, fragmented=False) as writer:
        for number in range(5, 35):
            writer.write(picture(number), number / 25)
    video.write_bytes(video.read_bytes()[:-400])
    (out := tmp_path / "boxes.csv").write_text("old")
    with pytest.raises(InputError, match=r"breaks off after (\d+) frames .* has the \1 frames"):
        track(video, "10,40,24,16", out, force=True)
    assert 5 < len(out.read_text().splitlines()) < 30
    track(video, "10,40,24,16", out, end=0.1, force=True)
