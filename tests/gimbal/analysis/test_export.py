import av
import cv2
import numpy as np
import pytest

from gimbal.analysis.edits import Edits
from gimbal.analysis.export import ExportOptions, export_video
from gimbal.analysis.reel import open_reel
from gimbal.cli.export import export
from gimbal.errors import InputError
from gimbal.storage.boxes import read_boxes
from gimbal.storage.video import VideoWriter


@pytest.fixture
def recording(desk):
    """A bright spot that crosses the frame, with half a second of video missing."""
    desk = desk({"camera.width": 321, "camera.height": 241}).start()
    for n in range(20):
        image = cv2.circle(np.zeros((241, 321, 3), np.uint8), (60 + 10 * n, 100), 3, (255, 255, 255), -1)
        desk.picture = lambda _, image=image: image
        desk.clock.sleep(0.5 * (n == 10))
        desk.run(1, at=None if n == 5 else (60.5 + 10 * n, 100.5))
    return desk.finish()


def played(path):
    with av.open(path) as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in video.decode(stream)]


def test_frames_play_at_their_true_times(recording, tmp_path):
    assert export_video(recording, tmp_path / "a.mp4") == 20
    times, images = zip(*played(tmp_path / "a.mp4"), strict=True)
    assert times == pytest.approx(recording.frames.times, abs=1e-3)
    assert images[0].shape == (240, 320, 3)
    assert b"moof" not in (tmp_path / "a.mp4").read_bytes()


def test_a_stabilised_target_stays_at_the_centre_even_when_unseen(recording, tmp_path):
    export_video(recording, tmp_path / "s.mp4", ExportOptions(view="stabilised", zoom=4, longest_side=320))
    for _, image in played(tmp_path / "s.mp4"):
        spot = np.argwhere(image[30:-30, :, 1] > 128).mean(axis=0) + np.array((30.5, 0.5))
        assert spot == pytest.approx((120, 160), abs=0.5)


def test_a_part_can_be_slowed_and_a_fast_one_is_thinned(recording, tmp_path):
    export_video(recording, tmp_path / "a.mp4", ExportOptions(start=0.03, end=0.11, speed=0.1))
    assert [time for time, _ in played(tmp_path / "a.mp4")] == pytest.approx([0, 0.2, 0.4, 0.6], abs=1e-3)
    assert export_video(recording, tmp_path / "b.mp4", ExportOptions(speed=4)) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 5}, "runs from 0.00 to 0.88 s"),
        ({"speed": float("nan")}, "speed must be"),
        ({"longest_side": 1}, "size must be"),
        ({"zoom": 2}, "only a stabilised"),
        ({"view": "recording-camera"}, "no video from a recording camera"),
    ],
)
def test_bad_options_are_refused(recording, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        export_video(recording, tmp_path / "a.mp4", ExportOptions(**options))


def test_an_interrupted_export_keeps_the_file_that_was_there(recording, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "a.mp4").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        export_video(recording, tmp_path / "a.mp4", report=interrupt)
    assert [path.read_text() for path in tmp_path.glob("*mp4*")] == ["mine"]


def spots(path, side):
    """A video of a white square that is there from its fourth frame, and the edits that track it."""
    boxes = [(40 + 3 * n, 60, side, side) if n > 2 else [np.nan] * 4 for n in range(12)]
    with VideoWriter(path, 25) as writer:
        for n, (x, y, w, h) in enumerate(boxes):
            image = np.zeros((240, 320, 3), np.uint8)
            writer.write(cv2.rectangle(image, (x, y, w, h), (255, 255, 255), -1) if n > 2 else image, n / 25)
    with open_reel(path) as reel:
        reel.edits.set_boxes("Canopy", range(12), boxes)
    return path


@pytest.mark.parametrize("side", [10, 40, 90])
def test_a_stabilised_video_is_magnified_and_holds_all_of_the_object(tmp_path, side):
    export(spots(tmp_path / "a.mp4", side), view="stabilised", track="canopy", size=320)
    frames = played(tmp_path / "a-stabilised.mp4")
    assert len(frames) == 9
    for _, image in frames:
        rows, columns = np.nonzero(image[22:, :, 1] > 128)
        assert (columns.mean(), rows.mean() + 22) == pytest.approx((159.5, 119.5), abs=1)
        assert np.ptp(columns) + 1 == pytest.approx(2 * side, abs=2)


def test_exports_follow_the_edits(recording, tmp_path):
    Edits.of(recording).set_boxes("target", [3], [[200, 150, 20, 20]])
    export(recording.path, out=tmp_path / "a.csv", start=0.04, end=0.06)
    assert read_boxes(tmp_path / "a.csv").tolist() == [[75.5, 96.5, 10, 8], [200, 150, 20, 20]]
    export_video(recording, tmp_path / "a.mp4", ExportOptions(end=0.06))
    there = [image[140:180, 190:230].astype(int) for _, image in played(tmp_path / "a.mp4")]
    assert [(part[..., 1] - part[..., 0]).max() > 40 for part in there] == [0, 0, 0, 1]  # green


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": "boxes"}, "no target was tracked"),
        ({"track": "load"}, "only target, Canopy"),
        ({"out": "a.mp4", "force": True}, "also an input"),
        ({"out": "a.mp4.edits.jsonl", "force": True}, "also an input"),
        ({"fps": 0}, "frame rate must be"),
    ],
)
def test_a_videos_bad_options_are_refused(tmp_path, options, message):
    out = {"out": tmp_path / options["out"]} if "out" in options else {}
    with pytest.raises(InputError, match=message):
        export(spots(tmp_path / "a.mp4", 10), **options | out)
