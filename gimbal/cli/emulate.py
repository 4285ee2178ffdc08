"""`gimbal emulate`."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from gimbal.cli.console import announce_compiling, say
from gimbal.cli.run import Protocol
from gimbal.errors import InputError
from gimbal.platform.processes import read_terminal_without_suspending

if TYPE_CHECKING:
    from gimbal.sim.serve import ServedRig

_WORDS = {
    "start": "begin the scenario's flight, or begin it again",
    "where": "show the head's angles and the target's box",
    "heal": "end every fault",
    "quit": "stop serving; so does Ctrl-C",
}


def emulate(
    protocol: Annotated[Protocol, Argument(case_sensitive=False)],
    rig: Annotated[str, Option(help="A rig file, or a shipped rig's name. No device in it is opened.")] = "demo",
    scenario: Annotated[str, Option(help="A scenario file, or a shipped one's name.")] = "uav",
    port: Annotated[int, Option(min=0, max=65534, help="The head's TCP or UDP port; 0 is any.")] = 0,
    video_port: Annotated[int, Option(min=0, max=65535, help="The camera's HTTP port; 0 is any.")] = 0,
    cue: Annotated[
        Literal["mavlink", "nmea"] | None, Option(case_sensitive=False, help="Also serve the target's position.")
    ] = None,
    fault: Annotated[list[str] | None, Option(help="Begin with this fault. May be given more than once.")] = None,
    write_rig: Annotated[Path | None, Option(metavar="FILE", help="Write a whole rig file that reaches it.")] = None,
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
    start: Annotated[bool, Option("--start", help="Begin the flight at once.")] = False,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Serve the simulated head in a real protocol, and its camera as a stream, on this machine only.

    Type the name of a fault to inject it, and heal to end it.
    """
    from gimbal.rig import Rig
    from gimbal.storage.files import refuse_existing, write_atomically

    refuse_existing(write_rig, force, inputs=[Path(rig), Path(scenario)])
    loaded = Rig.load(rig)

    announce_compiling()
    from gimbal.sim.scenario import Scenario
    from gimbal.sim.serve import serve

    with serve(protocol, loaded, Scenario.load(scenario), seed, port=port, video_port=video_port, cue=cue) as served:
        for name in fault or ():
            served.inject(name.lower())
        if write_rig:
            write_atomically(write_rig, served.rig_file())
        print(served.connection_lines(), flush=True)
        say(f"Serving. {f'Use --rig {write_rig}' if write_rig else 'The lines above reach it'} in another terminal.")
        for line in ("help", "where", *["start"] * start):
            _obey(served, line)
        with suppress(KeyboardInterrupt):
            _converse(served)


def _converse(served: ServedRig) -> None:
    read_terminal_without_suspending()
    with suppress(OSError):
        for line in sys.stdin:
            if (word := line.strip().lower()) == "quit":
                return
            _obey(served, word)
    while True:  # no one can type, as in a script
        time.sleep(60)


def _obey(served: ServedRig, word: str) -> None:
    if word in ("help", "?"):
        say("\n".join(["Type one of:", *(f"  {name:14}{text}" for name, text in (_WORDS | served.faults).items())]))
    elif word == "start":
        served.start()
        say("The flight has begun.")
    elif word == "where":
        azimuth, pitch = served.simulation.true_angles(served.simulation.clock.now())
        box = served.target_box()
        target = f"--box {','.join(f'{value:.0f}' for value in box)}" if box else "out of the picture"
        say(f"Azimuth {azimuth:.2f}°, pitch {pitch:.2f}°. Target: {target}")
    elif word == "heal":
        served.heal()
        say("Healed.")
    elif word:
        try:
            served.inject(word)
            say(f"Injected: {served.faults[word]}.")
        except InputError:
            say(f"{word!r} is not known; type help.")
