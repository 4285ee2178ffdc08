"""From bearings to a path in metres, and its events."""
