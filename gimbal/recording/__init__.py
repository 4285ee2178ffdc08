"""Recordings: writing them without slowing the loop, reading them back, and what is made from them."""
