"""Looks at a fall again for a canopy: when it opened, when it was full, and where the load was beneath it.

Once a canopy is open the station aims at the middle of both, which is not a point of the target. Here the load alone
is followed, from just before the opening.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from scipy.ndimage import median_filter

from drivers import Frame
from gimbal.analysis.measure.camera import RecordedCamera
from gimbal.analysis.measure.sightings import Event, interpolated, length, nearest
from gimbal.analysis.measure.silhouettes import SIDE, Silhouettes
from gimbal.messages.progress import Progress
from gimbal.recording.reader import Recording

if TYPE_CHECKING:
    from tracker import ParticleTracker

_LOOK_S, _MOST_LOOKS = 0.5, 80  # of the first, coarse search
_GROWTH, _OPENING_S = 2.5, 5.0  # a canopy multiplies the silhouette by this, within this time
_LEAP, _LEAP_S = 1.8, 0.3  # a box that takes in a canopy multiplies its longest side by this, within this time
_STREAMING_S = 3.0  # by which that may trail the first sight of the canopy
_REACH = 7.0  # sizes of the load, within which its canopy is looked for
_FULL = 0.97  # share of its final width
_MOST_FRAMES, _SPARSEST_S = 1000, 0.1  # in which the load is followed


class Canopy(NamedTuple):
    events: list[Event]
    rows: np.ndarray  # from before the opening on, thinned in a long descent
    boxes: np.ndarray  # of the load
    seen: np.ndarray  # where the load itself was; elsewhere it is taken to hang as it last did


def find_canopy(
    recording: Recording, camera: RecordedCamera, rows: np.ndarray, boxes: np.ndarray, report: Progress
) -> Canopy | None:
    """In these rows, which have these boxes, of one target."""
    times, centres = recording.telemetry["time"][rows], _centres(boxes)
    directions = camera.directions(rows, centres)
    sizes = boxes[:, 2:].max(axis=1)
    top = int(directions[:, 2].argmax())
    if directions[top, 2] - directions[top:, 2].min() < 5 * np.min(sizes[top:] / camera.focal_px[rows[top:]]):
        return None
    silhouettes = Silhouettes(recording, camera, rows, directions)
    fall = np.arange(max(times[top] - 2, times[0]), times[-1], max(_LOOK_S, (times[-1] - times[top]) / _MOST_LOOKS))
    widened = _widened(times, sizes / camera.focal_px[rows], top)
    opening = _opening(silhouettes, camera, rows, times, boxes, np.unique(nearest(times, fall)))
    if widened:
        first, last = opening[0] if opening and opening[0] < widened[1] else widened[0], widened[1]
    elif opening:
        first, last = opening
    else:
        return None
    soon = times <= times[last] + _OPENING_S
    # While the box glides from the load to the middle of both, it is up to twice as large as they are.
    extent = max(np.median(sizes[soon & (times > times[soon][-1] - 1)]), _REACH * sizes[first] * (not widened))
    stride = max(min(math.ceil((len(rows) - first) / _MOST_FRAMES), int(_SPARSEST_S / np.median(np.diff(times)))), 1)
    chosen = np.concatenate([np.flatnonzero(soon)[first:], np.flatnonzero(~soon)[::stride]])
    loads, seen = _follow_load(recording, rows, boxes, chosen, report)
    watched = soon[chosen]
    silhouettes.guess_sky = bool(widened)  # a cloud can then spoil an event's time, but not pass for a canopy
    events = _filling(silhouettes, camera, rows[chosen][watched], times[chosen][watched], loads[watched], extent)
    if widened and events and not times[last] - _OPENING_S < events[0].time <= times[last]:
        events = []
    return Canopy(events, rows[chosen], loads, seen) if events or widened else None


def _widened(times: np.ndarray, sizes: np.ndarray, top: int) -> tuple[int, int] | None:
    """A place from before the day's box leapt in size after the top of the flight, and the place where it did."""
    earlier = np.searchsorted(times, times - _LEAP_S, "right").clip(1) - 1
    leapt = (sizes > _LEAP * sizes[earlier]) & (times - times[earlier] < 2 * _LEAP_S) & (times > times[top] - 2)
    for leap in np.flatnonzero(leapt).tolist():
        if np.median(sizes[leap : np.searchsorted(times, times[leap] + 2)]) > _LEAP * sizes[earlier[leap]]:
            return int(np.searchsorted(times, times[leap] - _STREAMING_S)), leap
    return None


def _opening(
    silhouettes: Silhouettes,
    camera: RecordedCamera,
    rows: np.ndarray,
    times: np.ndarray,
    boxes: np.ndarray,
    looks: np.ndarray,
) -> tuple[int, int] | None:
    """A look from before the silhouette first grows as under a canopy, and one from after."""
    kept: list[int] = []
    areas: list[float] = []
    for look in looks.tolist():
        size = max(boxes[look, 2:].max(), 6.0)
        reach = max(_REACH * boxes[looks[0] : look + 1, 2:].max(axis=1).min(), size, 30.0)
        mask = silhouettes.at(int(rows[look]), _centres(boxes[look]), reach)
        if mask is None or not (area := _whole_parts(mask).sum() * (reach / camera.focal_px[rows[look]]) ** 2):
            continue
        kept.append(look)
        areas.append(area)
        recent = np.flatnonzero(times[kept] >= times[look] - _OPENING_S)
        if len(recent) > 2 and (grown := min(areas[-2:])) > _GROWTH * (bare := min(areas[n] for n in recent)):
            small = [n for n in recent if areas[n] < bare + 0.1 * (grown - bare)]
            return max(int(np.searchsorted(times, times[kept[small[-1]]] - 2 * _LOOK_S)), kept[small[0]]), look
    return None


