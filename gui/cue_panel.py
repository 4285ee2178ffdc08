"""The cue's state and its buttons."""

import math

from PyQt6.QtWidgets import QSizePolicy, QWidget

from gimbal.messages.cues import CueStatus
from gimbal.rig import Pair
from gimbal.station import requests as r
from gui import theme
from gui.session import Session
from gui.widgets import button, column, heading, label, row


class CuePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._sees_target = session, False
        self._awaited: type[r.ZeroCue | r.SightCue] | None = None  # of the next click on the picture
        self.title, self.state = heading("CUE"), label(wrap=True)
        self.state.setFont(theme.font(12, bold=True))
        for text in (self.title, self.state):
            text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.follow = button("Follow", self.toggle_following, "Follow the cue while no target is seen (G)")
        self.start = button("Start", self.start_path, "Start the predicted path now (L)")
        self.rewind = button("Rewind", lambda: session.send(r.StartPath(on=False)), "Put the path back to wait")
        tip = "Correct the cue's heights by the target that is tracked, or by the next click on it"
        self.zero = button("Zero", lambda: self._point(r.ZeroCue), tip)
        tip = "Keep a sighting to align by: of the target that is tracked, or of the next click on it (K)"
        self.sight = button("Sight", lambda: self._point(r.SightCue), tip)
        tip = "Stop the head, and write the alignment that the sightings give into the rig file"
        self.align = button("Align", lambda: session.send(r.RunJob("align")), tip)
        for toggle in (self.follow, self.zero, self.sight):
            toggle.setCheckable(True)
        for each in (self.follow, self.start, self.rewind, self.zero, self.sight, self.align):
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        buttons = row(self.follow, self.start, self.rewind, self.zero, self.sight, self.align, spacing=4)
        self.setLayout(column(self.title, self.state, buttons, spacing=3))

    def toggle_following(self) -> None:
        cue = self._session.snapshot and self._session.snapshot.cue
        self._session.send(r.FollowCue(not (cue and cue.followed)))

    def start_path(self) -> None:
        self._session.send(r.StartPath())

    def takes_click(self, point: Pair, frame: int) -> bool:
        awaited, self._awaited = self._awaited, None
        if awaited:
            self._session.send(awaited(point, frame))
        return awaited is not None

    def refresh(self) -> None:
        snapshot = self._session.snapshot
        self.setVisible(bool(snapshot and snapshot.cue))
        if not (snapshot and (cue := snapshot.cue)):
            self._awaited = None
            return
        self._sees_target = math.isfinite(snapshot.rows[-1].box_x) if snapshot.rows else self._sees_target
        self.title.setText(f"CUE: {cue.source.upper()}")
        self.state.setText("Click on the target in the picture." if self._awaited else _in_words(cue))
        style = f"color: {theme.BLUE if self._awaited else theme.RED if cue.problem else theme.GREEN};"
        if style != self.state.styleSheet():
            self.state.setStyleSheet(style)
        self.follow.setChecked(cue.followed)
        self.follow.setEnabled(cue.followed or snapshot.mode.armed)
        for each in (self.start, self.rewind, self.zero, self.sight, self.align):
            each.setVisible(cue.startable == (each in (self.start, self.rewind)))
        self.zero.setChecked(self._awaited is r.ZeroCue)
        self.sight.setChecked(self._awaited is r.SightCue)
        self.sight.setText(f"Sight {cue.sightings}" if cue.sightings else "Sight")
        self.align.setEnabled(cue.sightings > 0)

    def _point(self, request: type[r.ZeroCue | r.SightCue]) -> None:
        if self._sees_target and not self._awaited:
            self._session.send(request())
        else:
            self._awaited = None if self._awaited is request else request
        self.refresh()


def _in_words(cue: CueStatus) -> str:
    age = "" if cue.startable or math.isnan(cue.age) else f"{max(cue.age, 0):.1f} s old"
    facts = "  ·  ".join(filter(None, ["" if math.isnan(cue.range) else f"{cue.range:,.0f} m", age, cue.note]))
    return f"BAD: {cue.problem}{f' ({facts})' if facts else ''}" if cue.problem else f"Good  ·  {facts}"
