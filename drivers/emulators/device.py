"""What an emulated device tells the wire that carries it."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

from drivers.emulators.plant import Plant
from drivers.heads.speeds import spread_speeds
from drivers.specs import AxisSpec

BAUD = 9600
Medium = Literal["tcp", "udp", "serial"]


class Device(ABC):
    driver: ClassVar[str]
    medium: ClassVar[Medium]
    units: ClassVar[int] = 1  # each has a port of its own
    max_clients: ClassVar[int] = 1  # one more cuts off the oldest
    reply_delay: ClassVar[float] = 0.0  # from the end of a request to the start of its reply
    added_delay_ms: ClassVar[float]  # mean, from a speed being wanted to the device taking it up
    needs_position: ClassVar[bool] = True
    has_drive_status: ClassVar[bool] = False  # it can say that it is faulted or not homed

    def __init__(self, plant: Plant, patience: float = 1.0) -> None:
        self.plant = plant
        self.patience = patience

    @abstractmethod
    def request_length(self, received: bytes) -> int:
        """The length of the first whole request, or of rubbish to skip; 0 to wait for more."""

    @abstractmethod
    def answer(self, request: bytes, unit: int) -> list[bytes]:
        """Acts on a request, and returns the replies."""

    @abstractmethod
    def table(self, ports: list[Any]) -> dict[str, Any]:
        """The driver's settings that reach this device."""

    def cycle(self, now: float, elapsed: float) -> None:  # noqa: B027
        """Runs before each tick of the plant."""

    @classmethod
    def speed_settings(cls, azimuth: AxisSpec, pitch: AxisSpec) -> dict[str, Any]:
        """Rig keys that say which speeds this device can run at."""
        return {}

    def _timeouts(self, **default_ms: float) -> dict[str, float]:
        return {} if self.patience == 1 else {key: self.patience * value for key, value in default_ms.items()}


class CodedDevice(Device):
    """A head that is told its speeds by code. It runs at the rig's speed tables, or else at `spread_speeds`."""

    speed_codes: ClassVar[tuple[int, int]]
    needs_position = False

    def __init__(self, plant: Plant, patience: float = 1.0) -> None:
        super().__init__(plant, patience)
        self.speed_tables = self._speed_tables(*plant.axes)

    @classmethod
    def speed_settings(cls, azimuth: AxisSpec, pitch: AxisSpec) -> dict[str, Any]:
        azimuth_speeds, pitch_speeds = cls._speed_tables(azimuth, pitch)
        return {"head.speed_step": 0.0, "head.azimuth.speeds": azimuth_speeds, "head.pitch.speeds": pitch_speeds}

    @classmethod
    def _speed_tables(cls, *axes: AxisSpec) -> list[list[float]]:
        return [
            list(axis.speeds if 0 < len(axis.speeds) <= codes else spread_speeds(axis.max_speed, codes))
            for axis, codes in zip(axes, cls.speed_codes, strict=True)
        ]

    def _common_table(self) -> dict[str, Any]:
        blind = {} if self.plant.reports_position else {"position_queries": False}
        return blind | self._timeouts(reply_ms=80, timeout_ms=500)
