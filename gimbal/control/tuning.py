"""The constants that `tools/tune_control.py` has searched, for the least error and shake over random rigs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gimbal.platform.structs import Struct, array

MODELS = 5  # of the target's motion: at rest, and then from calm to violent


class Tuning(Struct):
    jerk_noise: np.ndarray = array(float, MODELS)  # px/s³ per root second
    push_noise: np.ndarray = array(float, MODELS)  # px/s² per root second: acceleration that changes at once
    fickleness: np.ndarray = array(float, MODELS)  # per second: how much of the acceleration a prediction discounts
    switches: np.ndarray = array(float, MODELS, MODELS)  # per second, from the row's model to the column's
    white_share: float  # of the scatter from frame to frame, the variance that is new in each frame
    shimmer_share: float  # of the same, the variance that lingers
    shimmer_excess: float  # and that for each unit by which the scatter over several frames is greater
    shimmer_s: float  # for which it lingers
    wander: float  # per second: the variance that the bearing wanders by, over that of the shimmer
    rest_wander: float  # the same for a target at rest, where it is mostly the wind
    ring_noise: float  # per second: the variance that the mount's ringing gains unforeseen, over the scatter
    ring_doubt: float  # per second: the same, over the square of the ringing that was foreseen
    bias_patience: float  # sightings that count as one piece of evidence for a bias
    damping: float  # the damping ratio that the law adds to the mount's
    sag_share: float  # of the bend that the target's acceleration causes, by which the shaft leads
    lag_reach: float  # the share of the drive's lag by which the law looks beyond the hold of a command
    stepped_lag_reach: float  # the same on a stepped head
    inertia_reach: float  # the same, of its inertia times its lag
    take_up_s: float  # backlash is taken up in full by a goal that crosses half of it in this time
    bandwidth: float  # the most that the filter may have, times the dead time
    jump_sigmas: float  # beyond which a measurement is a jump, not a manoeuvre
    jump_dead_times: float  # in which a jump in speed is taken to have happened
    first_noise_px: float
    first_acceleration_px: float  # px/s², a standard deviation
    new_timing: float  # the evidence, in twice the log likelihood, that a new delay and scale need
    better_mount: float  # the same for a change to a mount that is known
    timing_loyalty: float  # and more, for each factor e by which the present gain is less than what the model has stood
    mount_loyalty: float
    least_trust: float  # of the way to a new fit of a known mount, after far harder shaking than the fit rests on
    growth: float  # the share by which swings must grow to call for caution at once
    recovery_s: float  # in which caution wears off
    forgiveness: float  # caution falls by this power of the share of the misfit that a corrected model leaves
    alarming_swings: float  # after which the model is looked at again
    doubt_rate: float  # per second of such swings: how fast the delay and the scale are doubted afresh
    bias_floor_px: float  # smaller innovations say little about a delay or a scale
    stepped_patience: float  # frames over which a stepped head makes up for the difference between two steps
    leak_s: float  # times a change of the head's speed: what an unproven model may put into the bearing
    half_fidelity: float  # at which that is halved
    ripening_s: float  # in which a corrected model can earn that much
    refuting_px: float  # of misfit, at which a model loses what it has earned
    harmless_px: float  # of it, that is not counted
    tremor_s: float  # in which a change of speed is forgotten
    known_tremor_s: float  # the same with a known mount, whose ringing the filter has a state for
    one_way_share: float  # of a change with none the other way, that counts
    closing_rate: float  # per second: the change of speed that a first offset will call for

    def __init__(self, changes: Mapping[str, Any] | None = None) -> None:
        for name, value in {**TUNED, **(changes or {})}.items():
            setattr(self, name, value)


TUNED: dict[str, Any] = {
    "jerk_noise": [0, 4.0, 200.0, 950.0, 4500.0],
    "push_noise": [0, 1.7, 3.0, 20.0, 600.0],
    "fickleness": [0, 0.5, 0.6, 1.8, 1.6],
    "switches": [
        [0, 0.3, 0.08, 0.05, 0.03],
        [0.1, 0, 0.25, 0.06, 0.06],
        [0.02, 0.2, 0, 0.16, 0.04],
        [0, 0.1, 0.45, 0, 0.15],
        [0, 0.25, 4.0, 12.0, 0],
    ],
    "white_share": 0.7,
    "shimmer_share": 1.1,
    "shimmer_excess": 1.6,
    "shimmer_s": 0.041,
    "wander": 0.37,
    "rest_wander": 6.1,
    "ring_noise": 26.0,
    "ring_doubt": 2.0,
    "bias_patience": 14.0,
    "damping": 0.2,
    "sag_share": 0.7,
    "lag_reach": 0.3,
    "stepped_lag_reach": 0.9,
    "inertia_reach": 1.3,
    "take_up_s": 0.13,
    "bandwidth": 8.3,
    "jump_sigmas": 10.0,
    "jump_dead_times": 0.97,
    "first_noise_px": 0.079,
    "first_acceleration_px": 240.0,
    "bias_floor_px": 0.8,
    "stepped_patience": 1.7,
    "new_timing": 14.0,
    "better_mount": 8.0,
    "timing_loyalty": 3.0,
    "mount_loyalty": 1.0,
    "least_trust": 0.3,
    "growth": 0.5,
    "recovery_s": 5.0,
    "forgiveness": 0.15,
    "alarming_swings": 2.0,
    "doubt_rate": 0.5,
    "leak_s": 0.1,
    "refuting_px": 1.0,
    "half_fidelity": 6.0,
    "ripening_s": 0.25,
    "harmless_px": 5.0,
    "tremor_s": 0.55,
    "known_tremor_s": 0.1,
    "one_way_share": 0.1,
    "closing_rate": 10.0,
}
