"""One AKD drive: one Modbus message per turn, since the drive wants a pause between them."""

import itertools
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from drivers.heads.akd_settings import AkdSettings, DriveSettings
from drivers.heads.positions import Angles
from drivers.protocols import DeviceError
from drivers.specs import AxisSpec
from drivers.timing import Silence

ACTIVE = 1  # MODBUS.DRVSTAT
HOMED = 0b110  # DRV.MOTIONSTAT: the home was found, and homing has finished
SPEED_MODE, SERVICE_SOURCE = 1, 0
_STATUS_PERIOD = 0.15
_CONNECT_TRIES = 5
_FAULTS = {
    301: "motor overheated",
    302: "overspeed",
    304: "motor overloaded",
    439: "following error",
    501: "bus overvoltage",
    502: "bus undervoltage",
    524: "drive overloaded",
    602: "safe torque off",
    702: "fieldbus lost",
    706: "fieldbus setpoints missing",
}
Result = TypeVar("Result")

# Every failure reaches the operator as a DeviceError; unhandled, pymodbus would also print each lost reply.
logging.getLogger("pymodbus").addHandler(logging.NullHandler())


class _UnansweredError(DeviceError):
    pass


class Drive:
    def __init__(self, name: str, drive: DriveSettings, common: AkdSettings, axis: AxisSpec) -> None:
        self.angles = Angles(axis, drive.zero, unwrap=False)
        self.speed = 0.0  # the last that was sent
        self.fault: str | None = None
        self.homed = not drive.needs_homing
        self.name, self._drive, self._common, self._registers = name, drive, common, common.registers
        self._client: Any = None
        self._counts: int | None = None  # the speed that the drive is known to have
        self._idle_checks = itertools.cycle((self._read_fault, self._read_homed))

    @property
    def connected(self) -> bool:
        return bool(self._client and self._client.connected)

    def connect(self) -> None:
        from pymodbus.client import ModbusTcpClient

        drive, common = self._drive, self._common
        # With retries, pymodbus would repeat an old speed to a drive that is only slow.
        self._client = ModbusTcpClient(drive.host, port=drive.tcp_port, timeout=common.reply_ms / 1000, retries=0)
        self._client.set_max_no_responses(1_000_000)
        self._sent_at = self._checked_at = -math.inf
        self.may_write, self._dropped_out = True, False
        # pymodbus gives a connection only as long as a reply.
        if not any(self._client.connect() for _ in range(_CONNECT_TRIES)):
            raise self._error("cannot connect; check host and the cable")
        self._confirm_stop()  # an AKD keeps its last speed when a program dies

    def disconnect(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def inspect(self) -> None:
        for name, register, wanted in (
            ("DRV.OPMODE", self._registers.mode, SPEED_MODE),
            ("DRV.CMDSOURCE", self._registers.command_source, SERVICE_SOURCE),
        ):
            if (found := self._insist(self._read, register)) != wanted:
                raise self._error(f"{name} (register {register}) is {found}; set it to {wanted} in WorkBench")
        if self._drive.speed_counts_per_turn is None:
            self._check_scaling()
        self._insist(self._read_fault)
        self._insist(self._read_homed)

    def _check_scaling(self) -> None:
        """Whether the drive uses this scaling cannot be read, so the first motion has to prove that."""
        registers = self._registers
        bits, pin, pout = (
            self._insist(self._read, each) for each in (registers.scale_bits, registers.scale_in, registers.scale_out)
        )
        if not (
            0 < bits < 64 and pin > 0 and math.isclose(2**bits * pout / pin, self._drive.counts_per_turn, rel_tol=1e-4)
        ):
            raise self._error(
                f"MODBUS.PSCALE is {bits}, POUT {pout} and PIN {pin}, which counts_per_turn does not match; "
                "correct it, or give speed_counts_per_turn too if MODBUS.SCALING is 0"
            )

    def _confirm_stop(self) -> None:
        self._insist(self._write_speed, 0)
        self._silence = Silence(self._common.timeout_ms / 1000)

    def stop(self) -> None:
        self._counts, self.speed = None, 0.0  # so the next turn sends the speed again, and waits for the answer
        with suppress(DeviceError):
            if self._client and self._client.connect():
                self._write(self._registers.speed, 0, blind=True)

    def stop_for_good(self) -> None:
        """Waits for the answer, since closing a connection may discard what the drive has not yet read."""
        with suppress(DeviceError):
            self._pause()
            self._write_speed(0)

    def release(self) -> None:
        with suppress(DeviceError):
            self._insist(self._write, self._registers.disable, 1)

    def enable(self) -> None:
        self._dropped_out = False
        if self._counts != 0:
            self._confirm_stop()
        silence = Silence(2 * self._common.timeout_ms / 1000)
        if not self._insist(self._read, self._registers.status) & ACTIVE:
            self._insist(self._write, self._registers.enable, 1)
            while not self._insist(self._read, self._registers.status) & ACTIVE:
                if silence.too_long():
                    self._insist(self._read_fault)
                    raise self._error(self.fault or "it does not switch on; check STO and its enable input")
        self.fault = None
        self._silence.broken()

    def clear_faults(self) -> None:
        self._dropped_out = False
        self._confirm_stop()  # clearing a fault can switch the drive on again
        self._insist(self._write, self._registers.clear_faults, 1)
        self._insist(self._read_fault)

    def wants_to_write(self, speed: float) -> bool:
        """Speeds other than zero may take only every other turn."""
        return self._to_counts(speed) != self._counts and (self.may_write or not self._to_counts(speed))

    def advance(self, speed: float | None, enabled: bool) -> None:
        """Sends the one message that is most needed."""
        writing = speed is not None and self.wants_to_write(speed)
        self.may_write = False
        with suppress(_UnansweredError):
            if speed is not None and writing:
                self._write_speed(self._to_counts(speed))
            elif time.monotonic() > self._checked_at + _STATUS_PERIOD:
                self._checked_at = time.monotonic()
                self._read_status() if enabled else next(self._idle_checks)()
                self.may_write = True
            else:
                self._read_position()
                self.may_write = True  # never to a drive that is silent: it would act on them all later
        if self._silence.too_long():
            raise self._error(f"no position for {self._common.timeout_ms:g} ms; check the cable")

    def _to_counts(self, speed: float) -> int:
        return round(speed * self._drive.speed_counts_per_degree)

    def _read_position(self) -> None:
        asked = time.monotonic()
        counts = self._read(self._registers.position, 4)
        took = time.monotonic() - asked
        if took > self._common.reply_ms / 1000:
            return  # this process was held up, so there is no telling when it was read
        sampled = asked + took / 2
        self.angles.add(sampled, counts / self._drive.counts_per_degree)
        if self.angles.time == sampled:
            self._silence.broken()

    def _read_status(self) -> None:
        if not self._read(self._registers.status) & ACTIVE:
            self._dropped_out = True
            self.fault = "it switched off; check safe torque off, its enable input and other programs"
            self._read_fault()

    def _read_fault(self) -> None:
        if code := self._read(self._registers.fault):
            words = _FAULTS.get(code, "see WorkBench")
            self.fault = f"fault F{code}, {words}"
        elif not self._dropped_out:
            self.fault = None

    def _read_homed(self) -> None:
        if self._drive.needs_homing:
            self.homed = self._read(self._registers.motion_status) & HOMED == HOMED

    def _write_speed(self, counts: int) -> None:
        self._counts, self.speed = None, counts / self._drive.speed_counts_per_degree
        self._write(self._registers.speed, counts)
        self._counts = counts

    def _insist(self, message: Callable[..., Result], *arguments: int) -> Result:
        silence = Silence(self._common.timeout_ms / 1000)
        while True:
            self._pause()
            try:
                return message(*arguments)
            except _UnansweredError:
                if silence.too_long():
                    raise

    def _pause(self) -> None:
        time.sleep(max(self._sent_at + self._common.period - time.monotonic(), 0))

    def _read(self, register: int, count: int = 2) -> int:
        words = self._call("read_holding_registers", register, count=count).registers
        if len(words) != count:
            raise self._error("its replies are garbled", _UnansweredError)
        return int.from_bytes(b"".join(word.to_bytes(2, "big") for word in words), "big", signed=True)

    def _write(self, register: int, value: int, *, blind: bool = False) -> None:
        self._call(
            "write_registers", register, values=[value >> 16 & 0xFFFF, value & 0xFFFF], no_response_expected=blind
        )

    def _call(self, method: str, register: int, **options: Any) -> Any:
        from pymodbus import ModbusException

        # Left to itself pymodbus reconnects quietly, and a drive that had restarted would go unnoticed.
        if not self.connected:
            raise self._error("the link was closed")
        self._sent_at = time.monotonic()
        try:
            reply = getattr(self._client, method)(register, device_id=self._drive.unit, **options)
        except ModbusException:
            if not self.connected:
                raise self._error("the link was closed") from None
            raise self._error("it does not answer; check unit and the cable", _UnansweredError) from None
        if reply is not None and reply.isError():
            raise self._error(f"it refuses register {register} (Modbus exception {reply.exception_code})")
        return reply

    def _error(self, problem: str, kind: type[DeviceError] = DeviceError) -> DeviceError:
        return kind(f"{self.name} drive at {self._drive.host}: {problem}")
