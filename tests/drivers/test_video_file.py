from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from drivers.cameras.file import FileCamera, FileSettings
from drivers.specs import CameraSpec
from drivers.video_file import VideoReader

COUNT = 40
X264 = "libx264", {"x264-params": "qp=12:keyint=12:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
CLOSED = "libx264", {"x264-params": "qp=12:keyint=12:bframes=3:b-adapt=0:scenecut=0"}
PLAIN = "libx264", {"x264-params": "qp=12:keyint=12:bframes=0:scenecut=0"}
X265 = "libx265", {"x265-params": "keyint=12:scenecut=0:b-adapt=0:log-level=none:pools=none"}
KINDS = [
    *((name, X264) for name in ("a.mp4", "a.mkv", "a.h264", "a.avi", "a.ts")),
    *((name, CLOSED) for name in ("b.mp4", "b.h264")),
    *((name, X265) for name in ("c.mp4", "c.hevc")),
    ("d.mp4", PLAIN),
    ("e.mpg", ("mpeg2video", {"bf": "2", "sc_threshold": "1000000000"})),
    ("f.avi", ("mpeg4", {"bf": "2", "sc_threshold": "1000000000"})),
    ("h.mkv", ("libsvtav1", {"g": "12", "preset": "12"})),
    ("g.webm", ("libvpx-vp9", {"g": "12", "deadline": "realtime"})),
]


def numbered(number):
    """Its number in binary stripes, over noise that gives every packet a size."""
    stripes = np.repeat([40 + 160 * (number >> bit & 1) for bit in range(8)], 8)
    return (stripes[:, None] + np.random.default_rng(number).integers(0, 30, (48, 64, 3))).astype(np.uint8)


def number_of(frame):
    return sum(int(frame.image[:, 8 * bit + 2 : 8 * bit + 6].mean() > 128) << bit for bit in range(8))


def write(path, codec=X264, images=None, *, ticks=None, prepare=None, form="bgr24", stored="yuv420p", **muxing):
    images = list(map(numbered, range(COUNT))) if images is None else images
    with av.open(path, "w", options=muxing) as container:
        stream = container.add_stream(codec[0], 50, codec[1])
        (stream.height, stream.width), stream.pix_fmt = images[0].shape[:2], stored
        if prepare:
            prepare(stream)
        for image, tick in zip(images, ticks or range(len(images)), strict=True):
            picture = av.VideoFrame.from_ndarray(image, format=form)
            picture.pts = tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def assert_exact(path, numbers, times=None):
    with VideoReader(path) as video:
        frames, count = list(video), len(numbers)
        assert (video.frame_count, list(map(number_of, frames))) == (count, list(numbers))
        assert [frame.time for frame in frames] == pytest.approx(times or np.arange(count) / 50, abs=1e-6)
        for position in np.random.default_rng(0).permutation(count)[:10]:
            (frame,) = video.frames([position])
            assert np.array_equal(frame.image, frames[position].image), position
        assert [number_of(video.frame(position)) for position in reversed(range(count))] == list(numbers)[::-1]


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_every_frame_is_found_exactly_in_any_order(tmp_path, name, codec):
    assert_exact(write(tmp_path / name, codec), range(COUNT))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", X264), ("a.mp4", PLAIN), ("a.mkv", X264), ("a.avi", PLAIN)])
@pytest.mark.parametrize("gap_at", [17, COUNT - 1])
def test_a_gap_in_time_is_kept(tmp_path, name, codec, gap_at):
    ticks = [n + 5 * (n >= gap_at) for n in range(COUNT)]
    assert_exact(write(tmp_path / name, codec, ticks=ticks), range(COUNT), [tick / 50 for tick in ticks])


@pytest.mark.parametrize("codec", [X264, CLOSED, PLAIN])
def test_a_file_trimmed_without_recoding_begins_where_it_was_cut(tmp_path, codec):
    with av.open(write(tmp_path / "a.mp4", codec)) as whole, av.open(tmp_path / "cut.mp4", "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        packets = [packet for packet in whole.demux() if packet.size]
        for packet in packets[[n for n, each in enumerate(packets) if each.is_keyframe][1] :]:
            shift = round(17 / 50 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            cut.mux(packet)
    assert_exact(tmp_path / "cut.mp4", range(17, COUNT))


@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_streams_that_were_joined_or_caught_part_way(tmp_path, name):
    content = write(path := tmp_path / name, CLOSED).read_bytes()
    path.write_bytes(content * 2)
    assert_exact(path, [*range(COUNT)] * 2)
    path.write_bytes(content[len(content) // 188 // 7 * 188 :])
    assert_exact(path, range(12, COUNT))


@pytest.mark.parametrize(
    ("name", "muxing", "zeros"),
    [
        ("a.mp4", {"movflags": "faststart"}, False),
        ("a.mp4", {"movflags": "faststart"}, True),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}, False),
        ("a.mkv", {}, False),
        ("a.mkv", {}, True),
        ("a.avi", {}, False),
        ("a.ts", {}, False),
    ],
)
def test_a_half_copied_file_gives_what_it_has_and_then_fails(tmp_path, name, muxing, zeros):
    content, seen = write(path := tmp_path / name, **muxing).read_bytes(), []
    half = len(content) * 7 // 10 | 1
    path.write_bytes(content[:half] + bytes(zeros * (len(content) - half)))
    with VideoReader(path) as video, pytest.raises(OSError, match=r"breaks off after \d+ frames|damaged at frame"):
        seen.extend(map(number_of, video))
    assert 10 < len(seen) < COUNT
    assert seen[:-3] == list(range(len(seen) - 3)) if zeros else seen == list(range(len(seen)))


def test_the_way_to_a_far_frame_starts_at_its_key(tmp_path):
    codec = "libx264", {"x264-params": "keyint=60:scenecut=0"}
    with VideoReader(write(tmp_path / "a.mp4", codec, list(map(numbered, range(120))))) as video:
        way = [*video.on_the_way_to(115), 115]
        assert (60 <= way[0] < 70, [number_of(video.frame(position)) for position in way]) == (True, way)
        assert not video.on_the_way_to(116) and not video.on_the_way_to(110)


def test_an_mp4_without_its_index_is_named_as_cut_off(tmp_path):
    (path := write(tmp_path / "a.mp4")).write_bytes(path.read_bytes()[:9000])
    with pytest.raises(OSError, match="cut off"):
        VideoReader(path)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phones_picture_is_upright(tmp_path, turns, mirrored):
    image = cv2.rectangle(np.zeros((48, 64, 3), np.uint8), (4, 4), (19, 11), (255, 255, 255), -1)
    path = write(tmp_path / "a.mp4", images=[image], prepare=lambda s: s.set_display_rotation(90 * turns, mirrored))
    shown = np.rot90(image, turns)[:, :: -1 if mirrored else 1]
    with VideoReader(path) as video:
        assert (video.height, video.width) == shown.shape[:2]
        assert np.array_equal(video.frame(0).image > 128, shown > 128)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.h264"])
def test_anamorphic_pixels_are_made_square(tmp_path, name):
    image = cv2.rectangle(np.zeros((48, 64, 3), np.uint8), (32, 0), (63, 47), (255, 255, 255), -1)
    wide = lambda stream: setattr(stream.codec_context, "sample_aspect_ratio", Fraction(3, 2))  # noqa: E731
    with VideoReader(write(tmp_path / name, images=[image] * 2, prepare=wide), grey=True) as video:
        assert (video.width, video.height, (video.frame(1).image[0] > 128).argmax()) == (96, 48, 48)


def thermal(number):
    """A scene of 300 counts with a dead pixel, and later a flame."""
    counts = 3000 + np.linspace(0, 300, 64) + np.random.default_rng(number).normal(0, 2, (48, 64))
    counts[0, 0], counts[21:24, 21:24] = 65535, 9000 if number > 3 else 3100
    return counts.astype(np.uint16)


@pytest.mark.parametrize("kind", ["gray16le", "gray16be", "yuv444p16le", "png", "tiff"])
def test_thermal_video_keeps_its_contrast_and_its_brightness(tmp_path, kind):
    images = list(map(thermal, range(6)))
    if kind in ("png", "tiff"):
        for number, image in enumerate(images):
            cv2.imwrite(tmp_path / f"{number}.{kind}", image if kind == "png" else image.astype(np.float32) / 100)
        path = tmp_path
    else:
        path = write(
            tmp_path / ("a.mov" if "be" in kind else "a.mkv"),
            ("png" if "be" in kind else "ffv1", {}),
            images,
            form="gray16le",
            stored=kind,
        )
    with VideoReader(path) as video:
        first, *_, last = (frame.image[..., 0].astype(int) for frame in video)
    assert len(np.unique(first[30:])) > 45
    assert last[22, 22] > last[30:].max() + 50
    assert abs((first - last)[30:].mean()) < 1


def test_deep_colour_stays_as_it_is_even_after_a_black_start(tmp_path):
    images = [np.full((48, 64, 3), colour, np.uint8) for colour in ((0, 0, 0), (200, 100, 50))]
    with VideoReader(write(tmp_path / "a.mkv", ("ffv1", {}), images, stored="yuv420p10le")) as video:
        assert video.frame(1).image[9, 9] == pytest.approx((200, 100, 50), abs=4)


def test_numbered_images_come_in_order_and_a_missing_one_is_a_gap(tmp_path):
    for number in (8, 9, 10, 12, 13):
        cv2.imwrite(tmp_path / f"shot3_{number}.PNG", numbered(number))
    for stray in ("._shot3_8.PNG", "notes1.txt", "thumbnail1.jpg"):
        (tmp_path / stray).write_text("no frame")
    with VideoReader(tmp_path, fps=100) as video:
        assert [(number_of(frame), round(100 * frame.time)) for frame in video] == [
            (n, n - 8) for n in (8, 9, 10, 12, 13)
        ]
        assert (video.timed, VideoReader(tmp_path).timed) == (True, False)
        (tmp_path / "shot3_12.PNG").write_text("")
        with pytest.raises(OSError, match=r"shot3_12\.PNG is damaged"):
            list(video)


@pytest.mark.parametrize("names", ["a1 a2 b1 b2", "cam1_1 cam1_2 cam2_1 cam2_2"])
def test_two_series_in_one_folder_are_refused(tmp_path, names):
    for name in names.split():
        cv2.imwrite(tmp_path / f"{name}.png", numbered(0))
    with pytest.raises(OSError, match="several series"):
        VideoReader(tmp_path)


def test_the_file_camera_goes_back_to_its_first_frame_and_waits_there(tmp_path):
    spec = CameraSpec(width=64, height=48, fps=50)
    with closing(FileCamera(FileSettings(path=write(tmp_path / "a.mp4")), spec)) as camera:
        camera.open()
        while number_of(camera.read(60)) < 2:
            pass
        camera.hold()
        while not camera.is_held(frame := camera.read(60)):
            pass
        assert [number_of(frame), *(number_of(camera.read(60)) for _ in range(3))] == [0] * 4
        camera.play()
        while not number_of(later := camera.read(60)):
            pass
        assert later.index > frame.index + number_of(later)
