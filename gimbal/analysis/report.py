"""One self-contained HTML page about a shot: what the target did, and then how well the station followed it."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from gimbal.analysis.markup import filled, paragraphs
from gimbal.analysis.measure.measurement import Measurement
from gimbal.analysis.measure.measuring import measure
from gimbal.analysis.measure.options import Options
from gimbal.analysis.measure.recorded import NoTargetError
from gimbal.analysis.report_flight import flight_part
from gimbal.analysis.report_station import station_part, station_warnings
from gimbal.analysis.review import Review
from gimbal.errors import InputError
from gimbal.messages.progress import Progress, unreported
from gimbal.recording.reader import Recording
from gimbal.storage.files import write_atomically


def write_report(
    recording: Recording,
    path: Path,
    others: Sequence[Path | Recording] = (),
    options: Options | None = None,
    report: Progress = unreported,
) -> None:
    """`others` are further stations of the same shot."""
    if not len(recording):
        raise InputError(f"{recording.path}: holds no frames to report on")
    try:
        text = page(measure([recording, *others], options, report))
    except NoTargetError:
        if others:
            raise
        text = _page(recording.path.resolve().name, recording, None)
    write_atomically(path, text)


def page(measurement: Measurement) -> str:
    first = measurement.stations[0].sightings
    return _page(
        first.name if first.recording is None else first.recording.path.resolve().name, first.recording, measurement
    )


def _page(name: str, recording: Recording | None, measurement: Measurement | None) -> str:
    review = None if recording is None else Review(recording.tracked())
    title = (review and review.recording.manifest.trial) or name
    source = "SIMULATED" if measurement and measurement.simulated else review.recording.source if review else ""
    warnings = [*(station_warnings(review) if review else ()), *(measurement.warnings if measurement else ())]
    return filled(
        "report.html",
        title=escape(f"{source} {title}".strip()),
        name=escape(title),
        about=escape(" · ".join(_about(review.recording))) if review else "",
        badge=f'<div class="source {source}">{source}</div>' if source else "",
        notes=paragraphs(filter(None, [review.recording.manifest.notes]), "notes") if review else "",
        warnings=paragraphs(warnings, "warning"),
        flight=flight_part(measurement) if measurement else "",
        station=station_part(review) if review else "",
    )


def _about(recording: Recording) -> Iterator[str]:
    yield f"{recording.started:%Y-%m-%d %H:%M:%S} UTC"
    yield f"{recording.seconds:.1f} s"
    yield f"rig {recording.rig.name or 'unnamed'}"
    if recording.manifest.operator:
        yield f"operator {recording.manifest.operator}"
