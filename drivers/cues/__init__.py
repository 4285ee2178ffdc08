"""Sources that say where the target is."""
