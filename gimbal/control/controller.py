"""Pixel offsets in, speeds out. No clock, thread or I/O: time is passed in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import cast

import numpy as np

from drivers import HeadState
from gimbal.control.biases import SCALE, VIDEO_DELAY
from gimbal.control.cueing.cue import CueState
from gimbal.control.cueing.fusion import Fusion, Window
from gimbal.control.drive_model import DELAY, GAIN, LAG
from gimbal.control.loop import Loop
from gimbal.control.output import CAUSES, CUED, OVERRIDES, STATUSES, TRACKING
from gimbal.control.qnet import QNet, shipped_net
from gimbal.control.scales import LAWS as ALL_LAWS
from gimbal.control.scales import LITERAL
from gimbal.control.tuning import Tuning
from gimbal.errors import InputError
from gimbal.geometry import Optics, direction
from gimbal.messages.steps import Decision, Status
from gimbal.rig import KeepOut, Pair, Rig

Gamma = float | Pair | None
Net = QNet | Path | str | None
LAWS = ALL_LAWS[:LITERAL]
LEAST_CUE_SIGMA, MOST_CUE_SIGMA = 0.05, 30.0  # degrees
LOOK_ALIKE = "what is in view does not go with the cue"
LINE_PERIOD = 0.04  # seconds; about how often a 9600-baud line carries new speeds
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
    focal_length_mm: float
    frame_rate: float
    resonance_hz: Pair  # 0 where no bending has been seen


class Controller:
    """Offsets are pixels right of and below the centre of the image. A stamp is a frame's `time`."""

    def __init__(
        self, rig: Rig, law: str = "predictive", gamma: Gamma = None, net: Net = None, *, tuning: Tuning | None = None
    ) -> None:
        self.rig = rig
        self.loop = loop = Loop(rig, Tuning() if tuning is None else tuning)
        self._output, self._estimator, self._model = loop.output, loop.estimator, loop.estimator.model
        self._aim, self._axes = loop.guidance.aim.offset, list(loop.axes)
        self._fusion, self._tremors = Fusion(loop), list(loop.estimator.tremors)
        self._selected, self._refused = False, False
        self._sighting = 0.0, 0.0, 0.0  # the last one's stamp and offset
        self._carried: Pair | None = None  # on a slow line, only the driver knows which speeds have gone out
        self._carried_at: float | None = None
        self._net: QNet | None = None
        self.law = ""
        self.set_law(law, gamma, net)

    def set_law(self, law: str, gamma: Gamma = None, net: Net = None) -> None:
        """Takes effect at the next step, and keeps the target. Without a γ or a net, the law's shipped net is asked."""
        if law not in ALL_LAWS:
            raise InputError(f"no law {law!r}; expected one of {', '.join(LAWS)}")
        fixed = None if gamma is None else _gammas(gamma)
        if net is not None and law == "pid":
            raise InputError("the pid law has no γ, so it takes no Q-net")
        chosen = shipped_net(law) if net is None else net if isinstance(net, QNet) else QNet.load(net, law)
        if chosen and chosen.law != law:
            raise InputError(f"the Q-net was trained for the {chosen.law} law, so it cannot serve the {law} law")
        if chosen and chosen is not self._net:
            chosen.install(self.loop.net)
        if law != self.law:
            for steering, speed in zip(self._axes, self.loop.deviation.head_speed, strict=True):
                steering.law = ALL_LAWS.index(law)
                steering.pid.restart(speed)
        self.law, self._net = law, chosen
        self.set_gamma(fixed)

    def set_gamma(self, gamma: Gamma) -> None:
        """One γ, one for each axis, or None to ask the net."""
        unfixed = math.nan if self._net else FALLBACK_GAMMAS[self.law]
        self._axes[0].gamma, self._axes[1].gamma = (unfixed, unfixed) if gamma is None else _gammas(gamma)

    @property
    def aim(self) -> Pair:
        """The offset at which the target should sit."""
        return _pair(self._aim)

    @aim.setter
    def aim(self, offset: Pair) -> None:
        dx, dy = finite("the aim point", offset, 2)
        if abs(dx) > self.rig.camera.width / 2 or abs(dy) > self.rig.camera.height / 2:
            raise InputError(f"the aim point ({dx:g}, {dy:g}) px from the centre is outside the frame")
        self._aim[:] = dx, dy

    def zoom(self, focal_length_mm: float | None) -> None:
        """Sets the focal length of the frames to come. None is the rig file's."""
        if focal_length_mm is not None and not 0 < focal_length_mm < math.inf:
            raise InputError(f"a focal length must be a positive number of millimetres, not {focal_length_mm}")
        self._model.focal_px = Optics.of(self.rig.camera, focal_length_mm).focal_px

    def keep_out(self, cones: Sequence[KeepOut]) -> None:
        """The cones to plan round, in place of the rig file's."""
        self.loop.guidance.detour.keep_out(cones if self.rig.reports_position else ())

    @property
    def status(self) -> Status:
        return cast(Status, STATUSES[self._output.status])

    @property
    def cause(self) -> str:
        """Why the controller itself gave the target up or refused a sighting, if it did."""
        return LOOK_ALIKE if self._refused else CAUSES[self._output.cause]

    def looks(self, stamp: float) -> bool:
        """Whether a sighting in the frame with this stamp would be taken, as it is for a while after a loss."""
        return self.loop.looks(float(stamp))

    def take_blemish(self) -> Pair | None:
        """The offset of a sighting that has proved to turn with the camera, once."""
        found, self.loop.found_blemish = self.loop.found_blemish, False
        return _pair(self.loop.stuck.mean) if found else None

    @property
    def frame_period(self) -> float:
        return self._estimator.period

    @property
    def timing(self) -> Timing:
        model, camera = self._model, self.rig.camera
        biases, drives = model.biases, np.array([head.drive.values for head in model.heads])
        scale = 1.0 if model.blind else math.exp(biases.values[SCALE:].mean())
        return Timing(
            latency_ms=camera.latency_ms + 1000 * float(biases.values[VIDEO_DELAY]),
            latency_doubt_ms=1000 * math.sqrt(biases.variances[VIDEO_DELAY]),
            command_delay_ms=_pair(1000 * drives[:, DELAY]),
            response_time_ms=_pair(1000 * drives[:, LAG]),
            speed_gain=_pair(drives[:, GAIN]),
            backlash=_pair(np.array([head.drive.backlash for head in model.heads])),
            focal_length_mm=scale * model.focal_px * camera.pixel_size_um / 1000,
            frame_rate=1 / self.frame_period,
            resonance_hz=_pair(np.abs([mount.pole for mount in model.mounts]) / math.tau),
        )

    def observe(self, report: HeadState) -> None:
        values = [report.azimuth, report.pitch, report.azimuth_speed, report.pitch_speed]
        if report.interpolated_axis is not None and all(head.reports for head in self._model.heads):
            values[int(report.interpolated_axis)] = None
        (time,) = finite("the time of a head's report", [report.time], 1)
        self.loop.observe(time, *(math.nan if value is None else float(value) for value in values))
        if report.sent_time is not None and report.sent_time != self._carried_at:
            self._carried_at, self.loop.cadence.line_period = report.sent_time, LINE_PERIOD
            self._carried = report.sent_azimuth_speed or 0.0, report.sent_pitch_speed or 0.0
            self.commanded(report.sent_time, *self._carried)

    def commanded(self, time: float, azimuth_speed: float, pitch_speed: float) -> None:
        speeds = self._carried or (azimuth_speed, pitch_speed)
        self.loop.commanded(*finite("a command's time and speeds", (time, *speeds), 3))

    def head_at(self, time: float) -> Pair:
        """The best estimate of the head's angles, from several seconds ago to the near future."""
        return self.loop.head_at(float(time))

    def background_shift(self, earlier: float, stamp: float) -> Pair:
        """Pixels that the head's motion moved the background by, between the frames with these stamps."""
        return self._model.offset_of(float(stamp), direction(*self._model.camera_at(float(earlier))))

    def cue(self, time: float, azimuth: float, pitch: float, sigma: float) -> None:
        """Where the target was, or will be, at `time`. From now on the head follows this while nothing is seen."""
        time, azimuth, pitch, sigma = finite("a cue's time, azimuth, pitch and σ", (time, azimuth, pitch, sigma), 4)
        if sigma < 0 or abs(pitch) > 180:
            raise InputError(f"a cue needs a σ from 0 up and a pitch within ±180°, not {sigma:g} and {pitch:g}")
        self._fusion.take(time, azimuth, pitch, min(max(sigma, LEAST_CUE_SIGMA), MOST_CUE_SIGMA))

    def drop_cue(self) -> None:
        self._fusion.cue = None

    @property
    def cue_state(self) -> CueState | None:
        return self._fusion.state

    def cue_window(self, stamp: float, seeking: bool = False) -> Window | None:
        """While `seeking`, a head that follows the cue sways a little, which tells the target from dust."""
        self._fusion.seeking = seeking
        return self._fusion.window(float(stamp))

    def select(self, stamp: float, offset: Pair, *, by_cue: bool = False) -> None:
        """A target that was found `by_cue` is let go again if it parts from the cue."""
        self.loop.select(float(stamp), float(offset[0]), float(offset[1]))
        self._selected, self._sighting = True, (float(stamp), float(offset[0]), float(offset[1]))
        if cue := self._fusion.cue:
            cue.found(stamp) if by_cue else cue.selected()

    def catch_up(self, stamp: float, offset: Pair, noise_px: float) -> None:
        """Takes a sighting from between a selection and the present, and steers nothing."""
        self.loop.take(float(stamp), float(offset[0]), float(offset[1]), float(noise_px))
        self._sighting = float(stamp), float(offset[0]), float(offset[1])

    def release(self) -> None:
        self.loop.release()
        self._selected = False

    def resume(self, now: float) -> None:
        """Looks for the kept target again, with the coasting and searching timers reset."""
        if self._selected:
            self.loop.resume(*finite("now", [now], 1))

    def expected(self, stamp: float, ahead: float = 0.0) -> Pair:
        """The target's predicted offset in the frame with this stamp, `ahead` seconds after it was taken."""
        x, y = self._foreseen(float(stamp), float(stamp + ahead))
        if self._output.status != TRACKING or not any(tremor.sigma for tremor in self._tremors):
            return x, y
        # The filter is holding back from the sightings, so the next one will lie as far from it as the last.
        seen_at, seen_x, seen_y = self._sighting
        then_x, then_y = self._foreseen(seen_at, seen_at)
        return x + seen_x - then_x, y + seen_y - then_y

    def _foreseen(self, stamp: float, time: float) -> Pair:
        return self._model.offset_of(stamp, self._estimator.target.bearing_at(time))

    def uncertainty(self, stamp: float) -> float:
        """How far off `expected` may be, as a standard deviation in pixels."""
        tremor = math.hypot(*(each.sigma for each in self._tremors)) / self._model.pixel()  # the filter lags by as much
        own = math.hypot(self._estimator.uncertainty(float(stamp)), tremor)
        return min(own, self._fusion.uncertainty(float(stamp))) if self._output.status == CUED else own

    def step(self, stamp: float, now: float, offset: Pair | None, noise_px: float = 0.0) -> Decision:
        """`offset` is None if the target was not seen. `noise_px` is the least error to assume in it."""
        dx, dy = (math.nan, math.nan) if offset is None else offset
        self._refused = self._fusion.step(float(stamp), float(now), float(dx), float(dy), float(noise_px))
        output = self._output
        if math.isfinite(dx + dy) and stamp > self._sighting[0]:
            self._sighting = float(stamp), float(dx), float(dy)
        azimuth_speed, pitch_speed = _pair(output.speeds)
        return Decision(
            azimuth_speed=azimuth_speed,
            pitch_speed=pitch_speed,
            status=self.status,
            gamma=_pair(output.gamma),
            gamma_override=override_words(*output.override),
            theta=_pair(output.theta),
            omega=_pair(output.omega),
            alpha=_pair(output.alpha),
            deviation=None if math.isnan(output.deviation[0]) else _pair(output.deviation),
            bearing=None if math.isnan(output.bearing[0]) else _pair(output.bearing),
            head=_pair(output.head),
            ringing=output.ringing,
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
    controller.looks(0.0)
    controller.release()
    controller.background_shift(0.0, 0.1)
    controller.cue(0.2, 0.0, 0.0, 1.0)
    controller.step(0.3, 0.3, None)
    controller.cue_window(0.3)
    controller.loop.lead.draw(controller.loop.estimator, 0.0, False)
    controller.select(0.3, (0.0, 0.0))
    controller.step(0.4, 0.4, (0.0, 0.0))
    _ = controller.cue_state


def override_words(azimuth: int, pitch: int) -> str:
    if azimuth == pitch:
        return OVERRIDES[azimuth]
    named = zip(("azimuth", "pitch"), (azimuth, pitch), strict=True)
    return "; ".join(f"{name}: {OVERRIDES[code]}" for name, code in named if code)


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


def _pair(values: np.ndarray) -> Pair:
    first, second = values.tolist()
    return first, second
