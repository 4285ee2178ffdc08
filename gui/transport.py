"""The desk's cursor in time, and the controls that move it."""

import time
from datetime import timedelta
from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QSizePolicy

from gimbal.recording.frames import nearest
from gui import theme
from gui.take import Take
from gui.timeline import Timeline
from gui.widgets import Card, Chooser, Number, button, label, row

_RATES = {"×0.1": 0.1, "×0.25": 0.25, "×0.5": 0.5, "×1": 1.0, "×2": 2.0, "×4": 4.0, "×16": 16.0}


class Transport(Card):
    moved = pyqtSignal()
    steered = pyqtSignal()  # by the user, who thereby takes the cursor from a running tracker

    def __init__(self) -> None:
        self._take: Take | None = None
        self.position, self._time, self._played_at = 0, 0.0, 0.0
        self.play, self.rate = button("Play", self._played, "P"), Chooser(*_RATES)
        self.timeline, self.frame, self.clock = Timeline(), Number(0, 0, decimals=0), label()
        self.play.setCheckable(True)
        self.play.setFixedWidth(64)
        self.rate.setCurrentText("×1")
        self.rate.setFixedWidth(68)
        self.frame.setFixedWidth(70)
        self.frame.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.frame.setToolTip("Type a frame's number, then Enter")
        self.clock.setFont(theme.font(12, bold=True, fixed=True))
        ways = {"◀": -1, "▶": 1}
        steps = [button(sign, partial(self.step, way), "One frame (Left, Right)") for sign, way in ways.items()]
        for step in steps:
            step.setAutoRepeat(True)
        parts = self.play, *steps, self.rate, self.timeline, label("Frame"), self.frame, self.clock
        super().__init__(row(*parts, margin=4))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setEnabled(False)
        self.timeline.valueChanged.connect(lambda milliseconds: self.seek(milliseconds / 1000))
        self.frame.valueChanged.connect(lambda number: self.go_to_frame(int(number)))

    @property
    def playing(self) -> bool:
        return self.play.isChecked()

    def open(self, take: Take) -> None:
        self._take, self.position = take, 0
        self.frame.blockSignals(True)
        self.frame.setRange(int(take.reel.numbers[0]), int(take.reel.numbers[-1]))
        self.frame.blockSignals(False)
        self.setEnabled(True)

    def seek(self, seconds: float) -> None:
        self.steered.emit()
        self._seek(seconds)

    def skip(self, seconds: float) -> None:
        self.seek(self._time + seconds)

    def step(self, frames: int) -> None:
        self.go_to(self.position + frames)

    def go_to_frame(self, number: int) -> None:
        if self._take:
            self.go_to(self._take.reel.position_of(number))

    def go_to(self, position: int) -> None:
        self.steered.emit()
        self.pause()
        self.show_position(position)

    def show_position(self, position: int) -> None:
        if self._take:
            position = min(max(position, 0), len(self._take.times) - 1)
            self._move(position, float(self._take.times[position]))

    def pause(self) -> None:
        self._set_playing(False)

    def beat(self) -> None:
        if self._take and self.playing:
            now = time.monotonic()
            wanted, self._played_at = self._time + (now - self._played_at) * _RATES[self.rate.currentText()], now
            if wanted >= self._take.times[-1]:
                self.pause()
            self._seek(wanted)

    def _seek(self, seconds: float) -> None:
        if self._take:
            seconds = min(max(seconds, 0.0), float(self._take.times[-1]))
            self._move(nearest(self._take.times, seconds), seconds)

    def _played(self) -> None:
        again = self._take and self.playing and self.position == len(self._take.times) - 1
        self._set_playing(self.playing)
        self.seek(0.0 if again else self._time)

    def _set_playing(self, playing: bool) -> None:
        self.play.setChecked(playing)
        self.play.setText("Pause" if playing else "Play")
        self._played_at = time.monotonic()

    def _move(self, position: int, seconds: float) -> None:
        take, self._time = self._take, seconds
        assert take
        if self.playing and position == self.position:
            return
        self.position, shown = position, float(take.times[position])
        words = f"{shown:8.3f} s"
        if take.recording:
            moment = take.recording.started + timedelta(seconds=shown)
            words = f"{words:>16}\n{moment:%H:%M:%S}.{moment.microsecond // 1000:03} UTC"
        self.clock.setText(words)
        self.timeline.show_time(shown)
        self.frame.blockSignals(True)
        self.frame.setValue(int(take.reel.numbers[position]))
        self.frame.blockSignals(False)
        self.moved.emit()
