"""Finds north, level and, if need be, the site itself, from sightings of a target that reports where it is."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from gimbal import geometry
from gimbal.cues.reported import Sighting
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local, to_places
from gimbal.rig import Alignment, Rig
from gimbal.routines.bringup.alignment import describe, outdated
from gimbal.station.cueing import NO_CUE
from gimbal.station.routine import Routine
from gimbal.station.station import Station
from gimbal.storage import toml_file

_FEWEST, _FEWEST_WITHOUT_SITE = 3, 4
# What is known beforehand, as standard deviations.
_TILT, _DELAY_S, _SITE_M, _HEIGHT_M, _ANYWHERE_M = 3.0, 0.5, 3.0, 100.0, 1e4
_CLICK, _WANDER = 0.03, 0.3  # degrees; and the share of a receiver's error that changes between sightings
_WORST_SIGMAS, _WORST_ALIGNMENT = 4.0, 1.0  # the second in degrees


class Fit(NamedTuple):
    angles: dict[str, float]  # heading, pitch, roll and their sigma
    site: Place  # with its height by the cue's own measure
    delay: float
    misses: np.ndarray  # degrees
    sigmas: np.ndarray  # the same, over what was to be expected


def fit(sightings: Sequence[Sighting], known: Place | None) -> tuple[Fit, bool]:
    """Also says whether the site is the one that was known: a rig file may still hold the last range's."""
    if len(sightings) < (fewest := _FEWEST if known else _FEWEST_WITHOUT_SITE):
        raise InputError(f"Aligning needs {fewest} sightings or more, and there are {len(sightings)}.")
    sites = [known] * bool(known) + [None] * (len(sightings) >= _FEWEST_WITHOUT_SITE)
    for site in sites:
        if (found := _solve(sightings, site)).sigmas.max() < _WORST_SIGMAS:
            return _well_known(found), site is not None
    # One click on the wrong thing need not spoil the rest.
    for site in sites:
        if len(sightings) > (_FEWEST if site else _FEWEST_WITHOUT_SITE) + 1:
            trials = (_solve([*sightings[:n], *sightings[n + 1 :]], site) for n in range(len(sightings)))
            if (best := min(trials, key=lambda trial: trial.sigmas.max())).sigmas.max() < _WORST_SIGMAS:
                return _well_known(best), site is not None
    raise InputError(
        f"The sightings disagree by up to {found.misses.max():.1f}°. Take more; if that does not help, "
        "calibrate the rig, and check that the cue is of the target that you clicked."
    )


def align(station: Station) -> Routine[str]:
    """Writes `station.setup.rig_file`, if there is one."""
    if not station.cueing:
        raise InputError(NO_CUE)
    rig, file, sightings = station.rig, None if station.setup.via else station.setup.rig_file, station.cueing.sightings
    stated = rig.alignment
    known = Place(stated.latitude, stated.longitude, sightings[0].place.height) if stated and sightings else None
    found, same_site = yield partial(fit, sightings, known)
    values: dict[str, Any] = {f"alignment.{key}": round(value, 3) for key, value in found.angles.items()}
    site = known if known and same_site else found.site
    values |= {"alignment.latitude": round(site.latitude, 7), "alignment.longitude": round(site.longitude, 7)}
    surveyed, height = same_site and stated and stated.height is not None, round(found.site.height, 2)
    if not (rig.cue and rig.cue.heights != "sea") and not surveyed:
        values["alignment.height"] = height
    if "alignment.height" not in values or (rig.cue and rig.cue.camera_height_m is not None):
        values["cue.camera_height_m"] = height
    lines = [
        describe(Alignment(**found.angles, latitude=site.latitude, longitude=site.longitude), len(found.misses)),
        f"That is good to {found.angles['sigma']:.2f}°, from {len(found.misses)} of {len(sightings)} sightings.",
        f"The camera is at {site.latitude:.6f}, {site.longitude:.6f}, and by the cue's heights at {height:.1f} m.",
    ]
    if not file:
        return "\n".join([*lines, "No file was changed."])
    values = outdated(rig, site.latitude, site.longitude) | values | pinned_truth(station)
    backup = yield partial(toml_file.update, file, values, Rig)
    return "\n".join([*lines, f"Wrote {file}; the old file is {backup.name}. Open the rig again to use it."])


