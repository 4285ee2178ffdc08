"""The simulated rig behind real protocols, so that a rig file with real drivers can be rehearsed against it."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from operator import getitem
from typing import Any, Literal

import tomlkit

from drivers.emulators import Emulator, emulate, rig_changes
from drivers.emulators.onvif import OnvifDevice
from drivers.registry import driver_class
from gimbal.errors import InputError
from gimbal.platform.locks import emulating
from gimbal.rig import Rig
from gimbal.sim.clock import RealClock
from gimbal.sim.cue import FAULTS, SimSource, ready_for_a_cue
from gimbal.sim.scenario import Scenario
from gimbal.sim.simulation import Simulation
from gimbal.sim.video_server import VideoChannel, serve_video
from gimbal.sim_table import SimCue, true_value
from gimbal.storage.toml_file import set_dotted
from tracker.boxes import Box

_LOOPBACK_MB_PER_MS = 5.0  # how fast frames get from the simulator to the stream driver


def wired(rig: Rig, protocol: str) -> Rig:
    """The rig as it is with its head behind this protocol, for both the simulation and the station.

    The emulator adds the wire's delay and sparse reports for real, so the simulated drive keeps only its own delay.
    """
    own = {
        "sim.command_delay_ms": true_value(rig.sim.command_delay_ms, rig.head.command_delay_ms),
        "sim.report_period_ms": 1,
    }
    return rig.changed(rig_changes(protocol, *rig.head.axes, rig.head.command_delay_ms) | own)


@dataclass(frozen=True)
class ServedRig:
    simulation: Simulation
    emulator: Emulator
    video: VideoChannel  # the tracking camera's
    urls: dict[str, str]  # by the dotted name of each camera's table
    cue: tuple[SimSource, dict[str, Any]] | None = None  # with its table in a rig file

    @property
    def faults(self) -> dict[str, str]:
        video = {"lost-video": "no frames arrive", "frozen-video": "frames arrive, but all show the same picture"}
        return self.emulator.known_faults | video | (FAULTS if self.cue else {})

    def inject(self, fault: str) -> None:
        if fault not in self.faults:
            raise InputError(f"there is no fault {fault!r}; expected one of {', '.join(self.faults)}")
        if self.cue and fault in FAULTS:
            self.cue[0].fault = fault
            return
        video: dict[str, Callable[[], None]] = {
            "lost-video": self.simulation.lose_video,
            "frozen-video": self.simulation.freeze_video,
        }
        video.get(fault, partial(self.emulator.inject, fault))()

    def heal(self) -> None:
        self.emulator.heal()
        if self.cue:
            self.cue[0].fault = ""
        self.simulation.lose_video(0)
        self.simulation.freeze_video(0)

    def start(self) -> None:
        self.simulation.start(self.simulation.clock.now())

    def target_box(self) -> Box | None:
        """Where the target is in the picture now, if it is in it."""
        frame = self.video.glimpse()
        truth = frame and self.simulation.truth(frame)
        return truth.box if truth and truth.in_frame else None

    def connection_lines(self) -> str:
        """The part of a rig file that reaches the emulated devices."""
        return tomlkit.dumps(set_dotted({}, self._connections()))

    def rig_file(self) -> str:
        """A whole rig file, which tells nothing of the simulator's hidden values."""
        rig = self.simulation.rig
        table = rig.model_dump(mode="json", exclude_none=True, exclude={"sim", "calibrated"})
        if not (self.cue or (rig.cue and rig.cue.path)):
            table.pop("cue", None)
        elif self.cue:
            table.get("cue", {}).pop("path", None)
        table["name"] = f"{rig.name} (emulated)"
        if not driver_class("heads", self.emulator.driver).Settings.has_trigger:
            table.get("recording_camera", {}).pop("trigger", None)
        for dotted, spec in rig.cameras.items():
            megabytes = spec.frame_bytes / 1e6
            camera = reduce(getitem, dotted.split("."), table)
            camera["latency_ms"] = round(spec.latency_ms + megabytes / _LOOPBACK_MB_PER_MS, 1)
            for key in ("exposure_ms", "gain_db"):  # a stream's cannot be set
                camera.pop(key, None)
        if not rig.reports_position:
            set_dotted(table, {"head.azimuth.limits": "continuous", "head.pitch.limits": "continuous"})
        heading = "# Written by `gimbal emulate`. It reaches simulated devices, and only while that command runs.\n"
        return heading + tomlkit.dumps(set_dotted(table, self._connections()))

    def _connections(self) -> dict[str, Any]:
        values: dict[str, Any] = {
            "head.driver": self.emulator.driver,
            f"head.{self.emulator.driver}": self.emulator.table,
        }
        settings = driver_class("heads", self.emulator.driver).Settings.model_validate(self.emulator.table)
        if math.isinf(settings.run_on_s):
            values["head.has_own_limits"] = True  # a simulated head can come to no harm
        for name, axis in zip(("azimuth", "pitch"), self.simulation.rig.head.axes, strict=True):
            if axis.speeds:
                values[f"head.{name}.speeds"] = list(axis.speeds)
        for dotted, url in self.urls.items():
            if dotted == "camera" and self.emulator.driver == "onvif":
                login = {key: self.emulator.table[key] for key in ("host", "tcp_port", "user", "password")}
                values |= {"camera.driver": "onvif", "camera.onvif": login}
            else:
                values |= {f"{dotted}.driver": "stream", f"{dotted}.stream.url": url}
        return values | (self.cue[1] if self.cue else {})


