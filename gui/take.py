"""All that the replay page needs of a recording or video, read in one go away from the window's thread."""

from pathlib import Path

import numpy as np

_TRACK_POINTS = 2000


class Take:
    def __init__(self, path: Path, fps: float | None = None) -> None:
        from gimbal.analysis.reel import open_reel

        reel = self.reel = open_reel(path, fps)
        self.fps, self.times, self.edits, self.recording = fps, reel.times, reel.edits, reel.recording
        self.name = reel.path.resolve().name
        facts = self._read_recording() if reel.recording else self._describe_video()
        self.summary = "\n".join(filter(None, [self.name, *facts]))

    def _read_recording(self) -> list[str]:
        from gimbal.geometry import field_corners

        recording = self.recording
        assert recording
        telemetry, self.log = recording.telemetry, recording.events
        self.field = () if (corners := field_corners(recording.rig)) is None else corners.tolist()
        seen = np.isfinite(telemetry["box_x"])[:, None]
        track = np.where(seen, np.c_[telemetry["target_azimuth"], telemetry["target_pitch"]], np.nan)
        self.sky_track = track[:: len(track) // _TRACK_POINTS + 1]
        missing = len(recording) - len(recording.frames)
        return [
            f"{recording.source}, rig {recording.rig.name}",
            f"{recording.started:%Y-%m-%d %H:%M:%S} UTC",
            f"{recording.seconds:,.1f} s, {len(recording):,} frames" + (f", {missing:,} lost" if missing > 0 else ""),
            "" if recording.complete else "Unfinished: still being written, or cut off",
        ]

    def _describe_video(self) -> list[str]:
        reel = self.reel
        return [
            "{}×{}, ".format(*reel.size) + f"{self.times[-1]:,.1f} s, {len(reel):,} frames",
            reel.assumption,
            reel.problem and f"It {reel.problem}.",
        ]
