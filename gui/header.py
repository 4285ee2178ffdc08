"""What is on screen whichever page is open: the banner, the mode, arm and stop."""

import time
from datetime import UTC, datetime

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel, QSizePolicy, QWidget

from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Snapshot
from gimbal.station import requests as r
from gui import theme
from gui.guidance import guidance
from gui.session import Session
from gui.widgets import button, column, label, row

_NOTICE_S = 15.0
_FRESH_STARTS = (r.Arm, r.Select, r.Resume, r.GoTo, r.FollowCue)
_BANNER = """
QWidget {{ background: {colour}; color: {text}; }}
QTabBar::tab, QPushButton {{ background: {colour}; color: {text}; border: none; border-radius: 0; font-weight: bold;
    padding: 6px 18px; }}
QPushButton[role="offer"] {{ background: white; color: #0b1420; border-radius: 3px; margin: 3px; padding: 3px 12px; }}
QTabBar::tab:selected {{ background: #141d28; color: white; }}
"""
_BAR = f"""
StatusBar {{ background: {theme.SLATE}; }}
QLabel {{ color: white; }}
QLabel#notice {{ color: {theme.AMBER}; }}
QPushButton {{ color: white; border: 2px solid white; border-radius: 4px; }}
QPushButton#arm {{ background: {theme.GREEN}; }}
QPushButton#arm:disabled {{ background: {theme.SLATE_LIGHT}; border-color: #5a6878; color: #b7c2ce; }}
QPushButton#stop {{ background: {theme.RED}; border: 3px solid #ffd60a; }}
QPushButton#stop:pressed {{ background: #7d0a10; }}
"""


class Banner(QWidget):
    """SIMULATED or LIVE, across the whole window."""

    def __init__(self, session: Session, *controls: QWidget) -> None:
        super().__init__()
        self._session = session
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.kind, self.detail, self._clock = label(), label(), label()
        self.kind.setFont(theme.font(17, bold=True))
        self.kind.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.kind.setFixedWidth(196)
        self.detail.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._clock.setFont(theme.font(14, bold=True, fixed=True))
        layout = row(self.kind, self.detail, *controls, self._clock, spacing=12)
        layout.setContentsMargins(6, 0, 12, 0)
        layout.setStretchFactor(self.detail, 1)
        self.setLayout(layout)
        session.changed.connect(self._describe)
        self._describe()
        self.refresh()

    def refresh(self) -> None:
        self._clock.setText(f"{datetime.now(UTC):%H:%M:%S} UTC")

    def _describe(self) -> None:
        welcome = self._session.welcome
        setup = welcome.setup if welcome else self._session.starting
        if not setup:
            kind, colour, details = "OFFLINE", "#5a6878", ["No rig is open"]
        elif (welcome or setup).simulated:
            scenario = setup.scenario if isinstance(setup.scenario, str) else setup.scenario.name
            wire = [f"via {setup.via}"] if setup.via else []
            kind, colour = "SIMULATED", theme.BLUE
            details = ["No real motor moves", f"rig {setup.rig.name}", f"scenario {scenario}", *wire]
        else:
            moves = welcome.has_head if welcome else not setup.rig.head.absent
            kind, colour = "LIVE", theme.AMBER
            details = ["Real motors move", f"rig {setup.rig.name}"] if moves else ["No head", setup.rig.name]
        if setup and setup.limits_lifted:
            details.insert(0, "LIMITS LIFTED")
        self.kind.setText(kind)
        self.detail.setText("   ·   ".join(details))
        self.setStyleSheet(_BANNER.format(colour=colour, text=theme.text_on(colour)))


class StatusBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._target_status, self._told_at = session, "", 0.0
        self.page_advice = ""  # of a page that does not work the head; shown while the head needs no attention
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(_BAR)
        self.mode, self.advice, self.notice, self.recording = label(), label(wrap=True), label(wrap=True), label()
        self.arm = button("ARM", self._arm_or_reset, "Enables the head, without moving it (A)")
        self.stop = button("STOP", lambda: None, "Stops the head and disarms (Space or Esc)")
        for name, size, width in (("mode", 22, 196), ("arm", 18, 112), ("stop", 28, 210), ("recording", 13, 124)):
            part: QWidget = getattr(self, name)
            part.setObjectName(name)
            part.setFont(theme.font(size, bold=True))
            part.setFixedSize(width, 56)
        for part in (self.mode, self.recording):
            part.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.advice.setFont(theme.font(15, bold=True))
        self.notice.setObjectName("notice")
        self.notice.hide()
        words = QWidget()
        words.setLayout(column(self.advice, self.notice, spacing=0))
        words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        layout = row(self.mode, words, self.recording, self.arm, self.stop, spacing=12, margin=6)
        layout.setStretchFactor(words, 1)
        self.setLayout(layout)
        self.setFixedHeight(68)
        session.updated.connect(self._take)
        session.told.connect(self.tell)
        session.changed.connect(self.refresh)
        self.refresh()

    def tell(self, text: str) -> None:
        self._told_at = time.monotonic()
        self.notice.setText(text)
        self.notice.setVisible(bool(text))

    def refresh(self) -> None:
        snapshot, words = self._session.snapshot, guidance(self._session, self._target_status)
        at_rest = snapshot.mode == Mode.DISARMED if snapshot else True
        if self.page_advice and at_rest and words.colour not in (theme.RED, theme.AMBER, theme.PURPLE):
            words = words._replace(text=self.page_advice)
        _show_chip(self.mode, words.title, words.colour)
        if words.text != self.advice.text():
            self.advice.setFont(theme.font(15 if len(words.text) < 130 else 12, bold=True))
            self.advice.setText(words.text)
        if time.monotonic() - self._told_at > _NOTICE_S:
            self.tell("")
        mode = snapshot.mode if snapshot else None
        self.arm.setText("RESET" if mode == Mode.FAULT else "ARMED" if mode and mode.armed else "ARM")
        has_head = bool(self._session.welcome and self._session.welcome.has_head)
        self.arm.setEnabled(mode is not None and not mode.armed and has_head)
        status = snapshot.recording if snapshot else None
        self.recording.setVisible(bool(status and status.active))
        if status and status.active:
            minutes, seconds = divmod(int(status.seconds), 60)
            lost = f"{missing:,} missing" if (missing := status.lost + status.dropped) else "none missing"
            _show_chip(self.recording, f"● REC {minutes}:{seconds:02}\n{lost}", theme.SLATE_LIGHT, "#ff6b72")

    def _take(self, snapshot: Snapshot) -> None:
        if snapshot.rows:
            self._target_status = snapshot.rows[-1].status
        for event in snapshot.events:
            if event.kind in ("refused", "notice", "acquired", "error"):
                self.tell(event.text)
            elif event.kind in ("fault", "hiccup") or isinstance(event.request, _FRESH_STARTS):
                self.tell("")
        if snapshot.events:
            self.refresh()

    def _arm_or_reset(self) -> None:
        self._session.send(r.Reset() if self.arm.text() == "RESET" else r.Arm())


def _show_chip(chip: QLabel, text: str, colour: str, ink: str = "") -> None:
    chip.setText(text)
    style = f"background: {colour}; color: {ink or theme.text_on(colour)}; border-radius: 4px;"
    if style != chip.styleSheet():
        chip.setStyleSheet(style)