def _follow_load(
    recording: Recording, rows: np.ndarray, boxes: np.ndarray, chosen: np.ndarray, report: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Its boxes in the chosen rows, and where it was seen. The day's boxes, less their slip, say where to look."""
    slips = np.nan_to_num(recording.stack("slip_x", "slip_y")[rows]).cumsum(axis=0)[chosen]
    rows, boxes = rows[chosen], boxes[chosen]
    centres = _centres(boxes) - (slips - slips[0])
    offsets, sizes, seen = np.zeros((len(rows), 2)), np.tile(boxes[0, 2:], (len(rows), 1)), np.zeros(len(rows), bool)
    seen[0], offset, slip = True, np.zeros(2), np.zeros(2)
    tracker = _started(recording.frame(int(rows[0])), boxes[0])
    for n in range(1, len(rows)):
        report(n / len(rows), "Following the load")
        if not tracker or not (frame := recording.frame(int(rows[n]))):
            continue
        found, box = tracker.update(frame.image, centres[n] + offset + slip, uncertainty=3.0, bayer=frame.bayer)
        slip = slip + tracker.slip  # this tracker too may move to a box that it likes better
        if found and (np.abs(box.centre - slip - _centres(boxes[n])) < 0.6 * boxes[n, 2:] + sizes[0]).all():
            offsets[n] = offset = box.centre - slip - centres[n]
            sizes[n], seen[n] = box[2:], True
    steps = np.arange(len(rows))
    offsets, sizes = (interpolated(steps, steps[seen], each[seen]) for each in (offsets, sizes))
    return np.column_stack([centres + offsets - sizes / 2, sizes]), seen


def _started(frame: Frame | None, box: np.ndarray) -> "ParticleTracker | None":
    if not frame:
        return None
    from tracker import ParticleTracker

    tracker = ParticleTracker()
    try:
        tracker.init(frame.image, box.tolist(), bayer=frame.bayer)
    except ValueError:
        return None
    return tracker


def _filling(
    silhouettes: Silhouettes,
    camera: RecordedCamera,
    rows: np.ndarray,
    times: np.ndarray,
    loads: np.ndarray,
    extent: float,
) -> list[Event]:
    """From what shows beyond the load. None if that is no canopy."""
    size = loads[0, 2:].max()
    reach = max(1.15 * extent, _REACH * size / 2, 30.0)
    offsets = (np.indices((SIDE, SIDE))[::-1].transpose(1, 2, 0) + 0.5 - SIDE / 2) * 2 * reach / SIDE

    def look(n: int) -> tuple[float, float, float]:
        """The canopy's area, and how far it is above the load, in the load's sizes; and the load's own area."""
        centre = _centres(loads[n])
        if (mask := silhouettes.at(int(rows[n]), centre, reach)) is None:
            return math.nan, math.nan, math.nan
        above = offsets @ camera.upwards(int(rows[n]), centre) / size
        mask, beyond = _whole_parts(mask), length(offsets) > 0.6 * length(loads[n, 2:]) + 2
        canopy = mask & beyond & (above > -0.5)
        return canopy.sum(), above[canopy].mean() if canopy.any() else 0.0, (mask & ~beyond).sum()

    stride = max(round(0.1 / np.median(np.diff(times))), 1)
    looks = np.arange(0, len(rows), stride)
    table = np.array([look(n) for n in looks])
    looks, table = looks[known := np.isfinite(table[:, 0])], table[known]
    if len(looks) < 8:
        return []
    areas = median_filter(table[:, 0], 3, mode="nearest")
    full = np.median(areas[areas >= 0.8 * areas.max()])
    half = int(np.argmax(areas > full / 2))
    if not half or full < np.median(table[:half, 2]) or np.median(table[half:, 1]) < 0.25:
        return []
    trace = max(0.01 * full, 2) + areas[:half].min()
    bare = int(np.flatnonzero(areas[:half] <= trace)[-1])
    opening = next(n for n in range(looks[bare] + 1, looks[bare + 1] + 1) if n == looks[bare + 1] or look(n)[0] > trace)
    filled = half + int(np.argmax(areas[half:] >= _FULL * full))
    moment = np.interp(_FULL * full, areas[filled - 1 : filled + 1], times[looks[filled - 1 : filled + 1]])
    how = "seen in the pictures"
    return [Event("canopy opening", float(times[opening]), how), Event("canopy full", float(moment), how)]


def _whole_parts(mask: np.ndarray) -> np.ndarray:
    """Without what runs out of the window, such as the carrier or a trail of smoke."""
    _, labels = cv2.connectedComponents(mask.astype(np.uint8))
    return ~np.isin(labels, np.concatenate([[0], labels[0], labels[-1], labels[:, 0], labels[:, -1]]))


def _centres(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., :2] + boxes[..., 2:] / 2
