"""The one reader of flight paths. It knows a file by its content, whatever its name."""

import codecs
import re
from pathlib import Path

from gimbal.errors import InputError
from gimbal.paths import gpx_kml, tlog
from gimbal.paths.cleaning import to_path
from gimbal.paths.flight_path import FlightPath
from gimbal.paths.options import PathOptions
from gimbal.paths.samples import Samples

MAX_BYTES = 250_000_000
_TOP = 100_000  # bytes that show what a file is
_NMEA = re.compile(rb"\$[A-Z]{2}(GGA|GNS|RMC|GSV|GSA|GLL),")


def read_path(file: str | Path, options: PathOptions | None = None) -> FlightPath:
    path, options = Path(file), options or PathOptions()
    try:
        if path.exists() and not path.is_file():
            raise InputError("this is not a file")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{size / 1e6:,.0f} MB is over the limit of {MAX_BYTES / 1e6:,.0f} MB")
        return to_path(_samples(path.read_bytes().removeprefix(codecs.BOM_UTF8), path, options), options)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None


def _samples(content: bytes, path: Path, options: PathOptions) -> Samples:
    top = content[:_TOP]
    if not top.strip():
        raise InputError("the file is empty")
    if top.startswith(b"PK\3\4"):
        return gpx_kml.read(gpx_kml.unzipped(content))
    if re.match(rb"(\xff\xfe|\xfe\xff\0|\s*)<", top):
        return gpx_kml.read(content)
    if tlog.is_log(top):
        return tlog.read(content, options)
    if _NMEA.search(top):
        from gimbal.paths import nmea

        return nmea.read(content)
    if top.startswith(b"\xa3\x95") or top.startswith(b"ULog"):
        raise InputError("this is an autopilot's own log; give the ground station's .tlog, or export it as GPX or CSV")
    if b"\0" in top.rstrip(b"\0"):
        raise InputError("this is neither a telemetry log nor UTF-8 text; save a table again as CSV in UTF-8")
    from gimbal.paths import table  # polars is slow to import

    # Only a unit's ° or ² is ever outside ASCII, and older programs write those in their own ways.
    text = content.rstrip(b"\0").decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    return table.read(text, path, options)
