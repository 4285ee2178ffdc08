"""Plain data that passes between the Station, the recorder and a window."""
