"""Pixel offsets in, speeds out. No clock, thread or I/O: time is passed in."""

import math
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import cast

from drivers import HeadState
from gimbal.control import core, laws, mismatch, sighting, state
from gimbal.control.head_model import DELAY, GAIN, LAG
from gimbal.control.qnet import QNet, shipped_net
from gimbal.control.records import Record
from gimbal.errors import InputError
from gimbal.geometry import Optics
from gimbal.messages.steps import Decision, Status
from gimbal.rig import Pair, Rig

Gamma = float | Pair | None
Net = QNet | Path | str | None
LAWS = laws.LAWS[: laws.LITERAL]
LINE_PERIOD = 0.04  # seconds; about how often a 9600-baud line carries new speeds
LONG_SILENCE = 0.3  # seconds without a report, as when the link is down
FALLBACK_GAMMAS = {"predictive": 0.5, "paper": 0.4, "pid": 0.4, "literal": 1.0}  # for a law that has no net


@dataclass(frozen=True, slots=True)
class Timing:
    """The rig as measured while running. Pairs are (azimuth, pitch)."""

    latency_ms: float
    latency_doubt_ms: float  # a standard deviation; it falls as the head manoeuvres on a target
    command_delay_ms: Pair
    response_time_ms: Pair
    speed_gain: Pair  # true speed over commanded speed
    backlash: Pair


class Controller:
    """Offsets are pixels right of and below the centre of the image. A stamp is a frame's `time`."""

    def __init__(self, rig: Rig, law: str = "predictive", gamma: Gamma = None, net: Net = None) -> None:
        self.rig = rig
        self.state: Record = state.build(rig)
        self._selected, self._reported_at = False, math.inf
        self._sighting: tuple[float, Pair] | None = None  # the last
        self._carried: Pair | None = None  # on a slow line, only the driver knows which speeds have gone out
        self._carried_at: float | None = None
        self._net: QNet | None = None
        self.set_law(law, gamma, net)

    def set_law(self, law: str, gamma: Gamma = None, net: Net = None) -> None:
        """Takes effect at the next step, and keeps the target. Without a γ or a net, the law's shipped net is asked."""
        if law not in laws.LAWS:
            raise InputError(f"no law {law!r}; expected one of {', '.join(LAWS)}")
        fixed = None if gamma is None else _gammas(gamma)
        if net is not None and law == "pid":
            raise InputError("the pid law has no γ, so it takes no Q-net")
        chosen = shipped_net(law) if net is None else net if isinstance(net, QNet) else QNet.load(net, law)
        if chosen and chosen.law != law:
            raise InputError(f"the Q-net was trained for the {chosen.law} law, so it cannot serve the {law} law")
        if chosen and chosen is not self._net:
            chosen.install(self.state["net"])
        if self.state["law"] != laws.LAWS.index(law):
            self.state["loops"]["integral"], self.state["loops"]["feed_forward"] = 0.0, self.state["head_speed"]
        self.law, self._net = law, chosen
        self.state["law"], self.state["pace"] = laws.LAWS.index(law), state.pace(self.rig, law)
        self.set_gamma(fixed)

    def set_gamma(self, gamma: Gamma) -> None:
        """One γ, one for each axis, or None to ask the net."""
        unfixed = math.nan if self._net else FALLBACK_GAMMAS[self.law]
        self.state["gamma"] = unfixed if gamma is None else _gammas(gamma)

    @property
    def aim(self) -> Pair:
        """The offset at which the target should sit."""
        return _pair(self.state["aim"])

    @aim.setter
    def aim(self, offset: Pair) -> None:
        dx, dy = finite("the aim point", offset, 2)
        if abs(dx) > self.rig.camera.width / 2 or abs(dy) > self.rig.camera.height / 2:
            raise InputError(f"the aim point ({dx:g}, {dy:g}) px from the centre is outside the frame")
        self.state["aim"] = dx, dy

    def zoom(self, focal_length_mm: float | None) -> None:
        """Sets the focal length of the frames to come. None is the rig file's."""
        if focal_length_mm is not None and not 0 < focal_length_mm < math.inf:
            raise InputError(f"a focal length must be a positive number of millimetres, not {focal_length_mm}")
        focal_px = Optics.of(self.rig.camera, focal_length_mm).focal_px
        self.state["focal_px"], self.state["target"]["pixel"] = focal_px, math.degrees(1 / focal_px)

    @property
    def status(self) -> Status:
        return cast(Status, state.STATUSES[self.state["output"]["status"]])

    @property
    def timing(self) -> Timing:
        video, drives = self.state["leaks"][mismatch.VIDEO_DELAY], self.state["axes"]["drive"]
        return Timing(
            latency_ms=self.rig.camera.latency_ms + 1000 * float(video["value"]),
            latency_doubt_ms=1000 * math.sqrt(video["variance"]),
            command_delay_ms=_pair(1000 * drives[:, DELAY]),
            response_time_ms=_pair(1000 * drives[:, LAG]),
            speed_gain=_pair(drives[:, GAIN]),
            backlash=_pair(self.state["axes"]["backlash"]),
        )

    def observe(self, report: HeadState) -> None:
        values = [report.azimuth, report.pitch, report.azimuth_speed, report.pitch_speed]
        if report.interpolated_axis is not None and self.state["axes"]["reports"].all():
            values[int(report.interpolated_axis)] = None
        (time,) = finite("the time of a head's report", [report.time], 1)
        believed, silence, self._reported_at = self.head_at(time), time - self._reported_at, time
        core.observe(self.state, time, *(math.nan if value is None else float(value) for value in values))
        astray = math.dist(believed, self.head_at(time)) > 3 * self.state["target"]["pixel"]
        if silence > LONG_SILENCE and astray and self._sighting and self.status == "tracking":
            self.select(*self._sighting)  # the bearings since the last report rested on wrong angles
        if report.sent_time is not None and report.sent_time != self._carried_at:
            self._carried_at, self.state["line_period"] = report.sent_time, LINE_PERIOD
            self._carried = report.sent_azimuth_speed or 0.0, report.sent_pitch_speed or 0.0
            self.commanded(report.sent_time, *self._carried)

    def commanded(self, time: float, azimuth_speed: float, pitch_speed: float) -> None:
        speeds = self._carried or (azimuth_speed, pitch_speed)
        core.commanded(self.state, *finite("a command's time and speeds", (time, *speeds), 3))

    def head_at(self, time: float) -> Pair:
        """The best estimate of the head's angles, from several seconds ago to the near future."""
        return core.head_at(self.state, float(time))

    def background_shift(self, earlier: float, stamp: float) -> Pair:
        """Pixels that the head's motion moved the background by, between the frames with these stamps."""
        return sighting.background_shift(self.state, float(earlier), float(stamp))

    def select(self, stamp: float, offset: Pair) -> None:
        sighting.select(self.state, float(stamp), float(offset[0]), float(offset[1]))
        self._selected = True

    def catch_up(self, stamp: float, offset: Pair, noise_px: float) -> None:
        """Takes a sighting from between a selection and the present, and steers nothing."""
        core.advance(self.state, float(stamp), float(offset[0]), float(offset[1]), float(noise_px))

    def release(self) -> None:
        self.state["output"]["status"], self._selected = state.LOST, False

    def resume(self, now: float) -> None:
        """Looks for the kept target again, with the coasting and searching timers reset."""
        if self._selected:
            core.resume(self.state, *finite("now", [now], 1))

    def expected(self, stamp: float, ahead: float = 0.0) -> Pair:
        """The target's predicted offset in the frame with this stamp, `ahead` seconds after it was taken."""
        return sighting.expected(self.state, float(stamp), float(ahead))

    def uncertainty(self, stamp: float) -> float:
        """How far off `expected` may be, as a standard deviation in pixels."""
        return sighting.uncertainty(self.state, float(stamp))

    def step(self, stamp: float, now: float, offset: Pair | None, noise_px: float = 0.0) -> Decision:
        """`offset` is None if the target was not seen. `noise_px` is the least error to assume in it."""
        dx, dy = (math.nan, math.nan) if offset is None else offset
        core.step(self.state, float(stamp), float(now), float(dx), float(dy), float(noise_px))
        self._sighting = offset and (stamp, offset)
        output = self.state["output"]
        azimuth_speed, pitch_speed = _pair(output["speeds"])
        return Decision(
            azimuth_speed=azimuth_speed,
            pitch_speed=pitch_speed,
            status=self.status,
            gamma=_pair(output["gamma"]),
            gamma_override=override_words(*output["override"]),
            theta=_pair(output["theta"]),
            omega=_pair(output["omega"]),
            alpha=_pair(output["alpha"]),
            deviation=None if math.isnan(output["deviation"][0]) else _pair(output["deviation"]),
            bearing=None if math.isnan(output["bearing"][0]) else _pair(output["bearing"]),
            head=_pair(output["head"]),
            ringing=bool(output["ringing"]),
        )