@contextmanager
def serve(
    protocol: str,
    rig: Rig,
    scenario: Scenario,
    seed: int = 0,
    *,
    port: int = 0,
    video_port: int = 0,
    patience: float = 1,
    cue: Literal["mavlink", "nmea"] | None = None,
) -> Iterator[ServedRig]:
    rig = wired(rig.without_drivers(), protocol)
    rig = ready_for_a_cue(rig) if cue else rig
    with closing(Simulation(rig, scenario, seed, RealClock())) as simulation, ExitStack() as stack:
        # A PLC's limits are set for the way that its axes really turn, whatever the rig file believes.
        azimuth, pitch = (
            axis.model_copy(update={"reversed": bool(sign < 0)}).as_driven
            for axis, sign in zip(rig.head.axes, simulation.mount.signs, strict=True)
        )
        sources = (camera for camera in (simulation.camera, simulation.second_camera) if camera)
        cameras = {name: VideoChannel(next(sources), spec) for name, spec in rig.cameras.items()}
        for channel in cameras.values():
            channel.glimpse()  # compiles now, rather than while a viewer waits
        with (
            emulate(
                protocol,
                simulation.make_head(),
                azimuth,
                pitch,
                port=port,
                seed=seed,
                patience=patience,
                zoom_table=rig.zoom_table,
            ) as emulator,
            serve_video(cameras, video_port) as urls,
            emulating(driver_class("heads", emulator.driver).Settings.model_validate(emulator.table).address),
        ):
            if isinstance(emulator.device, OnvifDevice):
                emulator.device.stream_url = urls["camera"]
            reports = stack.enter_context(_serve_cue(cue, simulation, seed)) if cue else None
            yield ServedRig(simulation, emulator, cameras["camera"], urls, reports)


@contextmanager
def _serve_cue(
    protocol: Literal["mavlink", "nmea"], simulation: Simulation, seed: int
) -> Iterator[tuple[SimSource, dict[str, Any]]]:
    from drivers.emulators.cues import emulate_cue

    source = SimSource(simulation, simulation.scenario.cue or SimCue(), seed)
    with emulate_cue(protocol, lambda: [heard.fix for heard in source.read()]) as table:
        yield source, {"cue.driver": protocol, f"cue.{protocol}": table}
