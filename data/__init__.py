"""Rig files, scenarios and trained weights; installed as `gimbal.data`."""
