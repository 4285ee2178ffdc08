import time
from contextlib import ExitStack, suppress

import pytest

from drivers import AxisSpec, DeviceError, HeadCommand, HeadState
from drivers.emulators import emulate, rig_changes
from drivers.registry import driver_class

AZIMUTH = AxisSpec(limits="continuous", max_speed=60, max_acceleration=200)
PITCH = AxisSpec(limits=(-30, 80), max_speed=40, max_acceleration=200)
LONG_WAIT = 20


class FakeHead:
    """Runs at exactly the speeds that it is sent."""

    def __init__(self, azimuth=12.0, pitch=-7.0, reports_position=True):
        self.angles = [azimuth, pitch]
        self.speeds = (0.0, 0.0)
        self.drift = 0.0  # of azimuth, whatever it is told
        self.trigger = False
        self.lens, self.zoom_position = (0.0, 0.0), 0.5
        self.has_moved = False
        self.reports_position = reports_position
        self.time = time.monotonic()
        self.longest_pause = 0.0  # of the emulator, on a busy machine

    def exchange(self, command):
        now = time.monotonic()
        self.longest_pause = max(self.longest_pause, now - self.time)
        for axis, speed in enumerate(self.speeds):
            self.angles[axis] += speed * (now - self.time)
        self.angles[0] += self.drift * (now - self.time)
        self.time, self.speeds, self.trigger = now, (command.azimuth_speed, command.pitch_speed), command.trigger
        self.has_moved |= any(self.speeds)
        if not self.reports_position:
            return HeadState(time=now)
        (azimuth, pitch), speeds = self.angles, self.speeds
        motion = {"azimuth": azimuth, "pitch": pitch, "azimuth_speed": speeds[0], "pitch_speed": speeds[1]}
        return HeadState(time=now, zoom_position=self.zoom_position, **motion)

    def drive_lens(self, *speeds):
        self.lens = speeds

    def open(self):
        pass

    close = enable = disable = reset = stop = open


class Bench:
    """A driver, its emulator and the motors behind that."""

    def __init__(self, emulator, motors, axes, settings):
        self.emulator, self.motors, self.axes = emulator, motors, axes
        self.head = self.build(**settings)

    def build(self, **settings):
        driver = driver_class("heads", self.emulator.driver)
        far = {"run_on_ms": 10_000} if "run_on_ms" in driver.Settings.model_fields else {}
        self.settings = driver.Settings.model_validate(self.emulator.table | far | settings)
        return driver(self.settings, *self.axes)

    def open_patiently(self):
        """With short timeouts, a busy machine can spoil an attempt."""
        for _ in range(10):
            with suppress(DeviceError):
                return self.head.open()
        return self.head.open()

    def states(self, azimuth_speed=0.0, pitch_speed=0.0, trigger=False):
        deadline = time.monotonic() + LONG_WAIT
        while time.monotonic() < deadline:
            yield self.head.exchange(HeadCommand(azimuth_speed=azimuth_speed, pitch_speed=pitch_speed, trigger=trigger))
            time.sleep(0.003)
        pytest.fail("it never happened")

    def run_until(self, condition, *speeds, **options):
        return next(state for state in self.states(*speeds, **options) if condition(state))

    def run_for(self, seconds, *speeds):
        end = time.monotonic() + seconds
        states = []
        self.run_until(lambda state: states.append(state) or time.monotonic() > end, *speeds)
        return states

    def run_until_error(self, *speeds):
        """Returns the reports that came first, and the error's text."""
        states = []
        with pytest.raises(DeviceError) as caught:
            self.run_until(states.append, *speeds)
        return states, str(caught.value)

    def start_moving(self):
        self.head.enable()
        self.run_until(lambda _: all(self.motors.speeds), 10, 5)

    def wait_until(self, condition):
        deadline = time.monotonic() + LONG_WAIT
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.003)

    def wait_until_still(self):
        """Because it was told to: a goal would have let it go twice as far."""
        start = self.motors.angles[0]
        self.wait_until(lambda: not any(self.motors.speeds))
        assert abs(self.motors.angles[0] - start) < 25 or self.settings.run_on_s != 10


@pytest.fixture
def make_bench():
    with ExitStack() as stack:

        def make(
            protocol,
            *,
            at=(12.0, -7.0),
            axes=(AZIMUTH, PITCH),
            patience=8,
            opened=True,
            blind=False,
            lens=(),
            **settings,
        ):
            changes = rig_changes(protocol, *axes, 0)
            axes = tuple(
                axis.model_copy(update={"speeds": tuple(changes.get(f"head.{name}.speeds", ()))})
                for name, axis in zip(("azimuth", "pitch"), axes, strict=True)
            )
            motors = FakeHead(*at, reports_position=not blind)
            emulator = stack.enter_context(emulate(protocol, motors, *axes, patience=patience, zoom_table=lens))
            bench = Bench(emulator, motors, axes, settings)
            stack.callback(lambda: bench.head.close())
            if opened:
                bench.head.open()
            return bench

        yield make
