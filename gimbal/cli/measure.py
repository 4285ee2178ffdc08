"""`gimbal measure` and `gimbal report`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from gimbal.cli.console import numbers_in, print_table, progress, say
from gimbal.cli.recordings import Force, check_output, open_recording
from gimbal.errors import InputError

if TYPE_CHECKING:
    from gimbal.analysis.measure.options import Options, Triple
    from gimbal.recording.reader import Recording

_PLACE, _EARTH, _PLANE = "EAST,NORTH,UP", "LATITUDE,LONGITUDE,HEIGHT", "EAST,NORTH,COURSE"
At = Annotated[list[str] | None, Option(metavar=_PLACE, help="Each table's station in metres, in their order.")]
Origin = Annotated[str | None, Option(metavar=_EARTH, help="Of 0,0,0.  [default: the first aligned camera]")]
Size = Annotated[float | None, Option(metavar="METRES", help="One station: its longest side, without a canopy.")]
Plane = Annotated[str | None, Option(metavar=_PLANE, help="One station: the vertical plane that it flies in.")]
Ground = Annotated[float | None, Option(metavar="UP", help="Where it lands, in metres above the camera or origin.")]
Track = Annotated[str, Option(help="The object to measure, if the reviewer tracked several.")]
Start = Annotated[float | None, Option(help="Seconds, on the first source's clock.")]
End = Annotated[float | None, Option(help="Likewise.")]
AlignmentSigma = Annotated[
    float | None, Option(metavar="DEGREES", help="How good the alignments are.  [default: the rig's, or 0.05]")
]
SurveySigma = Annotated[float, Option(metavar="METRES", help="How good the stations' places are.")]
ClockSigma = Annotated[float | None, Option(metavar="SECONDS", help="How well the clocks agree, if they are known to.")]


def measure(
    context: Context,
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="Recordings, or tables of time, bearing and elevation.")
    ],
    out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A .csv, .kml, .gpx or .html; may be repeated.")
    ] = None,
    at: At = None,
    origin: Origin = None,
    size: Size = None,
    plane: Plane = None,
    ground: Ground = None,
    track: Track = "target",
    start: Start = None,
    end: End = None,
    alignment_sigma: AlignmentSigma = None,
    survey_sigma: SurveySigma = 0.1,
    clock_sigma: ClockSigma = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as one JSON object.")] = False,
    force: Force = False,
) -> None:
    """Measure a flight: its path in metres with σ, its events, descent rate and landing point."""
    from gimbal.analysis.measure import measuring, outputs, summary
    from gimbal.storage.files import write_atomically

    options, opened = _options(context.params), _opened(sources)
    for path in out or ():
        outputs.check_suffix(path)
        check_output(path, _files(opened), force)
    with progress("Measuring") as report:
        measurement = measuring.measure(opened, options, report)

    def rendered(path: Path) -> str:
        if path.suffix.lower() != ".html":
            return outputs.rendered(measurement, path)
        from gimbal.analysis.report import page

        return page(measurement)

    for path, text in {path: rendered(path) for path in out or ()}.items():  # all of them, or none
        write_atomically(path, text)
        say(f"Wrote {path}")
    if as_json:
        print(json.dumps(summary.as_data(measurement)))
        return
    print("\n".join([measurement.basis, *summary.clock_lines(measurement), *measurement.warnings]))
    if results := [(name, f"{value} {unit}", detail) for name, value, unit, detail in summary.results(measurement)]:
        print_table(("Result", "± 1σ", ""), results)
    if measurement.events:
        print_table(*summary.event_table(measurement))


def report(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="A recording, or a folder that holds exactly one.")],
    others: Annotated[list[Path] | None, Argument(metavar="[SOURCE...]", help="Other stations of the shot.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: report.html in the recording]")] = None,
    at: At = None,
    origin: Origin = None,
    size: Size = None,
    plane: Plane = None,
    ground: Ground = None,
    track: Track = "target",
    start: Start = None,
    end: End = None,
    alignment_sigma: AlignmentSigma = None,
    survey_sigma: SurveySigma = 0.1,
    clock_sigma: ClockSigma = None,
    force: Force = False,
) -> None:
    """Write one self-contained HTML page about a shot: what the target did, and how well it was followed."""
    options, recording, opened = _options(context.params), open_recording(folder), _opened(others or ())
    out = check_output(out or recording.path / "report.html", _files([recording, *opened]), force)

    from gimbal.analysis.report import write_report

    with progress("Measuring") as report:
        write_report(recording, out, opened, options, report)
    print(f"Wrote {out}")


def _opened(sources: Sequence[Path]) -> "list[Path | Recording]":
    from gimbal.analysis.measure.measuring import is_table

    return [source if is_table(source) else open_recording(source) for source in sources]


def _files(sources: "Sequence[Path | Recording]") -> list[Path]:
    return [file for source in sources for file in ([source] if isinstance(source, Path) else source.files())]


def _options(given: dict[str, Any]) -> "Options":
    from gimbal.analysis.measure.options import Options

    plain = ("size", "ground", "track", "start", "end", "alignment_sigma", "survey_sigma", "clock_sigma")
    return Options(
        at=tuple(_triple("--at", _PLACE, text) for text in given["at"] or ()),
        origin=None if given["origin"] is None else _triple("--origin", _EARTH, given["origin"]),
        plane=None if given["plane"] is None else _triple("--plane", _PLANE, given["plane"]),
        **{name: given[name] for name in plain if given[name] is not None},
    )


def _triple(option: str, meaning: str, text: str) -> "Triple":
    if len(values := numbers_in(text)) != 3:
        raise InputError(f"{option} takes three numbers, {meaning}, not {text!r:.60}")
    return values[0], values[1], values[2]
