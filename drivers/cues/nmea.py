"""A GPS tracker's NMEA 0183 sentences, on a serial port or the network. Nothing is ever sent."""

import re
from collections.abc import Iterator

from pydantic import Field

from drivers.cues.fix import Fix
from drivers.cues.listener import Decoder, LineSettings, Listener
from drivers.cues.nmea_sentences import NmeaFixes

_SENTENCE = re.compile(rb"\$[^$*\r\n]*\*[0-9A-Fa-f]{2}")  # a datagram may end with no line ending
_LONGEST = 256


class NmeaSettings(LineSettings):
    baud: int = Field(default=9600, ge=300, le=4_000_000, description="Its bits per second, 8N1")


class NmeaSource(Listener):
    Settings = NmeaSettings
    protocol, usual_udp_port = "NMEA", 10110
    _understood = False

    def _why_no_fix(self) -> str:
        if self._understood:
            return "the receiver sends no new position; switch on its GGA sentence"
        return f"what arrives on {self.line} is not NMEA; check the baud rate or the port"

    def _decoder(self) -> Decoder:
        fixes, unfinished = NmeaFixes(), b""

        def decode(data: bytes) -> Iterator[Fix]:
            nonlocal unfinished
            received, end = unfinished + data, 0
            for sentence in _SENTENCE.finditer(received):
                self._understood, end = True, sentence.end()
                if fix := fixes.take(sentence[0]):
                    yield fix
            unfinished = received[end:][-_LONGEST:]

        return decode
