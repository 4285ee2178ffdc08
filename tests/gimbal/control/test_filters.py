"""Each filter alone, against a truth that is worked out another way."""

import math

import numpy as np
import pytest
from scipy import signal

from gimbal.control import imm
from gimbal.control.cadence import Period
from gimbal.control.drive_model import DELAY, GAIN, INERTIA, LAG, LIMIT, DriveModel, Motion
from gimbal.control.head_model import HeadModel
from gimbal.control.imm import Disturbance, Imm
from gimbal.control.mount import Mount, pole_of
from gimbal.control.noise import NoiseMeter
from gimbal.control.response_fit import MOST_SIGHTINGS, ResponseFitter
from gimbal.control.ringing import Ringing
from gimbal.control.sightings import Sightings
from gimbal.control.target import Target
from gimbal.control.tuning import Tuning
from gimbal.geometry import direction, separation
from gimbal.sim.plant import Plant

PIXEL, PERIOD = 0.01, 0.02
WHITE = (0.1 * PIXEL) ** 2
QUIET = Disturbance(WHITE, 0.0, 0j, 0.0, math.inf)


def filtered(angles, disturbance=QUIET, seed=0):
    track = Imm()
    track.tuning, track.pixel = Tuning(), PIXEL
    track.start(0.0, disturbance)
    for angle in angles + np.random.default_rng(seed).normal(0, 0.1 * PIXEL, len(angles)):
        track.predict(PERIOD, disturbance, 0.0, 0.0)
        track.update(angle, WHITE, 0.0)
    return track


TIMES = PERIOD * np.arange(1, 201)


class TestTargetFilter:
    def test_it_finds_speed_and_acceleration(self):
        track = filtered(3 * TIMES + TIMES**2)
        assert track.mean[:3] == pytest.approx([28, 11, 2], abs=0.3)
        assert track.angle_after(0.1) == pytest.approx(3 * 4.1 + 4.1**2, abs=PIXEL)

    def test_the_likeliest_model_suits_the_motion(self):
        assert filtered(0 * TIMES).probabilities.argmax() == 0
        assert filtered(2 * np.sin(6 * TIMES)).probabilities.argmax() >= 3

    def test_ringing_at_the_mounts_frequency_is_not_taken_for_motion(self):
        ringing = 3 * PIXEL * np.sin(math.tau * 8 * TIMES)
        knowing = filtered(TIMES + ringing, QUIET._replace(pole=pole_of(8.0, 0.02), ring=PIXEL**2))
        assert knowing.mean[imm.SPEED] == pytest.approx(1, abs=0.03)
        assert abs(knowing.ring()) == pytest.approx(3 * PIXEL, rel=0.1)
        assert abs(filtered(TIMES + ringing).mean[imm.ACCELERATION]) > 10 * abs(knowing.mean[imm.ACCELERATION])

    def test_a_limit_on_the_bandwidth_holds_for_every_model(self):
        assert (
            filtered(np.sin(6 * TIMES), QUIET._replace(bandwidth=5.0)).gain[imm.SPEED]
            < 0.2 * (filtered(np.sin(6 * TIMES)).gain[imm.SPEED])
        )

    def test_an_unseen_target_keeps_to_a_great_circle_through_the_zenith(self):
        target = Target()
        for track in target.axes:
            track.tuning, track.pixel = Tuning(), PIXEL
        target.start(0.0, direction(30.0, 80.0), (0.0, 10.0), (QUIET, QUIET))
        for time in np.arange(1, 21) / 10:
            target.predict(time, (QUIET, QUIET), True, False)
        assert separation(target.bearing_at(2.0), direction(210.0, 80.0)) < 0.01


@pytest.mark.parametrize(("kept", "ratio"), [(0.0, (0.6, 1.6)), (0.8, (1.8, 6))])
def test_the_noise_meter_tells_shimmer_from_white_noise(kept, ratio):
    noise = signal.lfilter([1], [1, -kept], np.random.default_rng(0).normal(0, PIXEL, 400))
    meter, sightings, target, found = NoiseMeter(), Sightings(), Target(), []
    target.start(0.0, direction(0.0, 0.0), (0.0, 0.0), (QUIET, QUIET))
    meter.start(PIXEL)
    for number, error in enumerate(noise):
        sightings.add(number * PERIOD, 0.0, 0.0, 0.0)
        sightings.ring[number].direction = direction(0.01 * (number * PERIOD) ** 3 + error, 0.0)
        meter.take(sightings, number, 0, target, PERIOD)
        found.append((meter.short[0], meter.long[0]))
    short, long = np.mean(found[100:], axis=0)
    assert ratio[0] < long / short < ratio[1]
    assert kept or math.sqrt(short) == pytest.approx(PIXEL, rel=0.2)


