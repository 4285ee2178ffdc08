"""A vehicle's MAVLink telemetry, straight from its radio or forwarded by a ground station. Nothing is ever sent."""

import time
from collections.abc import Iterator

from pydantic import Field

from drivers.cues.fix import Fix
from drivers.cues.listener import Decoder, LineSettings, Listener
from drivers.cues.mavlink_messages import MavlinkFixes

_ALONE_S = 3.0  # a vehicle that was the only one for this long stays the choice
_GONE_S = 5.0


class MavlinkSettings(LineSettings):
    vehicle: int | None = Field(
        default=None, ge=1, le=255, description="Its system ID; needed if several are heard", examples=[1]
    )


class MavlinkSource(Listener):
    Settings = MavlinkSettings
    protocol, usual_udp_port = "MAVLink", 14550

    def __init__(self, settings: MavlinkSettings) -> None:
        from pymavlink.dialects.v20 import common  # it reads version 1 too

        super().__init__(settings)
        self._dialect, self._chosen = common, settings.vehicle
        self._vehicles: dict[int, float] = {}  # when each last gave a position
        self._alone_since: tuple[int, float] | None = None
        self._understood = False

    @property
    def name(self) -> str:
        vehicle = self._chosen or (self._alone_since and self._alone_since[0])
        return f"MAVLink vehicle {vehicle}" if vehicle else self.protocol

    def _why_no_fix(self) -> str:
        if not self._understood:
            return f"what arrives on {self.line} is not MAVLink; check the baud rate or the port"
        if not (heard := ", ".join(map(str, sorted(self._vehicles)))):
            return "no vehicle sends its position; switch on its GLOBAL_POSITION_INT stream"
        if self._chosen:
            return f"vehicle {self._chosen} sends no position; heard so far: {heard}"
        return f"vehicles {heard} are heard; choose one with cue.mavlink.vehicle"

    def _decoder(self) -> Decoder:
        link, fixes = self._dialect.MAVLink(None), MavlinkFixes()
        link.robust_parsing = True

        def decode(data: bytes) -> Iterator[Fix]:
            for message in link.parse_buffer(data) or ():
                self._understood |= message.get_msgId() >= 0  # those with no valid checksum have negative numbers
                if (fix := fixes.take(message)) and self._is_wanted(fix.vehicle, fixes):
                    yield fix

        return decode

    def _is_wanted(self, vehicle: int, fixes: MavlinkFixes) -> bool:
        now = time.monotonic()
        known = self._vehicles | {vehicle: now}
        self._vehicles = {each: at for each, at in known.items() if now - at < _GONE_S and fixes.is_vehicle(each)}
        if self._chosen:
            return vehicle == self._chosen
        if len(self._vehicles) > 1:
            self._alone_since = None
            return False
        if not self._alone_since or self._alone_since[0] != vehicle:
            self._alone_since = vehicle, now
        if now - self._alone_since[1] > _ALONE_S:
            self._chosen = vehicle
        return True
