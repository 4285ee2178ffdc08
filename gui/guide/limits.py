"""The travel limits, set by jogging to them."""

from functools import partial

from PyQt6.QtWidgets import QCheckBox

from gimbal.rig import Rig
from gui.guide.step import Guide, Step
from gui.widgets import button, row

_LIFTED = " (limits lifted)"
_SLOW = 10.0  # deg/s
_WIDEST = {"azimuth": 360.0, "pitch": 90.0}
_ENDS = {"Left": (0, 0), "Right": (0, 1), "Down": (1, 0), "Up": (1, 1)}


def lifted(rig: Rig) -> Rig:
    """Slow, and free to go wherever a limit might lie. Its keep-outs stand."""
    values: dict[str, object] = {"name": rig.name + _LIFTED}
    for (name, widest), axis in zip(_WIDEST.items(), rig.head.axes, strict=True):
        values[f"head.{name}.max_speed"] = min(axis.max_speed, max(_SLOW, rig.head.speed_step, *axis.speeds[:1]))
        if axis.limits != "continuous":
            values[f"head.{name}.limits"] = min(axis.limits[0], -widest), max(axis.limits[1], widest)
    return rig.changed(values)


class LimitsStep(Step):
    title = "Limits"
    advice = (
        "Arm (A), jog to each limit and press its button. To go beyond the present limits, lift them: "
        f"the head then turns at {_SLOW:g}°/s at most, and only you keep it off its stops and cables."
    )

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self._limits, self._lifted = [[0.0, 0.0], [0.0, 0.0]], False
        self.lift = button("Lift the limits", partial(guide.open_rig, lifted))
        self.ends = {name: button(name, partial(self._set, *end)) for name, end in _ENDS.items()}
        self.endless = QCheckBox("Azimuth turns without end")
        self.save = button("Save the limits", self._save, role="primary")
        left, right, down, up = self.ends.values()
        self.lay_out(self.lift, row(left, right, spacing=4), row(down, up, spacing=4), self.endless, self.save)

    def take_rig(self, rig: Rig) -> None:
        self._lifted = rig.name.endswith(_LIFTED)
        self.lift.setEnabled(not self._lifted)
        if not self._lifted:
            axes = zip(rig.head.axes, _WIDEST.values(), strict=True)
            self._limits = [[-most, most] if axis.limits == "continuous" else list(axis.limits) for axis, most in axes]
            self.endless.setChecked(rig.head.azimuth.limits == "continuous")
            self._show()
        elif not self.isVisible():
            self.leave()

    def leave(self) -> None:
        if self._lifted:
            self._lifted = False
            self.guide.open_rig()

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
