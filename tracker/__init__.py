"""Image in, box out."""

from tracker.acquirer import Acquirer
from tracker.boxes import Box
from tracker.particle_tracker import ParticleTracker

__all__ = ["Acquirer", "Box", "ParticleTracker"]
