"""What passes between the Station and the link to the head."""

from typing import NamedTuple

from drivers import HeadCommand, HeadState

COMMAND_LIFETIME_S = 0.18


class Order(NamedTuple):
    command: HeadCommand = HeadCommand()
    enabled: bool = False
    expires: float = 0.0
    resets: int | None = None  # a count, so that no reset is lost when only the newest order is read
    lens: tuple[float, float] = (0.0, 0.0)  # the speeds of zoom and focus
    focus_m: float | None = None  # the distance to focus at, if the lens can be told one


class Report(NamedTuple):
    state: HeadState | None = None
    problem: str | None = None
