"""Measures a recording in a process of its own, for the events that the desk shows."""

import os
from pathlib import Path
from typing import NamedTuple

from gimbal.analysis.edits import TrialEvent
from gimbal.errors import InputError
from gimbal.platform.processes import Channel, end_when_orphaned


class Ranging(NamedTuple):
    """Where the range comes from, as `gimbal measure` takes it."""

    others: tuple[Path, ...] = ()
    size: float | None = None
    plane: tuple[float, float, float] | None = None
    ground: float | None = None

    @property
    def arguments(self) -> list[str]:
        values = {"size": self.size, "plane": self.plane and ",".join(map(str, self.plane)), "ground": self.ground}
        return [*map(str, self.others), *(f"--{name}={value}" for name, value in values.items() if value is not None)]


def send_events(channel: Channel, recording: Path, ranging: Ranging) -> None:
    os.nice(10)  # a station may be tracking live
    end_when_orphaned(channel, 0.0)
    channel.send(found_events(recording, ranging))


def found_events(recording: Path, ranging: Ranging) -> tuple[list[TrialEvent], str]:
    """Those that measurement found by itself, and why it could not."""
    from gimbal.analysis.measure.measuring import measure
    from gimbal.analysis.measure.options import Options

    try:
        options = Options(size=ranging.size, plane=ranging.plane, ground=ranging.ground)
        found = [event for event in measure([recording, *ranging.others], options).events if not event.edited]
    except (InputError, OSError) as error:
        return [], str(error)
    return [TrialEvent(e.name, e.frames[0], e.time) for e in found if e.frames[0] is not None], ""
