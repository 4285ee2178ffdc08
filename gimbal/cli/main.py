"""`gimbal SUBCOMMAND`."""

from gimbal.cli import uav
from gimbal.cli.bringup import align, calibrate, commission, doctor, init
from gimbal.cli.console import new_app, run_app
from gimbal.cli.emulate import emulate
from gimbal.cli.export import export
from gimbal.cli.learning import collect, experiments, train
from gimbal.cli.measure import measure, report
from gimbal.cli.paths import path, plan
from gimbal.cli.recordings import replay
from gimbal.cli.stop import stop
from gimbal.cli.track import track

app = new_app(no_args_is_help=True)
app.add_typer(uav.app, name="uav")
app.command()(init)
app.command()(doctor)
app.command()(calibrate)
app.command()(commission)
app.command()(align)
app.command()(path)
app.command()(plan)
app.command()(stop)
app.command()(track)
app.command()(replay)
app.command()(measure)
app.command()(report)
app.command()(export)
app.command()(collect)
app.command()(train)
app.command()(experiments)
app.command()(emulate)


@app.callback()
def _about() -> None:
    """A pan-tilt camera tracking station. See also gimbal-run (headless) and gimbal-gui (the window)."""


def main() -> None:
    run_app(app)
