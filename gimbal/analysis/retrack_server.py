"""Re-tracking in a process of its own, so that neither loading the tracker nor running it holds up a window."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gimbal.errors import InputError
from gimbal.platform.log import internal_error
from gimbal.platform.processes import Channel, end_when_orphaned

if TYPE_CHECKING:
    from gimbal.analysis.reel import Reel

_REPORT_S, _MOST_ROWS = 0.04, 1000


class Open(NamedTuple):
    path: Path
    fps: float | None


class Job(NamedTuple):
    """Any later message, or None, ends it."""

    number: int
    positions: range
    where: Sequence[float]


class Report(NamedTuple):
    number: int
    rows: list[tuple[float, ...]]  # since the last report: position, x, y, w, h, confidence
    done: bool = False
    problem: str = ""


def serve(channel: Channel) -> None:
    os.nice(10)  # a station may be tracking live
    end_when_orphaned(channel, 0.0)
    import cv2

    from gimbal.analysis.reel import open_reel
    from tracker import ParticleTracker

    cv2.setNumThreads(1)
    ParticleTracker()  # loads or compiles it, ahead of the first click
    reel: Reel | None = None
    waiting: list[Open | Job | None] = []
    problem = ""
    while not channel.closed:
        waiting += channel.receive(0 if waiting else 1.0)
        match waiting.pop(0) if waiting else None:
            case Open(path, fps):
                if reel:
                    reel.close()
                try:
                    reel = open_reel(path, fps)
                except (InputError, OSError) as error:
                    reel, problem = None, str(error)
            case Job() as job if not waiting:
                waiting = _run(channel, reel, job) if reel else _finish(channel, job, [], problem)


def _run(channel: Channel, reel: "Reel", job: Job) -> list[Open | Job | None]:
    """Returns the messages that cut it short."""
    from gimbal.analysis.retrack import retrack

    rows: list[tuple[float, ...]] = []
    reported = -_REPORT_S
    try:
        for position, box, confidence in retrack(reel, job.positions, job.where):
            rows.append((position, *(box or [float("nan")] * 4), confidence))
            if time.monotonic() - reported > _REPORT_S or len(rows) == _MOST_ROWS:
                _send(channel, Report(job.number, rows))
                rows, reported = [], time.monotonic()
                if (messages := channel.receive()) or channel.closed:
                    return messages
    except InputError as error:
        return _finish(channel, job, rows, str(error))
    except Exception:
        return _finish(channel, job, rows, internal_error("Tracking"))
    return _finish(channel, job, rows, "")


def _finish(channel: Channel, job: Job, rows: list[tuple[float, ...]], problem: str) -> list[Open | Job | None]:
    _send(channel, Report(job.number, rows, True, problem))
    return []


def _send(channel: Channel, report: Report) -> None:
    """Waits for a busy window, since a lost report would be a hole in the track."""
    while not channel.send(report, timeout=1.0) and not channel.closed:
        time.sleep(0.05)
