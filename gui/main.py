"""`gimbal-gui`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gimbal.cli.console import new_app, run_app
from gimbal.cli.run import CAMERA_HELP, Law, Protocol
from gimbal.cli.track import Fps
from gimbal.errors import InputError

app = new_app()


@app.command()
def gui(
    recording: Annotated[
        Path | None, Argument(metavar="[SOURCE]", help="A recording, a video or a folder of images.")
    ] = None,
    fps: Fps = None,
    rig: Annotated[str | None, Option(help="A rig file, or a shipped rig's name.  [default: demo]")] = None,
    sim: Annotated[bool, Option("--sim", help="Simulate the rig. No device is opened.")] = False,
    camera: Annotated[str | None, Option(metavar="SOURCE", help=CAMERA_HELP)] = None,
    scenario: Annotated[str | None, Option(help="A scenario file, or a shipped one's name.  [default: uav]")] = None,
    via: Annotated[
        Protocol | None, Option(case_sensitive=False, help="Reach the simulated head through this protocol.")
    ] = None,
    law: Annotated[Law, Option(case_sensitive=False)] = "predictive",
    gamma: Annotated[float | None, Option(help="A fixed γ in place of the Q-net.")] = None,
    net: Annotated[Path | None, Option(help="A Q-net of your own.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """The operator's window. With no arguments it opens on the simulator, and with a SOURCE at the review desk."""
    if gamma is not None and not 0 < gamma <= 1:
        raise InputError(f"--gamma must be above 0 and at most 1, not {gamma:g}")
    if gamma is not None and law == "pid":
        raise InputError("--gamma does not go with --law pid, which has no γ")
    if net and (gamma is not None or law == "pid"):
        raise InputError("--net picks γ, so it goes with neither --gamma nor --law pid")
    if net and not net.is_file():
        raise InputError(f"{net}: no such file")
    if camera and (rig or sim or scenario or via):
        raise InputError("--camera is a whole rig, so it goes with none of --rig, --sim, --scenario and --via")
    if recording:
        from gimbal.analysis.reel import find_reel

        recording = find_reel(recording)
    elif fps is not None:
        raise InputError("--fps needs a video or a folder of images")

    from gimbal.station.requests import SetLaw
    from gui.choice import DEFAULT_RIG, DEFAULT_SCENARIO, Choice

    choice = Choice(
        rig=str(Path(rig).resolve()) if rig and Path(rig).is_file() else rig or DEFAULT_RIG,
        simulate=sim or not rig,
        scenario=scenario or DEFAULT_SCENARIO,
        via=via,
        law=SetLaw(law, gamma, net and net.resolve()),
        seed=seed,
        camera=camera,
    )
    setup = choice.setup()
    if not setup.simulated and (scenario or via):
        raise InputError(f"{'--via' if via else '--scenario'} needs --sim, because this rig file names real devices")

    from gimbal.station.calls import Hello
    from gui.application import new_application, open_window, run
    from gui.session import Session

    only_replay = recording is not None and not (rig or sim or scenario or via or camera)
    application = new_application()
    hello = None if only_replay or camera else Hello(setup.identity if rig else None, bool(sim or scenario or via))
    run(application, open_window(Session(), choice, None if only_replay else setup, hello, recording, fps))


def main() -> None:
    run_app(app)
