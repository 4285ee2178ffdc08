"""Operations on batches of vectors, one row a vehicle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def limit_length(vectors: Array, limit: float) -> Array:
    """Shorten the vectors that are longer than `limit`, keeping their direction."""
    return vectors * (limit / np.maximum(length(vectors), limit))[..., None]


def to_body(rotation: Array, vectors: Array) -> Array:
    """Express world vectors in the body frames given by body-to-world `rotation`."""
    return np.einsum("...ji,...j->...i", rotation, vectors)


def wrap_angle(radians: Array) -> Array:
    return (radians + np.pi) % (2 * np.pi) - np.pi


def heading(rotation: Array) -> Array:
    """The yaw angle, defined as `attitude.attitude_for` takes it."""
    return np.arctan2(-rotation[..., 0, 1], rotation[..., 1, 1])
