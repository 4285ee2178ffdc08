"""What becomes of the estimate while the target is unseen."""

import math

from gimbal.control.estimator import Estimator
from gimbal.control.imm import ACCELERATION, SPEED
from gimbal.platform.structs import Struct
from gimbal.rig import Pair
from tracker.compiling import compiled

STEADY_S = 0.15  # unseen for less than this, the target is still expected to keep its acceleration
COAST_S = 2.5
LONGEST_WAIT_S = 15.0  # for a head that is slewing to the predicted path, or that a keep-out holds off it
FURTHEST, FURTHEST_IF_WAITING = 60.0, 180.0  # degrees that the prediction may run without a sighting
CHORD_DEAD_TIMES, LEAST_CHORD_S, LONG_CHORD_S = 4.0, 0.3, 3.0


class Coasting(Struct):
    unseen_s: float
    waited_s: float  # kept off that timer
    travelled: float
    established: bool  # the speed has been cut to what the sightings bear out

    @compiled
    def reset(self) -> None:
        self.unseen_s, self.waited_s, self.travelled, self.established = 0.0, 0.0, 0.0, False

    @compiled
    def predict(self, estimator: Estimator, stamp: float, dead_time: float, rang: bool) -> None:
        """Moves the estimate on to `stamp`. An unseen target's acceleration fades, and later its speed too."""
        target, seen_at = estimator.target, estimator.seen_at()
        unseen_from, slowing_from = seen_at + max(STEADY_S, 1.5 * estimator.period), seen_at + self.waited_s + COAST_S
        while stamp > target.time:
            stride = max(0.1, (target.time - slowing_from) / 2, (stamp - target.time) / 1000)
            end = min(target.time + stride, stamp)
            if end > unseen_from and not self.established:
                self.established = True
                _establish(estimator, dead_time, rang)
            left, seconds = (FURTHEST_IF_WAITING if self.waited_s else FURTHEST) - self.travelled, end - target.time
            if math.hypot(*target.speeds()) * max(seconds, 2 * dead_time) > left:
                target.limit(max(left, 0.0) / max(seconds, 2 * dead_time), 0.0)
            self.travelled += math.hypot(*target.speeds()) * seconds
            estimator.predict(end, end > unseen_from, end > slowing_from)

    @compiled
    def count(self, estimator: Estimator, seconds: float, waiting: bool) -> None:
        """Runs the timer. While it waits, the target is taken to hold its speed and the curve of its course."""
        if not waiting or self.waited_s >= LONGEST_WAIT_S:
            self.unseen_s += min(seconds, 4 * estimator.period)
            return
        if not self.waited_s:
            _hold_the_curve(estimator)
        self.waited_s += seconds


@compiled
def slowed_from(estimator: Estimator, number: int) -> bool:
    """Whether the sightings from this one on made less way than as many before it."""
    last = estimator.sightings.count - 1
    first = max(2 * number - last - 2, estimator.sightings.first)
    return math.hypot(*_chord(estimator, number - 1, last)) < math.hypot(*_chord(estimator, first, number - 1))


@compiled
def _establish(estimator: Estimator, dead_time: float, rang: bool) -> None:
    """A filter's speed may be the head's own, or noise. A mean over several dead times is not."""
    sightings, last = estimator.sightings, estimator.sightings.count - 1
    seconds = LONG_CHORD_S if rang else max(CHORD_DEAD_TIMES * dead_time, LEAST_CHORD_S)
    first = sightings.before(estimator.seen_at() - seconds)
    (x, y), start, end = _chord(estimator, first, last), sightings.at(first), sightings.at(last)
    # Take off what a latency that is still untested could have made of the head's own motion.
    model, target, own = estimator.model, estimator.target, 0.0
    for axis in range(2):
        later = model.heads[axis].motion_at(end.stamp + model.latency).speed
        own += max(abs(end.speeds[axis] - start.speeds[axis]), abs(later - start.speeds[axis])) ** 2
    own = 2 * estimator.timing_sigma() * math.sqrt(own) / max(end.stamp - start.stamp, 1e-3)
    speed = max(math.hypot(x, y) - own, 0.0)
    if first < sightings.first:  # a glimpse says less about the course than the way from the sighting before it
        share = min(speed, 1.5 * math.hypot(*target.speeds())) / max(math.hypot(x, y), 1e-9)
        target.axes[0].shift(SPEED, share * x - target.speeds()[0])
        target.axes[1].shift(SPEED, share * y - target.speeds()[1])
    steady = rang or first < sightings.first
    target.limit(speed * (1.0 if steady else 2.0), 0.0 if steady else speed)


@compiled
def _hold_the_curve(estimator: Estimator) -> None:
    sightings, target, seen_at = estimator.sightings, estimator.target, estimator.seen_at()
    first, middle = sightings.before(seen_at - LONG_CHORD_S), sightings.before(seen_at - LONG_CHORD_S / 2)
    seconds = (seen_at - sightings.at(first).stamp) / 2
    if first >= sightings.first and seconds > LONG_CHORD_S / 3:
        (x0, y0), (x1, y1) = _chord(estimator, first, middle), _chord(estimator, middle, sightings.count - 1)
        target.turn = math.atan2(x0 * y1 - y0 * x1, x0 * x1 + y0 * y1) / seconds
        for axis in range(2):
            target.axes[axis].scale(ACCELERATION, 0.0)


@compiled
def _chord(estimator: Estimator, first: int, last: int) -> Pair:
    """The mean speeds between two sightings, right and up."""
    start, end = estimator.sightings.at(first), estimator.sightings.at(last)
    (x0, y0), (x1, y1) = estimator.target.locate(start.bearing()), estimator.target.locate(end.bearing())
    seconds = max(end.stamp - start.stamp, 1e-3)
    return (x1 - x0) / seconds, (y1 - y0) / seconds
