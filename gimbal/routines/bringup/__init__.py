"""Bringing a rig into service: its file, checks, calibration, first motion and alignment."""
