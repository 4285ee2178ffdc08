"""Score the tracker: on real clips and for speed beside OpenCV's, on the shipped scenarios, and for honesty."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure
from tracker_flights import Start, fly, selection
from tracker_scenery import SPRITE, backdrop, poses
from tracker_sequences import Sequences
from typer import Argument, Option

from drivers.video_file import VideoReader
from gimbal.cli.console import new_app, print_table, progress, run_app
from gimbal.errors import InputError
from gimbal.messages.telemetry import Cycle
from gimbal.rig import Rig
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup
from gimbal.storage.boxes import read_boxes
from tracker import Box, ParticleTracker
from tracker.appearance import Sighting
from tracker.confidence import Signs
from tracker.particles import Belief, Particles
from tracker.slices import finish

app = new_app(help=__doc__, no_args_is_help=True)
Quick = Annotated[bool, Option("--quick", help="A short run, to see that it works.")]
SCENARIOS = ("uav", "weave", "flyby", "overhead", "cover", "lookalike", "rocket", "airdrop", "still", "landmarks")
PEERS: dict[str, Callable[[], Any]] = {
    "CSRT": cv2.TrackerCSRT.create,
    "KCF": cv2.TrackerKCF.create,
    "MIL": cv2.TrackerMIL.create,
    "MOSSE": cv2.legacy.TrackerMOSSE.create,
    "MedianFlow": cv2.legacy.TrackerMedianFlow.create,
}


class _BarePeak(Particles):
    """No filter: the likelihood's highest peak is the answer, and the next window is centred on it."""

    def favourite(self, sightings: list[Sighting], span: float) -> Sighting:
        return max(sightings, key=lambda each: each.odds)

    def weigh(self, sightings: list[Sighting], span: float, hidden_odds: float) -> Belief:
        if not sightings or (peak := self.favourite(sightings, span)).odds < 0:
            return Belief(None, 1.0, self.centre, span)
        self.restart(peak.centre)
        return Belief(peak, 1.0, peak.centre, float(peak.noise.mean()))


class _BarePeakTracker(ParticleTracker):
    posterior = _BarePeak


class Run(NamedTuple):
    boxes: np.ndarray  # from the second frame on; the last found one while the tracker reports failure
    found: np.ndarray
    ms: np.ndarray  # process CPU time of each update


def run(trackers: list[Any], images: Iterator[np.ndarray], first: np.ndarray) -> list[Run]:
    """All see each frame in turn, so that they share the machine's ups and downs."""
    image, logs = next(images), [[(*first, True, 0.0)] for _ in trackers]
    for tracker in trackers:
        tracker.init(image, first if isinstance(tracker, ParticleTracker) else tuple(round(each) for each in first))
    for image in images:
        for tracker, log in zip(trackers, logs, strict=True):
            began = time.process_time()
            found, box = tracker.update(image)
            log.append((*(box if found else log[-1][:4]), found, 1000 * (time.process_time() - began)))
    return [Run(table[1:, :4], table[1:, 4] > 0, table[1:, 5]) for table in map(np.array, logs)]


def centre_errors(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return boxes[:, :2] + boxes[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2


def score(result: Run, truth: np.ndarray) -> list[float]:
    """Success AUC, precision at 20 px, ms a frame, and the share of frames that claim a lock with an IoU under 0.1."""
    boxes, labelled = result.boxes, ~np.isnan(truth[:, 0])
    sides = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:]) - np.maximum(boxes, truth)[:, :2]
    shared = sides.clip(0).prod(1)
    overlap = np.nan_to_num(shared / (boxes[:, 2:].prod(1) + truth[:, 2:].prod(1) - shared))
    success = (overlap[labelled, None] > np.linspace(0, 1, 21)).mean()
    precision = (np.hypot(*centre_errors(boxes, truth)[labelled].T) <= 20).mean()
    return [success, precision, result.ms.mean(), (result.found & (overlap < 0.1)).mean()]


def _nano(backbone: Path, head: Path) -> Any:
    settings = cv2.TrackerNano.Params()
    settings.backbone, settings.neckhead = str(backbone), str(head)
    try:
        return cv2.TrackerNano.create(settings)
    except cv2.error:
        raise InputError(f"{backbone} and {head} are not NanoTrack's backbone and head") from None