def pinned_truth(station: Station) -> dict[str, Any]:
    """A simulated rig must not turn with its alignment."""
    if not station.simulation:
        return {}
    from gimbal.sim.cue import true_site

    mount = station.simulation.mount
    truth = mount.heading, *mount.tilt, list(true_site(station.rig))
    return dict(zip(("sim.heading", "sim.base_pitch", "sim.base_roll", "sim.site"), truth, strict=True))


def _well_known(found: Fit) -> Fit:
    if not found.angles["sigma"] <= _WORST_ALIGNMENT:
        raise InputError(
            f"These sightings fix the alignment only to {found.angles['sigma']:.1f}°. "
            "Take more, further apart in direction and at other distances."
        )
    return found


def _solve(sightings: Sequence[Sighting], known: Place | None) -> Fit:
    """Least squares in the heading, pitch and roll, the camera's place, and the cue's delay."""
    origin = known or sightings[0].place
    seen = np.array([geometry.direction(*map(float, each.angles)) for each in sightings])
    velocities, ages = np.array([each.velocity for each in sightings]), np.array([each.age for each in sightings])
    points = to_local(origin, [each.place for each in sightings]) + velocities * ages[:, None]
    wander = _WANDER * np.array([each.sigma_m for each in sightings])
    level = _SITE_M if known else _ANYWHERE_M
    priors = np.array([math.inf, _TILT, _TILT, level, level, _HEIGHT_M if known else _ANYWHERE_M, _DELAY_S])

    def misses(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rays = points + velocities * unknowns[6] - unknowns[3:6]
        return np.degrees(_turn(unknowns[:3]).apply(seen) - rays / _lengths(rays)[:, None]), _lengths(rays)

    starts = (_start(heading, seen, points, bool(known)) for heading in range(0, 360, 5))
    start = min(starts, key=lambda each: np.square(misses(each)[0]).sum())
    noise = np.hypot(_CLICK, np.degrees(wander / misses(start)[1]))
    solution = least_squares(lambda x: np.append(misses(x)[0] / noise[:, None], x / priors), start, x_scale="jac")
    covariance, missed = np.linalg.pinv(solution.jac.T @ solution.jac), _lengths(misses(solution.x)[0])
    sigma = math.sqrt(np.diag(covariance)[:3].max() * max(2 * solution.cost / max(2 * len(seen) - 4, 1), 1.0))
    heading, pitch, roll, *camera, delay = solution.x.tolist()
    angles = {"heading": heading % 360, "pitch": geometry.wrap(pitch), "roll": geometry.wrap(roll), "sigma": sigma}
    return Fit(angles, Place(*to_places(origin, camera).tolist()), delay, missed, missed / noise)


def _start(heading: float, seen: np.ndarray, points: np.ndarray, at_origin: bool) -> np.ndarray:
    """A level head with this heading, where the rays back from the target come closest together."""
    rays = _turn([heading, 0, 0]).apply(seen)
    across = np.eye(3) - rays[:, :, None] * rays[:, None]
    camera = np.linalg.lstsq(across.sum(axis=0), np.einsum("nij,nj->i", across, points))[0]
    return np.array([heading, 0, 0, *(camera * (0, 0, 1) if at_origin else camera), 0])


def _turn(angles: Sequence[float] | np.ndarray) -> Rotation:
    return Rotation.from_euler("ZXY", np.multiply(angles, (-1, 1, 1)), degrees=True)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1).clip(1e-9)
