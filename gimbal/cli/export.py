"""`gimbal export`."""

import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gimbal.cli.console import progress, say
from gimbal.cli.recordings import check_output
from gimbal.cli.track import Fps


def export(
    source: Annotated[Path, Argument(help="A recording, a video, or a folder of numbered images.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="[default: VIEW.mp4, in the recording or beside the video]")
    ] = None,
    view: Annotated[
        Literal["annotated", "stabilised", "plain", "recording-camera", "boxes"] | None,
        Option(
            help="With the boxes and figures; held on the target; unmarked; the second camera's video; or a CSV."
            "  [default: annotated, or boxes for a .csv]"
        ),
    ] = None,
    track: Annotated[str, Option(help="The object to hold on, or whose boxes to write.")] = "target",
    start: Annotated[float | None, Option(help="Seconds from its start.")] = None,
    end: Annotated[float | None, Option(help="[default: its end]")] = None,
    speed: Annotated[float, Option(help="0.1 plays ten times slower than life.")] = 1.0,
    size: Annotated[int, Option(help="The longest side, in pixels.")] = 1280,
    zoom: Annotated[float | None, Option(help="Of the stabilised view.  [default: fits the target]")] = None,
    fps: Fps = None,
    force: Annotated[bool, Option("--force", help="Replace the output file if it exists.")] = False,
) -> None:
    """Write a recording or a video as an annotated or target-stabilised MP4, or its boxes as CSV, with your edits."""
    from gimbal.analysis.box_table import export_boxes
    from gimbal.analysis.reel import open_reel

    view = view or ("boxes" if out and out.suffix.lower() == ".csv" else "annotated")
    with open_reel(source, fps) as reel:
        out = out or reel.output("boxes.csv" if view == "boxes" else f"{view}.mp4")
        check_output(out, reel.files(), force)
        if reel.recording and not reel.recording.complete:
            say(f"This recording was cut off, or is still being written; it runs to {reel.recording.seconds:.1f} s.")
        if reel.assumption:
            say(reel.assumption)

        until = math.inf if end is None else end
        if view == "boxes":
            frames = export_boxes(reel, out, track, start or 0.0, until)
        else:
            from gimbal.analysis.export import ExportOptions, export_video

            options = ExportOptions(
                view=view, start=start, end=end, speed=speed, longest_side=size, zoom=zoom, track=track
            )
            with progress("Encoding") as report:
                frames = export_video(reel, out, options, report)
        print(f"Wrote {out} ({frames} frames)")
        reel.require_whole(until)
