"""Measures a zoom lens's table, by how much a still scene grows from one position to the next."""

import math
from functools import partial

import cv2
import numpy as np

from drivers import DeviceError, Frame
from gimbal.errors import InputError
from gimbal.messages.progress import Progress
from gimbal.preview import preview
from gimbal.routines.bringup.motion import STILL, Mover
from gimbal.station.requests import Zoom
from gimbal.station.routine import Routine

STEPS = 16  # from end to end
_SPEED, _STUCK_S, _LONGEST_S = 0.4, 1.0, 60.0
_SIDE = 400  # px, to which pictures are shrunk
_GROWTHS = np.geomspace(1 / 2.2, 2.2, 65)
_LEAST_LIKENESS = 0.8


def measure_zoom(mover: Mover, report: Progress, focal_mm: float) -> Routine[list[list[float]]]:
    """`focal_mm` is true of the lens as it stands, and it is left about there. Only the lens moves."""
    here = yield from _look(mover)
    low, high = mover.rig.zoom_table[0][0], mover.rig.zoom_table[-1][0]
    stride, start, lengths = (high - low) / STEPS, here[0], {here[0]: focal_mm}
    for end in (low, high):
        while abs(end - here[0]) > stride / 20:
            yield from _zoom_to(mover, here[0] + max(-stride, min(end - here[0], stride)))
            before, here = here, (yield from _look(mover))
            if abs(here[0] - before[0]) < stride / 20:  # the lens ends short of its table
                break
            lengths[here[0]] = lengths[before[0]] * (yield partial(growth, before[1], here[1]))
            report(min(len(lengths) / (1.5 * STEPS), 1.0), "Measuring the zoom")
    yield from _zoom_to(mover, start)
    points: list[list[float]] = []
    for position, length in sorted(lengths.items()):
        if not points or position - points[-1][0] > stride / 4:
            points.append([float(f"{position:.5g}"), float(f"{length:.4g}")])
    if len(points) < 2 or points[-1][1] < 1.1 * points[0][1]:
        raise DeviceError("The picture does not grow as the lens zooms in. Is this the camera with that lens?")
    return points


def growth(before: Frame, after: Frame) -> float:
    """By how much the second picture is magnified: a coarse search, and then ECC (Evangelidis and Psarakis, 2008)."""
    first, second = _small(before), _small(after)
    likeness = [cv2.computeECC(*_alike(first, second, g)) for g in _GROWTHS]
    rough = float(_GROWTHS[np.argmax(np.nan_to_num(likeness))])
    try:
        score, warp = cv2.findTransformECC(*_alike(first, second, rough), np.eye(2, 3, dtype=np.float32))
    except cv2.error:
        score = 0.0
    if score < _LEAST_LIKENESS:
        raise InputError("The scene was lost while zooming. Face texture that is still there at full zoom, and focus.")
    return rough * math.sqrt(np.linalg.det(warp[:, :2]))


def _small(frame: Frame) -> np.ndarray:
    return cv2.cvtColor(preview(frame, _SIDE), cv2.COLOR_BGR2GRAY).astype(np.float32)


def _alike(first: np.ndarray, second: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """Both at the narrower one's field, and without the shading that is fixed in the picture."""
    height, width = first.shape

    def magnified(image: np.ndarray, by: float) -> np.ndarray:
        turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 0, max(by, 1.0))
        image = cv2.warpAffine(image, turn, (width, height))
        return cv2.GaussianBlur(image, (0, 0), 1.5) - cv2.blur(image, (41, 41))

    return magnified(first, factor), magnified(second, 1 / factor)


def _look(mover: Mover) -> Routine[tuple[float, Frame]]:
    yield from mover.run(STILL, 0.4 + mover.rig.head.command_delay_ms / 1000)
    frame = yield from mover.next_frame(exposed_after=mover.now() + mover.rig.camera.latency_ms / 1000)
    return _position(mover), frame


def _zoom_to(mover: Mover, goal: float) -> Routine[None]:
    way, began = math.copysign(1.0, goal - _position(mover)), mover.now()
    last, moved_at = _position(mover), began
    while (goal - last) * way > 0 and mover.now() < min(moved_at + _STUCK_S, began + _LONGEST_S):
        yield Zoom(way * _SPEED)
        yield from mover.run(STILL, 0.01)
        if _position(mover) != last:
            last, moved_at = _position(mover), mover.now()
    yield Zoom()


def _position(mover: Mover) -> float:
    head = mover.station.head
    if not head or head.zoom_position is None:
        raise DeviceError("The lens does not report its zoom.")
    return head.zoom_position
