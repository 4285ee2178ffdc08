"""Replay, report and export. They read recordings, and never touch a device."""