def warm_up(rig: Rig) -> None:
    """Compiles or loads every entry point, so that no frame waits for it."""
    controller = Controller(rig)
    for law in LAWS:
        controller.set_law(law)
    controller.observe(HeadState(time=0.0))
    controller.commanded(0.0, 0.0, 0.0)
    controller.select(0.0, (0.0, 0.0))
    controller.catch_up(0.05, (0.0, 0.0), 0.0)
    controller.step(0.1, 0.1, controller.expected(0.1))
    controller.head_at(0.0)
    controller.resume(0.2)
    controller.uncertainty(0.0)
    controller.background_shift(0.0, 0.1)


def override_words(azimuth: int, pitch: int) -> str:
    if azimuth == pitch:
        return laws.OVERRIDES[azimuth]
    named = zip(("azimuth", "pitch"), (azimuth, pitch), strict=True)
    return "; ".join(f"{name}: {laws.OVERRIDES[code]}" for name, code in named if code)


def finite(what: str, values: object, count: int) -> tuple[float, ...]:
    """`values` as that many floats, or an InputError about `what`."""
    try:
        numbers = tuple(map(float, values))  # type: ignore[call-overload]
    except (TypeError, ValueError):
        numbers = ()
    if isinstance(values, str) or len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise InputError(f"{what} must be {'a finite number' if count == 1 else f'{count} finite numbers'}: {values!r}")
    return numbers


def _gammas(gamma: float | Pair) -> Pair:
    azimuth, pitch = finite("γ for azimuth and pitch", (gamma, gamma) if isinstance(gamma, Real) else gamma, 2)
    if not (0 < azimuth <= 1 and 0 < pitch <= 1):
        raise InputError(f"γ must be above 0 and at most 1, not {gamma}")
    return azimuth, pitch


def _pair(values: Record) -> Pair:
    first, second = values.tolist()
    return first, second
