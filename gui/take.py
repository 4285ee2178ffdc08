"""All that the replay page needs of a recording, read in one go away from the window's thread."""

from pathlib import Path

import numpy as np

from gimbal.errors import InputError

_TRACK_POINTS = 2000


class Take:
    def __init__(self, folder: Path) -> None:
        from gimbal.geometry import field_corners
        from gimbal.recording.reader import Recording

        recording = self.recording = Recording.open(folder)
        if not len(recording):
            raise InputError(f"{recording.path}: the recording has no frames")
        telemetry = recording.telemetry
        self.times, self.events = telemetry["time"], recording.events
        self.field = () if (corners := field_corners(recording.rig)) is None else corners.tolist()
        seen = np.isfinite(telemetry["box_x"])[:, None]
        track = np.where(seen, np.c_[telemetry["target_azimuth"], telemetry["target_pitch"]], np.nan)
        self.track = track[:: len(track) // _TRACK_POINTS + 1]
        missing = len(recording) - len(recording.frames)
        lines = [
            recording.path.name,
            f"{recording.source}, rig {recording.rig.name}",
            f"{recording.started:%Y-%m-%d %H:%M:%S} UTC",
            f"{recording.seconds:,.1f} s, {len(recording):,} frames" + (f", {missing:,} lost" if missing > 0 else ""),
            f"Target seen in {seen.mean():.0%} of them",
            *([] if recording.complete else ["Unfinished: still being written, or cut off"]),
        ]
        self.summary = "\n".join(lines)
