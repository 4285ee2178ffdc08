"""The moments of a shot that are worth a picture."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from drivers import Frame
from gimbal.analysis import overlay
from gimbal.analysis.measure.measurement import Measurement
from gimbal.analysis.measure.sightings import NEAR_S, Sightings
from gimbal.analysis.review import Review
from gimbal.preview import cut_out, preview
from gimbal.recording.reader import BOX, Recording
from tracker.boxes import Box

MAX_STILLS = 12
_ENOUGH = 6
_SIDE, _CLOSE_SIDE = 960, 420
_NEIGHBOURS = np.array([0, -1, 1, -2, 2])
_TICK = (0, 190, 255)


class Still(NamedTuple):
    time: float
    caption: str
    jpeg: bytes


def stills(review: Review) -> list[Still]:
    recording, found = review.recording, []
    for time, caption in _moments(review):
        if (frame := _near(recording.frames.at(time), time)) and (row := recording.row_of(frame)):
            position = recording.position_at(frame.time)
            truth = recording.true_box(position) if review.shot[position] and not review.locked[position] else None
            image = overlay.annotate(frame, row, recording.rig, longest_side=_SIDE, label=recording.source, truth=truth)
            _add_inset(image, frame, recording, position)
            found.append(Still(frame.time, caption, _jpeg(image)))
        if frame := _near(recording.second_frames.at(time), time):
            image = preview(frame, _SIDE)
            overlay.title(image, recording.source)
            found.append(Still(frame.time, "Recording camera", _jpeg(image)))
    return found


def event_stills(measurement: Measurement) -> Iterator[Still]:
    """A close view of each event, from the first station that has one."""
    for event in measurement.events[:MAX_STILLS]:
        for station, number in zip(measurement.stations, event.frames, strict=True):
            if number is not None and (image := _close_view(station.sightings, number)) is not None:
                whose = f", from {station.sightings.name}" * (station is not measurement.stations[0])
                yield Still(event.time, event.title + whose, _jpeg(image))
                break


def _close_view(sightings: Sightings, number: int) -> np.ndarray | None:
    recording = sightings.recording
    if recording is None or sightings.boxes is None or not (frame := recording.frames.numbered(number)):
        return None
    position = recording.position_at(frame.time)
    # A long descent is not measured in every frame. The load hangs as it does in a neighbour.
    near, boxes = np.clip(position + _NEIGHBOURS, 0, len(recording) - 1), recording.stack(*BOX)
    row = near[np.isfinite(sightings.boxes[near, 0]).argmax()]
    followed = boxes[position]
    measured = sightings.boxes[row] + (0 if row == position else np.append((followed - boxes[row])[:2], [0, 0]))
    box = measured if np.isfinite(measured).all() else followed
    if not np.isfinite(box).all():
        return preview(frame, _CLOSE_SIDE)
    centre = box[:2] + box[2:] / 2
    reach = max(4 * box[2:].max(), 1.2 * np.nan_to_num(followed[2:]).max(), 32)
    reach = min(reach, max(0.75 * box[2:].max(), min(frame.image.shape[:2]) / 6))
    image = cut_out(frame, Box.around(centre, (2 * reach, 2 * reach)), (_CLOSE_SIDE, _CLOSE_SIDE))
    middle, tick = _CLOSE_SIDE // 2, _CLOSE_SIDE // 14
    for start in (0, _CLOSE_SIDE - tick) if box is measured else ():
        across, along = slice(middle - 1, middle + 1), slice(start, start + tick)
        image[across, along] = image[along, across] = _TICK
    return image


def _moments(review: Review) -> list[tuple[float, str]]:
    """The most telling first, as only so many fit; then in time order, one for each frame."""
    times, held, events = review.times, review.shot & review.locked, review.recording.events
    moments = [(times[held][0], "First lock"), (times[held][-1], "Last lock")] if held.any() else []
    off_aim = np.where(review.settled, review.off_aim_px(), np.nan)
    if np.isfinite(off_aim).any():
        moments.append((times[np.nanargmax(off_aim)], "Furthest from the aim point"))
    moments += [(e.time, "Acquired") for e in events if e.kind == "acquired"][:2]
    moments += [(e.time, "Trigger fired") for e in events if e.kind == "trigger"][:2]
    moments += [(e.time, "Fault") for e in events if e.kind == "fault"][:1]
    if gaps := review.spans(review.shot & ~review.locked):
        moments.append((max(gaps, key=lambda gap: gap[1] - gap[0])[0], "Start of the longest break in lock"))
    moments += [(e.time, f"Mark: {e.text}" if e.text else "Mark") for e in events if e.kind == "mark"]
    captions: dict[int, list[str]] = {}
    for time, caption in moments[:MAX_STILLS]:
        captions.setdefault(review.recording.position_at(time), []).append(caption)
    while len(captions) < min(_ENOUGH, len(times)) or (len(captions) % 2 and len(captions) < len(times)):
        taken = np.array(sorted({-1, *captions, len(times)}))
        widest = int(np.diff(taken).argmax())
        captions[int(taken[widest : widest + 2].sum() // 2)] = []
    return [(float(times[position]), "; ".join(captions[position])) for position in sorted(captions)]


def _near(frame: Frame | None, time: float) -> Frame | None:
    return frame if frame and abs(frame.time - time) <= NEAR_S else None


def _add_inset(image: np.ndarray, frame: Frame, recording: Recording, position: int) -> None:
    x, y, w, h = (recording.telemetry[name][position] for name in BOX)
    side, margin = min(image.shape[:2]) * 3 // 10, image.shape[1] // 28
    reach = max(w, h, 16.0)
    if np.isfinite([x, y, w, h]).all() and side >= 32 and 2 * reach < min(frame.image.shape[:2]) / 4:
        left = 8 if x > 0.7 * frame.image.shape[1] else image.shape[1] - side - 8  # never over the target
        inset = image[margin : margin + side, left : left + side]
        inset[:] = cut_out(frame, Box.around((x + w / 2, y + h / 2), (2 * reach,) * 2), inset.shape[1::-1])
        cv2.rectangle(inset, (0, 0), (side - 1, side - 1), (255, 255, 255))


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