@app.command()
def clips(
    folder: Annotated[Path, Argument(help="Holds a folder per clip, with video.mp4 and groundtruth.txt.")],
    peer: Annotated[list[str] | None, Option(help=f"Any of {', '.join(PEERS)}; repeat it. Default: CSRT.")] = None,
    nano: Annotated[tuple[Path, Path] | None, Option(help="NanoTrack's backbone and head, as ONNX files.")] = None,
    seeds: Annotated[int, Option(min=1)] = 3,
    quick: Quick = False,
) -> None:
    """One pass over each clip from its first true box, with no restarts."""
    names = sorted(path.parent.name for path in folder.glob("*/groundtruth.txt"))
    if not names:
        raise InputError(f"{folder}: holds no folder with a groundtruth.txt")
    if unknown := set(peer or ()) - set(PEERS):
        raise InputError(f"no peer is called {unknown.pop()}; there are {', '.join(PEERS)}")
    scores: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    with progress("Clips") as report:
        for done, name in enumerate(names):
            report(done / len(names), name)
            truth = read_boxes(folder / name / "groundtruth.txt")[: 20 if quick else None]
            if len(truth) < 2 or np.isnan(truth[0]).any():
                raise InputError(f"{folder / name}: the truth must start with a box, and have at least two")
            entrants: list[tuple[str, Any]] = [("Gimbal", ParticleTracker(n)) for n in range(1 if quick else seeds)]
            entrants += [
                ("Gimbal, bare peak", _BarePeakTracker()),
                *((each, PEERS[each]()) for each in peer or ["CSRT"]),
            ]
            entrants += [("NanoTrack", _nano(*nano))] if nano else []
            with VideoReader(folder / name / "video.mp4") as video:  # decoded first, or its threads would be timed too
                images = [frame.image for frame in itertools.islice(video, len(truth))]
            if len(images) < len(truth):
                raise InputError(f"{folder / name}: has {len(truth)} boxes, but only {len(images)} frames")
            for label, tracker in entrants:
                scores[label][name].append(score(run([tracker], iter(images), truth[0])[0], truth[1:]))
    table = {label: np.array([np.mean(runs, 0) for runs in by_clip.values()]) for label, by_clip in scores.items()}
    cells = [[f"{success:.3f} / {precision:.3f}" for success, precision, *_ in rows] for rows in table.values()]
    print_table(["AUC / precision", *table], zip(names, *cells, strict=True))
    means = {label: rows.mean(0) for label, rows in table.items()}
    print_table(
        ["tracker", "success AUC", "precision at 20 px", "ms a frame", "locked while off target"],
        [[label, f"{m[0]:.3f}", f"{m[1]:.3f}", f"{m[2]:.2f}", f"{m[3]:.1%}"] for label, m in means.items()],
    )


