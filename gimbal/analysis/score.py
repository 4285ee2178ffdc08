"""How well a shot went. Where there is a truth, it alone decides the error, the lock and the loss."""

import math
from array import array
from typing import Any, Protocol

import numpy as np

from gimbal.messages.telemetry import Row
from gimbal.rig import Pair
from tracker.boxes import Box

SETTLE_S = 0.5  # the head starts at rest, so its first moments are not counted in the error
LOST_AFTER_S = 2.0  # in plain view, yet not locked
_ENDING_S = 0.5
_OUTAGE_S = 0.25  # the frames of a longer gap in the video count as not locked


class Truth(Protocol):
    @property
    def centre(self) -> Pair: ...

    @property
    def box(self) -> Box: ...

    @property
    def visible(self) -> bool: ...


class Score:
    def __init__(self, width: int, height: int, focal_px: float, has_truth: bool) -> None:
        self._size, self._focal_px, self._has_truth = (width, height), focal_px, has_truth
        self._start: float | None = None
        self.seconds = self._locked_at = 0.0
        self.waiting = False  # for acquisition; nothing is judged until it has locked on
        self._first_frame = self._last_frame = self._blind_frames = 0
        self._step_ms, self._errors = array("f"), array("f")
        self._early_errors, self._focal_lengths = array("f"), array("f")  # the last in px, for each error
        self._judged_at, self._locked = array("d"), array("b")
        self._in_frame = self._with_truth = 0
        self._missed_s = self._longest_miss_s = 0.0

    def add(self, row: Row, truth: Truth | None, focal_px: float | None = None) -> None:
        """`focal_px` is of a lens that zooms."""
        self._focal_px = focal_px or self._focal_px
        if self._start is None:
            self._start, self._first_frame = row.time, row.frame
        elapsed, self.seconds = row.time - self._start - self.seconds, row.time - self._start
        if elapsed > _OUTAGE_S and not self.waiting:
            self._blind_frames += row.frame - self._last_frame - 1
        self._last_frame = row.frame
        self._step_ms.append(row.step_ms)
        tracking = row.status == "tracking"
        if self.waiting:
            self._locked_at = self.seconds
        elif not self._has_truth:
            self._judge(tracking, elapsed)
            if tracking:
                self._add_error(row, (row.box_x + row.box_w / 2, row.box_y + row.box_h / 2))
        elif truth:
            x, y = truth.centre
            self._add_error(row, (x, y))
            self._with_truth += 1
            self._in_frame += 0 <= x <= self._size[0] and 0 <= y <= self._size[1]
            if truth.visible:
                self._judge(0 <= x - row.box_x <= row.box_w and 0 <= y - row.box_y <= row.box_h, elapsed)

    @property
    def latest_px(self) -> float:
        errors = self._errors or self._early_errors
        return errors[-1] if errors else math.nan

    @property
    def lost(self) -> bool:
        if not self._locked:
            return True
        ending = np.array(self._locked)[np.array(self._judged_at) >= self._judged_at[-1] - _ENDING_S]
        return bool(ending.mean() < 0.5) or (self._has_truth and self._longest_miss_s > LOST_AFTER_S)

    def summary(self) -> dict[str, Any]:
        errors = np.array(self._errors or self._early_errors, dtype=float)
        degrees = np.degrees(np.arctan(errors / self._focal_lengths[len(self._focal_lengths) - len(errors) :]))
        locked = sum(self._locked) / max(len(self._locked) + self._blind_frames, 1)
        prefix = "" if self._has_truth else "residual_"
        result: dict[str, Any] = {"frames": len(self._step_ms), "seconds": self.seconds}
        result["dropped_frames"] = self._last_frame - self._first_frame + bool(self._step_ms) - len(self._step_ms)
        result["locked_after_s"] = None if self.waiting else self._locked_at
        for unit, values in (("px", errors), ("deg", degrees)):
            result[f"{prefix}rms_{unit}"] = float(np.sqrt(np.mean(values**2))) if len(values) else None
            result[f"{prefix}max_{unit}"] = float(values.max()) if len(values) else None
        if self._has_truth:
            result |= {"locked_fraction": locked, "in_frame_fraction": self._in_frame / max(self._with_truth, 1)}
        else:
            result["tracking_fraction"] = locked
        for percent in (50, 99):
            result[f"step_ms_p{percent}"] = float(np.percentile(self._step_ms, percent)) if self._step_ms else None
        return result | {"lost": self.lost}

    def _add_error(self, row: Row, centre: Pair) -> None:
        aim = self._size[0] / 2 + row.aim_x, self._size[1] / 2 + row.aim_y
        self._focal_lengths.append(self._focal_px)
        (self._errors if self.seconds - self._locked_at >= SETTLE_S else self._early_errors).append(
            math.dist(centre, aim)
        )

    def _judge(self, locked: bool, elapsed: float) -> None:
        self._judged_at.append(self.seconds)
        self._locked.append(locked)
        self._missed_s = 0.0 if locked else self._missed_s + elapsed
        self._longest_miss_s = max(self._longest_miss_s, self._missed_s)
