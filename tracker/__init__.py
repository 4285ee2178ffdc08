"""Image in, box out."""

from tracker.boxes import Box
from tracker.particle_tracker import ParticleTracker

__all__ = ["Box", "ParticleTracker"]
