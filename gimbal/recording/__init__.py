"""Recordings: writing them without slowing the loop, and reading them back."""
