"""How well a cue and the camera work together, on rendered flights. Prints the table in docs/control.md."""

import argparse
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drivers import HeadCommand
from gimbal import Follower, Rig
from gimbal.geometry import direction, separation
from gimbal.sim.clock import SteppedClock
from gimbal.sim.scenario import Scenario
from gimbal.sim.simulation import Simulation

RATE_HZ, LATE_S, OFF, NOISE = 4.0, 0.3, 1.0, 0.1  # the last two in degrees
OUT_OF_FRAME = 35.0
COVER_S, SECONDS = (10.0, 16.0), 19.0


class Outcome(NamedTuple):
    locked_s: float
    covered: float  # the worst error, in frame widths
    relocked_s: float
    seen_px: float  # RMS


class Covered(Scenario):
    """The followed object is not drawn while it is covered."""

    def positions(self, times: ArrayLike, name: str | None = None) -> np.ndarray:
        places, times = super().positions(times, name), np.atleast_1d(times)
        return np.where(((times > COVER_S[0]) & (times < COVER_S[1]) & (name == "uav"))[:, None], -places, places)


def flight(rig: Rig, rng: np.random.Generator) -> Scenario:
    """A multirotor that turns by 90° to 180° while it is covered, as a twin comes the other way."""
    times, speed = np.arange(-2.0, SECONDS + 3, 0.5), rng.uniform(6, 12)
    turn = rng.choice([-1, 1]) * rng.uniform(90, 180) * np.clip((times - COVER_S[0] - 0.5) / 5, 0, 1)
    course = np.radians(rng.choice([-90, 90]) + rng.uniform(-25, 25) + turn)
    way = np.cumsum(0.5 * speed * np.column_stack([np.sin(course), np.cos(course), 0.05 * np.sin(times / 2)]), axis=0)
    points = way - way[np.searchsorted(times, COVER_S[0])] + [0, rng.uniform(110, 160), rng.uniform(25, 45)]
    rows = np.column_stack([times, points])[times >= 0]
    meeting, at = COVER_S[0] + 3, rows[np.searchsorted(rows[:, 0], COVER_S[0] + 3), 1:]
    velocity = np.array([rng.choice([-5.0, 5.0]), 0.0, 1.0])
    drone = {"model": "multirotor", "size": 0.9}
    field = math.degrees(rig.camera.width / rig.camera.focal_px)
    objects = {
        "uav": drone | {"waypoints": {"points": rows.tolist()}},
        "twin": drone | {"line": {"start": (at - meeting * velocity).tolist(), "velocity": velocity.tolist()}},
    }
    return Covered.model_validate({"seconds": SECONDS, "offset": (OUT_OF_FRAME + field / 2, -5), "objects": objects})


def fly(rig: Rig, seed: int, cued_until: float = math.inf) -> Outcome:
    rng, clock = np.random.default_rng(seed), SteppedClock()
    scenario = flight(rig, rng)
    simulation, follower = Simulation(rig, scenario, seed, clock), Follower(rig, seed=seed)
    head, phase = simulation.make_head(), rng.uniform(0, math.tau)
    head.open()
    head.enable()
    simulation.camera.open()
    simulation.start(0.0)
    follower.acquire()
    speeds, due, rows = (0.0, 0.0), 0.0, []
    while (now := clock.now()) < SECONDS:
        frame = simulation.camera.read(0.005)
        if due <= now < cued_until:  # stamped as it arrives, so that its delay has to be learned
            azimuth, pitch = scenario.angles(now - LATE_S)[0] + rng.normal(0, NOISE, 2)
            follower.cue(now, azimuth + OFF * math.cos(phase), pitch + OFF * math.sin(phase), OFF)
            due += 1 / RATE_HZ
        elif now >= cued_until:
            follower.drop_cue()
        if frame:
            truth = simulation.truth(frame)
            error = separation(direction(*scenario.angles(truth.time)[0]), direction(truth.azimuth, truth.pitch))
            step = follower.step(frame, clock.now())
            speeds = step.azimuth_speed, step.pitch_speed
            on_target = bool(step.box and math.dist(step.box.centre, truth.centre) < max(truth.box[2:]))
            rows.append((truth.time, math.radians(error) * rig.camera.focal_px, on_target))
            follower.commanded(clock.now(), *speeds)
        follower.observe(head.exchange(HeadCommand(azimuth_speed=speeds[0], pitch_speed=speeds[1])))
    times, errors, held = np.array(rows).T
    before, after = times < COVER_S[0], times > COVER_S[1]
    return Outcome(
        locked_s=times[before & (held == 0)].max(),
        covered=errors[~before & ~after].max() / rig.camera.width,
        relocked_s=times[after & (held == 0)].max(initial=COVER_S[1]) - COVER_S[1],
        seen_px=float(np.sqrt(np.mean(errors[before & (times > COVER_S[0] - 3)] ** 2))),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", nargs="+", default=["demo", "tripod", "ptz"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first", type=int, default=100)
    arguments = parser.parse_args()
    print("| Rig | Locked, s | Worst in cover, frames | The same with no cue | Relocked, s | Seen error, cued ÷ not |")
    print("|---|---|---|---|---|---|")
    for name in arguments.rigs:
        rig, seeds = Rig.load(name), range(arguments.first, arguments.first + arguments.seeds)
        cued, alone = (np.array([fly(rig, seed, until) for seed in seeds]).T for until in (math.inf, 5.0))
        columns = cued[0], cued[1], alone[1], cued[2], cued[3] / alone[3]
        print(
            f"| `{name}` |",
            " | ".join(f"{np.median(each):.2f} ({each.max():.2f})" for each in columns),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
