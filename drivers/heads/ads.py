"""A Beckhoff PLC that runs FB_Gimbal (see drivers/plc), over ADS."""

import ctypes
import math
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from drivers.heads.speeds import AXIS_NAMES, clamped
from drivers.plc import layout
from drivers.protocols import DeviceError, HeadCommand, HeadState
from drivers.specs import AxisSpec, HeadSettings, Host
from drivers.timing import ClockMap, Silence

_VALUE_BY_HANDLE = 0xF005
_RUN = 5
_TIMED_OUT = 1861
_REPLY_MS = 40  # one wait is short, so that a stop never sits long behind it
_STALE = "the PLC program was changed"
_WRONG_LAYOUT = "its structures are not those of this release; import drivers/plc again"
_ADVICE = {
    -1: "the link was closed",
    6: "no PLC runtime is at that ams_port; start the PLC, or correct the port",
    7: "it has no such net_id; correct it, or add a route for this PC in TwinCAT",
    1797: _WRONG_LAYOUT,
    1808: "a symbol is missing; import drivers/plc, or correct command_symbol and status_symbol",
    1809: _STALE,
    1812: _STALE,
    1826: _STALE,
    _TIMED_OUT: "it does not answer; check net_id, and that TwinCAT has a route for this PC",
}


def _six_numbers(text: str) -> str:
    parts = text.strip().split(".")
    if len(parts) != 6 or not all(part.isdecimal() and int(part) < 256 for part in parts):
        raise ValueError('expected six numbers from 0 to 255, such as "5.80.201.232.1.1"')
    return ".".join(str(int(part)) for part in parts)


NetId = Annotated[str, AfterValidator(_six_numbers)]


class AdsSettings(HeadSettings):
    has_watchdog = True
    has_trigger = True

    host: Host = Field(description="The PLC's IP address or name", examples=["192.0.2.10"])
    net_id: NetId = Field(description="The PLC's AMS NetId", examples=["192.0.2.10.1.1"])
    ams_port: int = Field(default=851, ge=1, le=65535, description="AMS port of the PLC runtime")
    tcp_port: int = Field(default=48898, ge=1, le=65535, description="TCP port of ADS")
    local_net_id: NetId | None = Field(
        default=None,
        description="This PC's NetId in the PLC's route, if not its IP address and .1.1",
        examples=["192.0.2.20.1.1"],
    )
    command_symbol: str = Field(default="GVL_Gimbal.stCommand", min_length=1, description="The ST_GimbalCommand")
    status_symbol: str = Field(default="GVL_Gimbal.stStatus", min_length=1, description="The ST_GimbalStatus")
    timeout_ms: float = Field(default=250, ge=50, le=10_000, description="Silence for this long is a fault")

    @property
    def address(self) -> str:
        return f"ads://{self.host}:{self.tcp_port}+AMS {self.net_id}"


class _UnansweredError(DeviceError):
    pass


