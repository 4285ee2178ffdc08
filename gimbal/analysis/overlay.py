"""Draws a frame's telemetry on its picture, for videos and stills."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from drivers import Frame
from gimbal.geometry import field_corners
from gimbal.messages.telemetry import Row
from gimbal.preview import preview
from gimbal.rig import Rig

Colour = tuple[int, int, int]

_WHITE, _SHADOW, _FIELD, _TRUTH = (255, 255, 255), (16, 16, 16), (255, 255, 90), (255, 90, 255)
_GREEN, _AMBER, _RED, _GREY = (80, 235, 70), (0, 190, 255), (80, 80, 255), (205, 205, 205)
_MODE_COLOURS = {"tracking": _GREEN, "coasting": _AMBER, "searching": _AMBER, "fault": _RED}
_CLEARANCE = 3
_SHIFT = 4  # bits of a pixel, so that a slowly moving box does not jump


def annotate(
    frame: Frame,
    row: Row,
    rig: Rig,
    *,
    longest_side: int = 1280,
    label: str = "",
    truth: Sequence[float] | None = None,
    moment: str = "",
) -> np.ndarray:
    """A scaled BGR copy with the aim point, the box, any true box, the recording camera's field, and captions."""
    image = preview(frame, longest_side)
    scale = image.shape[1] / frame.image.shape[1]
    unit = _text_size(image)
    if (corners := field_corners(rig, frame.focal_length_mm)) is not None:
        _stroke(image, [corners * scale], _FIELD, closed=True)
    box = np.array([row.box_x, row.box_y, row.box_w, row.box_h]) * scale
    aim = np.array([rig.camera.width / 2 + row.aim_x, rig.camera.height / 2 + row.aim_y]) * scale
    gap = max(unit, np.nan_to_num(box[2:]).max() / 2 + unit / 2)  # the crosshair never hides a centred target
    ways = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    _stroke(image, [np.array([aim + way * gap, aim + way * (gap + 1.5 * unit)]) for way in ways], _WHITE)
    if truth is not None:
        _stroke(image, [_rectangle(np.array(truth) * scale)], _TRUTH, closed=True)
    _stroke(image, [_rectangle(box)], _GREEN if row.mode == "tracking" else _WHITE, closed=True)
    caption(image, row, rig, label, moment, frame.focal_length_mm)
    return image


def caption(
    image: np.ndarray, row: Row, rig: Rig, label: str, moment: str, focal_length_mm: float | None = None
) -> None:
    """Writes the mode, the moment and the label along the top, and a line of figures along the bottom."""
    state = row.mode.upper()
    if row.status == "tracking":
        state += f"  {row.confidence:.0%}" if row.mode == "tracking" else "  target seen"
    off_aim = math.hypot(
        row.box_x + row.box_w / 2 - rig.camera.width / 2 - row.aim_x,
        row.box_y + row.box_h / 2 - rig.camera.height / 2 - row.aim_y,
    )
    focal_px = rig.camera.focal_px * (focal_length_mm or rig.camera.focal_length_mm) / rig.camera.focal_length_mm
    figures = [
        *_pointing(row, rig),
        f"off aim {_number(1000 * math.atan(off_aim / focal_px), '.2f')} mrad",
        f"speed {row.command_azimuth:+.1f} / {row.command_pitch:+.1f} °/s",
        f"gain {_number(row.gamma_azimuth, '.1f')} / {_number(row.gamma_pitch, '.1f')}",
        f"frame {row.frame}",
    ]
    top, bottom = _bars(image)
    _write(top, state, 0, _MODE_COLOURS.get(row.mode, _GREY), bold=True)
    _write_right(top, label)
    if image.shape[1] >= 50 * _text_size(image):
        _write(top, moment, image.shape[1] // 2 - 10 * _text_size(image), _WHITE)
    column = 0
    for figure, width in zip(figures, (10.4, 9.6, 11.2, 12.2, 7.8, 7.5), strict=True):  # fixed, so that they hold still
        if column + (room := round(width * _text_size(image))) > image.shape[1]:
            break
        _write(bottom, figure, column, _WHITE)
        column += room


def title(image: np.ndarray, label: str) -> None:
    """The label alone, for a picture that has no telemetry."""
    _write_right(_bars(image, bottom=False)[0], label)


def _pointing(row: Row, rig: Rig) -> list[str]:
    """Where the head points: from true north and level, if the rig is aligned."""
    if rig.alignment:
        return [f"bearing {_number(row.head_bearing, '06.2f')}° T", f"elevation {_number(row.head_elevation, '+.2f')}°"]
    return [f"head az {_number(row.head_azimuth, '+.2f')}°", f"head pitch {_number(row.head_pitch, '+.2f')}°"]


def _number(value: float, style: str) -> str:
    return format(value, style) if math.isfinite(value) else "--"


def _text_size(image: np.ndarray) -> int:
    return max(round(image.shape[1] / 64), 11)


def _bars(image: np.ndarray, *, bottom: bool = True) -> list[np.ndarray]:
    height = round(1.7 * _text_size(image))
    bars = [image[:height], image[-height:]] if bottom else [image[:height]]
    for bar in bars:
        cv2.convertScaleAbs(bar, bar, alpha=0.35)
    return bars


def _write(bar: np.ndarray, text: str, column: int, colour: Colour, *, bold: bool = False) -> None:
    size = _text_size(bar)
    origin = column + size // 2, round(1.2 * size)
    cv2.putText(bar, text, origin, colour, cv2.FontFace("sans"), size, 700 if bold else 400)


def _write_right(bar: np.ndarray, text: str) -> None:
    size = _text_size(bar)
    if text:
        width = cv2.getTextSize((0, 0), text, (0, 0), cv2.FontFace("sans"), size, 400)[2]
        _write(bar, text, bar.shape[1] - width - size, _WHITE)


def _rectangle(box: np.ndarray) -> np.ndarray:
    """Just outside the box, so that the line does not hide a small target."""
    return box[:2] - _CLEARANCE + (box[2:] + 2 * _CLEARANCE) * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def _stroke(image: np.ndarray, lines: list[np.ndarray], colour: Colour, *, closed: bool = False) -> None:
    """With a shadow, so that it shows against both sky and ground."""
    if not np.isfinite(lines).all():
        return
    points = [np.round((line.clip(-1e5, 1e5) - 0.5) * 2**_SHIFT).astype(np.int32) for line in lines]
    width = 1 + image.shape[1] // 1500
    cv2.polylines(image, [line + 2**_SHIFT * width for line in points], closed, _SHADOW, width, cv2.LINE_AA, _SHIFT)
    cv2.polylines(image, points, closed, colour, width, cv2.LINE_AA, _SHIFT)
