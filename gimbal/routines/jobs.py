"""A window's Station, in a process of its own, and the routines that the window can run on it."""

import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from drivers import DeviceError
from gimbal.errors import InputError
from gimbal.messages.progress import Progress, unreported
from gimbal.platform.log import internal_error
from gimbal.platform.processes import Channel, end_when_orphaned
from gimbal.station.calls import Failed
from gimbal.station.opening import open_station
from gimbal.station.readiness import in_lines
from gimbal.station.requests import RunJob, Stop
from gimbal.station.routine import Routine
from gimbal.station.server import Server
from gimbal.station.setup import Setup
from gimbal.station.station import Station


def serve(window: Channel, setup: Setup, grace_s: float) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), open_station(replace(setup, recordable=True)) as station:
            server = Server(station, window, run_job, grace_s)
            while not server.finished:
                server.cycle()
    except (InputError, DeviceError, OSError) as error:
        window.send(Failed(str(error)))
    except Exception:
        window.send(Failed(internal_error("The station")))


def examine(window: Channel, setup: Setup) -> None:
    """The doctor opens each device by itself, so it runs in place of a Station."""
    from gimbal.routines.bringup import doctor

    end_when_orphaned(window, 1.0)
    try:
        window.send(in_lines(doctor.examine(setup, unreported)), timeout=1.0)
    except (InputError, DeviceError, OSError) as error:
        window.send(Failed(str(error)), timeout=1.0)
    except Exception:
        window.send(Failed(internal_error("The doctor")), timeout=1.0)


def run_job(station: Station, job: RunJob, report: Progress, ask: Callable[[str], bool]) -> Routine[str]:
    """Returns a summary for the operator."""

    def load() -> Routine[str]:
        from gimbal.routines.bringup.jobs import calibrate, commission
        from gimbal.routines.sweep.jobs import sweep

        if job.name == "align":
            from gimbal.routines.bringup.cue_alignment import align

            return align(station)
        if job.name == "teach":
            from gimbal.routines.bringup.teaching import teach

            return teach(station, **job.options)
        if job.name == "commission":
            return commission(station, report, ask)
        if job.name == "calibrate":
            return calibrate(station, report, **job.options)
        if job.name == "sweep":
            return sweep(station, report, **job.options)
        raise InputError(f"There is no job called {job.name!r}.")

    yield Stop()  # importing can hold the loop up for longer than a command lasts
    return (yield from (yield load))
