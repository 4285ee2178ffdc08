"""`gimbal track`."""

from pathlib import Path
from typing import Annotated

import typer

from gimbal.cli.console import announce_compiling, progress, say


def track(
    video: Annotated[Path, typer.Argument(help="Any video file.")],
    box: Annotated[str, typer.Option(metavar="X,Y,W,H", help="The target in the first frame, in pixels.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write, one row a frame.")],
    seed: Annotated[int, typer.Option(min=0)] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")] = False,
) -> None:
    """Track a target through a video, without a head."""
    from drivers.video_file import VideoReader
    from gimbal.errors import InputError
    from gimbal.storage.boxes import parse_box, require_inside
    from gimbal.storage.files import growing, refuse_existing

    first = parse_box(box)
    refuse_existing(out, force, inputs=[video])
    with VideoReader(video) as reader:
        require_inside(first, reader.width, reader.height)
        announce_compiling()
        from tracker import ParticleTracker

        tracker, frames = ParticleTracker(seed=seed), iter(reader)
        image = next(frames).image
        try:
            tracker.init(image, first)
        except ValueError as error:
            raise InputError(str(error)) from None
        with (
            growing(out) as path,
            path.open("w", buffering=1) as file,
            progress("Tracking") as report,
        ):

            def write(index: int, time: float, found: bool, at: tuple[float, ...], confidence: float) -> None:
                cells = ",".join(f"{value:.2f}" if found else "nan" for value in at)
                file.write(f"{index},{time:.4f},{cells},{found:d},{confidence:.3f}\n")

            file.write("frame,time,x,y,w,h,found,confidence\n")
            write(0, 0.0, True, first, 1.0)
            count = seen = 1
            for count, frame in enumerate(frames, 2):
                found, at = tracker.update(frame.image)
                write(frame.index, frame.time, bool(found), at, tracker.confidence)
                seen += found
                report(count / (reader.frame_count or float("nan")))
    say(f"The tracker reported the target in {seen} of {count} frames. Wrote {out}")
