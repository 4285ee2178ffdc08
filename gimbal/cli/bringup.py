"""`gimbal init`, `doctor`, `calibrate`, `commission` and `align`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from gimbal.cli.console import announce_compiling, print_table, progress, say, typed_line
from gimbal.cli.run import Protocol
from gimbal.errors import Cancelled, InputError

if TYPE_CHECKING:
    from gimbal.station.readiness import Check
    from gimbal.station.setup import Setup

RigName = Annotated[str, Argument(metavar="RIG", help="A rig file, or a shipped rig's name.")]
Simulate = Annotated[bool, Option("--sim", help="Rehearse on the simulator. No device is opened.")]
Via = Annotated[Protocol | None, Option(case_sensitive=False, help="With a simulated rig: use this protocol.")]
Armed = Annotated[bool, Option("--arm", help="Let a real head move.")]
Scene = Annotated[str | None, Option(help="What a simulated rig faces.  [default: landmarks]")]


def init(
    file: Annotated[Path, Argument(help="The rig file to write.")] = Path("rig.toml"),
    head: Annotated[
        str | None, Option(help="ads, akd, pelco-d, visca, ptu, onvif, none, or an installed driver.")
    ] = None,
    camera: Annotated[str | None, Option(help="genicam, uvc, stream, file, or an installed driver.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a commented rig file for a head and a camera; with neither, for the simulator."""
    from gimbal.routines.bringup.template import rig_text
    from gimbal.storage.files import refuse_existing, write_atomically

    refuse_existing(file, force)
    write_atomically(file, rig_text(head and head.lower(), camera and camera.lower()))
    say(
        f"Wrote {file}. "
        + ("Fill in its addresses and figures, then run gimbal doctor." if head else "It is simulated.")
    )


def doctor(rig: RigName, sim: Simulate = False, via: Via = None, scenario: Scene = None) -> None:
    """Check a rig without moving it, and say how to mend what is wrong. The exit code is 1 if anything fails."""
    setup = _setup(rig, sim, via, scenario)
    from gimbal.routines.bringup.doctor import examine

    with progress("Checking") as report:
        checks = examine(setup, report)
    _conclude(setup, checks)


def calibrate(
    rig: RigName,
    arm: Armed = False,
    mirrored: Annotated[
        bool | None,
        Option("--mirrored/--not-mirrored", help="Whether writing reads backwards.  [default: as the file says]"),
    ] = None,
    up: Annotated[
        Literal["top", "bottom", "left", "right"] | None,
        Option(case_sensitive=False, help="The side of the picture that is up.  [default: by the sky, or the file]"),
    ] = None,
    swing: Annotated[float, Option(help="Degrees that a head with speed codes may move to measure one.")] = 20,
    dry_run: Annotated[bool, Option("--dry-run", help="Move and measure, but leave the file as it is.")] = False,
    sim: Simulate = False,
    via: Via = None,
    scenario: Scene = None,
) -> None:
    """Measure a rig's axis signs, optics, delays and speed table with small moves, and write them to its file."""
    if not 0 < swing <= 180:
        raise InputError(f"--swing must be above 0 and at most 180, not {swing:g}")
    setup = _moving_setup(rig, sim, via, scenario, arm, writes=not dry_run)
    from gimbal.routines.bringup import jobs
    from gimbal.station.opening import open_station

    with open_station(setup) as station, progress("Calibrating") as report:
        summary = station.run(jobs.calibrate(station, report, mirrored=mirrored, up=up, swing=swing))
    print("Simulated rig.\n" * setup.simulated + summary)


def commission(
    rig: RigName,
    arm: Armed = False,
    only: Annotated[
        Literal["direction", "watchdog", "limits"] | None, Option(case_sensitive=False, help="Run one proof.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Ask nothing: the head's whole travel is clear.")] = False,
    capped: Annotated[bool, Option("--capped", help="The lens is capped, so it may sweep past the sun.")] = False,
    sim: Simulate = False,
    via: Via = None,
    scenario: Scene = None,
) -> None:
    """Prove a rig's directions, watchdog and limits at 2°/s. The exit code is 1 if a proof fails."""
    setup = _moving_setup(rig, sim, via, scenario, arm, writes=False)
    asks = not (yes or setup.simulated)
    if asks and not sys.stdin.isatty():
        raise InputError("commissioning asks you to watch the head; run it in a terminal, or pass --yes")
    from gimbal.routines.bringup import commissioning
    from gimbal.station.opening import open_station

    said = ""

    def report(_: float, text: str = "") -> None:  # lines, since a progress bar would draw over the questions
        nonlocal said
        if text != said:
            say(said := text)

    def ask(question: str) -> bool:
        while True:
            typer.echo(f"{question} [y/n]: ", nl=False, err=True)
            if not (line := typed_line()):
                raise Cancelled
            if (answer := line.strip().lower()) in ("y", "yes", "n", "no"):
                return answer.startswith("y")

    with open_station(setup) as station:
        proofs = [only] if only else commissioning.PROOFS
        checks = station.run(
            commissioning.commission(station, report, proofs=proofs, ask=ask if asks else None, capped=capped)
        )
    _conclude(setup, checks)


