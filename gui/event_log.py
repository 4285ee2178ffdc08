"""A list of what happened, in the operator's words."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget, QListWidgetItem

from gimbal.messages.telemetry import Event
from gimbal.station import requests as r
from gui import theme

TIME = Qt.ItemDataRole.UserRole
_COLOURS = {"fault": theme.RED, "error": theme.RED, "mark": theme.BLUE, "trigger": theme.PURPLE}
_COLOURS |= dict.fromkeys(("refused", "notice", "hiccup"), "#9a5200")


def in_words(event: Event) -> str:
    """Empty for a request whose effect has an event of its own."""
    match event.kind, event.request:
        case "mode", _:
            return event.text.capitalize()
        case "mark", _:
            return f"Mark: {event.text}" if event.text else "Mark"
        case "trigger", _:
            return f"Trigger fired on {event.text}"
        case "request", r.Acquire():
            return "Acquiring"
        case "request", r.Select():
            return "Target selected"
        case "request", r.Release():
            return "Target released"
        case "request", r.Record(on=on):
            return "Recording" if on else "Recording stopped"
        case "request", r.SetLaw(law=law, gamma=gamma):
            return f"Law: {law}" + ("" if gamma is None else f", γ = {gamma:g}")
        case "request", r.GoTo(azimuth=azimuth, pitch=pitch):
            return f"Go to {azimuth:g}°, {pitch:g}°"
        case "request", r.FollowCue(on=on):
            return "Following the cue" if on else "Cue no longer followed"
        case "request", r.StartPath(on=on):
            return "Path started" if on else "Path rewound"
        case "request", r.Restart(held=held):
            return "Scenario rewound" if held else "Scenario started"
        case "request", _:
            return ""
    return event.text


class EventLog(QListWidget):
    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFont(theme.font(12))
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(40)

    def note(self, stamp: str, event: Event, *, on_top: bool = False) -> None:
        self.write(stamp, in_words(event), event.kind, event.time, on_top=on_top)

    def write(self, stamp: str, words: str, kind: str = "", time: float = 0.0, *, on_top: bool = False) -> None:
        if not words:
            return
        item = QListWidgetItem(f"{stamp}  {words}")
        item.setForeground(QColor(_COLOURS.get(kind, theme.INK)))
        item.setData(TIME, time)
        self.insertItem(0 if on_top else self.count(), item)
        self.takeItem(self._most)
