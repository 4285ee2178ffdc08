"""`gimbal track`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gimbal.cli.console import announce_compiling, progress, say

Fps = Annotated[float | None, Option(help="The true frame rate, if the video states none or a slower one.")]


def track(
    video: Annotated[Path, Argument(help="Any video file, or a folder of numbered images.")],
    box: Annotated[str, Option(metavar="X,Y,W,H", help="The target in the first frame to track, in pixels.")],
    out: Annotated[Path, Option(help="The CSV file to write, one row a frame.")],
    start: Annotated[float, Option(help="Begin at this many seconds into the video.")] = 0.0,
    end: Annotated[float | None, Option(help="[default: the end of the video]")] = None,
    fps: Fps = None,
    seed: Annotated[int, Option(min=0)] = 0,
    force: Annotated[bool, Option("--force", help="Replace the output file if it exists.")] = False,
) -> None:
    """Track a target through a video, without a head."""
    from gimbal.analysis.box_table import HEADER, box_row
    from gimbal.analysis.reel import VideoReel
    from gimbal.errors import InputError
    from gimbal.storage.boxes import parse_box, require_inside
    from gimbal.storage.files import growing, refuse_existing
    from gimbal.storage.frame_times import between

    first, until = parse_box(box), math.inf if end is None else end
    with VideoReel(video, fps) as reel:
        refuse_existing(out, force, inputs=reel.files())
        chosen = between(reel.times, start, until)
        require_inside(first, *reel.size)
        if reel.assumption:
            say(reel.assumption)
        announce_compiling()
        from tracker import ParticleTracker

        tracker, frames = ParticleTracker(seed=seed), reel.frames(chosen)
        if not (frame := next(frames, None)):
            raise InputError(f"{video}: holds no picture at {start:g} s")
        try:
            tracker.init(frame.image, first)
        except ValueError as error:
            raise InputError(str(error)) from None
        count, seen, failure = 1, 1, None
        with growing(out) as path, path.open("w", buffering=1) as file, progress("Tracking") as report:
            file.write(HEADER + box_row(frame.index, frame.time, first, 1.0))
            try:
                for frame in frames:
                    found, at = tracker.update(frame.image)
                    file.write(box_row(frame.index, frame.time, at if found else None, tracker.confidence))
                    count, seen = count + 1, seen + bool(found)
                    report(count / len(chosen))
                reel.require_whole(until)
            except InputError as error:
                failure = error
    if failure:
        raise InputError(f"{failure}. {out} has the {count} frames before that.")
    say(f"The tracker reported the target in {seen} of {count} frames. Wrote {out}")
