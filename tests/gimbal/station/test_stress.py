"""Random rigs, faults and operator actions. `--stress-runs 1000` makes more of them."""

import math
import random

import numpy as np

from gimbal import geometry
from gimbal.control.coasting import COAST_S, FURTHEST, LONGEST_WAIT_S
from gimbal.control.controller import Controller
from gimbal.control.scales import pixel
from gimbal.control.search import LONGEST_S
from gimbal.learning import spread
from gimbal.messages.modes import Mode
from gimbal.sim import fast
from gimbal.sim.cue import FAULTS
from gimbal.sim.scenario import Scenario
from gimbal.station import requests as r

SCENARIOS = {name: Scenario.load(name) for name in ("uav", "weave", "flyby", "rocket", "cover")}
UNEVEN = [0.3, 0.8, 2, 5, 12, 30, 55]


def random_rig(dice, start):
    """Limits and a cone close round the target, so that most runs meet them."""
    azimuth, pitch = start
    cone = {"azimuth": azimuth + dice.choice([-1, 1]) * dice.uniform(3, 6), "pitch": pitch + dice.uniform(-3, 3)}
    delay, lag, wrong = dice.uniform(2, 60), dice.uniform(5, 80), dice.uniform(0.8, 1.2)
    changes = {"camera.width": 160, "camera.height": 120, "camera.focal_length_mm": 8, "presets": {}}
    changes |= {"camera.fps": dice.choice([10, 15, 25]), "camera.latency_ms": dice.uniform(5, 200)}
    changes |= {"keep_out": [cone | {"radius": dice.uniform(0.5, 2.5)}], "head.speed_step": dice.choice([0, 0, 0.25])}
    changes |= {"head.command_delay_ms": delay, "head.response_time_ms": lag}
    changes |= {"sim.command_delay_ms": delay * wrong, "sim.response_time_ms": lag * wrong}
    changes |= {"sim.report_period_ms": dice.choice([5, 20, 100]), "sim.backlash": dice.choice([0, 0.02])}
    changes |= {"sim.dropped_frames": dice.choice([0, 0.1]), "sim.encoder_step": dice.choice([0.0002, 0.01])}
    if dice.random() < 0.6:
        changes |= {"sim.mount_hz": dice.uniform(6, 40), "sim.gust_deg": 0.002, "sim.ripple": 0.01, "sim.friction": 0.1}
        changes |= {"sim.loop_damping": dice.choice([0.7, 0.9]), "sim.shimmer_px": 0.2, "sim.dust": dice.choice([0, 3])}
        changes |= {"sim.auto_exposure": True, "sim.rolling_shutter_ms": 10, "sim.cloud_drift": 0.2}
    for name, angle in (("azimuth", azimuth), ("pitch", pitch)):
        changes[f"head.{name}"] = {
            "limits": [angle - dice.uniform(1, 12), angle + dice.uniform(1, 12)],
            "max_speed": dice.uniform(20, 100),
            "max_acceleration": dice.uniform(60, 500),
            "speeds": dice.choice([[], [], UNEVEN]),
            "reversed": dice.random() < 0.2,
        }
    return changes


