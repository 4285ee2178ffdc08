"""Turns a route into a C² trajectory within the vehicle's limits, or says which leg cannot be flown."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.ndimage import maximum_filter1d

from gimbal.errors import InputError
from gimbal.uav.arrays import Array, length
from gimbal.uav.trajectory.curve import Curve, cannot_fly, fit_curve, samples_of
from gimbal.uav.trajectory.obstacles import NO_OBSTACLES, Obstacles
from gimbal.uav.trajectory.reference import Desired
from gimbal.uav.trajectory.route import Route

# What the actor was trained for. The rotors could give more: 6 m/s² needs under a third of their thrust.
TOP_SPEED, TOP_ACCELERATION = 5.0, 6.0
MAX_JERK = 12.0  # m/s³, which bounds the tilt rate
MAX_YAW_RATE = np.radians(90)
MAX_DURATION_S = 3600.0
_QUANTITIES = (("speed", "m/s"), ("acceleration", "m/s²"), ("jerk", "m/s³"), ("yaw rate", "°/s"))
_ORDERS = np.array([1, 2, 3, 1])  # flying k times slower divides each by k to this power
_SMOOTHING_S = 0.2
_PACING_ROUNDS = 12


@dataclass(frozen=True)
class Limits:
    speed: float = 3.0
    acceleration: float = 4.0
    clearance: float = 0.5  # from the vehicle's centre to an obstacle

    def __post_init__(self) -> None:
        for name, least, most in (
            ("speed", 0.05, TOP_SPEED),
            ("acceleration", 0.05, TOP_ACCELERATION),
            ("clearance", 0, 100),
        ):
            if not least <= getattr(self, name) <= most:
                raise InputError(f"the {name} limit must be from {least:g} to {most:g}, not {getattr(self, name):g}")

    @property
    def bounds(self) -> Array:
        return np.array([self.speed, self.acceleration, MAX_JERK, MAX_YAW_RATE])


@dataclass(frozen=True)
class Trajectory:
    """A curve, and the progress along it against time. It rests at its ends before 0 and after `duration`."""

    curve: Curve
    pace: BSpline
    duration: float

    def at(self, times: Array) -> Desired:
        clipped = times.clip(0, self.duration)
        progress = self.pace(clipped)
        point, tangent, bend, twist = (self.curve.spline(progress, order) for order in range(4))
        rate, push, jolt = ((self.pace(clipped, order) * (times == clipped))[..., None] for order in (1, 2, 3))
        velocity = tangent * rate
        acceleration = bend * rate**2 + tangent * push
        jerk = twist * rate**3 + 3 * bend * rate * push + tangent * jolt
        return Desired(
            point[..., :3], velocity[..., :3], acceleration[..., :3], jerk[..., :3], point[..., 3], velocity[..., 3]
        )

    def demands(self, times: Array) -> Array:
        """Speed, acceleration, jerk and yaw rate, one row an instant."""
        desired = self.at(times)
        return np.column_stack([*map(length, desired[1:4]), np.abs(desired.yaw_rate)])


def plan(route: Route, obstacles: Obstacles = NO_OBSTACLES, limits: Limits | None = None) -> Trajectory:
    limits = limits or Limits()
    shortest = length(np.diff(route.points, axis=0)).sum() / limits.speed
    _refuse_if_long(shortest if route.times is None else np.ptp(route.times))
    if route.times is not None:
        _refuse_hurried_legs(route.points, route.times, limits)
    curve = fit_curve(route, obstacles, limits.clearance)
    trajectory = _fastest(curve, limits) if route.times is None else _on_schedule(curve, limits)
    _refuse_if_long(trajectory.duration)
    return trajectory


def _refuse_if_long(seconds: float) -> None:
    if seconds > MAX_DURATION_S:
        raise InputError(f"the route takes at least {seconds:,.0f} s; the limit is {MAX_DURATION_S:,.0f} s")


def _refuse_hurried_legs(points: Array, times: Array, limits: Limits) -> None:
    """Checked before fitting, because a hurried leg also bends its innocent neighbours."""
    speeds = length(np.diff(points, axis=0)) / np.diff(times)
    if speeds[leg := int(speeds.argmax())] > limits.speed:
        raise cannot_fly(
            leg, f"its times need a mean speed of {speeds[leg]:.3g} m/s, and the limit is {limits.speed:g}"
        )


def _on_schedule(curve: Curve, limits: Limits) -> Trajectory:
    duration = float(curve.waypoints_at[-1])
    pace = BSpline([0] * 4 + [duration] * 4, np.linspace(0, duration, 4), 3)
    trajectory = Trajectory(curve, pace, duration)
    times = samples_of(curve.spline, 64).ravel()
    demands = trajectory.demands(times)
    instant, worst = np.unravel_index(((demands / limits.bounds) ** (1 / _ORDERS)).argmax(), demands.shape)
    if demands[instant, worst] > limits.bounds[worst]:
        name, unit = _QUANTITIES[worst]
        needed, limit = np.array([demands[instant, worst], limits.bounds[worst]]) * (180 / np.pi if "°" in unit else 1)
        reason = f"its times need {name} of {needed:.3g} {unit}, and the limit is {limit:.3g}; allow it more time"
        raise cannot_fly(curve.leg_at(float(times[instant])), reason)
    return trajectory


def _fastest(curve: Curve, limits: Limits) -> Trajectory:
    """Cap the rate of progress point by point, then lower the caps wherever the smoothed flight breaks a limit."""
    end = curve.waypoints_at[-1]
    progress = np.unique(np.append(samples_of(curve.spline), np.linspace(0, end, int(end / 0.1) + 2)).round(9))
    slopes = [curve.spline(progress, order) for order in (1, 2, 3)]
    at_unit_rate = np.column_stack([*(length(slope[:, :3]) for slope in slopes), np.abs(slopes[0][:, 3])])
    cap = ((limits.bounds * [1, 0.8, 0.7, 1] / np.maximum(at_unit_rate, 1e-9)) ** (1 / _ORDERS)).min(axis=1)
    candidates = []
    for _ in range(_PACING_ROUNDS):
        rate = _reachable(progress, cap, 0.6 * limits.acceleration)
        trial = _paced(curve, progress, rate)
        _refuse_if_long(trial.duration)
        times = np.arange(0, trial.duration, 0.01)
        excess = ((trial.demands(times) / limits.bounds) ** (1 / _ORDERS)).max(axis=1)
        slowing = 1.002 * excess.max()  # slowing the whole flight alike keeps its shape, and so always works
        candidates.append(Trajectory(curve, BSpline(trial.pace.t * slowing, trial.pace.c, 5), trial.duration * slowing))
        if slowing < 1.02:
            break
        near = maximum_filter1d(excess, round(3 * _SMOOTHING_S / 0.01))
        local = np.interp(progress, trial.pace(times), near)
        cap = np.where(local > 1.01, np.minimum(cap, np.maximum(rate, 0.05 * cap) / local.clip(1, 1.5)), cap)
    return min(candidates, key=lambda candidate: candidate.duration)


def _reachable(progress: Array, cap: Array, acceleration: float) -> Array:
    """The highest rate under `cap` that can be reached from rest, and braked back to rest."""
    squared, ramp = np.concatenate([[0], cap[1:-1] ** 2, [0]]), 2 * acceleration * progress
    speeding_up = np.minimum.accumulate(squared - ramp) + ramp
    slowing_down = np.minimum.accumulate((squared + ramp)[::-1])[::-1] - ramp
    return np.sqrt(np.minimum(speeding_up, slowing_down).clip(min=0))


def _paced(curve: Curve, progress: Array, rate: Array) -> Trajectory:
    """Use the progress at even times as a B-spline's control points: smooth, never backwards, at rest at both ends."""
    reached_at = np.append(0, np.cumsum(2 * np.diff(progress) / np.maximum(rate[1:] + rate[:-1], 1e-9)))
    ticks = np.arange(-4, np.ceil(reached_at[-1] / _SMOOTHING_S) + 5)
    controls = np.interp(ticks * _SMOOTHING_S, reached_at, progress)
    knots = (np.arange(len(controls) + 6) - 5) * _SMOOTHING_S
    return Trajectory(curve, BSpline(knots, controls, 5), float(knots[-6]))
