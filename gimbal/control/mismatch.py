"""Learns, while tracking, what the encoders cannot show: errors in the video's delay, scale and roll, and backlash.

If frames are older than their stamps say, the head's own speed leaks into the measured bearing. Backlash leaks the
head's direction, and a wrong focal length or roll leaks the offset. Each leak is passed through the same filter as the
target (its "shadow"), and what the filter could not have foreseen of it is regressed against the filter's
surprise. A loop that starts to ring thus supplies the evidence that stops it.
"""

from gimbal.control import estimator
from gimbal.control.estimator import ORDER
from gimbal.control.records import Record, clip, layout
from tracker.compiling import compiled

LEAK = layout(
    value=float,
    variance=float,
    doubt=float,  # the standard deviation to start from, and to drift back to
    least=float,
    most=float,
    shadows=(float, (2, ORDER)),
    slopes=(float, 2),  # how much the measurement falls, on each axis, as the value rises by one
)
VIDEO_DELAY, ROLL, BACKLASH, SCALE, LEAKS = 0, 1, 2, 4, 6  # indices; backlash and scale have one for each axis
PATIENCE = 4.0  # a target's manoeuvres last for several frames, so its surprises are not independent evidence
WARINESS = 0.3  # share of the leaks' own uncertainty that is added to a measurement's
MEMORY = 200.0  # seconds


@compiled
def restart(leak: Record) -> None:
    """For a new target. What was learned of the rig stays."""
    for axis in range(2):
        for row in range(ORDER):
            leak.shadows[axis, row] = 0.0 if row else leak.slopes[axis]


@compiled
def predict(leak: Record, target: Record) -> None:
    for axis in range(2):
        for row in range(ORDER):
            total = 0.0
            for n in range(row, ORDER):
                total += target.transition[row, n] * leak.shadows[axis, n]
            leak.shadows[axis, row] = total
    doubt_again(leak, target.transition[0, 1] / MEMORY)


@compiled
def doubt_again(leak: Record, share: float) -> None:
    leak.variance += (leak.doubt**2 - leak.variance) * min(share, 1.0)


@compiled
def update(leaks: Record, target: Record, axis: int, measured: float, noise: float) -> None:
    """Updates one axis of the target together with the leaks that bear on it."""
    track, indices = target.tracks[axis], (VIDEO_DELAY, ROLL, BACKLASH + axis, SCALE + axis)
    surprise, unexplained = measured - track.mean[0], 0.0
    for index in indices:
        unexplained += leaks[index].variance * _unforeseen(leaks[index], axis) ** 2
    spread = max((track.variance + noise) * PATIENCE + unexplained, surprise**2 / 4)
    for index in indices:
        leak = leaks[index]
        if target.measurements > 2:
            gain = leak.variance * _unforeseen(leak, axis) / spread
            change = clip(leak.value + gain * surprise, leak.least, leak.most) - leak.value
            leak.value += change
            leak.variance *= max(1.0 - gain * _unforeseen(leak, axis), 0.7)  # a large error is not linear
            measured -= change * leak.slopes[axis]
            for shifted in range(2):
                for row in range(ORDER):
                    estimator.shift(target.tracks[shifted], row, -change * leak.shadows[shifted, row])
    estimator.update(track, measured, noise + WARINESS * unexplained)
    for index in indices:
        unforeseen = _unforeseen(leaks[index], axis)
        for row in range(ORDER):
            leaks[index].shadows[axis, row] += track.gain[row] * unforeseen


@compiled
def _unforeseen(leak: Record, axis: int) -> float:
    return leak.slopes[axis] - leak.shadows[axis, 0]
