"""The controls that a shot needs: target, motion and recording."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLayout, QLineEdit, QSlider

from gimbal.messages.telemetry import Snapshot
from gimbal.rig import Pair
from gimbal.station import requests as r
from gui.cue_panel import CuePanel
from gui.jog import JogPad
from gui.lens_row import LensRow
from gui.place_field import PlaceField
from gui.session import Session
from gui.widgets import STRETCH, Card, Chooser, Number, button, column, heading, label, row
from tracker.boxes import Box

_DIRECTIONS = {"Any way": None, "Rising": 90.0, "Falling": 270.0, "Leftward": 180.0, "Rightward": 0.0}
_SIZES = {"Any size": None, "2–12 px": (2.0, 12.0), "8–50 px": (8.0, 50.0), "30–300 px": (30.0, 300.0)}
_JOG_RATES = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0)  # fields of view a second
_NUDGE_PX = 2.0


class OperatePanel(Card):
    def __init__(self, session: Session) -> None:
        self._session, send = session, session.send
        self._nudge: Pair = (0.0, 0.0)
        self._nudge_known = False
        self.watched: Box | None = None

        self.resume = button("Resume", lambda: send(r.Resume()), "Follow the selected target (T)")
        self.release = button("Release", lambda: send(r.Release()), "Forget the target and halt (X)")
        self.restart = button("Restart", self.rewind, "Put the scenario and the head back to the beginning (F5)")
        tip = "Lock on to what moves, or to what separates from the target (Q). Shift-drag to watch one region."
        self.acquire = button("Acquire", self.toggle_acquire, tip)
        self.direction, self.size_px = Chooser(*_DIRECTIONS), Chooser(*_SIZES)
        for chooser in (self.direction, self.size_px):
            chooser.setToolTip("What automatic acquisition accepts")
            chooser.activated.connect(self._refine_watch)
        arrows = {"◀": (-1, 0), "▲": (0, 1), "▼": (0, -1), "▶": (1, 0)}
        tip = "Nudge the aim point (Ctrl and an arrow key, or Ctrl-click the picture)"
        self.nudges = {sign: button(sign, partial(self.nudge, *step), tip) for sign, step in arrows.items()}
        for each in self.nudges.values():
            each.setAutoRepeat(True)
        self.centre = button("Centre", lambda: self.aim((0.0, 0.0)), "Put the aim point back (C)")

        self.pad, self.lens = JogPad(), LensRow(session)
        self.cue, self.place = CuePanel(session), PlaceField(session)
        self.jog_rate = QSlider(Qt.Orientation.Horizontal)
        self.jog_rate.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.jog_rate.setRange(0, len(_JOG_RATES) - 1)
        self.jog_rate.setPageStep(1)
        self.jog_rate.setValue(_JOG_RATES.index(0.5))
        self.jog_note, self.gamepad = label(role="note"), label("No gamepad", "note")
        self.home = button("Home", self.go_home, 'Go to the preset "home", or to zero without one (H)')
        self.presets = Chooser()
        self.presets.setPlaceholderText("Preset")
        self.presets.activated.connect(self._go_to_preset)
        self.azimuth, self.pitch = (Number(-3600, 3600, decimals=2, suffix="°") for _ in range(2))
        self.go = button("Go to", lambda: send(r.GoTo(self.azimuth.value(), self.pitch.value())))

        self.record = button("Record", self._toggle_recording, "R starts, with the pre-roll; Shift+R stops", "record")
        self.mark = button("Mark", self.add_mark, "Note this moment in the recording (M)")
        self.fire = button("Fire", lambda: send(r.Fire()), "Trigger the recording camera (F)")
        self.note = QLineEdit()
        self.note.setPlaceholderText("Words for the next mark")
        self.note.setMaxLength(200)
        self.note.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.note.returnPressed.connect(self.add_mark)
        for toggle in (self.acquire, self.record):
            toggle.setCheckable(True)

        super().__init__(self._laid_out())
        session.changed.connect(self._fit_to_rig)
        session.updated.connect(self._take)
        self._fit_to_rig()

    def _laid_out(self) -> QLayout:
        jog = column(
            self.jog_note, self.jog_rate, self.gamepad, STRETCH, row(self.home, self.presets, spacing=4), spacing=3
        )
        go_to = row(label("Az"), self.azimuth, label("Pitch"), self.pitch, self.go, spacing=4)
        for number in (self.azimuth, self.pitch):
            go_to.setStretchFactor(number, 1)
        sections = (
            heading("TARGET"),
            row(self.resume, self.release, self.restart, spacing=4),
            row(self.acquire, self.direction, self.size_px, spacing=4),
            row(label("Aim"), *self.nudges.values(), self.centre, spacing=4),
            self.cue,
            heading("HEAD, IN ITS OWN ANGLES"),
            row(self.pad, jog, spacing=8),
            go_to,
            self.place,
            self.lens,
            heading("RECORDING"),
            row(self.record, self.mark, self.fire, spacing=4),
            self.note,
        )
        return column(*sections, spacing=5, margin=8)

    @property
    def fields_per_second(self) -> float:
        return _JOG_RATES[self.jog_rate.value()]

    def toggle_acquire(self) -> None:
        snapshot = self._session.snapshot
        if snapshot and snapshot.acquiring:
            self._session.send(r.CancelAcquire())
        else:
            self.watch(None)

    def watch(self, region: Box | None) -> None:
        size, direction = _SIZES[self.size_px.currentText()], _DIRECTIONS[self.direction.currentText()]
        self._session.send(r.Acquire(region, size, direction))

    def nudge(self, right: int, up: int) -> None:
        self.aim((self._nudge[0] + right * _NUDGE_PX, self._nudge[1] - up * _NUDGE_PX))

    def aim(self, nudge: Pair) -> None:
        self._nudge = nudge  # ahead of the Station's answer, so that quick presses add up
        self._session.send(r.Aim(*nudge))

    def go_home(self) -> None:
        if welcome := self._session.welcome:
            presets = {name.lower(): angles for name, angles in welcome.setup.rig.presets.items()}
            self._session.send(r.GoTo(*presets.get("home", (0.0, 0.0))))

    def rewind(self) -> None:
        if self._session.welcome and self._session.welcome.simulated:
            self._session.send(r.Arm())
            self._session.send(r.Restart(held=True))

    def add_mark(self) -> None:
        self._session.send(r.Mark(self.note.text()))
        self.note.clear()

    def refresh(self) -> None:
        snapshot, welcome = self._session.snapshot, self._session.welcome
        self.setEnabled(snapshot is not None)
        self.lens.refresh()
        self.cue.refresh()
        self.place.setVisible(bool(welcome and welcome.has_head and welcome.setup.rig.alignment))
        if not snapshot or not welcome:
            return
        armed, placed = snapshot.mode.armed, welcome.setup.rig.reports_position
        self.resume.setEnabled(armed and snapshot.has_target and not snapshot.mode.following)
        self.release.setEnabled(snapshot.has_target)
        self.acquire.setChecked(snapshot.acquiring)
        self.pad.setEnabled(armed)
        for mover in (self.home, self.go, self.place):
            mover.setEnabled(armed and placed)
        self.presets.setEnabled(armed and placed and self.presets.count() > 0)
        self.record.setChecked(bool(snapshot.recording and snapshot.recording.active))
        self.record.setText("End rec." if self.record.isChecked() else "Record")

    def _take(self, snapshot: Snapshot) -> None:
        for event in snapshot.events:
            if isinstance(event.request, r.Acquire):
                self.watched = event.request.region
        if not snapshot.acquiring:
            self.watched = None
        if not self._nudge_known or any(event.kind == "refused" for event in snapshot.events):
            self._nudge, self._nudge_known = snapshot.nudge, True
        if snapshot.events:
            self.refresh()

    def _fit_to_rig(self) -> None:
        self._nudge_known = False
        self.presets.clear()
        if welcome := self._session.welcome:
            rig = welcome.setup.rig
            for name, angles in rig.presets.items():
                self.presets.addItem(name, angles)
            trigger = rig.recording_camera and rig.recording_camera.trigger
            self.fire.setEnabled(bool(trigger and "key" in trigger.on))
            self.restart.setVisible(welcome.simulated)
        self.refresh()

    def _refine_watch(self) -> None:
        if self.acquire.isChecked():
            self.watch(self.watched)

    def _go_to_preset(self, index: int) -> None:
        self._session.send(r.GoTo(*self.presets.itemData(index)))
        self.presets.setCurrentIndex(-1)

    def _toggle_recording(self) -> None:
        self._session.send(r.Record(self.record.isChecked()))
