"""The report's second part: how well the station followed the target."""

from collections.abc import Iterator
from datetime import timedelta
from html import escape
from pathlib import Path

import numpy as np

from gimbal.analysis import charts
from gimbal.analysis.markup import figures, filled, image, pairs, table, tiles
from gimbal.analysis.review import Count, Review, Spread
from gimbal.analysis.score import SETTLE_S
from gimbal.analysis.stills import stills
from gimbal.messages.request_text import in_words
from gimbal.recording.layout import ORDINARY_ENDS
from gimbal.recording.reader import Recording
from gimbal.station.requests import Fire, Mark

MAX_EVENTS = 500
_ROUTINE = ("request", "mode")  # the first to be left out of a long list
_NONE = "–"


def station_part(review: Review) -> str:
    return filled(
        "report_station.html",
        tiles=tiles(_tiles(review)),
        accuracy=_accuracy(review),
        lock=pairs(_lock(review)),
        timing=_timing(review),
        history=image("svg+xml", charts.history(review), "Mode, errors, speeds, gain and timing against time"),
        whereabouts=image("svg+xml", charts.whereabouts(review), "The target in the picture and on the sky"),
        stills=figures(stills(review)) or '<p class="note">The recording holds no video.</p>',
        events=_events(review.recording),
        setup=pairs(_setup(review.recording)),
    )


def station_warnings(review: Review) -> Iterator[str]:
    recording, count = review.recording, review.count()
    if not recording.complete:
        yield "This recording was cut off, or is still being written. It is reported as far as it goes."
    yield from (event.text for event in recording.events if event.kind == "end" and event.text not in ORDINARY_ENDS)
    if count.lost:
        yield f"{count.lost:,} frames have telemetry but no picture."
    if faults := [event for event in recording.events if event.kind in ("fault", "hiccup", "error")]:
        yield f"Fault at {faults[0].time:.2f} s{f' (first of {len(faults)})' * (len(faults) > 1)}: {faults[0].text}"
    if not review.shot.any():
        yield "No target was tracked."
    elif not review.followed:
        yield "The head never followed the target, so these figures judge the tracker alone."


def _tiles(review: Review) -> Iterator[tuple[str, str, str, str]]:
    pixels = review.off_aim_px()
    px, mrad = Spread.of(pixels[review.settled]), Spread.of(review.as_mrad(pixels)[review.settled])
    name = "Pointing error, RMS" if review.recording.has_truth else "Off aim as seen, RMS"
    if px and mrad:
        yield name, _figure(mrad.rms), "mrad", f"{_figure(px.rms)} px" + ", while following" * review.followed
    for title, chosen in (("Locked", review.locked), ("In the recording field", review.in_field())):
        if chosen is not None and review.shot.any():
            seconds = review.seconds(review.shot & chosen)
            yield title, _percent(seconds / review.shot_seconds), "%", f"{seconds:.1f} of {review.shot_seconds:.1f} s"
    if delay := Spread.of(review.delay[1]):
        yield f"{review.delay[0]}, p99", _figure(delay.p99), "ms", f"median {_figure(delay.median)} ms"
    count = review.count()
    yield "Frames recorded", f"{count.stored:,}", "", f"{count.dropped:,} dropped, {count.lost:,} lost"


def _accuracy(review: Review) -> str:
    best, seen = review.off_aim_px(), review.off_aim_px(measured=True)
    series = {"Following": (best, review.settled)} if review.followed else {}
    series |= {"Following, as seen": (seen, review.settled)} if review.followed and review.recording.has_truth else {}
    rows = []
    for name, (pixels, chosen) in (series | {"Whole shot": (best, review.shot)}).items():
        for unit, values in (("mrad", review.as_mrad(pixels)), ("px", pixels)):
            spread = Spread.of(values[chosen])
            cells = map(_figure, (spread.rms, spread.median, spread.p95, spread.worst)) if spread else [_NONE] * 4
            rows.append((f"{name}, {unit}", *cells))
    basis = (
        "The true target's distance from the aim point; “as seen” is that of the tracker's box."
        if review.recording.has_truth
        else "The distance of the tracker's box from the aim point, while there was one. "
        "It cannot show the tracker's own error."
    )
    note = f"{basis} “Following” leaves out overrides, faults and the first {SETTLE_S:g} s after each hand-over."
    return table(("", "RMS", "Median", "p95", "Worst"), rows, "figures") + f'<p class="note">{escape(note)}</p>'


