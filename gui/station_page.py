"""The live page: controls on the left, the picture in the middle, checks on the right and plots below."""

import math
import time
from collections import deque
from datetime import UTC, datetime
from functools import partial

from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtWidgets import QScrollArea, QSizePolicy, QTabWidget, QWidget

from gimbal.messages.telemetry import Snapshot
from gimbal.rig import Pair
from gimbal.station import requests as r
from gui.choice import Choice
from gui.event_log import EventLog
from gui.guide.panel import GuidePanel
from gui.keys import ARROWS, Binding, Key, Modifier
from gui.operate_panel import OperatePanel
from gui.plots import LivePlots
from gui.readiness_panel import ReadinessPanel
from gui.session import Session
from gui.setup_panel import SetupPanel
from gui.sky_view import SkyView
from gui.symbols import Scene
from gui.video_view import VideoView, view_bindings
from gui.widgets import Card, column, heading, split
from tracker.boxes import Box

_TRACK_POINTS = 1200  # five minutes of them


class StationPage(QWidget):
    def __init__(self, session: Session, settings: QSettings, choice: Choice) -> None:
        super().__init__()
        self._session = session
        self.video, self.plots, self.sky = VideoView(), LivePlots(), SkyView()
        self.operate, self.setup = OperatePanel(session), SetupPanel(session, settings, choice)
        self.guide = GuidePanel(session, self.setup)
        self.readiness, self.log = ReadinessPanel(session), EventLog(500)
        self._track: deque[Pair] = deque(maxlen=_TRACK_POINTS)
        self._lay_out()
        self.video.selected.connect(self._pointed)
        self.video.region_drawn.connect(self.operate.watch)
        self.video.aim_pointed.connect(self._aim_at)
        for line in (self.operate.note, self.operate.place, *self.setup.trial.values()):
            line.returnPressed.connect(self.video.setFocus)
        session.changed.connect(self._begin)
        session.updated.connect(self._take)
        session.told.connect(self._log_own)
        self.setFocusProxy(self.video)
        self._begin()

    def _lay_out(self) -> None:
        log = column(heading("LOG"), self.log, spacing=2)
        log.setContentsMargins(8, 0, 4, 4)
        self.log.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # it takes what room is left
        self.panels = QTabWidget()
        self.panels.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.panels.setMinimumWidth(290)
        operate = column(self.operate, log, spacing=0)
        operate.setStretch(1, 1)
        for title, panel in (("Operate", Card(operate)), ("Set up", self.setup), ("Guide", self.guide)):
            scroller = QScrollArea()
            scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            scroller.setWidgetResizable(True)
            scroller.setWidget(panel)
            self.panels.addTab(scroller, title)
        checks = Card(column(self.readiness, self.sky, spacing=0))
        upper = split("picture", {self.video: 800, checks: 260})
        right = split("plots", {upper: 450, self.plots: 170}, vertical=True)
        self.setLayout(column(split("controls", {self.panels: 290, right: 1060}, grows=right), margin=4))

    @property
    def bindings(self) -> list[Binding]:
        send, operate = self._session.send, self.operate
        requests: dict[Key, r.Request] = {
            Key.Key_A: r.Arm(),
            Key.Key_T: r.Resume(),
            Key.Key_X: r.Release(),
            Key.Key_Z: r.Undo(),
            Key.Key_R: r.Record(),
            Key.Key_F: r.Fire(),
        }
        return [
            *(Binding(key, partial(send, request)) for key, request in requests.items()),
            *(
                Binding(key, partial(operate.nudge, *step), Modifier.ControlModifier, True)
                for key, step in ARROWS.items()
            ),
            Binding(Key.Key_R, partial(send, r.Record(on=False)), Modifier.ShiftModifier),
            Binding(Key.Key_Z, partial(send, r.Undo()), Modifier.ControlModifier),
            Binding(Key.Key_F5, operate.rewind),
            Binding(Key.Key_Q, operate.toggle_acquire),
            Binding(Key.Key_C, operate.centre.click),
            Binding(Key.Key_H, operate.go_home),
            Binding(Key.Key_M, operate.add_mark),
            Binding(Key.Key_G, operate.cue.toggle_following),
            Binding(Key.Key_L, operate.cue.start_path),
            Binding(Key.Key_K, operate.cue.sight.click),
            Binding(Key.Key_S, self.select_at_aim),
            *view_bindings(self.video),
        ]

    def jog_speed(self) -> float:
        """Deg/s at a full push: a share of what is on screen each second, so zooming in makes it finer."""
        return self.operate.fields_per_second * self.video.scene.field / self.video.zoom if self.video.scene else 1.0

    def select_at_aim(self) -> None:
        if scene := self.video.painted:
            self._session.send(r.Select(scene.aim, scene.frame.index))

    def refresh_panels(self) -> None:
        session, snapshot = self._session, self._session.snapshot
        self.operate.refresh()
        self.operate.jog_note.setText(f"Jog at {self.jog_speed():.3g} °/s")
        self.setup.refresh()
        if self.guide.isVisible():
            self.guide.refresh()
        if not snapshot or session.silent or snapshot.video.problem:
            self.plots.pause()
        if snapshot:
            self.video.warn("THE STATION IS NOT ANSWERING" if session.silent else snapshot.video.problem or "")
        else:
            self.video.warn("Starting the station…" if session.starting or session.welcome else "No rig is open")

    def refresh_sky(self) -> None:
        welcome, snapshot, scene = self._session.welcome, self._session.snapshot, self.video.scene
        if welcome and snapshot and scene:
            row = scene.row
            if scene.box or (self._track and math.isfinite(self._track[-1][0])):
                self._track.append((row.target_azimuth, row.target_pitch) if scene.box else (math.nan, math.nan))
            head, angles = snapshot.head, (row.head_azimuth, row.head_pitch)
            if head and head.azimuth is not None and head.pitch is not None:  # these go on without video
                angles = head.azimuth, head.pitch
            self.sky.set_site(welcome.setup.rig, snapshot.cones)
            self.sky.show_state(angles, self._track, snapshot.going_to, snapshot.cue)

    def _begin(self) -> None:
        if not self._session.failure:  # the last picture and plots may show what went wrong
            self._track.clear()
            self.plots.clear()
            self.video.show_scene(None)
            self.sky.set_site(None)
            self.sky.show_state((math.nan, math.nan), [])
        self._log_own(self._session.failure)
        if welcome := self._session.welcome:
            self.plots.set_rig(welcome.setup.rig)
            self._log_own(f"Opened {welcome.setup.rig.name}, {'simulated' if welcome.simulated else 'live'}", "")
        if not self.guide.isVisible():
            self.panels.setCurrentIndex(0 if self._session.welcome or self._session.starting else 1)
        self.refresh_panels()

    def _log_own(self, text: str, kind: str = "notice") -> None:
        self.log.write(f"{datetime.now(UTC):%H:%M:%S}", text, kind, on_top=True)

    def _take(self, snapshot: Snapshot) -> None:
        welcome = self._session.welcome
        assert welcome
        for event in snapshot.events:
            moment = datetime.fromtimestamp(time.time() - (snapshot.time - event.time), UTC)
            self.log.note(f"{moment:%H:%M:%S}", event, on_top=True)
            if isinstance(event.request, r.Restart):
                self._track.clear()
        self.plots.add(snapshot.rows)
        if snapshot.rows and (frame := welcome.ring.read(snapshot.rows[-1].frame, copy=False)):
            rig = welcome.setup.rig
            watched = (
                (self.operate.watched or Box(0, 0, rig.camera.width, rig.camera.height)) if snapshot.acquiring else None
            )
            known = snapshot.nudge, snapshot.path, watched, snapshot.cue, snapshot.head is not None
            self.video.show_scene(Scene(rig, frame, snapshot.rows[-1], welcome.field, *known))

    def _pointed(self, where: Box | Pair, frame: int) -> None:
        point, scene = Box(*where).centre if len(where) == 4 else where, self.video.painted
        assert scene
        spot = r.Spot(point, (scene.row.head_azimuth, scene.row.head_pitch), scene.frame.focal_length_mm)
        if not (self.guide.takes_click(spot) or self.operate.cue.takes_click(point, frame)):
            self._session.send(r.Select(where, frame))

    def _aim_at(self, point: Pair) -> None:
        if scene := self.video.painted:
            x, y = (round(at - aim + nudge) for at, aim, nudge in zip(point, scene.aim, scene.nudge, strict=True))
            self.operate.aim((float(x), float(y)))
