"""Tells the operator once of each change in the video and the recording."""

from collections.abc import Iterator

from gimbal.messages.telemetry import RecordingStatus
from gimbal.station.feed import Feed


class News:
    def __init__(self) -> None:
        self.recording = RecordingStatus()  # as the operator last heard of it
        self._video_lost = False

    def of_video(self, feed: Feed, *, in_trouble: bool) -> Iterator[str]:
        """While the head is in trouble, an outage is not told: it would hide that message."""
        problem, stalled = feed.problem, in_trouble and not self._video_lost
        if feed.newest and bool(problem) != self._video_lost and not stalled:
            self._video_lost = bool(problem)
            yield problem or "The video is back."

    def of_recording(self, status: RecordingStatus) -> Iterator[str]:
        before, self.recording = self.recording, status
        if status.problem and status.problem != before.problem:
            yield status.problem
        if status.compressed and not before.compressed:
            yield "The disk is nearly full, so frames are now recorded as JPEG."
