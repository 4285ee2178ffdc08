"""The guide's panel: one step at a time, on the rig file that is chosen under Set up."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QProgressBar

from drivers import DeviceError
from gimbal.messages.telemetry import JobStatus, Snapshot
from gimbal.platform.processes import Channel, Child
from gimbal.station import requests as r
from gimbal.station.calls import Failed
from gimbal.station.setup import Setup
from gui.background import in_background
from gui.choice import Choice
from gui.guide.devices import DevicesStep
from gui.guide.limits import LimitsStep
from gui.guide.pointing import AlignStep, BoresightStep, PlacesStep
from gui.guide.proofs import CalibrateStep, CheckStep, CommissionStep
from gui.guide.step import note
from gui.session import Session
from gui.setup_panel import SetupPanel
from gui.widgets import STRETCH, Card, Chooser, button, column, row

_STEPS = (DevicesStep, CheckStep, CalibrateStep, LimitsStep, CommissionStep, AlignStep, PlacesStep, BoresightStep)
_DOCTOR_S = 600.0  # its first run compiles


class GuidePanel(Card):
    def __init__(self, session: Session, setup: SetupPanel) -> None:
        self.session, self._setup = session, setup
        self._awaited: Callable[[r.Spot], object] | None = None  # takes the next click
        self._job: JobStatus | None = None
        self._asked = self._examining = False
        self.outcome = note()
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.steps = [kind(self) for kind in _STEPS]
        self._step = self.steps[0]
        self.chooser = Chooser(*(f"{number}  {step.title}" for number, step in enumerate(self.steps, 1)))
        self.chooser.currentIndexChanged.connect(self._turn_to)
        self.next = button("Next", lambda: self.chooser.setCurrentIndex(self.chooser.currentIndex() + 1))
        self.open = button("Open this rig", self.open_rig, "Disarmed, and live if it names devices", "primary")
        self.yes = button("Yes", lambda: session.send(r.Answer(yes=True)))
        self.no = button("No", lambda: session.send(r.Answer(yes=False)))
        self._rig, self._progress = note(), QProgressBar()
        self._progress.setTextVisible(False)
        top = row(self.chooser, self.next, spacing=4)
        top.setStretchFactor(self.chooser, 1)
        below = self._progress, self.outcome, row(self.yes, self.no, spacing=4), STRETCH
        super().__init__(column(top, self._rig, self.open, *self.steps, *below, spacing=5, margin=8))
        session.changed.connect(self._station_changed)
        session.updated.connect(self._take)
        self.refresh()

    @property
    def file(self) -> Path | None:
        chosen = Path(self._setup.rig.currentData())
        return chosen.resolve() if chosen.is_file() else None

    def say(self, text: str) -> None:
        self.outcome.setText(text)

    def adopt(self, file: Path) -> None:
        self._setup.rig.choose(str(file))
        self.chooser.setCurrentIndex(1)
        self.say(f"Wrote {file}.")

    def run(self, job: str, **options: Any) -> None:
        if self._is_recording():
            return
        self._asked = True
        self.session.send(r.RunJob(job, options))

    def point(self, then: Callable[[r.Spot], object]) -> None:
        self._awaited = then
        self.say("Click on it in the picture.")

    def takes_click(self, spot: r.Spot) -> bool:
        """While the guide is on show, no click selects a target."""
        awaited, self._awaited = self._awaited, None
        if awaited:
            self.say("")
            awaited(spot)
        elif self.isVisible():
            self.session.told.emit("A click tracks nothing while the guide is open. Go to Operate.")
        return self.isVisible()

    def open_rig(self, *, lifted: bool = False) -> None:
        def load(choice: Choice) -> Setup:
            setup = choice.setup()
            return setup.with_limits_lifted() if lifted else setup

        if choice := self._choice(may_interrupt=self._is_open and not lifted):
            in_background(self, partial(load, choice), self._setup.launch, self.say)

    def examine(self) -> None:
        def ended(report: str) -> None:
            self._examining = False
            self.say(report)
            self.refresh()

        if choice := self._choice():
            load, self._examining = choice.setup, True
            self.say("The doctor is at work.")
            self.session.vacate(lambda: in_background(self, lambda: _examined(load()), ended, ended))

    def refresh(self) -> None:
        job, step, file = self._job, self._step, self.file
        running = bool(job and job.outcome == "running")
        self._rig.setText(f"Rig: {file.name}" if file else "Make a rig file of your own first, in step 1.")
        self._rig.setVisible(step is not self.steps[0])
        self.open.setVisible(step.needs_station and bool(file) and not (self._is_open or self.session.starting))
        for each in self.steps:
            each.setVisible(each is step)
        step.setEnabled(not (running or self._examining) and (self._is_open or not step.needs_station))
        self.open.setEnabled(not self._examining)
        self.next.setEnabled(step is not self.steps[-1])
        self._progress.setVisible(running)
        self._progress.setValue(round(100 * job.fraction) if job else 0)
        for answer in (self.yes, self.no):
            answer.setVisible(bool(job and job.asks))

    def hideEvent(self, event: QHideEvent | None) -> None:
        if self.session.welcome or self.session.starting:
            self._leave()

    @property
    def _is_open(self) -> bool:
        setup = self.session.welcome and self.session.welcome.setup
        return bool(setup and not setup.via and setup.rig_file and setup.rig_file == self.file)

    def _choice(self, *, may_interrupt: bool = False) -> Choice | None:
        if not self.file:
            self.say("Make a rig file in step 1, or choose one under Set up.")
        elif self._setup.in_use and not may_interrupt:
            self.say("Stop the head and end the recording first.")
        else:
            return Choice(rig=str(self.file), simulate=False, scenario="landmarks")
        return None

    def _is_recording(self) -> bool:
        snapshot = self.session.snapshot
        if active := bool(snapshot and snapshot.recording and snapshot.recording.active):
            self.say("End the recording first.")
        return active

    def _leave(self) -> None:
        self._awaited = None
        self._step.leave()

    def _turn_to(self, index: int) -> None:
        self._leave()
        self._step = self.steps[index]
        self.say("")
        self.refresh()

    def _station_changed(self) -> None:
        self._job, self._asked, self._awaited = None, False, None
        if self._is_open and (welcome := self.session.welcome):
            for step in self.steps:
                step.take_rig(welcome.setup.rig)
        elif self.session.welcome:  # another rig may have been chosen while this one opened with its limits lifted
            for step in self.steps:
                step.leave()
        if self.session.failure:
            self.say(self.session.failure)
        self.refresh()

    def _take(self, snapshot: Snapshot) -> None:
        job, before, self._job = snapshot.job, self._job, snapshot.job
        if not job or job == before:
            return
        if self._asked:
            self.say(job.text)
            self._asked = job.outcome == "running"
            if job.outcome == "done" and job.name != "commission":
                self.open_rig()
        self.refresh()


def _examined(setup: Setup) -> str:
    with closing(Child(_examine, setup)) as child:
        answers = child.channel.receive(_DOCTOR_S)
    if not answers or isinstance(answers[0], Failed):
        raise DeviceError(answers[0].text if answers else "The doctor gave no answer.")
    return answers[0]


def _examine(channel: Channel, setup: Setup) -> None:
    from gimbal.routines.jobs import examine  # here, so that the window never loads the loop

    examine(channel, replace(setup, lockstep=setup.simulated))
