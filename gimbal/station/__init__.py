"""The Station: it owns the devices, the mode, the safety gate and the recorder, and takes plain-data requests."""
