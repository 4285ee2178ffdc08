"""A recording as sightings of one point of one target, with the reviewer's corrections."""

import math
from dataclasses import replace

import numpy as np

from gimbal.analysis.edits import TARGET, Edits
from gimbal.analysis.measure.camera import RecordedCamera
from gimbal.analysis.measure.canopy import find_canopy
from gimbal.analysis.measure.flight import BRIDGED_S
from gimbal.analysis.measure.sightings import MAX_SIGHTINGS, Event, Sightings, angles_of, directions_of, length
from gimbal.errors import InputError
from gimbal.messages.compass import compass_angles
from gimbal.messages.progress import Progress
from gimbal.recording.reader import Recording
from gimbal.station.requests import Select

_HANDOVER_S = 0.7  # from a selection until the new target's first box, at most
_LATEST_S = 4.0  # after its release that a load is taken up
_CUE_DEGREES, _CUE_M = 1.0, 15.0  # a cue further than both from the line of sight is of something else


class NoTargetError(InputError):
    pass


def sightings_of(recording: Recording, track: str, report: Progress) -> Sightings:
    edits, name = Edits.of(recording), recording.path.resolve().name
    if track not in edits.track_names:
        raise InputError(f"{name}: has no track called {track}; it has {', '.join(edits.track_names)}")
    boxes, _, edited, _ = edits.track(recording, track)
    columns, camera = recording.telemetry, RecordedCamera(recording)
    times = columns["time"]
    seen = np.isfinite(np.column_stack([boxes, recording.stack("head_azimuth", "head_pitch")])).all(axis=1)
    seen &= times > np.maximum.accumulate(np.append(-np.inf, times[:-1]))
    if not seen.any():
        raise NoTargetError(f"{name}: no target was tracked, so there is nothing to measure")

    def directions(rows: np.ndarray) -> np.ndarray:
        return camera.directions(rows, boxes[rows, :2] + boxes[rows, 2:] / 2)

    events, remarks = [], []
    sizes_known = seen.copy()
    for row in _handovers(recording, seen, boxes, edited, camera) if track == TARGET else ():
        before, after = (np.flatnonzero(seen & side) for side in (times < times[row], times >= times[row]))
        if not len(before) or not len(after):
            continue
        carrier, load = before[times[before] > times[before[-1]] - 3], after[times[after] < times[row] + 1]
        if release := _release(times[carrier], directions(carrier), times[load], directions(load)):
            events = [Event("release", release, "from the load's fall behind its carrier")]
            seen[(times > release) & (times < times[row])] = sizes_known[:row] = False
        else:  # leaves a gap, so that nothing is made of the jump
            shorter = before if len(before) < len(after) else after
            seen[shorter[np.abs(times[shorter] - times[row]) < BRIDGED_S + 0.5]] = sizes_known[shorter] = False
            remarks.append(f"another target was taken at {times[row]:.2f} s. --start and --end choose one.")

    own = np.flatnonzero(seen & sizes_known)
    if track == TARGET and len(own) > 10 and (canopy := find_canopy(recording, camera, own, boxes[own], report)):
        later, ours = own[own >= canopy.rows[0]], ~edited[canopy.rows]  # the reviewer has the last word
        seen[later] = edited[later]
        rows = canopy.rows[ours]
        seen[rows], boxes[rows], sizes_known[rows] = True, canopy.boxes[ours], canopy.seen[ours]
        events += canopy.events
        if (hidden := np.mean(ours & ~canopy.seen)) > 0.2:
            remarks.append(f"the load is placed by its canopy in {hidden:.0%} of the descent, being unseen.")
        if hidden > 0.8 and recording.manifest.version < 3:  # which has no slip
            remarks.append("the measured point may slide from the load to its canopy; track the load in Replay.")
    if not recording.rig.reports_position and not recording.rig.head.absent:
        remarks.append("its head reports no position, so its angles are reckoned, and drift.")

    rows = np.flatnonzero(seen)
    rows = rows[:: math.ceil(len(rows) / MAX_SIGHTINGS)]
    towards = directions(rows)
    sightings = Sightings(
        name=name,
        times=times[rows],
        directions=towards,
        aligned=False,
        sizes=np.where(sizes_known[rows], boxes[rows, 2:].max(axis=1) / camera.focal_px[rows], np.nan),
        ranges=_cue_ranges(recording, rows, towards),
        events=tuple(events),
        remarks=tuple(remarks),
        recording=recording,
        boxes=np.where(seen[:, None], boxes, np.nan),
    )
    if not (alignment := recording.rig.alignment):
        return sightings
    true = directions_of(*compass_angles(alignment, *angles_of(towards)))
    return replace(sightings, directions=true, aligned=True, alignment_sigma=alignment.sigma)


def _handovers(
    recording: Recording, seen: np.ndarray, boxes: np.ndarray, edited: np.ndarray, camera: RecordedCamera
) -> list[int]:
    """The rows at which the box jumps to another thing, on a selection, an acquisition or a correction."""
    rows = np.flatnonzero(seen)
    times, found = recording.telemetry["time"][rows], set()
    if len(rows) < 4:
        return []
    directions = camera.directions(rows, boxes[rows, :2] + boxes[rows, 2:] / 2)
    seconds, sides = np.diff(times), boxes[rows, 2:].max(axis=1)
    rates = np.diff(directions, axis=0) / seconds[:, None]
    jumps = np.append([0, 0], length(np.diff(rates, axis=0)) * seconds[1:]) * camera.focal_px[rows]
    jumps[1:] *= seconds < _HANDOVER_S  # after a gap, there is no telling
    jumps[1:] /= np.minimum(sides[1:], sides[:-1])
    moments = [e.time for e in recording.events if e.kind == "acquired" or isinstance(e.request, Select)]
    for moment in [*moments, *times[1:][np.diff(edited[rows])]]:
        near = slice(*np.searchsorted(times, (moment - 0.2, moment + _HANDOVER_S)))
        if len(jumps[near]) and (largest := jumps[near].max()) > 1:
            found.add(int(rows[near][np.argmax(jumps[near] > largest / 2)]))
    return sorted(found)


def _release(carried: np.ndarray, carrier: np.ndarray, falling: np.ndarray, load: np.ndarray) -> float | None:
    """When the load left its carrier's path. The drop grows with the square of the time, so its root is straight."""
    if min(len(carried), len(falling)) < 5:
        return None
    path = np.polynomial.Polynomial.fit(carried, carrier[:, 2] / length(carrier[:, :2]), 2 if len(carried) > 20 else 1)
    drops = path(falling) - load[:, 2] / length(load[:, :2])
    if not 0 < 1.15 * drops[0] < np.median(drops) < drops[-1] / 1.05 or drops.min() <= 0:
        return None
    straight, bent = (np.polynomial.Polynomial.fit(np.sqrt(drops), falling, degree)(0) for degree in (1, 2))
    release = bent if abs(bent - straight) < 0.25 * (falling[0] - straight) else straight  # drag bends it a little
    return float(release) if max(falling[0] - _LATEST_S, carried[0]) < release < falling[0] else None


def _cue_ranges(recording: Recording, rows: np.ndarray, directions: np.ndarray) -> np.ndarray | None:
    if (recording.cues["time"] > recording.cues["received"]).any():  # a prediction, which would only measure itself
        return None
    azimuths, pitches, ranges = recording.stack("cue_azimuth", "cue_pitch", "cue_range")[rows].T
    apart = length(directions_of(azimuths, pitches) - directions)
    return np.where((apart < math.radians(_CUE_DEGREES)) | (apart * ranges < _CUE_M), ranges, np.nan)
