"""Bearings from telemetry or a predicted path: their course, their bias and delay, and when to believe them.

Directions here are vectors of length RADIUS, so that a small difference between two is in degrees.
"""
