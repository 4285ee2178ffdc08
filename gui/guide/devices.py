"""The first step: choosing drivers, and filling in what they need."""

from functools import partial
from itertools import groupby
from pathlib import Path

import platformdirs
from PyQt6.QtWidgets import QCheckBox, QFormLayout, QLineEdit

from drivers.registry import Kind, available
from gimbal.routines.bringup.blanks import Blank, Devices, blanks, write_rig
from gui.background import in_background
from gui.guide.step import Guide, Step, field
from gui.widgets import Chooser, button, heading, label

_KINDS: dict[Kind, str] = {"heads": "simulated", "cameras": "simulated", "cues": "no cue"}


class DevicesStep(Step):
    title, needs_station = "Devices", False
    advice = "For a rig that has its file already, choose that under Set up, and go on."

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self.choosers = [Chooser(nothing, *available(kind)) for kind, nothing in _KINDS.items()]
        drivers, self._form = QFormLayout(), QFormLayout()
        self._form.setSpacing(2)
        for name, chooser in zip(Devices._fields, self.choosers, strict=True):
            drivers.addRow(name.capitalize(), chooser)
            chooser.activated.connect(self._fetch)
        self.fields: dict[str, QLineEdit] = {}
        self._blanks: dict[str, Blank] = {}
        self.every = QCheckBox("Show every setting")
        self.every.toggled.connect(self._fill)
        self.file = field("The new rig file")
        self.file.setText(str(platformdirs.user_documents_path() / "Gimbal" / "my-rig.toml"))
        self.create_file = button("Make this rig file", self._create, role="primary")
        self.lay_out(drivers, self._form, self.every, self.file, self.create_file)
        self._take(self.devices, blanks(self.devices))

    @property
    def devices(self) -> Devices:
        return Devices(*(chooser.currentText() if chooser.currentIndex() else None for chooser in self.choosers))

    def _fetch(self) -> None:
        """Loading a driver can take longer than the Station waits for the window."""
        devices = self.devices
        if bool(devices.head) == bool(devices.camera):
            in_background(self, partial(blanks, devices), partial(self._take, devices), self.guide.say)

    def _take(self, devices: Devices, found: dict[str, Blank]) -> None:
        if devices == self.devices:
            self._blanks = found
            self._fill()

    def _fill(self) -> None:
        typed, self.fields = self._typed, {}
        while self._form.rowCount():
            self._form.removeRow(0)
        shown = [key for key, blank in self._blanks.items() if blank.usual or self.every.isChecked() or typed.get(key)]
        for table, keys in groupby(shown, lambda key: key.rpartition(".")[0]):
            self._form.addRow(heading(table.upper().replace(".", " ")))
            for key in keys:
                line = self.fields[key] = field(self._blanks[key].hint, self._blanks[key].meaning)
                line.setText(typed.get(key, ""))
                if key.endswith(("password", "url")):
                    line.setEchoMode(QLineEdit.EchoMode.PasswordEchoOnEdit)
                name = label(key.rpartition(".")[2].replace("_", " "), "note", wrap=True)
                name.setFixedWidth(104)
                self._form.addRow(name, line)

    @property
    def _typed(self) -> dict[str, str]:
        return {key: line.text() for key, line in self.fields.items()}

    def _create(self) -> None:
        devices = self.devices
        if bool(devices.head) != bool(devices.camera):
            self.guide.say("Choose both a head and a camera, or simulate both.")
            return
        file = Path(f"{self.file.text().strip().removesuffix('.toml')}.toml").expanduser().absolute()
        write = partial(write_rig, file, devices, self._typed)
        in_background(self, write, lambda _: self.guide.adopt(file), self._refused)

    def _refused(self, why: str) -> None:
        self.guide.say(why)
        self.guide.session.told.emit(why)  # the end of a long form may be out of sight
