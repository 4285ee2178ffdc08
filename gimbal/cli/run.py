"""`gimbal-run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from gimbal.cli.console import announce_compiling, new_app, run_app, say
from gimbal.cli.track import Fps
from gimbal.errors import InputError

app = new_app()
Law = Literal["predictive", "paper", "pid"]
Protocol = Literal["ads", "akd", "pelco-d", "visca", "visca-udp", "visca-tcp", "ptu", "onvif"]
CAMERA_HELP = "Track in the picture of a camera with no head: its number, its device or a stream's URL."


@app.command()
def run(
    sim: Annotated[bool, Option("--sim", help="Simulate the rig. No device is opened.")] = False,
    rig: Annotated[str | None, Option(help="A rig file, or a shipped rig's name.  [default: paper]")] = None,
    camera: Annotated[str | None, Option(metavar="SOURCE", help=CAMERA_HELP)] = None,
    scenario: Annotated[str | None, Option(help="A scenario file, or a shipped one's name.  [default: uav]")] = None,
    speed: Annotated[float | None, Option(help="The UAV's cruising speed in m/s.")] = None,
    via: Annotated[
        Protocol | None, Option(case_sensitive=False, help="Run in real time through this protocol's emulator.")
    ] = None,
    video: Annotated[Path | None, Option(help="Steer a window over this video with the simulated head.")] = None,
    box: Annotated[str | None, Option(metavar="X,Y,W,H", help="The target in the first frame, in pixels.")] = None,
    truth: Annotated[Path | None, Option(help="The video's true boxes, one a line.")] = None,
    start: Annotated[float | None, Option(help="Begin at this many seconds into the video.")] = None,
    end: Annotated[float | None, Option(help="End at this many seconds into the video.")] = None,
    fps: Fps = None,
    acquire: Annotated[
        bool, Option("--acquire", help="Lock on to what moves or, with --box, to what separates from the target.")
    ] = False,
    cue: Annotated[
        bool | None,
        Option("--cue/--no-cue", help="Follow the cue while nothing is seen.  [default: if the scenario has one]"),
    ] = None,
    arm: Annotated[bool, Option("--arm", help="Let a real head move. Without it, only the image is tracked.")] = False,
    auto_zoom: Annotated[
        float | None, Option(metavar="SHARE", help="Zoom to keep the target at this share of the frame, such as 0.1.")
    ] = None,
    law: Annotated[Law, Option(case_sensitive=False)] = "predictive",
    gamma: Annotated[float | None, Option(help="A fixed γ in place of the Q-net.")] = None,
    net: Annotated[Path | None, Option(help="A Q-net of your own.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    seconds: Annotated[float | None, Option(help="Stop after this long.")] = None,
    realtime: Annotated[bool, Option("--realtime", help="Simulate at the clock's pace, in several processes.")] = False,
    record: Annotated[Path | None, Option(metavar="DIR", help="Make a recording in this folder.")] = None,
    trial: Annotated[str, Option(help="The trial's name, for the recording.", show_default=False)] = "",
    operator: Annotated[str, Option(help="The operator's name, likewise.", show_default=False)] = "",
    notes: Annotated[str, Option(help="Notes, likewise.", show_default=False)] = "",
    save_video: Annotated[Path | None, Option(metavar="FILE", help="Write an annotated MP4.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the MP4 if it exists.")] = False,
    uav: Annotated[bool, Option("--uav", help="Fly the simulated UAV that follows a ground target.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the summary as one JSON object.")] = False,
) -> None:
    """Track a target without a window: on the simulator, over a video, or on a real rig.

    The exit code is 0 if the target was held, 1 if it was lost, 2 for bad input and 3 if a device or the disk failed.
    """
    scene = {"--scenario": scenario, "--speed": speed, "--via": via}
    if uav:
        tracking = {"--rig": rig, "--video": video, "--box": box, "--truth": truth, "--gamma": gamma, "--net": net}
        output = {"--record": record, "--save-video": save_video, "--seconds": seconds, "--realtime": realtime or None}
        tracking |= {"--auto-zoom": auto_zoom, "--camera": camera, "--cue": cue}
        _refuse({**scene, **tracking, **output}, "does not go with --uav")
        announce_compiling()
        from gimbal.cli.uav import run_following

        raise typer.Exit(run_following(seed, as_json))
    of_video = {"--truth": truth, "--start": start, "--end": end, "--fps": fps}
    _refuse(scene if video else of_video, "does not go with --video" if video else "needs --video")
    if seconds is not None and not 0 < seconds < float("inf"):
        raise InputError(f"--seconds must be above 0, not {seconds:g}")

    from gimbal.rig import Rig
    from gimbal.sim.scenario import Scenario
    from gimbal.station.requests import Describe, SetLaw
    from gimbal.station.setup import Clip, Setup
    from gimbal.storage.boxes import parse_box, require_inside
    from gimbal.storage.files import refuse_existing

    first_box = None if box is None else parse_box(box)
    refuse_existing(save_video, force, inputs=[video, truth, net, Path(rig) if rig else None])
    if camera:
        from gimbal.station.lone_camera import rig_for_camera

        _refuse(
            {"--rig": rig, "--sim": sim or None, "--video": video, "--arm": arm or None}, "does not go with --camera"
        )
    loaded = rig_for_camera(camera) if camera else Rig.load(rig or "paper")
    loaded = loaded.without_drivers() if sim or video else loaded
    if not loaded.simulated:
        _refuse(scene, "needs --sim, because this rig file names real devices")
        if cue and not arm:
            raise InputError("--cue moves the head, so it needs --arm")
        if not (first_box or acquire or cue):
            raise InputError("give the target with --box X,Y,W,H, or pass --acquire to lock on to what moves")
    if video and not first_box:
        raise InputError("--video needs the target's first box: --box X,Y,W,H")
    if first_box and not video:
        require_inside(first_box, loaded.camera.width, loaded.camera.height)
    if video:
        from gimbal.analysis.reel import VideoReel

        with VideoReel(video, fps) as reel:
            if reel.assumption:
                say(reel.assumption)
    span = start or 0.0, float("inf") if end is None else end
    setup = Setup(
        rig=loaded,
        scenario=scenario or "uav" if speed is None else Scenario.load(scenario or "uav").at_speed(speed),
        clip=Clip(video, first_box, truth, span, fps) if video and first_box else None,
        via=via,
        lockstep=loaded.simulated and not realtime,
        law=SetLaw(law, gamma, net),
        trial=Describe(trial, operator, notes),
        seed=seed,
        recordable=record is not None or not loaded.simulated,
    )

    announce_compiling()
    from gimbal.cli.summary import run_and_summarise
    from gimbal.routines.shot.runner import Plan, Shot
    from gimbal.station.opening import open_station

    plan = Plan(
        box=first_box,
        acquire=acquire,
        cue=cue,
        arm=arm,
        auto_zoom=auto_zoom,
        seconds=seconds,
        record=record,
        save_video=save_video,
    )
    with open_station(setup) as station:
        code = run_and_summarise(Shot(station, plan), as_json)
    raise typer.Exit(code)


def _refuse(options: Mapping[str, object], why: str) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{given[0]} {why}")


def main() -> None:
    run_app(app)
