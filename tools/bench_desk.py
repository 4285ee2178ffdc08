"""The CPU time of the video reader, beside OpenCV's, and of the review desk, on a video and one ten times as long."""

import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import av
import cv2
import numpy as np
from PyQt6 import QtTest
from PyQt6.QtCore import QPoint, Qt
from typer import Option

from drivers.video_file import VideoReader
from gimbal.analysis.box_table import export_boxes
from gimbal.analysis.edits import TARGET
from gimbal.analysis.export import ExportOptions, export_video
from gimbal.analysis.reel import VideoReel
from gimbal.analysis.retrack import retrack
from gimbal.cli.console import new_app, print_table, run_app
from gui.application import new_application, open_window
from gui.choice import Choice
from gui.session import Session
from tracker.boxes import Box

app = new_app()
QTest: Any = QtTest.QTest  # its stubs leave out that its methods are static
SIZE, FPS, LOOP = (1280, 720), 30, 250  # frames of a loop, and so from key to key: x264's default
Figures = dict[str, str]


@app.command()
def bench(
    loops: Annotated[int, Option(min=1, help="The short video's length, in loops of 250 frames.")] = 7,
    seeks: Annotated[int, Option(min=1)] = 12,
    frames: Annotated[int, Option(min=2, max=LOOP, help="To re-track and to encode.")] = LOOP,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ["XDG_CONFIG_HOME"] = scratch
        application, loop, columns = new_application(), _encode(Path(scratch, "loop.mp4")), {}
        for times in (1, 10):
            video, mkv = (_repeat(loop, Path(scratch, f"{times}.{kind}"), times * loops) for kind in ("mp4", "mkv"))
            title = f"{times * loops * LOOP / FPS / 60:.0f} min, {video.stat().st_size / 1e6:.0f} MB"
            columns[title] = _reader(video, mkv, seeks) | _window(video, seeks) | _work(video, frames)
        del application
    rows = [[name, *(column[name] for column in columns.values())] for name in columns[title]]
    print_table(["1280×720 H.264", *columns], rows)


def _target(number: int) -> Box:
    turn = 2 * np.pi * number / LOOP
    return Box(round(620 + 400 * np.sin(turn)), round(340 + 200 * np.cos(turn)), 36, 24)


def _encode(path: Path) -> Path:
    """A cross that circles over drifting, grainy clouds."""
    rng = np.random.default_rng(0)
    clouds = cv2.resize(rng.integers(140, 230, (24, 40, 3), np.uint8), (1500, 900), interpolation=cv2.INTER_CUBIC)
    grain = rng.integers(0, 14, (900, 1500, 1), np.uint8)
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "b": "6M", "g": str(LOOP), "sc_threshold": "0", "b_strategy": "0"}
        stream = container.add_stream("libx264", FPS, options)
        stream.width, stream.height = SIZE
        for number in range(LOOP):
            (x, y, w, h), (left, top) = map(int, _target(number)), rng.integers(0, 150, 2)
            image = clouds[y // 4 :, x // 6 :][:720, :1280] + grain[top : top + 720, left : left + 1280]
            image[y + 8 : y + 16, x : x + w] = image[y : y + h, x + 12 : x + 24] = 30
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode(None))
    return path


