"""The sweep as a window runs it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from gimbal.control.qnet import GAMMAS
from gimbal.learning.plan import LAWS, SPEEDS, Sweep
from gimbal.learning.sweep import Collection
from gimbal.messages.progress import Progress
from gimbal.recording.disk import default_folder
from gimbal.routines.sweep.runner import Runner, collecting, following
from gimbal.station.routine import Routine
from gimbal.station.station import Station


def sweep(
    station: Station,
    report: Progress,
    *,
    folder: Path | str | None = None,
    law: str | None = None,
    gammas: Sequence[float] = tuple(GAMMAS.tolist()),
    speeds: Sequence[float] = SPEEDS,
    switching: int = 50,
    seconds: float = 5.0,
    seed: int = 0,
) -> Routine[str]:
    """Sweeps the selected target with a moving aim point. Run again, it goes on where it was stopped."""
    plan = Sweep(
        rig=station.rig,
        law=law or (station.law.law if station.law.law in LAWS else LAWS[0]),
        vision="rendered" if station.setup.simulated else "real",
        gammas=tuple(gammas),
        speeds=tuple(speeds),
        switching=switching,
        seconds=seconds,
        landmark=True,
        seed=seed,
    )
    collection = yield partial(
        Collection, plan, Path(folder or default_folder(station.rig) / "sweeps" / plan.fingerprint)
    )
    yield from following(station, collecting(collection, Runner(station), report))
    return f"{collection}\nTrain a net on them with gimbal train."