@pytest.mark.parametrize("inertia", [0.01, 0.25, 0.8])
def test_the_model_of_the_drive_solves_its_equation(ptz, inertia):
    drive = DriveModel(ptz, ptz.head.azimuth)
    drive.values[INERTIA] = inertia
    drive.command(-1.0, 0.0)
    drive.command(-drive.values[DELAY], 1.0)
    times, lag = np.linspace(0, 0.6, 61), drive.values[LAG]
    speeds = [drive.rolled(Motion(0.0, 0.0, 0.0, 0.0), -0.5, time).speed for time in times]
    assert speeds == pytest.approx(signal.step(([1], [inertia * lag**2, lag, 1]), T=times)[1], abs=0.01)


def driven(rig, seconds=4.0, most=3):
    """The model of an axis, and the true one, after random steps of speed."""
    head, axis, rng = HeadModel(rig, rig.head.azimuth), Plant(rig).axes[0], np.random.default_rng(0)
    for tick, now in enumerate(np.arange(0, seconds, 0.01)):
        head.observe(*axis.report(now))
        speed = rng.uniform(-most, most) if tick % 13 == 0 else head.drive.last_command()
        head.command(now, speed)
        axis.command(now, speed)
    return head, axis


@pytest.mark.parametrize(("delay_ms", "lag_ms"), [(4, 6), (10, 15), (28, 40), (4, 40), (28, 6)])
def test_the_drives_parameters_are_learned_from_three_times_off(servo, delay_ms, lag_ms):
    truth = {"command_delay_ms": delay_ms, "response_time_ms": lag_ms, "azimuth.speed_scale": 1.2}
    values = driven(servo.changed({f"sim.{key}": value for key, value in truth.items()}))[0].drive.values
    assert 1000 * (values[DELAY] + values[LAG]) == pytest.approx(delay_ms + lag_ms, abs=2)
    assert values[GAIN] == pytest.approx(1.2, abs=0.02)


def test_overshoot_and_a_weak_drive_are_learned(servo):
    values = driven(servo.changed({"sim.loop_damping": 0.6, "sim.max_acceleration": 120}), 8, most=8)[0].drive.values
    assert (values[INERTIA], values[LIMIT]) == pytest.approx((1 / (4 * 0.6**2), 120), rel=0.2)


@pytest.mark.parametrize("hz", [3.0, 12.0, 31.0])
class TestMount:
    @pytest.fixture
    def moved(self, servo, hz):
        return driven(servo.changed({"sim.mount_hz": hz, "sim.mount_damping": 0.04}))

    def test_its_bend_follows_from_the_shaft(self, moved, hz):
        (head, axis), mount, times = moved, Mount(), np.arange(1, 3.9, PERIOD)
        mount.become(pole_of(hz, 0.04), 1 + 0j)
        true = np.array([axis.motion(time).camera - axis.motion(time).motor for time in times])
        assert np.std([mount.bend_at(head, time) for time in times] - true) < 0.35 * true.std()

    def test_it_is_found_with_the_delay_and_the_scale_though_the_target_moves(self, moved, hz):
        (head, axis), fitter, times = moved, ResponseFitter(), 3.9 - PERIOD * np.arange(MOST_SIGHTINGS)[::-1]
        offsets = np.sin(times) - 1.3 * np.array([axis.motion(time - 0.006).camera for time in times])
        fitter.count, fitter.stamps[: len(times)], fitter.offsets[: len(times)] = len(times), times, offsets
        fitter.sample(head, times[0] - 0.1, 3.95)
        rigid = fitter.whiten_for(0.0, 0j, 1 + 0j, PERIOD)
        fitter.whiten(1)
        found = fitter.polish(fitter.scan_mounts(0.0, PERIOD), PERIOD)
        assert abs(found.pole) / math.tau == pytest.approx(hz, rel=0.02)
        assert (found.scale, found.delay) == (pytest.approx(1.3, abs=0.15), pytest.approx(0.006, abs=0.004))
        assert fitter.evidence(rigid, found) > 60


@pytest.mark.parametrize(("share", "rings"), [(1.0, True), (0.0, False)])
def test_swings_are_ringing_only_if_the_head_makes_them(share, rings):
    watcher, rate = Ringing(Tuning()), math.tau * 1.5
    for time in TIMES:
        speed = 0.2 * rate * math.cos(rate * time)
        watcher.watch(time, 0.2 * math.sin(rate * time), speed, -share * speed, 0.06, 0.2)
    assert (watcher.rings(), watcher.calm() < 1) == (rings, rings)


def test_a_period_jumps_with_the_rate_but_not_with_a_gap():
    period, seen = Period(0.02), []
    for time in np.cumsum([0.02] * 5 + [0.5] + [0.02] * 5 + [0.1] * 3):
        period.tick(time)
        seen.append(period.seconds)
    assert (seen[10], seen[-1]) == pytest.approx((0.02, 0.1))