def align(
    rig: Annotated[Path, Argument(metavar="RIG", help="The rig file.")],
    landmarks: Annotated[
        Path,
        Argument(help="A table: name, azimuth, pitch, then bearing and elevation, or latitude, longitude and height."),
    ],
    latitude: Annotated[float | None, Option(help="Of the rig, in degrees north.  [default: as last aligned]")] = None,
    longitude: Annotated[float | None, Option(help="Of the rig, in degrees east.  [default: as last aligned]")] = None,
    height: Annotated[float | None, Option(help="Of the camera, in metres above the sea.")] = None,
    tolerance: Annotated[float, Option(help="Degrees by which a landmark may miss.")] = 0.5,
    max_tilt: Annotated[float, Option(help="Degrees by which the head may lean.")] = 30,
    dry_run: Annotated[bool, Option("--dry-run", help="Leave the file as it is.")] = False,
) -> None:
    """Find north and level from the head's angles to known landmarks. No device is opened."""
    from gimbal.rig import Rig
    from gimbal.routines.bringup import alignment

    if not rig.is_file():
        raise InputError(f"{rig}: no such file")
    loaded = Rig.load(rig)
    if not loaded.reports_position:
        raise InputError(f"{rig}: this head reports no position, so it cannot be aligned")
    if latitude is None and longitude is None and loaded.alignment:
        latitude, longitude = loaded.alignment.latitude, loaded.alignment.longitude
        height = loaded.alignment.height if height is None else height
    if latitude is None or longitude is None or not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise InputError("give the rig's --latitude (within ±90) and --longitude (within ±180), which place the sun")
    if not (tolerance > 0 and max_tilt > 0 and -500 <= (height or 0) <= 9000):
        raise InputError("--tolerance and --max-tilt must be above 0, and --height from -500 to 9000")
    site = alignment.Site(latitude, longitude, height)
    sighted = alignment.read_landmarks(landmarks, site)
    found, misses = alignment.align(sighted, site, tolerance, max_tilt)
    print_table(("Landmark", "Misses by"), zip(sighted.names, (f"{miss:.3f}°" for miss in misses), strict=True))
    print(alignment.describe(found, len(misses)))
    if not dry_run:
        print(f"Wrote {rig}; the old file is {alignment.save(rig, found).name}.")


def _setup(name: str, sim: bool, via: str | None, scenario: str | None, writes: bool = False) -> Setup:
    from gimbal.rig import Rig
    from gimbal.station.setup import Setup

    rig = Rig.load(name)
    if (via or scenario) and not (sim or rig.simulated):
        raise InputError(f"{'--via' if via else '--scenario'} needs --sim, because this rig file names real devices")
    announce_compiling()
    rehearsal = sim and not rig.simulated  # which must never calibrate the real rig's file
    return Setup(
        rig=rig.without_drivers() if sim else rig,
        rig_file=Path(name) if writes and Path(name).is_file() and not rehearsal else None,
        scenario=scenario or "landmarks",
        via=via,
        lockstep=(sim or rig.simulated) and not via,
    )


def _moving_setup(name: str, sim: bool, via: str | None, scenario: str | None, arm: bool, writes: bool) -> Setup:
    from gimbal.routines.bringup.template import example_addresses

    setup = _setup(name, sim, via, scenario, writes)
    if not (setup.simulated or arm):
        raise InputError("this moves a real head; stand clear and pass --arm, or rehearse with --sim")
    for part in ("head", "camera"):
        device = getattr(setup.rig, part)
        for key in example_addresses(device.settings, f"{part}.{device.driver}"):
            raise InputError(f"{name}: {key} is still the example; put the real address there")
    return setup


def _conclude(setup: Setup, checks: dict[str, Check]) -> None:
    from gimbal.station.readiness import WORDS, Level

    rows = [(name, WORDS[check.level], check.value) for name, check in checks.items()]
    print_table(("Check", "Result", "Found"), rows, "Simulated rig" if setup.simulated else None)
    for name, check in checks.items():
        if check.advice:
            print(f"{name}: {check.advice}")
    raise typer.Exit(int(any(check.level == Level.NO_GO for check in checks.values())))
