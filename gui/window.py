"""The window: its pages, the beat that redraws them, and what it remembers."""

from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from PyQt6.QtCore import QEvent, QMargins, QSettings, Qt
from PyQt6.QtGui import QCloseEvent
from PyQt6.QtWidgets import QApplication, QSplitter, QStackedWidget, QTabBar, QWidget

from gimbal.messages.telemetry import Snapshot
from gimbal.station import requests as r
from gui.choice import Choice
from gui.header import Banner, StatusBar
from gui.help import HelpCard
from gui.keys import Binding, Key, Keys, Modifier
from gui.lazy_page import LazyPage
from gui.replay_page import ReplayPage
from gui.session import Session
from gui.setup_panel import LAST_RIG
from gui.station_page import StationPage
from gui.steering import Pad, Steering
from gui.widgets import button, column

_LAYOUT = "layout-1"  # a new number whenever the panels change so much that old positions mislead
_UAV_ADVICE = "A research simulator of a UAV's own pilot. It is not the telemetry of anything that you film."
_FRAME = QMargins(4, 40, 4, 4)  # the title bar and borders, which Qt cannot know until the window is shown


class MainWindow(QWidget):
    def __init__(self, session: Session, settings: QSettings, choice: Choice, gamepad: Pad) -> None:
        super().__init__()
        self.session, self._settings, self._gamepad = session, settings, gamepad
        self._armed = False
        self.setWindowTitle("Gimbal")
        self.station, self.replay = StationPage(session, settings, choice), ReplayPage(session, settings)
        self.uav = LazyPage("gui.uav_tab:UavTab")
        self.tabs, self._pages = QTabBar(), QStackedWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.setDrawBase(False)
        for title, page in (("Station", self.station), ("Replay", self.replay), ("UAV simulator", self.uav)):
            self.tabs.addTab(title)
            self._pages.addWidget(page)
        self.tabs.setTabToolTip(2, _UAV_ADVICE)
        self.help = HelpCard(self, self._reset_layout)
        self.offer = button("", self._open_last_rig, "Opens it disarmed, and live if it names devices", "offer")
        self.banner = Banner(session, self.offer, self.tabs, button("Keys", self.help.show, "F1"))
        self.status = StatusBar(session)
        self.setLayout(column(self.banner, self.status, self._pages, spacing=0))

        self.keys, operate = Keys(self, self.status.stop), self.station.operate
        self.steering = Steering(session, self.keys, operate.pad, operate.lens, self.station.jog_speed)
        self._pad_buttons: dict[str, Callable[[], None]] = {
            "arm": lambda: session.send(r.Arm()),
            "select": self.station.select_at_aim,
            "mark": self.station.operate.add_mark,
        }
        self.status.stop.pressed.connect(self.stop)
        self.tabs.currentChanged.connect(self._turn_to)
        self.replay.opened.connect(lambda name: self.setWindowTitle(f"{name} – Gimbal"))
        self._turn_to(0)
        _application().installEventFilter(self.keys)

        # One small chore a beat, so that no beat makes the picture late.
        station, plot = self.station, self.station.plots.draw_next
        self._chores = cycle((
            plot, self._refresh_header, plot, station.refresh_panels, None, station.refresh_sky,
            plot, self._refresh_header, plot, station.readiness.refresh, None, None,
        ))  # fmt: skip
        session.ticked.connect(self._beat)
        session.updated.connect(self._take)
        session.changed.connect(self._station_changed)
        self._station_changed()
        self.resize(1366, 768)
        self._restore_layout()
        if (screen := self.screen()) and self.windowState() == Qt.WindowState.WindowNoState:
            self.resize(self.size().boundedTo(screen.availableSize().shrunkBy(_FRAME)))

    def stop(self) -> None:
        self.session.send(r.Stop())
        self.steering.let_go()
        self.station.video.cancel_drag()
        self.replay.video.cancel_drag()
        self.replay.corrector.halt()

    def open_recording(self, path: Path, fps: float | None = None) -> None:
        """Or a video, or a folder of images."""
        self.tabs.setCurrentIndex(1)
        self.replay.open(path, fps)

    def _beat(self) -> None:
        pad, steerable = self._gamepad.read(), self.isActiveWindow() and self.keys.jogs
        if "stop" in pad.pressed:
            self.stop()
        elif steerable:
            for name in pad.pressed:
                self._pad_buttons[name]()
        self.steering.take_gamepad(pad, allowed=steerable)
        self.steering.send()
        self.station.operate.gamepad.setText(pad.name[:18] or "No gamepad")
        if chore := next(self._chores):
            chore()

    def _refresh_header(self) -> None:
        self.banner.refresh()
        page = self._pages.currentWidget()
        self.status.page_advice = self.replay.advice if page is self.replay else _UAV_ADVICE * (page is self.uav)
        self.status.refresh()

    def _take(self, snapshot: Snapshot) -> None:
        """Arming must never move the head, so nothing that was held before it counts."""
        armed = snapshot.mode.armed
        if armed != self._armed:
            self._armed = armed
            self.steering.let_go()

    def _station_changed(self) -> None:
        self._armed = False
        self.steering.let_go()
        welcome, last = self.session.welcome, self._settings.value(LAST_RIG, "", str)
        setup = welcome.setup if welcome else self.session.starting
        open_already = setup is not None and (not (welcome or setup).simulated or last == self._chosen_rig)
        self.offer.setText(f"Open the last rig: {Path(last).stem[:24].replace('&', '&&')}")
        self.offer.setVisible(bool(last) and not open_already)

    @property
    def _chosen_rig(self) -> str:
        return self.station.setup.rig.currentData()

    def _open_last_rig(self) -> None:
        self.tabs.setCurrentIndex(0)
        self.station.setup.rig.choose(self._settings.value(LAST_RIG, "", str))
        self.station.setup.open(simulate=None)

    def _turn_to(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        page = (self.station, self.replay, self.uav)[index]
        self.keys.jogs, self.keys.home = page is self.station, page
        self.keys.bindings = [
            Binding(Key.Key_F1, self.help.show),
            Binding(Key.Key_F11, lambda: self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)),
            Binding(Key.Key_O, self._browse, Modifier.ControlModifier),
            *([] if isinstance(page, LazyPage) else page.bindings),
        ]
        self.steering.let_go()
        page.setFocus()
        self._refresh_header()

    def _browse(self) -> None:
        self.tabs.setCurrentIndex(1)
        self.replay.browse()

    def changeEvent(self, event: QEvent | None) -> None:
        if event and event.type() == QEvent.Type.ActivationChange and not self.isActiveWindow():
            self.steering.let_go()
            self.station.video.cancel_drag()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.session.close()
        self.session.timer.stop()
        self.replay.end()
        _application().removeEventFilter(self.keys)
        for dialog in self.findChildren(QWidget):
            if dialog.isWindow():
                dialog.close()
        if self.uav.page:
            self.uav.page.close()
        self._settings.setValue(f"{_LAYOUT}/window", self.saveGeometry())
        self._settings.setValue(f"{_LAYOUT}/inset", self.station.video.inset_shown)
        self._settings.setValue(f"{_LAYOUT}/jog", self.station.operate.jog_rate.value())
        for splitter in self._first_layout:
            self._settings.setValue(f"{_LAYOUT}/{splitter.objectName()}", splitter.saveState())
        self._settings.sync()

    def _restore_layout(self) -> None:
        self._first_layout = {splitter: splitter.saveState() for splitter in self.findChildren(QSplitter)}
        saved, jog_rate = self._settings, self.station.operate.jog_rate
        try:
            if saved.contains(f"{_LAYOUT}/window"):
                self.restoreGeometry(saved.value(f"{_LAYOUT}/window"))
            self.station.video.inset_shown = saved.value(f"{_LAYOUT}/inset", True, bool)
            jog_rate.setValue(saved.value(f"{_LAYOUT}/jog", jog_rate.value(), int))
            for splitter, first in self._first_layout.items():
                splitter.restoreState(saved.value(f"{_LAYOUT}/{splitter.objectName()}", first))
        except TypeError:  # a damaged settings file costs the layout, not the window
            self._reset_layout()

    def _reset_layout(self) -> None:
        for splitter, state in self._first_layout.items():
            splitter.restoreState(state)


def _application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application