class AdsHead:
    Settings = AdsSettings

    def __init__(self, settings: AdsSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        self._settings = settings
        self._axes = (azimuth, pitch)
        self._timeout = settings.timeout_ms / 1000
        self._plc: Any = None
        self._handles: list[int] = []  # of the command and the status
        self._arm_code: int | None = None  # None while disabled
        self._counter = 0

    def open(self) -> None:
        self.close()
        self._arm_code = None
        self._armed_here = self._trigger = False
        self._clock, self._silence = ClockMap(), Silence(self._timeout)
        self._plc_time = self._sampled = math.nan
        try:
            self._connect()
            self._check_limits(self._confirm())
        except DeviceError:
            self._disconnect()
            raise

    def close(self) -> None:
        if self._plc is None:
            return
        self._trigger = False
        self.disable()
        # Handles that are not released stay in the PLC's memory until it restarts.
        with suppress(DeviceError):
            for handle in self._handles:
                self._call("release_handle", handle)
        self._disconnect()

    def enable(self) -> None:
        self._arm_code = None
        # The code changes whenever the PLC disarms, so no command that was written earlier can arm it.
        arm_code = self._confirm().nArmCode
        self._arm_code = arm_code
        try:
            # An axis that is still being handed back to the NC holds the arming up.
            status = self._confirm(until=lambda status: bool(status.nFlags & layout.ARMED or _axis_fault(status)))
            if fault := _axis_fault(status):
                raise self._error(fault)
        except DeviceError:
            self.disable()
            raise
        self._armed_here = True

    def disable(self) -> None:
        self._arm_code = None
        self.stop()

    def reset(self) -> None:
        self._arm_code = None
        self._confirm(layout.RESET)
        with suppress(_UnansweredError):  # an error that stays is in the next report
            self._confirm(until=lambda status: not _axis_fault(status))

    def exchange(self, command: HeadCommand) -> HeadState:
        self._trigger = command.trigger
        problem = "its program is not running; start the PLC and call FB_Gimbal in every cycle"
        try:
            self._write(*(clamped(command, self._axes) if self._arm_code is not None else (0, 0)))
            self._read()
        except _UnansweredError:
            problem = f"no answer for {self._settings.timeout_ms:g} ms; check the cable"
        if self._silence.too_long():
            self.disable()
            raise self._error(problem)
        if not self._state.enabled:
            self._arm_code = None
        return self._state

    def stop(self) -> None:
        with suppress(DeviceError):
            self._call("set_timeout", 1)  # pyads cannot send without waiting
            try:
                self._write(0, 0)
            finally:
                self._call("set_timeout", _REPLY_MS)

    def _connect(self) -> None:
        import pyads

        _quieten(pyads.pyads_ex._adsDLL)
        settings = self._settings
        try:
            # pyads connects without a time limit, so first see that someone is there.
            with socket.socket() as probe:
                probe.settimeout(4 * self._timeout)
                probe.connect((settings.host, settings.tcp_port))
                ip = probe.getpeername()[0]
        except OSError as error:
            raise self._error(f"cannot connect ({error.strerror or error}); check host and the cable") from None
        if settings.local_net_id:
            pyads.open_port()
            pyads.set_local_address(settings.local_net_id)
            pyads.close_port()
        self._plc = pyads.Connection(settings.net_id, settings.ams_port, f"{ip}:{settings.tcp_port}")
        self._call("open")
        self._call("set_timeout", round(settings.timeout_ms))
        if self._call("read_state")[0] != _RUN:
            raise self._error("it is not in RUN; activate the configuration and start the PLC")
        self._handles = [self._call("get_handle", name) for name in (settings.command_symbol, settings.status_symbol)]
        self._read()  # nothing is written to a program with other structures
        self._call("set_timeout", _REPLY_MS)

    def _disconnect(self) -> None:
        with suppress(DeviceError):
            self._call("close")
        self._plc, self._handles = None, []

    def _check_limits(self, status: layout.Status) -> None:
        """The safety gate brakes by the rig file's figures, so the PLC must be able to keep up with them."""
        for name, axis, plc in zip(AXIS_NAMES, self._axes, (status.stAzimuth, status.stPitch), strict=True):
            for key, allowed in (("max_speed", plc.fMaxSpeed), ("max_acceleration", plc.fMaxAcceleration)):
                if getattr(axis, key) > allowed * (1 + 1e-6):
                    raise self._error(f"it limits {name}.{key} to {allowed:g}; the rig file may not ask for more")

    def _confirm(self, flags: int = 0, until: Callable[[layout.Status], bool] = lambda _: True) -> layout.Status:
        """Sends zero speed until the PLC has acted on it."""
        silence, sent = Silence(self._timeout), set()
        while not silence.too_long():
            with suppress(_UnansweredError):
                try:
                    self._write(0, 0, flags)
                finally:
                    sent.add(self._counter)
                status = self._read()
                if status.nCounter in sent and until(status):
                    return status
            time.sleep(0.002)
        raise self._error("it does not act on commands; is FB_Gimbal called in every cycle?", _UnansweredError)

    def _write(self, azimuth_speed: float, pitch_speed: float, flags: int = 0) -> None:
        if not self._handles:
            raise self._error("not connected")
        self._counter = (self._counter + 1) % 2**32
        command = layout.Command(
            nAzimuthSpeed=round(azimuth_speed * layout.COUNTS_PER_DEGREE),
            nPitchSpeed=round(pitch_speed * layout.COUNTS_PER_DEGREE),
            nCounter=self._counter,
            nArmCode=self._arm_code or 0,
            nFlags=flags | layout.ENABLE * (self._arm_code is not None) | layout.TRIGGER * self._trigger,
            nVersion=layout.VERSION,
        )
        self._call("write", _VALUE_BY_HANDLE, self._handles[0], command, layout.Command)

    def _read(self) -> layout.Status:
        status = self._call("read", _VALUE_BY_HANDLE, self._handles[1], layout.Status, True)
        arrival = time.monotonic()
        azimuth, pitch = status.stAzimuth, status.stPitch
        numbers = (status.fTime, azimuth.fPosition, pitch.fPosition, azimuth.fSpeed, pitch.fSpeed)
        if status.nVersion == 0:
            raise self._error("FB_Gimbal has not run; call it in every cycle")
        if status.nVersion != layout.VERSION or not math.isfinite(sum(numbers)):
            raise self._error(_WRONG_LAYOUT)
        if math.isnan(self._plc_time):
            self._counter = status.nCounter  # carry on from the last program, whose echo must not pass for ours
        if status.fTime != self._plc_time:
            self._plc_time = status.fTime
            self._sampled = self._clock.map(status.fTime, arrival)
            self._silence.broken()
        tripped = self._armed_here and status.nFlags & layout.WATCHDOG
        self._state = HeadState(
            time=self._sampled,
            azimuth=azimuth.fPosition,
            pitch=pitch.fPosition,
            azimuth_speed=azimuth.fSpeed,
            pitch_speed=pitch.fSpeed,
            enabled=self._arm_code is not None and bool(status.nFlags & layout.ARMED),
            homed=bool(azimuth.nFlags & pitch.nFlags & layout.HOMED),
            fault=_axis_fault(status)
            or ("the PLC's watchdog stopped the head, because commands ceased" if tripped else None),
            timed_out=bool(tripped) and not _axis_fault(status),
        )
        return status

    def _call(self, method: str, *arguments: Any) -> Any:
        from pyads import ADSError

        if self._plc is None:
            raise self._error("not connected")
        try:
            return getattr(self._plc, method)(*arguments)
        except ADSError as error:
            code = getattr(error, "err_code", 0)
            kind = _UnansweredError if code == _TIMED_OUT else DeviceError
            raise self._error(_ADVICE.get(code, error.msg.strip()), kind) from None
        except RuntimeError:  # pyads's word for a short reply
            raise self._error(_WRONG_LAYOUT) from None

    def _error(self, problem: str, kind: type[DeviceError] = DeviceError) -> DeviceError:
        return kind(f"PLC at {self._settings.host}: {problem}")


def _quieten(library: ctypes.CDLL) -> None:
    """Beckhoff's library prints every late reply and closed link, and pyads has no switch for that."""
    with suppress(ValueError):
        ctypes.c_size_t.in_dll(library, "_ZN6Logger8logLevelE").value = 4


def _axis_fault(status: layout.Status) -> str | None:
    for name, axis in zip(AXIS_NAMES, (status.stAzimuth, status.stPitch), strict=True):
        if axis.nError:
            from pyads.errorcodes_nc import NC_ERROR_CODES

            words = NC_ERROR_CODES.get(axis.nError, "unknown error").split(" - ")[0]
            return f"{name} drive: {words} (NC error 0x{axis.nError:04X})"
        if not axis.fNcCycle:
            return f"{name} drive is not ready: the NC does not answer; is its AXIS_REF linked to an NC axis?"
        if abs(axis.fNcCycle - status.fCycle) >= 0.01 * status.fCycle:
            return (
                f"the PLC task runs every {1000 * status.fCycle:g} ms and the {name} axis's NC task (SAF) every "
                f"{1000 * axis.fNcCycle:g} ms, which would shake it; give both the same cycle time"
            )
        if not axis.nFlags & layout.READY:
            return f"{name} drive is not ready: it has no power, or another PLC block is moving it"
    return None
