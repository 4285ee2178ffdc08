"""Times the video reader beside OpenCV's, and the review desk's window, on a short video and one ten times as long."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

import av
import cv2
import numpy as np
from PyQt6.QtCore import QPoint, Qt, QTimer
from PyQt6.QtTest import QTest
from typer import Option

from drivers.video_file import VideoReader
from gimbal.cli.console import new_app, print_table, run_app
from gui.application import new_application, open_window
from gui.choice import Choice
from gui.session import Session
from tracker.boxes import Box

app = new_app()
SIZE, FPS, LOOP = (1280, 720), 30, 250  # frames of a loop, and so from key to key: x264's default
Figures = dict[str, str]


@app.command()
def bench(
    loops: Annotated[int, Option(min=1, help="The short video's length, in loops of 250 frames.")] = 7,
    seeks: Annotated[int, Option(min=1)] = 12,
    frames: Annotated[int, Option(min=2, max=LOOP, help="To re-track in the short video.")] = 150,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ["XDG_CONFIG_HOME"] = scratch
        application, loop, columns = new_application(), _encode(Path(scratch, "loop.mp4")), {}
        for times in (1, 10):
            video, mkv = (_repeat(loop, Path(scratch, f"{times}.{kind}"), times * loops) for kind in ("mp4", "mkv"))
            title = f"{times * loops * LOOP / FPS / 60:.0f} min, {video.stat().st_size / 1e6:.0f} MB"
            columns[title] = _reader(video, mkv, seeks) | _window(video, seeks, times * frames)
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


def _mean_ms(work: Callable[[int], object], over: Iterable[int], clock: Callable[[], float]) -> float:
    began = clock()
    count = len([work(each) is None for each in over])
    return 1000 * (clock() - began) / count


def _reader(video: Path, mkv: Path, seeks: int) -> Figures:
    """CPU time, of all threads."""
    cpu_ms = partial(_mean_ms, clock=time.process_time)
    opening = cpu_ms(lambda _: VideoReader(video).close(), range(3))
    theirs = cpu_ms(lambda _: cv2.VideoCapture(str(video)).read(), range(3))
    figures = {"Open MP4, ms (OpenCV)": f"{opening:.0f} ({theirs:.0f})"}
    figures["Open MKV, ms"] = f"{cpu_ms(lambda _: VideoReader(mkv).close(), range(1)):.0f}"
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
            ours, theirs = (cpu_ms(read, positions) for read in (reader.frame, opencv))
            figures[f"{title}, ms (OpenCV)"] = f"{ours:.0f} ({theirs:.0f})"
        for position in jumps[:3]:
            frame = reader.frame(position)
            assert frame and cv2.absdiff(frame.image, opencv(position)).mean() < 2
    return figures


def _window(video: Path, seeks: int, frames: int) -> Figures:
    """Time on the clock, from a real click or key until the window shows the outcome."""
    window = open_window(Session(), Choice(), None, None)
    window.resize(1366, 700)
    window.activateWindow()
    page, clock_ms, beats = window.replay, partial(_mean_ms, clock=time.perf_counter), list[float]()
    view, transport, corrector, left = page.video, page.transport, page.corrector, Qt.MouseButton.LeftButton

    def until(done: Callable[[], object]) -> None:
        while not done():
            QTest.qWait(2)

    def shown() -> bool:
        return bool(view.painted and view.painted.frame.index == transport.position)

    def open_it(_: int) -> None:
        window.open_recording(video)
        until(shown)

    def scrub(x: int) -> None:
        QTest.mouseClick(transport.timeline, left, pos=QPoint(x, 20))
        until(shown)

    def drag() -> float:
        slider, pictures, began = transport.timeline, set(), time.perf_counter()
        QTest.mousePress(slider, left, pos=QPoint(10, 20))
        for x in range(10, slider.width(), 5):
            QTest.mouseMove(slider, QPoint(x, 20))
            QTest.qWait(16)
            pictures.add(view.painted and view.painted.frame.index)
        QTest.mouseRelease(slider, left)
        return len(pictures) / (time.perf_counter() - began)

    def click(position: int) -> None:
        transport.go_to(position)
        until(shown)
        assert view.painted
        QTest.mouseClick(view, left, pos=view.viewport(view.painted).to_screen(*_target(position).centre).toPoint())
        until(lambda: corrector.offer and corrector.offer.box)

    def track(key: int) -> None:
        QTest.keyClick(view, Qt.Key(key))
        until(lambda: not corrector.run or corrector.run.done >= frames)
        corrector.halt()

    figures = {"Window: open, ms": f"{clock_ms(open_it, [0]):.0f}"}
    click(0)  # the tracker has loaded by the time that a user has found the target
    places = np.random.default_rng(2).integers(5, transport.timeline.width() - 5, seeks).tolist()
    figures["Window: click on the slider, ms"] = f"{clock_ms(scrub, places):.0f}"
    figures["Window: drag the slider, pictures/s"] = f"{drag():.0f}"
    timer = QTimer()
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start(5)
    for title, key, start in (("forwards", Qt.Key.Key_T, 0), ("backwards", Qt.Key.Key_B, 3 * frames)):
        click(start)
        figures[f"Window: re-track {title}, frames/s"] = f"{1000 * frames / clock_ms(track, [key]):.0f}"
    figures["Window: longest pause meanwhile, ms"] = f"{1000 * np.diff(beats).max():.0f}"
    tracked = [(box, _target(n)) for n in range(3 * frames) if (box := corrector.box_at(n))]
    figures["Frames re-tracked"] = f"{len(tracked):,}"
    errors = [float(np.hypot(*np.subtract(box.centre, truth.centre))) for box, truth in tracked]
    figures["Their median error, px"] = f"{statistics.median(errors):.1f}"
    window.close()
    return figures


if __name__ == "__main__":
    run_app(app)
