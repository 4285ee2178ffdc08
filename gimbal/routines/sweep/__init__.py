"""The γ sweep on a Station."""
