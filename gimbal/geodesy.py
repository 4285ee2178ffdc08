"""Places on the Earth, and metres east, north and up from one of them."""

from typing import NamedTuple

import numpy as np
import pymap3d
from numpy.typing import ArrayLike


class Place(NamedTuple):
    latitude: float
    longitude: float
    height: float  # metres above the sea; over a range, the sea and the ellipsoid are near enough parallel


def to_local(origin: Place, places: ArrayLike) -> np.ndarray:
    """East, north and up, from latitude, longitude and height in the last axis."""
    return np.stack(pymap3d.geodetic2enu(*np.moveaxis(np.asarray(places, float), -1, 0), *origin), axis=-1)


def to_places(origin: Place, points: ArrayLike) -> np.ndarray:
    """Latitude, longitude and height, from east, north and up in the last axis."""
    return np.stack(pymap3d.enu2geodetic(*np.moveaxis(np.asarray(points, float), -1, 0), *origin), axis=-1)
