"""The controller's record, and how a rig file fills it."""

import math

import numpy as np

from drivers.specs import AxisSpec
from gimbal.control import delay_search, estimator, head_model, hindsight, laws, mismatch, qnet, ringing
from gimbal.control.head_model import DELAY, GAIN, LAG
from gimbal.control.records import Record, layout
from gimbal.geometry import Optics
from gimbal.rig import Rig

STATUSES = ("lost", "tracking", "coasting", "searching")
LOST, TRACKING, COASTING, SEARCHING = range(4)
PAIR = (float, 2)

OUTPUT = layout(
    speeds=PAIR,
    gamma=PAIR,  # as chosen, before any override
    theta=PAIR,  # the law's state, in degrees on the sky
    omega=PAIR,
    alpha=PAIR,
    deviation=PAIR,  # θ as measured in the frame; NaN if the target was not seen
    head=PAIR,  # at exposure
    bearing=PAIR,
    override=(np.int64, 2),  # index into laws.OVERRIDES
    status=int,
    ringing=bool,
)
CONTROLLER = layout(
    output=OUTPUT,
    axes=(head_model.AXIS, 2),
    target=estimator.TARGET,
    leaks=(mismatch.LEAK, mismatch.LEAKS),
    hindsight=hindsight.HINDSIGHT,
    search=delay_search.SEARCH,
    swings=(ringing.SWINGS, 2),
    loops=(laws.LOOP, 2),
    net=qnet.NET,
    law=int,
    gamma=PAIR,  # NaN asks the net
    focal_px=float,
    roll=float,
    mirror=float,
    frame_size=PAIR,
    period=float,  # between frames, as measured
    line_period=float,  # between the commands that a slow line can carry
    pace=float,
    dead_time=float,
    aim=PAIR,
    aim_before=PAIR,
    aim_slope=PAIR,  # px/s, over the last step
    aim_speed=PAIR,  # px/s, if it has been moving steadily
    over_the_top=bool,  # tracking upside down, beyond 90° of pitch
    lead_side=float,  # which way azimuth is turning ahead of a pass near the zenith, or 0
    seen_at=float,  # stamp of the last frame that showed the target
    unseen_for=float,  # the coasting and searching timer
    slewing_for=float,  # time kept off that timer
    stepped_at=float,
    error=PAIR,  # the goal's angles less the head's, at `seen_at`
    error_speed=PAIR,
    head_seen=PAIR,
    head_speed=PAIR,  # between the last two sightings
    sighting_gap=float,
    dispatch=float,  # from a step's `now` to its command going out
    told=float,  # share of recent steps that `commanded` followed
    awaiting_word=bool,
    assumed_sent=bool,
)


def dead_time(rig: Rig) -> float:
    """Seconds from the target moving to the head answering it."""
    return (
        rig.camera.latency_ms + rig.head.command_delay_ms + rig.head.response_time_ms
    ) / 1000 + rig.camera.period / 2


def pace(rig: Rig, law: str) -> float:
    """The T of γθ/T: the frame period, stretched on rigs so slow that every γ would otherwise be too high."""
    if law == "literal":
        return rig.camera.period
    if law == "predictive":
        return max(rig.camera.period, dead_time(rig) / 10)
    return max(rig.camera.period, dead_time(rig) / 3)


def pixel(rig: Rig) -> float:
    """Degrees that a pixel spans at the centre of the image."""
    return math.degrees(1 / rig.camera.focal_px)


def build(rig: Rig) -> Record:
    state = np.zeros(1, CONTROLLER)[0]
    state["focal_px"], state["roll"], state["mirror"] = Optics.of(rig.camera)
    state["frame_size"] = rig.camera.width, rig.camera.height
    state["period"], state["dead_time"], state["stepped_at"] = rig.camera.period, dead_time(rig), -np.inf
    state["target"]["pixel"] = pixel(rig)
    for axis, spec, loop in zip(state["axes"], rig.head.axes, state["loops"], strict=True):
        _describe_axis(axis, rig, spec)
        _tune_pid(loop, dead_time(rig))
    _set_doubts(state, rig)
    return state


def _set_doubts(state: Record, rig: Rig) -> None:
    """How far the rig file may be wrong. A head that reports nothing may be wrong by more."""
    leaks, search, blind = state["leaks"], state["search"], not rig.reports_position
    delay = (dead_time(rig) if blind else rig.camera.latency_ms / 1000) * 0.1 + 0.002
    scale = 0.3 if blind else 0.04
    leaks["doubt"] = delay, 1.0, *[3 * pixel(rig)] * 2, scale, scale
    leaks["least"], leaks["most"] = (-6 * delay, -20, 0, 0, -1.5, -1.5), (6 * delay, 20, 0.5, 0.5, 0.7, 0.7)
    leaks["variance"] = leaks["doubt"] ** 2
    search["count"] = min(2 * math.ceil(6 * delay / (rig.camera.period / 2)) + 1, delay_search.MOST_CANDIDATES)
    search["spacing"] = 6 * delay / (search["count"] // 2)


def _describe_axis(axis: Record, rig: Rig, spec: AxisSpec) -> None:
    axis["low"], axis["high"] = spec.travel if rig.reports_position else (-math.inf, math.inf)
    axis["max_speed"], axis["max_acceleration"] = spec.max_speed, spec.max_acceleration
    if spec.speeds:
        levels = rig.head.speed_levels(spec)
        kept = np.linspace(0, len(levels) - 1, min(len(levels), head_model.MOST_LEVELS)).round().astype(int)
        axis["levels"][: len(kept)], axis["level_count"] = levels[kept], len(kept)
    else:
        axis["speed_step"] = rig.head.speed_step
    delay, lag = rig.head.command_delay_ms / 1000, max(rig.head.response_time_ms / 1000, 0.001)
    axis["stated"][[DELAY, LAG, GAIN]] = delay, lag, 1.0
    axis["doubt"][[DELAY, LAG, GAIN]] = 0.2 * delay + 0.003, 0.2 * lag + 0.002, 0.05
    axis["drive"], axis["pixel"] = axis["stated"], pixel(rig)
    axis["angle_noise"], axis["speed_noise"] = (0.3 * pixel(rig)) ** 2, (10 * pixel(rig)) ** 2
    axis["disturbance"] = pixel(rig) ** 2
    axis["covariance"] = np.diag([axis["angle_noise"], axis["speed_noise"], *axis["doubt"][DELAY:] ** 2])


def _tune_pid(loop: Record, delay: float) -> None:
    loop["kp"], loop["ki"], loop["kd"], loop["smoothing"] = 0.9 / delay, 0.45 / delay**2, 0.45, 0.1 * delay
