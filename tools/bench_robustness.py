"""Pointing on rigs that bend, with rig files that are far wrong, in the wind, and with the resonance stated."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from gimbal.cli.console import new_app, print_table, run_app
from gimbal.control.controller import Controller
from gimbal.control.scales import pixel
from gimbal.learning import spread
from gimbal.learning.scoring import mean
from gimbal.rig import Rig
from gimbal.sim import fast

SECONDS, CALM_FROM_S = 10.0, 6.0
PARKED = {"head.speed_step": 0, "head.azimuth.max_speed": 1e-9, "head.pitch.max_speed": 1e-9}


def stream(number: int) -> np.random.Generator:
    return np.random.default_rng([number, *b"robustness"])


def flown(rig: Rig, true: Rig, law: str, number: int) -> tuple[Controller, fast.Flight]:
    rng = stream(number + 10**6)
    speed, (across, up) = rng.uniform(1, 10), rng.uniform(-30, 30, 2) * pixel(true)
    flights = spread.paper_flight(true, speed), spread.weaving_flight(true, speed, rng)
    path = (spread.darting_flight(true, rng) if number % 3 == 2 else flights[number % 3]).positions
    controller, vision = Controller(rig, law), spread.random_vision(rng)
    return controller, fast.fly(controller, path, SECONDS, vision=vision, start_off=(across, up), seed=number)


def bending_rigs(count: int) -> Iterator[Rig]:
    rigs = (spread.random_rig(stream(number), "rig") for number in range(10 * count))
    return (rig for _, rig in zip(range(count), (rig for rig in rigs if rig.sim.mount_hz), strict=False))


def misdescribed(law: str, number: int, true: Rig) -> list[float]:
    controller, flight = flown(spread.misdescribed(true, stream(number)), true, law, number)
    stopped, rang = bool(controller.cause), flight.rang_s()
    return [rang > 1, rang > 2, stopped, not (stopped or flight.held), flight.rms_px(CALM_FROM_S)]


def with_resonance(share: float, number: int, true: Rig) -> list[float]:
    hz = {"azimuth": true.sim.mount_hz or 0, "pitch": true.sim.pitch.mount_hz or 0}
    stated = {f"head.{axis}.resonance_hz": share * value for axis, value in hz.items()}
    stated |= {f"head.{axis}.resonance_damping": true.sim.mount_damping for axis in hz}
    _, flight = flown(true.changed(stated) if share else true, true, "predictive", number)
    return [flight.rang_s() > 1, not flight.held, flight.rms_px(1)]


def against_parked(gust_px: float, number: int, true: Rig) -> float:
    changes = {"sim.gust_deg": gust_px * pixel(true), "sim.backlash": 2 * pixel(true) * (number % 2)}
    rig = true.changed(changes | {"sim.shimmer_px": 0})
    fly = partial(fast.fly, path=spread.hover(rig).positions, times=20, vision=fast.Vision(0.05), seed=number)
    return fly(Controller(rig)).rms_px(2) / fly(Controller(rig.changed(PARKED))).rms_px(2)


def robustness(quick: bool = False) -> None:
    rigs = list(bending_rigs(3 if quick else 500))
    numbers, few = range(len(rigs)), rigs[:100]
    with ProcessPoolExecutor() as pool:
        rows = []
        for law in ("predictive", "pid"):
            results = np.array(list(pool.map(partial(misdescribed, law), numbers, rigs)))
            rows.append([law, *results[:, :4].sum(0).astype(int), f"{np.median(results[:, 4]):.2f}"])
        heading = "Law", "Rang over 1 s", "Over 2 s", "Stopped, with the cause", "Left the frame", "Error later (px)"
        print_table(heading, rows, f"{len(rigs)} rigs that bend, with wrong files")

        rows = []
        for name, share in (("not stated", 0.0), ("right", 1.0), ("20% low", 0.8), ("20% high", 1.2)):
            results = np.array(list(pool.map(partial(with_resonance, share), numbers, few)))
            rows.append([name, *results[:, :2].sum(0).astype(int), f"{mean(results[:, 2]):.2f}"])
        print_table(("Resonance", "Rang over 1 s", "Not held", "Error (px)"), rows, f"{len(few)} rigs that bend")

        rows = []
        for gust_px in (0.3, 1.0, 3.0):
            ratios = np.array(list(pool.map(partial(against_parked, gust_px), numbers, few)))
            rows.append([f"{gust_px:g}", f"{np.median(ratios):.2f}", (ratios > 1.05).sum(), (ratios > 2).sum()])
        gusts = "Gusts (px)", "Error ÷ a parked head's", "Worse by over 5%", "Over twice"
        print_table(gusts, rows, f"A still target on {len(few)} rigs")


if __name__ == "__main__":
    app = new_app()
    app.command()(robustness)
    run_app(app)
