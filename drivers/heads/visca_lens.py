"""The commands that drive a VISCA camera's zoom and focus."""

import math

ZOOM, FOCUS, MANUAL_FOCUS = b"\x01\x04\x07", b"\x01\x04\x08", b"\x01\x04\x38\x03"
FOCUS_DIRECT = b"\x01\x04\x48"
ONWARDS, BACKWARDS, SPEEDS = 0x20, 0x30, 8  # towards telephoto or far, and the other way; each plus a speed
_REFRESH_S, _STOPS = 0.3, 2  # a command may be lost, or cancelled together with a move
_REFOCUS_S = 0.5


class LensCommands:
    def __init__(self) -> None:
        self._wanted, self._sent = [0, 0], [0, 0]
        self._sent_at, self._stops_due = [-math.inf, -math.inf], [0, 0]
        self._manual = False
        self.focus: bytes | None = None  # the digits of a position to focus at
        self._focused: tuple[bytes | None, float] = (None, -math.inf)

    def want(self, zoom_speed: float, focus_speed: float) -> None:
        self._wanted = [_code(zoom_speed), _code(focus_speed)]

    def due(self, now: float) -> bytes | None:
        """The body of the next, which then counts as sent."""
        focusing = bool(self._wanted[1] or self.focus)
        if focusing and not self._manual:  # a camera refuses to focus while it does so itself
            self._manual = True
            return MANUAL_FOCUS
        for motor, (command, code) in enumerate(zip((ZOOM, FOCUS), self._wanted, strict=True)):
            if code != self._sent[motor] or (self._stops_due[motor] and now > self._sent_at[motor] + _REFRESH_S):
                self._sent[motor], self._sent_at[motor] = code, now
                self._stops_due[motor] = _STOPS if code else self._stops_due[motor] - 1
                return command + bytes([code])
        if self.focus and now > self._focused[1] + _REFOCUS_S * (4 if self.focus == self._focused[0] else 1):
            self._focused = self.focus, now
            return FOCUS_DIRECT + self.focus
        self._manual &= focusing
        return None


def _code(speed: float) -> int:
    step = min(max(round(abs(speed) * SPEEDS) - 1, 0), SPEEDS - 1)
    return 0 if not speed else step + (ONWARDS if speed > 0 else BACKWARDS)
