"""A recording, played back: the picture, a time slider, linked plots and the events."""

import time
from datetime import timedelta
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QSizePolicy, QWidget

from gimbal.errors import InputError
from gimbal.recording.disk import default_folder
from gui import theme
from gui.background import in_background
from gui.event_log import TIME, EventLog
from gui.exports import Exports
from gui.keys import Binding, Key, Modifier
from gui.plots import ReplayPlots
from gui.session import Session
from gui.sky_view import SkyView
from gui.symbols import Scene
from gui.take import Take
from gui.timeline import Timeline
from gui.video_view import VideoView, view_bindings
from gui.widgets import Card, Chooser, ask_for_path, button, column, heading, label, row, split

_RATES = {"×0.1": 0.1, "×0.25": 0.25, "×0.5": 0.5, "×1": 1.0, "×2": 2.0, "×4": 4.0, "×16": 16.0}
_MOST_EVENTS = 5000
_PANELS_S = 0.2  # while playing, plots and sky are drawn this often


class ReplayPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.take: Take | None = None
        self.position, self._time = 0, 0.0
        self._asked: Path | None = None
        self._played_at = self._panels_at = 0.0
        self.video, self.plots, self.sky = VideoView(selectable=False), ReplayPlots(), SkyView()
        self.timeline, self.log = Timeline(), EventLog(_MOST_EVENTS)
        self.facts, self.clock = label("None is open.", wrap=True), label()
        self.latest = button("Open the latest", self._open_latest, "The last recording that this station made")
        self.play = button("Play", self._played, "P")
        self.rate, self.exports = Chooser(*_RATES), Exports()
        self._lay_out()
        self.timeline.valueChanged.connect(lambda milliseconds: self.seek(milliseconds / 1000))
        self.plots.sought.connect(self.seek)
        self.log.itemClicked.connect(lambda item: self.seek(item.data(TIME)))
        session.ticked.connect(self._beat)
        self.video.warn("Open a recording (Ctrl+O)")
        self.setFocusProxy(self.video)

    def _lay_out(self) -> None:
        self.play.setCheckable(True)
        self.play.setFixedWidth(64)
        self.rate.setCurrentText("×1")
        self.clock.setFont(theme.font(13, bold=True, fixed=True))
        self.facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        steps = [
            button(sign, partial(self.step, way), "One frame (Left, Right)") for sign, way in (("◀", -1), ("▶", 1))
        ]
        self._transport = Card(row(self.play, *steps, self.rate, self.timeline, self.clock, margin=6))
        self._transport.setEnabled(False)
        openers = row(button("Open…", self.browse, "Ctrl+O", "primary"), self.latest, spacing=4)
        side = Card(
            column(heading("RECORDING"), openers, self.facts, self.exports, heading("EVENTS"), self.log, margin=8)
        )
        side.setMinimumWidth(240)
        upper = split("replay-picture", {self.video: 800, Card(column(self.sky)): 260})
        lower = QWidget()
        lower.setLayout(column(self._transport, self.plots, spacing=4))
        self._transport.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        right = split("replay-plots", {upper: 400, lower: 230}, vertical=True)
        self.setLayout(column(split("replay-events", {side: 286, right: 1060}, grows=right), margin=4))

    @property
    def bindings(self) -> list[Binding]:
        ways = {Key.Key_Left: -1, Key.Key_Right: 1}
        return [
            Binding(Key.Key_P, self.play.click),
            *(Binding(key, partial(self.step, way), repeats=True) for key, way in ways.items()),
            *(Binding(key, partial(self._skip, way), Modifier.ShiftModifier, True) for key, way in ways.items()),
            *view_bindings(self.video),
        ]

    def browse(self) -> None:
        welcome = self._session.welcome
        start = self._asked.parent if self._asked else default_folder(welcome.setup.rig) if welcome else None
        ask_for_path(self, "A recording's folder", self.open, start=start)

    def open(self, folder: Path) -> None:
        self._asked = folder
        self._set_playing(False)
        self.video.warn("Opening…")
        in_background(self, lambda: Take(folder), partial(self._opened, folder), self._failed)

    def seek(self, seconds: float) -> None:
        if self.take:
            self._time = min(max(seconds, 0.0), float(self.take.times[-1]))
            self._show(self.take.recording.position_at(self._time))

    def step(self, frames: int) -> None:
        if self.take:
            self._set_playing(False)
            self.seek(self.take.times[min(max(self.position + frames, 0), len(self.take.times) - 1)])

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._set_playing(False)

    def _skip(self, seconds: float) -> None:
        self.seek(self._time + seconds)

    @property
    def _latest_path(self) -> Path | None:
        snapshot = self._session.snapshot
        return snapshot.recording.path if snapshot and snapshot.recording else None

    def _open_latest(self) -> None:
        if self._latest_path:
            self.open(self._latest_path)

    def _failed(self, why: str) -> None:
        self._session.told.emit(why)
        self.video.warn("" if self.take else "That recording did not open")
        if not self.take:
            self.facts.setText(why)

    def _opened(self, folder: Path, take: Take) -> None:
        if folder is not self._asked:
            return
        self.take = take
        self.facts.setText(take.summary)
        self.exports.offer(take.recording.path)
        self.log.clear()
        for event in take.events:
            if self.log.count() < _MOST_EVENTS:
                self.log.note(f"{event.time:6.2f} s", event)
        self.timeline.describe(take.times, take.recording.telemetry["mode"], take.events)
        self.plots.load(take.times, take.recording.telemetry)
        self.sky.set_site(take.recording.rig, take.recording.rig.keep_out)
        self.video.show_scene(None)
        self._transport.setEnabled(True)
        self.seek(0.0)

    def _played(self) -> None:
        if self.take and self.play.isChecked() and self.position == len(self.take.times) - 1:
            self.seek(0.0)
        self._set_playing(self.play.isChecked())
        self.seek(self._time)

    def _set_playing(self, playing: bool) -> None:
        self.play.setChecked(playing)
        self.play.setText("Pause" if playing else "Play")
        self._played_at = time.monotonic()

    def _beat(self) -> None:
        self.latest.setEnabled(self._latest_path is not None)
        if self.take and self.play.isChecked():
            now = time.monotonic()
            wanted, self._played_at = self._time + (now - self._played_at) * _RATES[self.rate.currentText()], now
            if wanted >= self.take.times[-1]:
                self._set_playing(False)
            self.seek(wanted)

    def _show(self, position: int) -> None:
        take = self.take
        assert take
        recording, self.position = take.recording, position
        current = recording.row(position)
        try:
            frame, problem = recording.frame(position), "This frame was not recorded"
        except (InputError, OSError):
            frame, problem = None, "This frame cannot be read from the disk"
        self.video.warn("" if frame else problem)
        self.video.caption = f"REPLAY OF {recording.source} · {current.mode.upper()}"
        if frame:
            self.video.show_scene(Scene(recording.rig, frame, current, take.field))
        moment = recording.started + timedelta(seconds=current.time)
        self.clock.setText(f"{current.time:7.2f} s  {moment:%H:%M:%S}.{moment.microsecond // 1000:03} UTC")
        self.timeline.show_time(current.time)
        if not self.play.isChecked() or time.monotonic() - self._panels_at > _PANELS_S:
            self._panels_at = time.monotonic()
            self.plots.point_at(current.time, current)
            self.sky.show_state((current.head_azimuth, current.head_pitch), take.track)
