"""The one reader of flight paths. It knows a file by its content, whatever its name."""

from pathlib import Path

from gimbal.errors import InputError
from gimbal.paths import nmea, tlog
from gimbal.paths.flight_path import FlightPath
from gimbal.paths.options import PathOptions
from gimbal.paths.samples import to_path


def read_path(file: str | Path, options: PathOptions | None = None) -> FlightPath:
    content = Path(file).read_bytes()
    try:
        return to_path((tlog if tlog.RECORD.match(content) else nmea).read(content, options or PathOptions()))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
