"""The travel limits, set by jogging to them."""

from functools import partial

from PyQt6.QtWidgets import QCheckBox

from gimbal.rig import Rig
from gimbal.station.setup import LIFTED_SPEED, LIFTED_TRAVEL
from gui.guide.step import Guide, Step
from gui.widgets import button, row

_ENDS = {"Left": (0, 0), "Right": (0, 1), "Down": (1, 0), "Up": (1, 1)}


class LimitsStep(Step):
    title = "Limits"
    advice = (
        "Arm (A), jog to each limit and press its button. To go beyond the present limits, lift them: "
        f"the head then only jogs, at {LIFTED_SPEED:g}°/s at most, and only you keep it off its stops and cables."
    )

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self._limits = [[0.0, 0.0], [0.0, 0.0]]
        self.watching = QCheckBox("I can see the head and stop it")
        self.lift = button("Lift the limits", self._lift, "Tick the box first")
        self.lift.setEnabled(False)
        self.watching.toggled.connect(self.lift.setEnabled)
        self.ends = {name: button(name, partial(self._set, *end)) for name, end in _ENDS.items()}
        self.endless = QCheckBox("Azimuth turns without end")
        self.save = button("Save the limits", self._save, role="primary")
        left, right, down, up = self.ends.values()
        ends = row(left, right, spacing=4), row(down, up, spacing=4)
        self.lay_out(self.watching, self.lift, *ends, self.endless, self.save)

    def take_rig(self, rig: Rig) -> None:
        self.watching.setEnabled(not self._lifted)
        if not self._lifted:
            axes = zip(rig.head.axes, LIFTED_TRAVEL.values(), strict=True)
            self._limits = [[-most, most] if axis.limits == "continuous" else list(axis.limits) for axis, most in axes]
            self.endless.setChecked(rig.head.azimuth.limits == "continuous")
            self._show()
        elif not self.isVisible():
            self.leave()

    def leave(self) -> None:
        self.watching.setChecked(False)
        if self._lifted:  # it ends first, in case the rig's file no longer opens
            self.guide.session.vacate(self.guide.open_rig)

    @property
    def _lifted(self) -> bool:
        welcome = self.guide.session.welcome
        return bool(welcome and welcome.setup.limits_lifted)

    def _lift(self) -> None:
        self.watching.setChecked(False)
        self.guide.open_rig(lifted=True)

    def _set(self, axis: int, end: int) -> None:
        if angles := self.head():
            self._limits[axis][end] = angles[axis]
            self.endless.setChecked(self.endless.isChecked() and axis == 1)
            self._show()

    def _show(self) -> None:
        for name, (axis, end) in _ENDS.items():
            self.ends[name].setText(f"{name}: {self._limits[axis][end]:z.1f}°")

    def _save(self) -> None:
        azimuth, pitch = self._limits
        self.guide.run("teach", what="limits", azimuth=None if self.endless.isChecked() else azimuth, pitch=pitch)
