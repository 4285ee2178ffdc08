"""The experiments of Yang, Tang, Pei and Song (2019), flown on the simulator with modelled vision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gimbal.control.controller import Controller
from gimbal.control.qnet import GAMMAS
from gimbal.control.scales import pixel
from gimbal.learning import spread
from gimbal.learning.plan import LAWS, SPEEDS
from gimbal.messages.progress import Progress, unreported
from gimbal.rig import Rig
from gimbal.sim import fast
from gimbal.sim.fast import Flight

NAMES = {"literal": "Algorithm 1", "paper": "paper law", "predictive": "predictive law"}
SMALL_GAMMA, SLOW, FAST = 0.1, 2.0, 10.0  # the paper's text has lost its own values
VISION = fast.Vision(noise_px=12**-0.5)  # as from a tracker that reports whole pixels
START_OFF_PX = 20.0
STILL_SECONDS, LEG_SECONDS, SETTLING_SECONDS = 4.0, 15.0, 1.0
SHAKES = 10.0  # times the shake of the smallest γ


@dataclass(frozen=True)
class Results:
    """Flights by law, then γ (None is the shipped Q-net), then speed in m/s (0 stands still)."""

    rig: Rig
    flights: dict[tuple[str, float | None, float], Flight]

    def error_px(self, law: str, gamma: float | None, speed: float) -> float:
        return self.flights[law, gamma, speed].rms_px(SETTLING_SECONDS if speed else STILL_SECONDS / 2)

    def worst_px(self, law: str, gamma: float | None, speed: float) -> float:
        flight = self.flights[law, gamma, speed]
        return float(flight.error_px[flight.time > SETTLING_SECONDS].max())

    def best_gamma(self, law: str, speed: float) -> float:
        return min(GAMMAS.tolist(), key=lambda gamma: self.error_px(law, gamma, speed))

    def shakes_from(self, law: str, speed: float) -> float | None:
        """The lowest γ at which the loop oscillates."""
        calm = self.flights[law, SMALL_GAMMA, speed].shake(SETTLING_SECONDS)
        shaking = (g for g in GAMMAS.tolist() if self.flights[law, g, speed].shake(SETTLING_SECONDS) > SHAKES * calm)
        return next(shaking, None)

    def table(self) -> tuple[list[str], list[list[str]]]:
        def error(gamma: float, speed: float) -> Callable[[str], str]:
            return lambda law: _pixels(self.error_px(law, gamma, speed), self.flights[law, gamma, speed].held)

        def lag(law: str) -> str:
            return _pixels(self.worst_px(law, SMALL_GAMMA, FAST), self.flights[law, SMALL_GAMMA, FAST].held)

        def best(speed: float) -> Callable[[str], str]:
            return lambda law: f"{(gamma := self.best_gamma(law, speed)):g} ({error(gamma, speed)(law)})"

        def with_net(law: str) -> str:
            if law not in LAWS:
                return "no net"
            held = all(self.flights[law, None, speed].held for speed in SPEEDS)
            return _pixels(max(self.worst_px(law, None, speed) for speed in SPEEDS), held)

        experiments: list[tuple[str, str, Callable[[str], str]]] = [
            ("1. Still target, γ = 1: RMS error", "shakes", error(1.0, 0.0)),
            (f"2. Still target, γ = {SMALL_GAMMA}: RMS error", "near zero", error(SMALL_GAMMA, 0.0)),
            (f"3. UAV at {FAST:g} m/s, γ = {SMALL_GAMMA}: worst error", "lags, then lost", lag),
            (f"4. UAV at {SLOW:g} m/s: best γ (RMS error)", "0.4", best(SLOW)),
            (f"5. UAV at {FAST:g} m/s: best γ (RMS error)", "0.6", best(FAST)),
            ("5. Shakes from γ =", "above 0.6", lambda law: f"{self.shakes_from(law, FAST) or 'never'}"),
            ("Final. Q-net, 1 to 10 m/s: worst error", "held near the centre", with_net),
        ]
        rows = [[title, reported, *map(result, NAMES)] for title, reported, result in experiments]
        return ["Experiment", "The paper reports", *NAMES.values()], rows


def run_experiments(rig: Rig, seed: int = 0, report: Progress = unreported) -> Results:
    paths = {speed: spread.paper_flight(rig, speed) for speed in SPEEDS} | {0.0: spread.hover(rig)}
    wanted: list[tuple[str, float | None, float]] = [
        *((law, gamma, speed) for law in NAMES for gamma in GAMMAS.tolist() for speed in paths),
        *((law, None, speed) for law in LAWS for speed in SPEEDS),
    ]
    flights = {}
    for law, gamma, speed in wanted:
        flights[law, gamma, speed] = fast.fly(
            Controller(rig, law, gamma),
            paths[speed].positions,
            LEG_SECONDS if speed else STILL_SECONDS,
            vision=VISION,
            start_off=(0.0 if speed else -START_OFF_PX * pixel(rig), 0.0),
            seed=seed,
        )
        report(len(flights) / len(wanted))
    return Results(rig, flights)


def _pixels(error: float, held: bool) -> str:
    return f"{np.format_float_positional(error, 2, fractional=False, trim='-')} px" if held else "lost"
