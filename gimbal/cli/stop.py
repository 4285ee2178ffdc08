"""`gimbal stop`."""

import time

import typer

from gimbal.cli.console import DEVICE_FAILED, say

_PATIENCE_S = 3.0


def stop() -> None:
    """Stop and disarm every station that you are running on this computer. One without a window also ends."""
    from gimbal.platform.doors import knock
    from gimbal.station.calls import Halt

    stations = [station for station in knock() if station.send(Halt())]
    give_up, silent = time.monotonic() + _PATIENCE_S, 0
    for station in stations:
        if answers := station.receive(max(give_up - time.monotonic(), 0)):
            print(f"Stopped {answers[0].rig} ({answers[0].source}).")
        silent += not (answers or station.closed)
        station.close()
    if not stations:
        print("No station is running.")
    if silent:
        say(f"error: {silent} did not answer. A stalled station sends no commands, and will obey when it runs again.")
        raise typer.Exit(DEVICE_FAILED)
