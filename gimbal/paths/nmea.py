"""A log of NMEA sentences."""

from collections import Counter

import numpy as np

from drivers.cues.nmea_sentences import SENTENCE, NmeaFixes
from gimbal.errors import InputError
from gimbal.paths.samples import Samples, from_fixes


def read(content: bytes) -> Samples:
    decoder = NmeaFixes()
    found = [fix for sentence in SENTENCE.findall(content) if (fix := decoder.take(sentence))]
    if not found:
        raise InputError("found no GGA or GNS sentence with a right checksum; only those give a height")
    fixes = [fix for fix in found if not fix.fault]
    faults = Counter(fix.fault for fix in found if fix.fault)
    return from_fixes("NMEA log", fixes, np.array([fix.sampled_s for fix in fixes], float), faults)
