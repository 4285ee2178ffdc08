"""The review desk: a recording or a video, played back frame by frame, corrected and exported."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QSettings, Qt, pyqtSignal
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QSizePolicy, QWidget

from drivers import Frame
from gimbal.analysis.edits import TARGET
from gimbal.messages.cues import CueStatus
from gimbal.recording.disk import default_folder
from gui.background import in_background
from gui.choice import DEFAULT_RIG
from gui.corrector import Corrector
from gui.desk_view import DeskView, Still
from gui.event_log import TIME, EventLog
from gui.event_panel import EventPanel
from gui.exports import Exports
from gui.frame_loader import FrameLoader
from gui.keys import Binding, Key, Modifier
from gui.latest import latest_recording
from gui.plots import ReplayPlots
from gui.session import Session
from gui.setup_panel import LAST_RIG
from gui.sky_view import SkyView
from gui.symbols import Scene
from gui.take import Take
from gui.track_panel import TrackPanel
from gui.transport import Transport
from gui.video_view import view_bindings
from gui.widgets import Card, ask_for_path, button, column, heading, label, row, split

_MOST_EVENTS = 5000
_PANELS_S = 0.2  # while playing or tracking, plots and sky are drawn this often
_LAST_FOLDER = "last-recordings"
_VIDEOS = "Videos (*.mp4 *.mov *.mkv *.avi *.mts *.m2ts *.ts *.webm *.mpg *.m4v *.h264 *.h265 *.mxf);;All files (*)"


class ReplayPage(QWidget):
    opened = pyqtSignal(str)  # its name

    def __init__(self, session: Session, settings: QSettings) -> None:
        super().__init__()
        self._session, self._settings = session, settings
        self.take: Take | None = None
        self._asked: object = None
        self._loader: FrameLoader | None = None
        self._loaded: tuple[int, Frame] | None = None
        self._panels_at, self._following, self._recording_at = 0.0, False, Path()
        self.corrector, self.transport = Corrector(), Transport()
        self.video, self.plots, self.sky, self.log = DeskView(), ReplayPlots(), SkyView(), EventLog(_MOST_EVENTS)
        self.tracks = TrackPanel(self.corrector, self._follow, self._erase)
        self.events = EventPanel(self.corrector, lambda: self.transport.position)
        self.facts, self.exports = label("Nothing is open.", wrap=True), Exports(self.corrector)
        self.latest = button("The latest", self._open_latest, "Open the latest recording")
        self._lay_out()
        self._connect()
        self.video.warn("Open a recording or a video")
        self.setFocusProxy(self.video)

    def _lay_out(self) -> None:
        self.facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        openers = row(
            button("Recording…", self.browse, "Open a recording, or a folder of numbered images (Ctrl+O)"),
            button("Video…", self._browse_videos, "Open a video of your own"),
            self.latest,
            spacing=4,
        )
        self._log_heading = heading("STATION'S LOG")
        lists = heading("EVENTS"), self.events, self._log_heading, self.log
        side = column(heading("OPEN"), openers, self.facts, heading("WRITE"), self.exports, *lists, margin=8, spacing=4)
        side.setStretchFactor(self.events, 3)
        side.setStretchFactor(self.log, 2)
        beside = column(self.tracks, self.sky, None, margin=8, spacing=0)
        beside.setStretchFactor(self.sky, 100)
        cards = Card(side), Card(beside)
        for card in cards:
            card.setMinimumWidth(250)
        picture = split("desk-picture", {self.video: 810, cards[1]: 250}, grows=self.video)
        upper = QWidget()
        upper.setLayout(column(picture, self.transport, spacing=4))
        right = split("desk-plots", {upper: 470, self.plots: 130}, vertical=True, grows=upper)
        self.setLayout(column(split("desk-events", {cards[0]: 286, right: 1060}, grows=right), margin=4))

    def _connect(self) -> None:
        transport, corrector = self.transport, self.corrector
        transport.moved.connect(self._moved)
        transport.steered.connect(self._steered)
        corrector.changed.connect(self._redraw)
        corrector.advanced.connect(self._advanced)
        corrector.failed.connect(self._session.told)
        self.plots.sought.connect(transport.seek)
        self.events.sought.connect(transport.go_to_frame)
        self.log.itemClicked.connect(lambda item: transport.seek(item.data(TIME)))
        self.video.selected.connect(self._select)
        for field in (self.tracks.another, self.events.another):
            field.returnPressed.connect(self.video.setFocus)
        self._session.ticked.connect(transport.beat)
        self._session.ticked.connect(self._note_where_it_records)

    @property
    def bindings(self) -> list[Binding]:
        transport, corrector, control = self.transport, self.corrector, Modifier.ControlModifier
        ways = {Key.Key_Left: -1, Key.Key_Right: 1}
        return [
            Binding(Key.Key_P, transport.play.click),
            *(Binding(key, partial(transport.step, way), repeats=True) for key, way in ways.items()),
            *(Binding(key, partial(transport.skip, way), Modifier.ShiftModifier, True) for key, way in ways.items()),
            *(Binding(key, partial(self._jump, way), control, True) for key, way in ways.items()),
            Binding(Key.Key_Home, partial(transport.go_to, 0)),
            Binding(Key.Key_End, partial(transport.go_to, 2**31)),
            Binding(Key.Key_T, partial(self._follow, 1)),
            Binding(Key.Key_B, partial(self._follow, -1)),
            *(Binding(key, corrector.keep) for key in (Key.Key_Return, Key.Key_Enter)),
            Binding(Key.Key_Delete, partial(self._erase, 0)),
            Binding(Key.Key_Delete, partial(self._erase, 1), control),
            Binding(Key.Key_Backspace, partial(self._erase, -1), control),
            Binding(Key.Key_E, self.events.place),
            Binding(Key.Key_Z, corrector.undo, control),
            Binding(Key.Key_Z, corrector.redo, control | Modifier.ShiftModifier),
            Binding(Key.Key_Y, corrector.redo, control),
            *view_bindings(self.video),
        ]

    @property
    def advice(self) -> str:
        """What to do next."""
        corrector = self.corrector
        if not self.take:
            return "Open a recording, or a video of your own."
        if corrector.run:
            return f"Tracking the {corrector.name}. T stops it, and keeps what it has."
        if corrector.offer:
            return "T tracks this forwards and B backwards. If the white box is wrong, drag one instead."
        if corrector.box_at(self.transport.position):
            return f"Where the {corrector.name}'s box is wrong, box or click it again. T and B track it from there."
        return f"Go to where the {corrector.name} appears. Click it, or drag a box round it."

    def browse(self) -> None:
        welcome = self._session.welcome
        start = self.take.reel.path.parent if self.take else default_folder(welcome.setup.rig) if welcome else None
        ask_for_path(self, "A recording's folder, or one of numbered images", self.open, start=start)

    def open(self, path: Path, fps: float | None = None) -> None:
        self._open(partial(Take, path, fps))

    def end(self) -> None:
        self._asked = None
        self.corrector.close()
        self.exports.end()
        if self._loader:
            self._loader.close()
        self._loader = None

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.transport.pause()

    def _browse_videos(self) -> None:
        ask_for_path(
            self, "A video", self.open, pattern=_VIDEOS, start=self.take.reel.path.parent if self.take else None
        )

    def _note_where_it_records(self) -> None:
        status = self._session.snapshot and self._session.snapshot.recording
        if status and status.path and status.path != self._recording_at:
            self._recording_at = status.path
            self._settings.setValue(_LAST_FOLDER, str(status.path.parent))

    def _open_latest(self) -> None:
        welcome, last = self._session.welcome, self._settings.value(_LAST_FOLDER, "", str)
        folders = [*([Path(last)] if last else []), *([default_folder(welcome.setup.rig)] if welcome else [])]
        rigs = self._settings.value(LAST_RIG, DEFAULT_RIG, str), DEFAULT_RIG
        self._open(lambda: Take(latest_recording(folders, rigs)))

    def _open(self, read: Callable[[], Take]) -> None:
        if self.corrector.save():
            self._asked = read
            self.transport.pause()
            self.video.warn("Opening…")
            in_background(self, read, partial(self._opened, read), self._failed)

    def _failed(self, why: str) -> None:
        self._session.told.emit(why)
        self.video.warn("" if self.take else "That did not open")
        if not self.take:
            self.facts.setText(why)

    def _opened(self, asked: object, take: Take) -> None:
        if asked is not self._asked:
            take.reel.close()
            return
        self.corrector.halt()
        if self._loader:
            self._loader.close()
        self.take, recording = take, take.recording
        self._loader, self._loaded = FrameLoader(take.reel, self._take_frame), None
        self.facts.setText(take.summary)
        self.log.clear()
        for part in (self.plots, self.sky, self._log_heading, self.log):
            part.setVisible(bool(recording))
        if recording:
            for event in take.log:
                if self.log.count() < _MOST_EVENTS:
                    self.log.note(f"{event.time:6.2f} s", event)
            self.transport.timeline.describe(take.times, recording.telemetry["mode"], take.log)
            self.plots.load(recording.rig, take.times, recording.telemetry)
            self.sky.set_site(recording.rig, recording.rig.keep_out)
        else:
            self.transport.timeline.describe(take.times)
        self.video.show_scene(None)
        self.video.zoom_by(0.0)
        self.transport.open(take)
        self.corrector.open(take)
        self.exports.reset()
        self.transport.go_to(0)
        self.opened.emit(take.name)
        if take.reel.problem:
            self._session.told.emit(f"{take.name} {take.reel.problem}.")

    def _select(self, where: Sequence[float], frame: int) -> None:
        if self.take:
            self.transport.go_to_frame(frame)  # the picture may have been held, or be behind the cursor
            self.corrector.select(self.transport.position, where)

    def _follow(self, way: int) -> None:
        if self.take:
            self.transport.pause()
            self._following = True
            self.corrector.follow(self.transport.position, way)

    def _erase(self, way: int) -> None:
        if self.take:
            self.corrector.erase(self.transport.position, way)

    def _jump(self, way: int) -> None:
        if self.take:
            places = self.corrector.places()[::way]
            if len(ahead := places[way * places > way * self.transport.position]):
                self.transport.go_to(int(ahead[0]))

    def _steered(self) -> None:
        self._following = False

    def _advanced(self, position: int) -> None:
        if self._following:
            self.transport.show_position(position)
        self._draw_timeline()

    def _moved(self) -> None:
        take, position, corrector = self.take, self.transport.position, self.corrector
        if not take or not self._loader:
            return
        if corrector.offer and corrector.offer.position != position:
            corrector.halt()
        self._loader.load(position)
        if not (self.transport.playing or corrector.run) or time.monotonic() - self._panels_at > _PANELS_S:
            self._point_panels()

    def _point_panels(self) -> None:
        if self.take and self.take.recording:
            self._panels_at, current = time.monotonic(), self.take.recording.row(self.transport.position)
            self.plots.point_at(current.time, current)
            cue = CueStatus("", angles=(current.cue_azimuth, current.cue_pitch)) if current.cue_range > 0 else None
            self.sky.show_state((current.head_azimuth, current.head_pitch), self.take.sky_track, cue=cue)

    def _take_frame(self, position: int, frame: Frame | None, problem: str) -> None:
        self.video.warn(problem)
        if frame:
            self._loaded = position, frame
            self._draw_picture()

    def _redraw(self) -> None:
        self._draw_timeline()
        self._draw_picture()
        self._point_panels()

    def _draw_timeline(self) -> None:
        assert self.take
        times, position_of = self.take.times, self.take.reel.position_of
        events = {event.name: float(times[position_of(event.frame)]) for event in self.corrector.events}
        self.transport.timeline.show_track(self.corrector.track, events)

    def _draw_picture(self) -> None:
        if not self._loaded or not (take := self.take):
            return
        (position, frame), corrector, before = self._loaded, self.corrector, self.video.scene
        boxes = {name: box for name in corrector.tracks if (box := corrector.box_at(position, name))}
        offer = corrector.offer if corrector.offer and corrector.offer.position == position else None
        box = offer.box if offer else boxes.get(corrector.name)
        resting = before.interest if before else (frame.image.shape[1] / 2, frame.image.shape[0] / 2)
        notes = [event.name.upper() for event in corrector.events if event.frame == frame.index]
        station, corrected = None, False
        if recording := take.recording:
            station = Scene(recording.rig, frame, recording.row(position), take.field)
            corrected = bool(corrector.tracks[TARGET].edited[position])
            notes = [f"REPLAY OF {recording.source}", station.row.mode.upper(), *["CORRECTED"] * corrected, *notes]
        self.video.caption = " · ".join(notes)
        still = Still(
            frame=frame,
            boxes=boxes,
            box=box,
            interest=box.centre if box else (offer.point[0], offer.point[1]) if offer else resting,
            offered=box if offer else None,
            station=station,
            corrected=corrected,
            blank=not (box or offer or recording) and bool(np.isnan(corrector.track.boxes[:, 0]).all()),
        )
        self.video.show_scene(still)