def act(op, dice):
    station, sim, (azimuth, pitch) = op.station, op.sim, op.angles
    jog = r.Jog(dice.uniform(-120, 120), dice.uniform(-120, 120))
    go_to = r.GoTo(azimuth + dice.uniform(-8, 8), pitch + dice.uniform(-8, 8))
    anywhere = r.Select((dice.uniform(-20, 170), dice.uniform(-20, 130), dice.uniform(0, 40), dice.uniform(0, 40)))
    target = r.Select(sim.truth(station.feed.newest).box)
    law = r.SetLaw(dice.choice(["predictive", "paper", "pid"]), dice.choice([None, 0.1, 1.0]))
    rare = [r.Stop(), r.Reset(), r.Release(), r.Restart(), r.Acquire(), r.Aim(dice.uniform(-70, 70), 0), law, anywhere]
    rare += [r.FollowCue(on=False), r.ZeroCue((dice.uniform(0, 160), dice.uniform(0, 120)))]
    faults = [
        lambda: sim.lose_video(dice.uniform(0, 0.8)),
        lambda: sim.freeze_video(dice.uniform(0, 0.8)),
        lambda: sim.fault_head(),
        lambda: setattr(station.devices.source, "fault", dice.choice(["", *FAULTS])),
        lambda: sim.stall(dice.choice(["azimuth", "pitch"]), dice.random() < 0.5),
        lambda: station.clock.sleep(dice.uniform(0, 0.17)),
        lambda: station.clock.sleep(dice.uniform(0.2, 2.5)),
    ]
    if dice.random() < 0.15:
        dice.choice(faults)()
    if not station.mode.armed and dice.random() < 0.6:
        station.request(r.Reset() if station.mode == Mode.FAULT else r.Arm())
    request = dice.choice([jog, jog, go_to, target, target, r.Resume(), r.FollowCue(), *dice.sample(rare, 2)])
    station.request(request)
    op.wait(dice.uniform(0.02, 0.6), holding=request if request is jog else None)


def test_no_limit_is_crossed_and_nothing_moves_while_disarmed(operate, stress_seed):
    dice = random.Random(stress_seed)
    scenario = SCENARIOS[dice.choice(sorted(SCENARIOS))]
    scenario = scenario.changed({"cue": {"bias_m": [dice.uniform(-15, 15) for _ in range(3)], "rate_hz": 8}})
    op = operate(random_rig(dice, scenario.angles(0)[0].tolist()), scenario=scenario, seed=stress_seed)
    rig, (cone,) = op.station.rig, op.station.rig.keep_out
    centre, armed_at = geometry.direction(cone.azimuth, cone.pitch), [-10.0]
    braking = max(axis.max_speed / axis.max_acceleration for axis in rig.head.axes) + 1

    def check(cycle):
        assert rig.within_travel(*op.angles)
        assert geometry.separation(geometry.direction(*op.angles), centre) >= cone.radius
        assert op.station.supervisor.cueing or not op.station.follower.cue_state
        if cycle.mode.armed:
            armed_at[0] = cycle.time
        else:
            assert (cycle.command.azimuth_speed, cycle.command.pitch_speed) == (0, 0)
            assert cycle.time < armed_at[0] + braking or op.speed < 0.01

    op.check = check
    op.wait(0.1)
    for _ in range(16):
        act(op, dice)
    op.station.request(r.Stop())
    op.sim.lose_video()
    op.wait(braking + 0.05)
    assert not [text for text in op.events("fault") if "reversed" in text or "far more" in text]


def test_the_head_travels_only_so_far_without_a_sighting(stress_seed):
    rng = np.random.default_rng(stress_seed)
    true = spread.random_rig(rng, "rig")
    rig, hidden_at = spread.misdescribed(true, rng), spread.log_uniform(rng, 0.05, 5)
    path, off = spread.darting_flight(true, rng).positions, rng.uniform(-100, 100, 2) * pixel(true)
    vision = fast.Vision(spread.log_uniform(rng, 0.05, 2), hidden=((hidden_at, math.inf),))
    flight = fast.fly(Controller(rig), path, 45, vision=vision, start_off=tuple(off), seed=stress_seed)
    looked = [geometry.direction(*angles) for angles in flight.frames["angles"][flight.time > hidden_at].tolist()]
    field = math.hypot(rig.camera.width, rig.camera.height) * max(pixel(rig), pixel(true))
    assert max(geometry.separation(looked[0], each) for each in looked) < FURTHEST + 1.5 * field
    assert not flight.output["speeds"][flight.time > hidden_at + LONGEST_WAIT_S + COAST_S + LONGEST_S + 1].any()
