"""How long work tells whoever waits for it."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, share: float, note: str = "", /) -> None:
        """`share` runs from 0 to 1, and is NaN if the end is not known."""


def unreported(share: float, note: str = "", /) -> None:
    """For when nobody is watching."""
