"""Frames in, speeds out: a tracker and a Controller. No clock, thread or I/O: time is passed in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields

import numpy as np

from drivers import Frame, HeadState
from gimbal.acquisition import Acquisition, Find, Look
from gimbal.control.controller import Controller, Gamma, Net, Timing, finite, warm_up
from gimbal.control.cueing.cue import CueState
from gimbal.errors import InputError
from gimbal.messages.steps import Decision, Step
from gimbal.rig import Pair, Rig
from tracker import Acquirer, Box, ParticleTracker
from tracker.boxes import numbers, visible_part
from tracker.slices import Slices
from tracker.view import View

OLDEST_FRAME_S = 60.0
_FIRST_SPEED_PX, _SPEED_DOUBT_PX = 1500.0, 100.0  # px/s, while catching up: before a sighting, and after
Fetch = Callable[[], Frame | None]
_DECIDED = [field.name for field in fields(Decision)]


class Follower:
    """`law` is "predictive", "paper" or "pid". `gamma` fixes γ; otherwise `net`, or the shipped Q-net, picks it."""

    def __init__(self, rig: Rig, law: str = "predictive", gamma: Gamma = None, net: Net = None, seed: int = 0) -> None:
        if not isinstance(rig, Rig):
            raise InputError(f"expected a Rig, as from Rig.load(path), not {type(rig).__name__}")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
        self.rig = rig
        self.controller = Controller(rig, law, gamma, net)
        self._seed, self._tracker = seed, ParticleTracker(seed)
        self._selecting: Slices[bool] | None = None
        self._backlog: list[Fetch] = []  # the frames since the one that a target is being selected in
        self._unwatched: Look | None = None  # what acquisition has yet to look at
        self._automatic = False  # whether acquisition began that selection
        self._acquisition = Acquisition()
        self._centre = rig.camera.width / 2, rig.camera.height / 2
        self._stamp: float | None = None  # of the last frame
        self._box: Box | None = None
        self._reason = "no target"
        self._focal_mm: float | None = None  # of the last frame that the tracker saw
        self._warm_up()

    def set_law(self, law: str, gamma: Gamma = None, net: Net = None) -> None:
        """Changes the law, γ or net between any two frames, keeping the target."""
        self.controller.set_law(law, gamma, net)

    @property
    def aim(self) -> Pair:
        """Where the target should sit, in pixels right of and below the centre. It may move from frame to frame."""
        return self.controller.aim

    @aim.setter
    def aim(self, offset: Pair) -> None:
        self.controller.aim = offset

    @property
    def timing(self) -> Timing:
        return self.controller.timing

    @property
    def delay_error(self) -> float:
        """Seconds by which the whole loop's delay, as measured so far, exceeds the rig file's."""
        timing, head = self.timing, self.rig.head
        drive = (sum(timing.command_delay_ms) + sum(timing.response_time_ms)) / 2
        stated = self.rig.camera.latency_ms + head.command_delay_ms + head.response_time_ms
        return (timing.latency_ms + drive - stated) / 1000

    def observe(self, state: HeadState) -> None:
        self.controller.observe(state)

    def commanded(self, time: float, azimuth_speed: float, pitch_speed: float) -> None:
        """What really went out. Without it, each step's own speeds are taken to have been sent."""
        self.controller.commanded(time, azimuth_speed, pitch_speed)

    def head_at(self, time: float) -> Pair:
        """The best estimate of the head's angles, from 6 s ago to the near future."""
        return self.controller.head_at(time)

    def cue(self, time: float, azimuth: float, pitch: float, sigma: float) -> None:
        """Where the target was, or will be, at `time`, in the head's degrees. It is followed while nothing is seen."""
        self.controller.cue(time, azimuth, pitch, sigma)

    def drop_cue(self) -> None:
        """Forgets the cue, and what was learned of it."""
        self.controller.drop_cue()

    @property
    def cue_state(self) -> CueState | None:
        return self.controller.cue_state

    def select(self, frame: Frame, box: Sequence[float]) -> None:
        """Takes a new target, without stopping the head. The frame may be up to 5 s old."""
        self._select_now(frame, box, "the box", "x, y, width, height")

    def select_point(self, frame: Frame, point: Sequence[float]) -> Box:
        """Takes whatever is at a click as the new target."""
        self._select_now(frame, point, "the point", "x, y")
        assert self._box
        return self._box

    def begin_selecting(self, frame: Frame, where: Sequence[float], later: Iterable[Fetch] = ()) -> None:
        """`select` or `select_point` for a loop that cannot wait: call `work` between frames until it is done.

        It catches up through the frames that `later` fetches. The old target is followed meanwhile.
        """
        self._take(frame)
        with _as_input_error():
            tracker = ParticleTracker(self._seed)
            starting = tracker.starting(frame.image, where, bayer=frame.bayer)
        self._unwatched = None
        self._selecting, self._backlog, self._automatic = self._adopt(frame, tracker, starting), list(later), False

    @property
    def busy(self) -> bool:
        """There is `work` to do."""
        return bool(self._selecting or self._unwatched)

    def work(self) -> bool:
        """Does a few milliseconds of acquiring and selecting. True if that took a new target.

        Raises InputError if there was nothing to follow where the target was selected.
        """
        self._watch()
        selecting, self._selecting = self._selecting, None
        try:
            with _as_input_error():
                next(selecting or iter(()))
        except StopIteration as end:
            return bool(end.value)
        self._selecting = selecting
        return False

    def release(self) -> None:
        self.controller.release()
        self._selecting = self._unwatched = None
        self._reason = "no target"
        if self.acquiring:
            self.acquire(*self._wanted)  # it no longer waits for something to leave the old target

    def resume(self, now: float) -> None:
        """Looks for the kept target again along its predicted path, with the coasting and searching timers reset."""
        self.controller.resume(now)

    def acquire(
        self,
        region: Sequence[float] | None = None,
        size_px: Pair | None = None,
        direction: float | None = None,
        tolerance: float = 45,
    ) -> None:
        """Locks on to the next thing that moves against the background or with the cue, or that leaves the target."""
        with _as_input_error():
            if region is not None:
                region = visible_part(region, self.rig.camera.width, self.rig.camera.height, "the region")
            self._acquisition.armed = Acquirer(region, size_px, direction, tolerance)
        self._wanted = region, size_px, direction, tolerance
        self._selecting = None if self._automatic else self._selecting

    def cancel_acquire(self) -> None:
        self._acquisition.armed = None
        self._selecting = None if self._automatic else self._selecting

    @property
    def acquiring(self) -> bool:
        return self._acquisition.armed is not None

    def step(self, frame: Frame, now: float, *, defer: bool = False) -> Step:
        """With `defer`, acquisition is left to `work`."""
        self._take(frame)
        (now,) = finite("now", [now], 1)
        if abs(now - frame.time) > OLDEST_FRAME_S:
            raise InputError(f"the frame's time ({frame.time:g} s) and now ({now:g} s) must be on the same clock")
        acquired = False
        if self._stamp is None or frame.time > self._stamp:
            self._box = self._track(frame) if self.controller.looks(frame.time) else None
            if self._selecting:
                self._backlog.append(lambda: frame)
            self._unwatched = self._look(frame)
            self._stamp = frame.time
            while self.busy and not defer:
                acquired = self.work()
        offset = self._offset(self._box) if self._box else None
        decision = self.controller.step(frame.time, now, offset, self._tracker.noise_px)
        if self._box and decision.status != "tracking" and (blemish := self.controller.take_blemish()):
            self._tracker.disregard(np.add(self._centre, blemish))
            self._reason = "what was followed is fixed in the picture"
        return self._result(decision, self._box, self._reason or "no new frame", acquired)

    def coast(self, now: float) -> Step:
        """A step for when a frame is overdue: the target counts as hidden."""
        (now,) = finite("now", [now], 1)
        return self._result(self.controller.step(self._stamp or 0.0, now, None), None, "no video")

    def _result(self, decision: Decision, box: Box | None, reason: str, acquired: bool = False) -> Step:
        box = box if decision.status == "tracking" else None
        slip = self._tracker.slip
        return Step(
            **{name: getattr(decision, name) for name in _DECIDED},
            box=box,
            confidence=0.0 if decision.status == "lost" else float(self._tracker.confidence),
            reason="" if box else self.controller.cause or reason,
            acquired=acquired,
            slip=(float(slip[0]), float(slip[1])) if box else (0.0, 0.0),
        )

    def predicted_path(self, seconds: float, points: int) -> list[Pair]:
        """Where the target will go next, in the pixels of the last frame."""
        if self._stamp is None or self.controller.status == "lost":
            return []
        return [self._expected(self._stamp, ahead) for ahead in np.linspace(0, seconds, points)]

    def _warm_up(self) -> None:
        """Pays for compilation and first calls now, so that no frame does."""
        warm_up(self.rig)
        acquirer, image = Acquirer(), np.full((64, 96), 200, np.uint8)
        for left in range(8, 56, 6):
            frame = image.copy()
            frame[28:36, left : left + 8] = 20
            acquirer.update(frame)

    def _track(self, frame: Frame) -> Box | None:
        uncertainty = self.controller.uncertainty(frame.time)
        before, self._focal_mm = self._focal_mm, frame.focal_length_mm
        if before and self._focal_mm and before != self._focal_mm:
            self._tracker.magnify(self._focal_mm / before)
        found, box = self._tracker.update(
            frame.image,
            self._expected(frame.time),
            uncertainty=uncertainty,
            shift=self._shift(frame),
            bayer=frame.bayer,
        )
        self._reason = self._tracker.reason
        return box if found else None

    def _look(self, frame: Frame) -> Look | None:
        """What acquisition needs of this frame, if it has anything to look for."""
        seeking = self.acquiring or self.controller.looks(frame.time)
        if (window := self.controller.cue_window(frame.time, self.acquiring)) and seeking:
            window = window._replace(centre=(self._centre[0] + window.centre[0], self._centre[1] + window.centre[1]))
        elif not self.acquiring:
            self._acquisition.idle()
            return None
        return Look(frame, self._shift(frame), self._box, window)

    def _watch(self) -> None:
        look, self._unwatched = self._unwatched, None
        if look and (find := self._acquisition.watch(look)) and not self._selecting:
            self._selecting, self._backlog, self._automatic = self._take_up(look, find), [], True

    def _take_up(self, look: Look, find: Find) -> Slices[bool]:
        frame, acquisition = look.frame, self._acquisition
        asked_for = acquisition.finder is acquisition.armed
        if (where := (yield from find)) is None:
            return False
        tracker = ParticleTracker(self._seed)
        try:
            starting = tracker.starting(frame.image, where, bayer=frame.bayer)
            yield from self._adopt(frame, tracker, starting, by_cue=look.window is not None)
        except ValueError:  # too faint to follow
            return False
        acquisition.armed = None if asked_for else acquisition.armed
        return True

    def _select_now(self, frame: Frame, where: Sequence[float], what: str, names: str) -> None:
        with _as_input_error():
            self.begin_selecting(frame, numbers(where, what, names).tolist())
        while self._selecting:
            self.work()

    def _adopt(
        self, first: Frame, tracker: ParticleTracker, starting: Slices[Box], by_cue: bool = False
    ) -> Slices[bool]:
        """Starts a tracker, brings it to the present in strides that grow as the speed gets known, and hands over."""
        box = yield from starting
        stamp, sightings, stride = first.time, [(first.time, box, 0.0)], 0
        drift = None  # px/s against the background
        while self._backlog:
            yield
            stride = min(stride + 1, len(self._backlog))
            frame, self._backlog = self._backlog[stride - 1](), self._backlog[stride:]
            if not frame or frame.time <= stamp:
                continue
            (seen_at, box, _), stamp = sightings[-1], frame.time
            seconds, left = stamp - seen_at, np.add(box.centre, self.controller.background_shift(seen_at, stamp))
            expected = box.centre if drift is None else tuple(left + drift * seconds)
            doubt = 1 + seconds * (_FIRST_SPEED_PX if drift is None else _SPEED_DOUBT_PX)
            found, box = tracker.update(frame.image, expected, uncertainty=doubt, bayer=frame.bayer)
            if found:
                drift = (box.centre - left) / seconds
                sightings.append((stamp, box, tracker.noise_px))
        self.controller.select(first.time, self._offset(sightings[0][1]), by_cue=by_cue)
        for seen_at, box, noise_px in sightings[1:]:
            self.controller.catch_up(seen_at, self._offset(box), noise_px)
        self._tracker, self._stamp, self._box, self._reason = tracker, stamp, sightings[-1][1], ""
        self._focal_mm = first.focal_length_mm if len(sightings) == 1 else None
        return True

    def _shift(self, frame: Frame) -> Pair:
        return self.controller.background_shift(frame.time if self._stamp is None else self._stamp, frame.time)

    def _expected(self, stamp: float, ahead: float = 0.0) -> Pair:
        dx, dy = self.controller.expected(stamp, ahead)
        return self._centre[0] + dx, self._centre[1] + dy

    def _offset(self, box: Box) -> Pair:
        x, y = box.centre
        return x - self._centre[0], y - self._centre[1]

    def _take(self, frame: Frame) -> None:
        """Checks a frame, and adopts its focal length."""
        if not isinstance(frame, Frame) or not isinstance(frame.image, np.ndarray):
            raise InputError("expected a Frame whose image is a NumPy array")
        finite("a frame's time", [frame.time], 1)
        camera, size = self.rig.camera, frame.image.shape[1::-1]
        if size != (camera.width, camera.height):
            got = "×".join(map(str, size))
            raise InputError(f"the frame is {got} pixels, but the rig's camera is {camera.width}×{camera.height}")
        with _as_input_error():
            View(frame.image, frame.bayer)
        self.controller.zoom(frame.focal_length_mm)


@contextmanager
def _as_input_error() -> Iterator[None]:
    """The tracker knows nothing of this package, and refuses bad images and boxes with a plain ValueError."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