def _lock(review: Review) -> Iterator[tuple[str, str]]:
    shot, columns = review.shot, review.recording.telemetry
    if not shot.any():
        yield "Shot", "none"
        return

    def share(chosen: np.ndarray) -> str:
        seconds = review.seconds(shot & chosen)
        return f"{seconds:.2f} s ({_percent(seconds / review.shot_seconds)}%)"

    def breaks(chosen: np.ndarray) -> str:
        gaps = review.spans(shot & ~chosen)
        start, end = max(gaps, key=lambda gap: gap[1] - gap[0], default=(0, 0))
        return f"{len(gaps)}; longest {end - start:.2f} s, from {start:.2f} s" if gaps else "none"

    yield "Shot", f"{review.shot_seconds:.2f} s, from {review.times[shot][0]:.2f} s"
    yield "Locked", share(review.locked)
    yield "Breaks in lock", breaks(review.locked)
    if (blind := review.shot_seconds - review.seconds(shot)) > 0.005:
        yield "Long gaps in the video", f"{blind:.2f} s"
    astray = (columns["status"] == "tracking") & ~review.locked
    limited = columns["limited_by"] != ""
    others = {"Box on something else": astray, "Held back by a limit": limited}
    others |= {mode.capitalize(): columns["mode"] == mode for mode in ("coasting", "searching", "manual", "fault")}
    yield from ((name, share(chosen)) for name, chosen in others.items() if (shot & chosen).any())
    centre, whole = review.in_field(), review.in_field(whole=True)
    if centre is not None and whole is not None:
        yield "Centre in the recording field", share(centre)
        yield "Whole target in that field", share(whole)
        yield "Times out of it, or unseen", breaks(centre)


def _timing(review: Review) -> str:
    recording, columns = review.recording, review.recording.telemetry
    delays = {
        "Exposure to arrival": columns["arrival"] - columns["time"],
        "Tracker and law": columns["step_ms"] / 1000,
        review.delay[0]: review.delay[1] / 1000,  # in lock-step, the same line again
        "Between frames": np.diff(columns["time"]),
        "Between head reports": np.diff(recording.reports["time"]),
        "Between commands": np.diff(recording.commands["time"]),
    }
    spreads = {name: Spread.of(1000 * seconds) for name, seconds in delays.items()}
    rows = [(name, *(f"{ms:.1f}" for ms in (s.median, s.p99, s.worst))) for name, s in spreads.items() if s]
    counts = {"Tracking camera": review.count(), "Recording camera": review.second_count()}
    notes = " ".join(f"{name}: {_counted(count)}." for name, count in counts.items() if count)
    return table(("ms", "Median", "p99", "Worst"), rows, "figures") + f'<p class="note">{notes}</p>'


def _counted(count: Count) -> str:
    rate = f" at {count.fps:.1f} fps" if np.isfinite(count.fps) else ""
    return f"{count.stored:,} frames{rate}, {count.dropped + count.lost:,} missing"


def _events(recording: Recording) -> str:
    events = [event for event in recording.events if not isinstance(event.request, Mark | Fire)]
    shown = sorted(sorted(events, key=lambda event: event.kind in _ROUTINE)[:MAX_EVENTS], key=lambda event: event.time)
    rows = [
        (
            f"{event.time:.3f}",
            f"{recording.started + timedelta(seconds=event.time):%H:%M:%S.%f}"[:-3],
            event.kind,
            in_words(event.request) if event.request else event.text,
        )
        for event in shown
    ]
    more = f'<p class="note">{len(events) - len(shown):,} more are in events.csv.</p>' * (len(shown) < len(events))
    return table(("Seconds", "UTC", "Kind", "What"), rows, "events", [event.kind for event in shown]) + more


def _setup(recording: Recording) -> Iterator[tuple[str, str]]:
    manifest, rig, camera = recording.manifest, recording.rig, recording.rig.camera
    yield "Camera", f"{camera.width}×{camera.height} {camera.pixel_format}, {camera.fps:g} fps"
    raw = "raw frames, and JPEG once room ran short" if recording.frames.compressed else "raw frames"
    yield "Stored as", f"JPEG, quality {quality}" if (quality := rig.recording.jpeg_quality) else raw
    yield "Lens", f"{camera.focal_length_mm:g} mm, {1000 / camera.focal_px:.3g} mrad a pixel"
    if second := rig.recording_camera:
        yield "Recording field", "{:g}° × {:g}°, {:g}° right and {:g}° up".format(*second.field, *second.boresight)
    gain = f"γ = {manifest.gamma}" if manifest.gamma is not None else Path(manifest.net or "shipped Q-net").name
    yield "Law at the start", manifest.law if manifest.law == "pid" else f"{manifest.law}, {gain}"
    if manifest.drivers:
        yield "Drivers", ", ".join(f"{device} {driver}" for device, driver in manifest.drivers.items())
    if manifest.scenario:
        yield "Scenario", manifest.scenario + ", in lock-step" * manifest.lockstep
    if not recording.simulated:
        yield "Calibrated", rig.calibrated or "never"
    if alignment := rig.alignment:
        yield "Place", f"{alignment.latitude:.6f}°, {alignment.longitude:.6f}°"
    yield "Head's zero", f"{alignment.heading:.2f}° true" if alignment else "not aligned"
    if camera.distortion:
        yield "Distortion", f"{camera.distortion:+.2%} in the corners"
    yield "Pre-roll", f"{manifest.preroll_s:.1f} s"
    yield "Software", f"Gimbal {manifest.software}, seed {manifest.seed}"


def _figure(value: float) -> str:
    return f"{value:,.{3 if value < 0.1 else 2 if value < 10 else 1 if value < 100 else 0}f}"


def _percent(share: float) -> str:
    """Rounded down, so that 100 means all."""
    return f"{np.floor(1000 * share + 1e-6) / 10:g}"