def _repeat(loop: Path, path: Path, times: int) -> Path:
    with av.open(path, "w") as out:
        for turn in range(times):
            with av.open(loop) as source:
                stream = out.streams.video[0] if turn else out.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        shift = round(turn * LOOP / FPS / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        out.mux(packet)
    return path


def _cpu_ms(work: Callable[[int], object], over: Sequence[int]) -> str:
    began = time.process_time()
    for each in over:
        work(each)
    return f"{1000 * (time.process_time() - began) / len(over):.0f}"


def _reader(video: Path, mkv: Path, seeks: int) -> Figures:
    opening = _cpu_ms(lambda _: VideoReader(video).close(), range(3))
    theirs = _cpu_ms(lambda _: cv2.VideoCapture(str(video)).read(), range(3))
    figures = {"Open MP4, ms (OpenCV)": f"{opening} ({theirs})"}
    figures["Open MKV, ms"] = _cpu_ms(lambda _: VideoReader(mkv).close(), [0])
    capture = cv2.VideoCapture(str(video))

    def opencv(position: int) -> np.ndarray:
        capture.set(cv2.CAP_PROP_POS_FRAMES, position)
        return capture.read()[1]

    with VideoReader(video) as reader:
        jumps = np.random.default_rng(1).integers(0, reader.frame_count, seeks).tolist()
        for title, positions in (
            ("Jump to a frame", jumps),
            ("Step back", range(LOOP // 2, LOOP // 2 - 2 * seeks, -1)),
        ):
            ours, theirs = (_cpu_ms(read, positions) for read in (reader.frame, opencv))
            figures[f"{title}, ms (OpenCV)"] = f"{ours} ({theirs})"
        for position in jumps[:3]:
            frame = reader.frame(position)
            assert frame and cv2.absdiff(frame.image, opencv(position)).mean() < 2
    return figures


def _window(video: Path, seeks: int) -> Figures:
    """From a real click or key until the window shows the outcome, with a box in every frame."""
    with VideoReel(video) as reel:
        reel.edits.set_boxes(TARGET, reel.numbers, np.array([_target(number) for number in range(len(reel))]))
    window = open_window(Session(), Choice(), None, None)
    window.resize(1366, 700)
    window.activateWindow()
    view, transport = window.replay.video, window.replay.transport

    def shown(action: Callable[[int], object]) -> Callable[[int], None]:
        def work(number: int) -> None:
            action(number)
            QTest.qWait(1)
            while not view.painted or view.painted.frame.index != transport.position:
                QTest.qWait(10)

        return work

    def click(x: int) -> None:
        QTest.mouseClick(transport.timeline, Qt.MouseButton.LeftButton, pos=QPoint(x, 20))

    def edit(_: int) -> None:
        for key in (Qt.Key.Key_Right, Qt.Key.Key_Delete):
            QTest.keyClick(view, key)

    figures = {"Window: open, ms": _cpu_ms(shown(lambda _: window.open_recording(video)), [0])}
    places = np.random.default_rng(2).integers(5, transport.timeline.width() - 5, seeks).tolist()
    figures["Window: click on the slider, ms"] = _cpu_ms(shown(click), places)
    figures["Window: step, edit and save, ms"] = _cpu_ms(shown(edit), range(seeks))
    window.close()
    return figures


def _work(video: Path, frames: int) -> Figures:
    """What the desk runs in other processes. The stretch to re-track and to encode is at the video's end."""
    figures, errors = {}, []
    with VideoReel(video) as reel:
        last = range(len(reel))[-frames:]
        list(retrack(reel, range(2), _target(0)))  # loads the tracker
        for title, positions in (("forwards", last), ("backwards", last[::-1])):
            began = time.process_time()
            for position, box, _ in retrack(reel, positions, _target(positions[0]).centre):
                errors.append(math.dist(box.centre, _target(position).centre) if box else math.inf)
            figures[f"Re-track {title}, frames/s"] = f"{frames / (time.process_time() - began):.0f}"
        figures["Its worst error, from a click, px"] = f"{max(errors):.1f}"
        table, film = video.with_suffix(".csv"), video.with_name("stabilised.mp4")
        figures["Write all boxes, ms"] = _cpu_ms(lambda _: export_boxes(reel, table, TARGET, 0, math.inf), [0])
        began = time.process_time()
        count = export_video(reel, film, ExportOptions(view="stabilised", start=reel.times[last[0]]))
        figures["Write stabilised video, frames/s"] = f"{count / (time.process_time() - began):.0f}"
    return figures


if __name__ == "__main__":
    run_app(app)
