"""What the plots show, and how it follows from the telemetry."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from gimbal.rig import Rig
from gui import theme

Columns = Mapping[str, np.ndarray]
_AXES = ("azimuth", "pitch")


class Curve(NamedTuple):
    field: str
    name: str  # in its readout, if it has one
    colour: str
    pale: bool = False
    width: int = 2


class Quantity(NamedTuple):
    title: str
    curves: tuple[Curve, ...]  # from the bottom up
    least: float  # the plot reaches at least this far
    style: str
    axis: Literal["signed", "positive", "floating"] = "signed"
    unaligned: str = ""  # the title for a rig that does not know north
    wraps: bool = False


def _both(field: str, *, pale: bool = False, width: int = 2) -> tuple[Curve, Curve]:
    return (
        Curve(field.format("azimuth"), "" if pale else "az", theme.AZIMUTH, pale, width),
        Curve(field.format("pitch"), "" if pale else "pitch", theme.PITCH, pale),
    )


def _pointing(field: str, colour: str) -> tuple[Curve, Curve]:
    return Curve(f"head_{field}", "head", colour, pale=True), Curve(f"target_{field}", "target", colour)


_FRAMING = Curve("framing_right", "right", theme.AZIMUTH), Curve("framing_up", "up", theme.PITCH)
OPERATOR = (
    Quantity("Elevation, °", _pointing("up", theme.PITCH), 1, "+z.2f", "floating", "Head's own pitch, °"),
    Quantity("Bearing, °", _pointing("round", theme.AZIMUTH), 1, "z.2f", "floating", "Head's own azimuth, °", True),
    Quantity("Framing, % of the way to the edge", _FRAMING, 20, "+z.0f"),
)
SERVO = (
    Quantity("θ  deviation, °", _both("deviation_{}"), 0.005, "+z.3f"),
    Quantity("ω  relative speed, °/s", _both("omega_{}"), 0.2, "+z.2f"),
    Quantity("Speed, °/s (pale: command)", _both("command_{}", pale=True) + _both("head_{}_speed"), 1, "+z.2f"),
    # The two γ are often equal, and the one underneath must still show.
    Quantity("γ  gain", _both("gamma_{}", width=4), 1, ".1f", "positive"),
)
_OF_TARGET = [f"{name}_{axis}" for name in ("deviation", "omega", "gamma") for axis in _AXES]
FIELDS = (
    *(curve.field for quantity in SERVO for curve in quantity.curves),
    *(f"{whose}_{angle}" for whose in ("head", "target") for angle in (*_AXES, "bearing", "elevation")),
    *("box_x", "box_y", "box_w", "box_h", "aim_x", "aim_y"),
)


def plotted(rig: Rig, telemetry: Columns, lost: np.ndarray) -> Columns:
    """Every curve's values, from the FIELDS of the telemetry."""
    columns = {**telemetry, **{name: np.where(lost, np.nan, telemetry[name]) for name in _OF_TARGET}}
    seen = np.where(np.isnan(telemetry["box_x"]), np.nan, 1.0)
    around, above = ("bearing", "elevation") if rig.alignment else _AXES
    head = telemetry[f"head_{around}"].astype(float)
    head[np.isfinite(head)] = np.unwrap(head[np.isfinite(head)], period=360)  # a flight may cross north
    if rig.recording_camera:
        across, down = rig.recording_camera.field
        right, up = telemetry["deviation_azimuth"] / across, telemetry["deviation_pitch"] / down
    else:
        right = (telemetry["box_x"] + telemetry["box_w"] / 2 - telemetry["aim_x"]) / rig.camera.width - 0.5
        up = 0.5 - (telemetry["box_y"] + telemetry["box_h"] / 2 - telemetry["aim_y"]) / rig.camera.height
    return columns | {
        "head_round": head,
        "target_round": seen * (head + (telemetry[f"target_{around}"] - head + 180) % 360 - 180),
        "head_up": telemetry[f"head_{above}"],
        "target_up": seen * telemetry[f"target_{above}"],
        "framing_right": 200 * seen * right,
        "framing_up": 200 * seen * up,
    }
