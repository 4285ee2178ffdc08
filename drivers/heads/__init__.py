"""One module for each kind of pan-tilt head."""
