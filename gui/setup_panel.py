"""What is chosen before a shot: the rig, the scenario, the law and the camera's settings, and the long jobs."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import get_args

from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtWidgets import QFormLayout, QLayout, QLineEdit, QProgressBar, QSizePolicy, QWidget

from gimbal.cli.run import Law, Protocol
from gimbal.station import requests as r
from gimbal.station.setup import Setup
from gimbal.storage.files import shipped_names
from gui import theme
from gui.background import in_background
from gui.choice import Choice
from gui.session import Session
from gui.widgets import STRETCH, Card, Chooser, Number, ask_for_path, button, column, heading, label, row

LAST_RIG = "last_rig"
_NET, _OWN_NET, _FIXED = "Q-net", "Q-net from a file…", "Fixed"


class FileChooser(Chooser):
    """Shipped names, files chosen so far, and a way to choose another."""

    def __init__(self, folder: str, title: str) -> None:
        super().__init__()
        self._title, self._last = title, ""
        for name in shipped_names(folder):
            self.addItem(name, name)
        self.addItem("Another file…")
        self.activated.connect(self._picked)

    def choose(self, name: str) -> None:
        if self.findData(name) < 0:
            self.insertItem(self.count() - 1, Path(name).name, name)
        self._last = name
        self.setCurrentIndex(self.findData(name))

    def _picked(self) -> None:
        name = self.currentData()
        self.choose(name or self._last)
        if not name:
            ask_for_path(self, self._title, lambda path: self.choose(str(path)), pattern="TOML files (*.toml)")


class SetupPanel(Card):
    def __init__(self, session: Session, settings: QSettings, choice: Choice) -> None:
        self._session, self._settings, self._seed, self._law = session, settings, choice.seed, choice.law

        self.rig, self.scenario = FileChooser("rigs", "Rig file"), FileChooser("scenarios", "Scenario file")
        if last := settings.value(LAST_RIG, "", str):
            self.rig.choose(last)
        self.rig.choose(choice.rig)
        self.scenario.choose(choice.scenario)
        self.via = Chooser("direct", *get_args(Protocol))
        self.via.setCurrentText(choice.via or "direct")
        self.via.setToolTip("Reach the simulated head through this protocol's driver and emulator")
        self.simulate = button("Simulate", lambda: self.open(simulate=True), "No device is opened", "primary")
        self.live = button("Open live", lambda: self.open(simulate=False), "Connect to the rig's devices, disarmed")

        self.problem = label(wrap=True)
        self.problem.setStyleSheet(f"color: {theme.RED};")

        self.trial = {name: QLineEdit() for name in ("trial", "operator", "notes")}
        for line in self.trial.values():
            line.setMaxLength(2000)
            line.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
            line.setToolTip("Stored with the recording in progress, and with those that follow")
            line.editingFinished.connect(self._describe)

        self.law, self.gain_source = Chooser(*get_args(Law)), Chooser(_NET, _FIXED, _OWN_NET)
        self.gamma = Number(0.01, 1.0, 0.5, decimals=2)
        self.law.activated.connect(lambda: self._set_law(net=None))  # a net is trained for one law
        self.gain_source.activated.connect(self._pick_gain_source)
        self.gamma.valueChanged.connect(lambda: self._set_law(net=None))

        self.exposure, self.gain = Number(0, 1000, decimals=2, suffix=" ms"), Number(-21, 60, suffix=" dB")
        self.exposure.valueChanged.connect(lambda value: self._adjust(self.exposure, r.Adjust(exposure_ms=value)))
        self.gain.valueChanged.connect(lambda value: self._adjust(self.gain, r.Adjust(gain_db=value)))
        for number in (self.exposure, self.gain):
            number.setSpecialValueText("as it is")

        self.calibrate = button(
            "Calibrate", lambda: session.send(r.RunJob("calibrate")), "Point at distant, still scenery and arm first"
        )
        self.sweep = button(
            "Sweep γ",
            lambda: session.send(r.RunJob("sweep")),
            "Select a fixed landmark and arm first. It takes about 15 minutes, and resumes if cut short.",
        )
        self.progress, self.outcome = QProgressBar(), label(wrap=True)
        self.progress.setTextVisible(False)
        for text in (self.problem, self.outcome):
            text.setFont(theme.font(12))
            text.setSizePolicy(
                QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred
            )  # a long path must not widen it
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

        super().__init__(self._laid_out())
        session.changed.connect(self._fit_to_rig)
        self._fit_to_rig()

    def _laid_out(self) -> QLayout:
        sections = (
            heading("RIG"),
            _form({"Rig": self.rig, "Scenario": self.scenario, "Via": self.via}),
            row(self.simulate, self.live, spacing=4),
            self.problem,
            heading("TRIAL"),
            _form({name.capitalize(): line for name, line in self.trial.items()}),
            heading("CONTROL"),
            _form({"Law": self.law, "γ": row(self.gain_source, self.gamma, spacing=4)}),
            heading("CAMERA"),
            _form({"Exposure": self.exposure, "Gain": self.gain}),
            heading("JOBS THAT MOVE THE HEAD"),
            row(self.calibrate, self.sweep, spacing=4),
            self.progress,
            self.outcome,
        )
        return column(*sections, STRETCH, spacing=5, margin=8)

    def open(self, *, simulate: bool | None) -> None:
        """Opens the chosen rig. With `simulate` None it is live if it names devices."""
        via = self.via.currentText() if self.via.currentIndex() else None
        chosen = {"rig": self.rig.currentData(), "scenario": self.scenario.currentData(), "via": via}
        choice = Choice(**chosen, simulate=bool(simulate), law=self._law, seed=self._seed)

        def loaded(setup: Setup) -> None:
            if simulate is False and setup.simulated:
                self._complain(f"The rig {setup.rig.name} names no devices, so it can only be simulated.")
            elif self.in_use:
                self._complain("Stop the head and end the recording before you open another rig.")
            else:
                self.launch(setup)

        in_background(self, choice.setup, loaded, self._complain)

    def launch(self, setup: Setup) -> None:
        if (name := self.rig.currentData()) != Choice().rig:
            self._settings.setValue(LAST_RIG, name)
        self._session.told.emit("")
        self._session.open(replace(setup, trial=self._description))

    def refresh(self) -> None:
        snapshot = self._session.snapshot
        job = snapshot.job if snapshot else None
        running = bool(job and job.outcome == "running")
        for control in (self.exposure, self.gain):
            control.setEnabled(snapshot is not None and not running)
        for starter in (self.calibrate, self.sweep):
            starter.setEnabled(snapshot is not None and snapshot.mode.armed and not running)
        self.progress.setVisible(running)
        self.progress.setValue(round(100 * job.fraction) if job else 0)
        self.outcome.setText(job.text if job else "")
        self._law = snapshot.law if snapshot and not running else self._law
        self.law.setEnabled(not running)
        self._show_law(running)

    def _complain(self, why: str) -> None:
        self._show_problem(why)
        self._session.told.emit(why)

    def _show_problem(self, why: str) -> None:
        self.problem.setText(why)
        self.problem.setVisible(bool(why))

    def _show_law(self, running: bool) -> None:
        law = self._law
        self.gain_source.setEnabled(law.law != "pid" and not running)
        self.gamma.setEnabled(self.gain_source.isEnabled() and law.gamma is not None)
        self.gain_source.setItemText(2, law.net.name if law.net else _OWN_NET)
        _quietly(self.law, lambda: self.law.setCurrentText(law.law))
        _quietly(self.gain_source, lambda: self.gain_source.setCurrentIndex(1 if law.gamma else 2 if law.net else 0))
        _quietly(self.gamma, lambda: self.gamma.setValue(law.gamma or self.gamma.value()))

    @property
    def in_use(self) -> bool:
        snapshot, welcome = self._session.snapshot, self._session.welcome
        if not snapshot or not welcome or self._session.silent:
            return False
        return bool(snapshot.recording and snapshot.recording.active) or (snapshot.mode.armed and not welcome.simulated)

    def _pick_gain_source(self, index: int) -> None:
        if index == 2:
            ask_for_path(self, "Q-net", lambda path: self._set_law(net=path), pattern="Q-nets (*.safetensors)")
        else:
            self._set_law(net=None)

    def _set_law(self, net: Path | None) -> None:
        law = self.law.currentText()
        fixed = self.gain_source.currentText() == _FIXED and law != "pid" and not net
        self._law = r.SetLaw(law, self.gamma.value() if fixed else None, net)
        self._session.send(self._law)

    @property
    def _description(self) -> r.Describe:
        return r.Describe(**{name: line.text().strip() for name, line in self.trial.items()})

    def _describe(self) -> None:
        if self._session.snapshot and self._session.snapshot.trial != self._description:
            self._session.send(self._description)

    def _adjust(self, number: Number, request: r.Adjust) -> None:
        if number.value() > number.minimum():
            self._session.send(request)

    def _fit_to_rig(self) -> None:
        self._show_problem(self._session.failure)
        setup = self._session.welcome.setup if self._session.welcome else None
        if setup and setup.rig_file:  # perhaps a Station that was taken over
            self.rig.choose(str(setup.rig_file))
        for name, line in self.trial.items():
            line.setText((setup and getattr(setup.trial, name)) or line.text())
        camera = setup.rig.camera if setup else None
        stated = (camera.exposure_ms, camera.gain_db) if camera else (None, None)
        for number, value in zip((self.exposure, self.gain), stated, strict=True):
            number.blockSignals(True)
            number.setValue(number.minimum() if value is None else value)
            number.blockSignals(False)
        self.refresh()


def _quietly(control: Chooser | Number, change: Callable[[], object]) -> None:
    """Shows the Station's value, unless the operator is busy choosing another."""
    view = control.view() if isinstance(control, Chooser) else None
    if not control.hasFocus() and not (view and view.isVisible()):
        control.blockSignals(True)
        change()
        control.blockSignals(False)


def _form(fields: dict[str, QWidget | QLayout]) -> QFormLayout:
    form = QFormLayout()
    form.setSpacing(4)
    for name, field in fields.items():
        caption = label(name)
        caption.setFixedWidth(66)
        form.addRow(caption, field)
    return form
