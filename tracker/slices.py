"""Long work as a generator that yields every 2 ms or so, for a control loop that cannot wait for all of it."""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Slices = Generator[None, None, Result]


def finish(work: Slices[Result]) -> Result:
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value
