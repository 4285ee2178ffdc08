"""Image in, box out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracker.boxes import Box

if TYPE_CHECKING:
    from tracker.acquirer import Acquirer
    from tracker.particle_tracker import ParticleTracker

__all__ = ["Acquirer", "Box", "ParticleTracker"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a window can name a Box without waiting for numba."""
    if name not in __all__:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    return getattr(import_module("tracker.acquirer" if name == "Acquirer" else "tracker.particle_tracker"), name)
