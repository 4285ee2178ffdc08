"""Takes back the last sightings before a loss, if the tracker was already unsure of them.

A target that slides behind something seems to slow down, and coasting on that would leave it far behind.
"""

from gimbal.control.estimator import TARGET
from gimbal.control.records import Record, layout
from tracker.compiling import compiled

KEPT = 24
MARGIN = 2  # frames; the error starts before the tracker notices it
UNSURE = 2.0  # times its usual noise

HINDSIGHT = layout(estimates=(TARGET, KEPT), count=int, last_sure=int, usual_noise=float)


@compiled
def keep(hindsight: Record, target: Record, noise: float) -> None:
    if hindsight.count == 0 or noise <= UNSURE * hindsight.usual_noise:
        hindsight.last_sure = hindsight.count
    hindsight.estimates[hindsight.count % KEPT] = target
    hindsight.count += 1
    hindsight.usual_noise += max(0.03, 1.0 / hindsight.count) * (noise - hindsight.usual_noise)


@compiled
def trusted(hindsight: Record) -> int:
    """The index of the estimate to go back to, or -1 if the newest will do."""
    number = max(hindsight.last_sure - MARGIN, hindsight.count - KEPT)
    return number % KEPT if hindsight.last_sure < hindsight.count - 1 and number >= KEPT // 2 else -1
