"""Routines that a window can run on its Station.

Each is called as `job(station, report, **options)`. It drives the Station with `request` and `cycle`, calls
`report(fraction, text)` as it goes, and returns a summary for the operator.
"""

from collections.abc import Callable
from pkgutil import resolve_name

JOBS = {
    "calibrate": "gimbal.routines.bringup.jobs:calibrate",
    "sweep": "gimbal.routines.sweep.jobs:sweep",
}


class JobCancelled(BaseException):
    """Raised out of `Station.cycle` when the operator takes over. Like Ctrl-C, it is not for a job to catch."""


def find_job(name: str) -> Callable[..., str]:
    return resolve_name(JOBS[name])
