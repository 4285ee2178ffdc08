"""Learns, while tracking, what the encoders cannot show: the error in the video's delay, and backlash.

If frames are older than their stamps say, the head's own speed leaks into the measured bearing; backlash leaks its
direction. Each leak is passed through the same filter as the target ("its shadow"), and what the filter could not
have predicted of it is regressed against the filter's surprise. The head's motion is known before the frame is
taken, so this holds in closed loop, and a loop that starts to ring supplies the evidence that stops it.
"""

from gimbal.control import estimator
from gimbal.control.estimator import ORDER
from gimbal.control.records import Record, clip, compiled, layout

LEAK = layout(
    value=float,
    variance=float,
    doubt=float,  # the standard deviation to start from, and to drift back to
    least=float,
    most=float,
    shadows=(float, (2, ORDER)),
    slopes=(float, 2),  # how much the measurement falls, on each axis, as the value rises by one
)
VIDEO_DELAY, AZIMUTH_BACKLASH, PITCH_BACKLASH = range(3)
LEAKS = 3
MEMORY = 600.0  # seconds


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
    leak.variance += (leak.doubt**2 - leak.variance) * min(target.transition[0, 1] / MEMORY, 1.0)


@compiled
def learn(leak: Record, track: Record, axis: int, surprise: float, spread: float) -> float:
    """Corrects the value, and the target as if it had always been so. Returns the change in the measurement."""
    unforeseen = leak.slopes[axis] - leak.shadows[axis, 0]
    spread += unforeseen**2 * leak.variance
    spread = max(spread, surprise**2 / 4)  # a manoeuvre is not evidence
    change = clip(leak.value + leak.variance * unforeseen * surprise / spread, leak.least, leak.most) - leak.value
    leak.variance -= (leak.variance * unforeseen) ** 2 / spread
    leak.value += change
    return change


@compiled
def apply(leak: Record, target: Record, change: float) -> None:
    for axis in range(2):
        for row in range(ORDER):
            estimator.shift(target.tracks[axis], row, -change * leak.shadows[axis, row])


@compiled
def follow(leak: Record, track: Record, axis: int) -> None:
    """Updates the shadow as the target's filter was just updated."""
    unforeseen = leak.slopes[axis] - leak.shadows[axis, 0]
    for row in range(ORDER):
        leak.shadows[axis, row] += track.gain[row] * unforeseen
