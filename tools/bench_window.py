"""Times the window on a real-time simulated Station that tracks and records.

Each size runs in a new process, so that start-up counts Python's own start and every import. The window opens on the
display, or off screen without one; `xvfb-run -s "-screen 0 1366x768x24"` gives it one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from gimbal.cli.console import new_app, print_table, run_app
from gimbal.errors import InputError

app = new_app()
RIGS = {"demo": "1280×720 colour", "paper": "2048×2048 Bayer"}
FIGURES = {
    "window_s": "Window up, s",
    "picture_s": "First picture, s",
    "p50_ms": "Arrival to command, median, ms",
    "p99_ms": "Arrival to command, p99, ms",
    "worst_ms": "Arrival to command, worst, ms",
    "loop_fps": "Loop, fps",
    "view_fps": "View, fps",
    "age_ms": "Arrival to picture drawn, median, ms",
    "tracking": "Frames tracked, %",
    "lost": "Frames that the recorder lost",
    "cpu": "Window's CPU, % of a core",
}
_PATIENCE_S = 300.0  # the very first start compiles
_SETTLE_S = 2.0  # while the recorder writes the pre-roll


@app.command()
def bench(
    seconds: Annotated[float, Option(min=1, help="Measure each size for this long.")] = 30,
    quick: Annotated[bool, Option("--quick", help="Measure each size for 3 s.")] = False,
    folder: Annotated[Path | None, Option(help="Record on this folder's disk; nothing is left there.")] = None,
    child: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    if child:
        print(json.dumps(_measure(**json.loads(child))))
        return
    results = [_in_new_process(rig, 3 if quick else seconds, folder) for rig in RIGS]
    print_table(
        ["At 50 fps, recording", *RIGS.values()],
        [[title, *(f"{result[key]:.1f}" for result in results)] for key, title in FIGURES.items()],
    )


def _in_new_process(rig: str, seconds: float, folder: Path | None) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        environment = os.environ | {"XDG_CONFIG_HOME": scratch}
        if not (environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY")):
            environment["QT_QPA_PLATFORM"] = "offscreen"
        task = json.dumps({"rig": rig, "seconds": seconds, "folder": scratch, "began": time.monotonic()})
        done = subprocess.run([sys.executable, __file__, "--child", task], env=environment, stdout=subprocess.PIPE)
    if done.returncode:
        raise InputError(f"the run on the {rig} rig failed")
    return json.loads(done.stdout)


def _measure(rig: str, seconds: float, folder: str, began: float) -> dict[str, float]:
    import numpy as np
    from PyQt6.QtCore import QEventLoop

    from gimbal.messages.telemetry import Row
    from gimbal.station import requests as r
    from gui.application import new_application, open_window
    from gui.choice import Choice
    from gui.session import Session

    choice = Choice(rig=rig)
    setup, application = choice.setup(), new_application()
    session = Session()
    window = open_window(session, choice, setup, None)
    video, ages, rows = window.station.video, dict[int, float](), list[Row]()

    def run_until(done: Callable[[], object], patience: float = _PATIENCE_S) -> float:
        give_up = time.monotonic() + patience
        while not done() and time.monotonic() < give_up:
            application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
            if video.painted:
                ages.setdefault(video.painted.frame.index, time.monotonic() - video.painted.row.arrival)
            if session.failure:
                raise InputError(session.failure)
        return time.monotonic()

    try:
        handle = window.windowHandle()
        assert handle
        run_until(handle.isExposed)
        window.repaint()
        result = {"window_s": time.monotonic() - began, "picture_s": run_until(lambda: video.painted) - began}
        run_until(lambda: session.snapshot and session.snapshot.head)
        session.send(r.Arm())
        window.station.select_at_aim()
        session.send(r.Record(folder=Path(folder)))
        start, cpu = run_until(lambda: False, _SETTLE_S), time.process_time()
        ages.clear()
        session.updated.connect(lambda snapshot: rows.extend(snapshot.rows))
        elapsed = run_until(lambda: False, seconds) - start
        recording = session.snapshot and session.snapshot.recording
        if not recording or not recording.active or not rows:
            raise InputError((recording and recording.problem) or "the recording did not run")
        delays = 1000 * np.array([row.sent - row.arrival for row in rows])
        result |= dict(zip(("p50_ms", "p99_ms", "worst_ms"), np.percentile(delays, [50, 99, 100]), strict=True))
        result |= {"loop_fps": len(rows) / elapsed, "view_fps": len(ages) / elapsed, "lost": recording.lost}
        result["age_ms"] = 1000 * float(np.median(list(ages.values())))
        result["tracking"] = 100 * sum(row.mode == "tracking" for row in rows) / len(rows)
        result["cpu"] = 100 * (time.process_time() - cpu) / elapsed
        return result
    finally:
        session.close(patience=30)
        window.close()


if __name__ == "__main__":
    run_app(app)