def _flight(width: int, height: int, size: int, frames: int, kind: str) -> tuple[Iterator[np.ndarray], np.ndarray]:
    """A made-up object that weaves and banks over a sliding backdrop, and its unturned box in each frame."""
    rng = np.random.default_rng(2024)
    scene = cv2.resize(backdrop(rng, busy=False), (width + 3 * frames, height), interpolation=cv2.INTER_CUBIC)
    shapes, steps = poses(rng), np.arange(frames)
    low, high = shapes[0].hull.min(0) - 0.5, shapes[0].hull.max(0) + 0.5
    zoom = size / (high - low).max()
    centres = np.column_stack([width / 2 + 40 * np.sin(steps / 17), height / 2 + 20 * np.sin(steps / 11)])

    def draw(step: int) -> np.ndarray:
        image = scene[:, 3 * step : 3 * step + width].copy()
        if kind != "hidden" or step < 5:
            sprite = shapes[step % len(shapes) if kind == "changing" else 0].image.astype(np.float32)
            soft = cv2.GaussianBlur(np.pad(sprite, [(SPRITE, SPRITE)] * 2 + [(0, 0)]), (0, 0), max(0.7 / zoom, 0.5))
            middle = (low + high) / 2 + SPRITE
            matrix = cv2.getRotationMatrix2D(middle.tolist(), 20 * np.sin(step / 13), zoom)
            matrix[:, 2] += centres[step] - 0.5 - middle - (width // 2 - 320, height // 2 - 256)
            layer = cv2.warpAffine(soft, matrix, (640, 512))
            under = image[height // 2 - 256 :, width // 2 - 320 :][:512, :640]
            under[:] = np.clip(under * (1 - layer[..., 3:] / 255) + layer[..., :3], 0, 255)
        return cv2.add(image, np.roll(noise, 7919 * step))

    noise = rng.integers(0, 8, (height, width, 3), np.uint8)
    return map(draw, range(frames)), np.array([Box.around(centre, (high - low) * zoom) for centre in centres])


@app.command()
def speed(quick: Quick = False) -> None:
    """Time a frame for small and large targets and frames, and measure the centre of a rigid target."""
    rows = []
    for (width, height), size in itertools.product([(640, 512), (2048, 2048)], [10, 40, 400]):
        times = []
        for kind in ("rigid", "changing", "hidden"):
            images, truth = _flight(width, height, size, 10 if quick else 80, kind)
            trackers = [ParticleTracker(), PEERS["CSRT"]()] if kind == "rigid" else [ParticleTracker()]
            results = run(trackers, images, truth[0])
            times.append(f"{results[0].ms.mean():.2f}")
            if kind == "rigid":
                errors = [centre_errors(result.boxes, truth[1:]) for result in results]
                peer = f"{results[1].ms.mean():.1f}"
        off = " / ".join(f"{np.sqrt((error**2).sum(1).mean()):.2f}" for error in errors)
        jitter = " / ".join(f"{np.sqrt((np.diff(error, axis=0) ** 2).sum(1).mean() / 2):.2f}" for error in errors)
        rows.append([f"{width}×{height}", size, *times, peer, off, jitter])
    heading = ["frame", "target, px", "rigid, ms", "changing, ms", "hidden, ms", "CSRT, ms"]
    print_table([*heading, "RMS error, px: ours / CSRT", "jitter, px: ours / CSRT"], rows)


def _drop(rig: Rig, seed: int) -> tuple[bool, dict[str, Any]]:
    """Whether the whole of load and canopy was in every frame from the release on, and the shot's summary."""
    inside = []
    with open_station(Setup(rig=rig, scenario="airdrop", lockstep=True, seed=seed)) as station:
        shot = Shot(station, Plan())

        def look(cycle: Cycle) -> None:
            if cycle.frame and shot.station.simulation:
                x, y, w, h = shot.station.simulation.truth(cycle.frame).box
                inside.append(min(x, y, rig.camera.width - x - w, rig.camera.height - y - h) >= 0)

        shot.run(look)
        return all(inside), shot.summary()


@app.command()
def airdrop(
    seeds: Annotated[int, Option(min=1)] = 20,
    side: Annotated[int, Option(min=256, help="Crop the paper rig's sensor to this many pixels a side.")] = 640,
    quick: Quick = False,
) -> None:
    """Follow the aircraft, acquire the load as it separates, and keep it and its canopy in frame to the ground."""
    rig = Rig.load("paper").changed({"camera.width": side, "camera.height": side})
    rows, count = [], 1 if quick else seeds
    with progress("Airdrops") as report:
        for seed in range(count):
            inside, summary = _drop(rig, seed)
            rows.append([seed, "yes" if inside and not summary["lost"] else "no", f"{summary['locked_fraction']:.1%}"])
            report((seed + 1) / count)
    print_table(["seed", "held and in frame", "locked"], rows, f"{sum(row[1] == 'yes' for row in rows)} of {count}")


@app.command()
def scenarios(
    rig: Annotated[str, Option(help="A shipped rig, or a rig file.")] = "ptz",
    seconds: Annotated[float, Option(min=1, help="Of each scenario, at most.")] = 16,
    seed: int = 0,
    quick: Quick = False,
) -> None:
    """Follow each shipped scenario from the true box, a loose box and a click."""
    starts: list[Start] = ["true box", "loose box", "click"]
    names, rows = SCENARIOS[:1] if quick else SCENARIOS, []
    with progress("Scenarios") as report:
        for done, name in enumerate(names):
            report(done / len(names), name)
            flights = [fly(Rig.load(rig), name, start, seed, 2 if quick else seconds) for start in starts]
            cells = [f"{each.held.mean():.0%} / {each.false.mean():.0%}" for each in flights]
            rows.append([name, *cells, f"{flights[0].wander:.1f}"])
    print_table(["held / false", *starts, "wander, px"], rows)


@app.command()
def launches(
    rig: Annotated[list[str] | None, Option(help="A shipped rig, or a rig file; repeat it. Default: ptz.")] = None,
    seeds: Annotated[int, Option(min=1)] = 20,
    seconds: Annotated[float, Option(min=3, help="The rocket lifts off at 1.5 s, and is highest at about 11.")] = 11,
    quick: Quick = False,
) -> None:
    """Wait on the pad with automatic acquisition on, and count the launches that are held to the end."""
    starts: list[Start] = ["click", "loose box", "none"]
    rigs, count = rig or ["ptz"], 1 if quick else seeds
    rows: list[list[str]] = []
    with progress("Launches") as report:
        for name in rigs:
            held = dict.fromkeys(starts, 0)
            for seed, start in itertools.product(range(count), starts):
                report((len(rows) + seed / count) / len(rigs), name)
                flight = fly(Rig.load(name), "rocket", start, seed, 4 if quick else seconds, acquire=True)
                held[start] += flight.held[flight.times > 3].mean() > 0.9
            rows.append([name, *(f"{each} of {count}" for each in held.values())])
    print_table(["rig", "click", "loose box", "no selection"], rows)


def _verdicts(seed: int, count: int) -> np.ndarray:
    """A row for each frame of made-up clips that is reported as found: on target or not, confidence, and its signs."""
    scenes, rows = Sequences(seed, backdrops=2 + count // 2, objects=2 + count), []
    starts: list[Start] = ["true box", "loose box", "click"]
    with progress("Clips") as report:
        for number in range(count):
            report(number / count)
            tracker, clip = ParticleTracker(), scenes.clip()
            image, truth = next(clip)
            try:
                finish(tracker.starting(image, selection(truth, starts[number % 3], scenes.rng)))
            except ValueError:  # too faint to select
                continue
            for image, truth in clip:
                found, box = tracker.update(image)
                on = np.abs(np.subtract(box.centre, truth.centre)).max() <= max(max(truth[2:]) / 2, 6)
                rows += [(on, tracker.confidence, *tracker.signs)] * found
    return np.array(rows)


@app.command()
def calibrate(count: Annotated[int, Option("--clips", min=20)] = 400, seed: int = 100) -> None:
    """Fit the weights of tracker/confidence.py."""
    table = _verdicts(seed, count)
    on, signs, weights = table[:, 0], table[:, 2:], np.zeros(len(Signs._fields))
    for _ in range(20):  # Newton's method, with a weak prior
        chance = 1 / (1 + np.exp(-signs @ weights))
        curvature = signs.T * (chance * (1 - chance)) @ signs + np.eye(len(weights))
        weights += np.linalg.solve(curvature, signs.T @ (on - chance) - weights)
    print(Signs(*weights.round(2).tolist()))


@app.command()
def confidence(
    count: Annotated[int, Option("--clips", min=3)] = 300,
    seed: int = 200,
    plot: Annotated[Path | None, Option(help="Where to draw the reliability plot.")] = None,
) -> None:
    """Compare the confidence with how often the box is on the target, on made-up clips."""
    on, stated = _verdicts(seed, count)[:, :2].T
    edges = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97, 1.0)
    bins = [(low, high, (low < stated) & (stated <= high)) for low, high in itertools.pairwise(edges)]
    rows = [(low, high, part.sum(), stated[part].mean(), on[part].mean()) for low, high, part in bins if part.any()]
    print_table(
        ["confidence", "frames", "mean", "on target"],
        [[f"{low} to {high}", frames, f"{mean:.3f}", f"{share:.1%}"] for low, high, frames, mean, share in rows],
        f"At 0.9 or more: {on[stated >= 0.9].mean():.1%} on target. Of all: {on.mean():.1%}",
    )
    if plot:
        axes = Figure((4.5, 4), layout="tight").subplots()
        axes.plot((0, 1), (0, 1), ":", color="grey")
        axes.plot(*np.array(rows)[:, 3:].T, "o-")
        axes.set(xlabel="confidence", ylabel="share of frames on target")
        axes.figure.savefig(plot)  # type: ignore[union-attr]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    run_app(app)
