"""Flies the runs of a sweep that its folder does not hold yet."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from gimbal.control.qnet import scaled_inputs
from gimbal.errors import InputError
from gimbal.learning.logs import Flown, write_log
from gimbal.learning.plan import Ending, Run, Sweep
from gimbal.messages.progress import Progress, unreported

_HEADER_BYTES = 2000


@dataclass
class Collection:
    """Making one checks the folder, which is best done before a head is armed."""

    sweep: Sweep
    folder: Path
    rows: int = 0
    endings: Counter[Ending] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.net = self.sweep.usual
        scaled_inputs(np.zeros((1, 3)), 1.0, 1.0)  # writing a log needs it, and compiling it would stall an armed head
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder}: not a folder")
        self.folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=self.folder).close()
        runs, fingerprint = self.sweep.runs, self.sweep.fingerprint.encode()
        self.total, self.pending = len(runs), []
        for run in runs:
            if not self._path(run).exists():
                self.pending.append(run)
                continue
            with self._path(run).open("rb") as log:
                if fingerprint not in log.read(_HEADER_BYTES):
                    raise InputError(
                        f"{self._path(run)}: from a sweep with another rig, law, vision, target, length or seed; "
                        "choose another folder"
                    )

    def collect(self, fly: Callable[[Run], Flown], report: Progress = unreported) -> None:
        with self.logging(report) as (runs, keep):
            for run in runs:
                keep(run, fly(run))

    @contextmanager
    def logging(self, report: Progress) -> Iterator[tuple[Iterator[Run], Callable[[Run, Flown], None]]]:
        """The runs to fly, and what keeps each. A log is written during the next run: an armed head cannot wait."""
        written: list[Future[None]] = []

        def runs() -> Iterator[Run]:
            for done, run in enumerate(self.pending, self.total - len(self.pending)):
                report(done / self.total, f"Run {done + 1} of {self.total}: {run}")
                yield run

        def keep(run: Run, flown: Flown) -> None:
            if written:
                written.pop().result()
            written.append(writer.submit(write_log, self._path(run), run, flown, self.net))
            self.rows += int(flown.seen.sum())
            self.endings[flown.ended] += 1

        with ThreadPoolExecutor(1) as writer:
            yield runs(), keep
        if written:
            written.pop().result()
        report(1.0)

    def __str__(self) -> str:
        flown = self.endings.total()
        lines = [f"Logged {flown} runs ({self.rows:,} rows) in {self.folder}."]
        if earlier := self.total - len(self.pending):
            lines.append(f"{earlier} were there already.")
        if flown > self.endings["complete"]:
            lines.append(f"Ended early: {self.endings['rang']} rang and {self.endings['lost']} lost the target.")
        return " ".join(lines)

    def _path(self, run: Run) -> Path:
        return self.folder / f"{run.name}.txt"
