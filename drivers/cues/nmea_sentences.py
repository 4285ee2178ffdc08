"""Fixes from NMEA 0183 sentences."""

import datetime
import math
import re
from typing import Any

from pynmeagps import NMEAMessageError, NMEAParseError, NMEAReader, NMEATypeError

from drivers.cues.fix import METRES_PER_DOP, NO_FIX, Fix

# Loggers put their own text before and after a sentence.
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z](?:GGA|GNS|RMC|ZDA),[ -#%-)+-~]{0,160}\*[0-9A-Fa-f]{2}")
NO_HEIGHT = "no height: switch on the receiver's GGA sentence"
_DAY = 86_400
_DEAD_RECKONING = 6  # GGA's quality
_FEWEST_SATELLITES = 4  # with fewer, the height is an old one
_RMC_TO_WAIT = 12


class NmeaFixes:
    """GGA and GNS give the position, and RMC and ZDA the date. `sampled_s` runs on through midnight."""

    def __init__(self) -> None:
        self._clock: float | None = None
        self._clock_zero_utc: float | None = None
        self._last_fix_at: float | None = None
        self._rmc_since_fix = 0

    def take(self, line: bytes) -> Fix | None:
        """None for a line that is damaged, is of another kind, or repeats the last fix."""
        if not (found := SENTENCE.search(line)):
            return None
        try:
            sentence = NMEAReader.parse(found[0][:-2] + found[0][-2:].upper() + b"\r\n")
            return self._fix(sentence) if sentence.msgID in ("GGA", "GNS") else self._dated(sentence)
        except (NMEAMessageError, NMEAParseError, NMEATypeError, AttributeError, TypeError, ValueError):
            return None

    def _tick(self, time: datetime.time) -> float:
        of_day = time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6
        self._clock = of_day if self._clock is None else of_day + _DAY * round((self._clock - of_day) / _DAY)
        return self._clock

    def _dated(self, sentence: Any) -> Fix | None:
        if sentence.msgID == "RMC" and sentence.status != "A":
            return None
        date = sentence.date if sentence.msgID == "RMC" else datetime.date(sentence.year, sentence.month, sentence.day)
        utc = datetime.datetime.combine(date, sentence.time, datetime.UTC).timestamp()
        self._clock_zero_utc = round(utc - self._tick(sentence.time))
        self._rmc_since_fix += sentence.msgID == "RMC"
        if sentence.msgID == "RMC" and self._rmc_since_fix > _RMC_TO_WAIT:
            return Fix(float(sentence.lat), float(sentence.lon), math.nan, self._clock, utc, fault=NO_HEIGHT)
        return None

    def _fix(self, sentence: Any) -> Fix | None:
        self._rmc_since_fix = 0
        if sentence.msgID == "GGA":
            located = sentence.quality not in ("", 0, _DEAD_RECKONING)
        else:
            located = bool(set(sentence.posMode) - set("NE"))
        few = sentence.numSV != "" and 0 < sentence.numSV < _FEWEST_SATELLITES
        if not located or few or "" in (sentence.time, sentence.lat, sentence.lon, sentence.alt):
            return Fix(math.nan, math.nan, math.nan, fault=NO_FIX)
        if (sampled_s := self._tick(sentence.time)) == self._last_fix_at:
            return None
        self._last_fix_at = sampled_s
        return Fix(
            sentence.lat,
            sentence.lon,
            sentence.alt * (0.3048 if getattr(sentence, "altUnit", "M").upper() == "F" else 1),
            sampled_s,
            utc=None if self._clock_zero_utc is None else self._clock_zero_utc + sampled_s,
            sigma_m=sentence.HDOP * METRES_PER_DOP if sentence.HDOP else None,
        ).checked()
