"""`gimbal replay`, and what the commands that read a recording share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gimbal.cli.console import announce_compiling, print_table, progress, say
from gimbal.errors import InputError

if TYPE_CHECKING:
    from gimbal.recording.reader import Recording

Folder = Annotated[Path, Argument(metavar="DIR", help="A recording, or a folder that holds exactly one.")]
Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]


def replay(
    folder: Folder,
    law: Annotated[Literal["predictive", "paper", "pid"] | None, Option(help="[default: as recorded]")] = None,
    gamma: Annotated[float | None, Option(help="A fixed γ in place of the recorded choice.")] = None,
    net: Annotated[Path | None, Option(help="A Q-net in place of the recorded choice.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32 - 1, help="[default: as recorded]")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write both runs to a CSV, one row a frame.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the comparison as one JSON object.")] = False,
    force: Force = False,
) -> None:
    """Run a recording's frames through today's tracker and law, and compare.

    It is open-loop: the head moves as it did then. So it compares boxes and wanted speeds, never pointing error.
    """
    if gamma is not None and net:
        raise InputError("--gamma fixes γ, so a --net would never be asked; give one of them")
    recording = open_recording(folder)
    if out:
        check_output(out, recording.files(), force)

    announce_compiling()
    from gimbal.analysis.replay import replay as run
    from gimbal.station.requests import SetLaw
    from gimbal.storage.files import write_atomically

    chosen = SetLaw(law or recording.manifest.law, gamma, net) if law or gamma is not None or net else None
    with progress("Replaying") as report:
        result = run(recording, chosen, seed, report)
    if out:
        write_atomically(out, result.table().write_csv(float_precision=6))
        say(f"Wrote {out}")
    if as_json:
        print(json.dumps({"source": recording.source, **result.summary()}))
    else:
        title = f"{recording.path.resolve().name} ({recording.source}), replayed open-loop"
        print_table(("", "Recorded against today"), _comparison(result.summary()), title)


def open_recording(folder: Path) -> "Recording":
    from gimbal.recording.reader import Recording

    recording = Recording.open(folder)
    if not recording.complete:
        say(f"This recording was cut off, or is still being written; it runs to {recording.seconds:.1f} s.")
    return recording


def check_output(out: Path, inputs: Iterable[Path], force: bool) -> Path:
    from gimbal.storage.files import refuse_existing

    refuse_existing(out, force, inputs)
    if out.is_dir():
        raise InputError(f"{out}: is a folder; name a file")
    if not out.resolve().parent.is_dir():
        raise InputError(f"{out}: there is no folder {out.parent}")
    return out


def _comparison(figures: dict[str, Any]) -> list[tuple[str, str]]:
    lines = {
        "Frames": "{frames}",
        "Target seen": "in {tracked_then} frames then, {tracked_now} now, {tracked_both} both times",
        "Box centres apart": "median {box_distance_px_p50:.2f} px, worst {box_distance_px_max:.2f} px",
        "Box overlap": "mean {box_overlap_mean:.3f}",
        "Wanted speeds apart": "RMS {speed_difference_dps_rms:.3f} °/s, worst {speed_difference_dps_max:.3f} °/s",
        "Disagree on the target": "in {frames_apart} frames, first at {first_apart_s:.2f} s",
        "Step time, median": "{step_ms_p50_then:.2f} ms then, {step_ms_p50_now:.2f} ms now",
    }
    if not figures["frames_apart"]:
        lines["Disagree on the target"] = "never"
    missing = [name for name, value in figures.items() if value is None]
    return [(name, line.format(**figures)) for name, line in lines.items() if not any(m in line for m in missing)]
