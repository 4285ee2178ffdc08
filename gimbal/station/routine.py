"""A routine is a generator that does an operator's part. It may look at the Station, and acts only by what it yields.

| It yields | It gets back |
|---|---|
| A request | Nothing; a refusal is raised where it yielded |
| None | The next Cycle |
| A function | Its result. It runs on another thread while the loop turns |
"""

from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from gimbal.errors import Cancelled
from gimbal.messages.telemetry import Cycle
from gimbal.platform.processes import in_thread
from gimbal.station.requests import Request, Stop

Result = TypeVar("Result")
Routine = Generator[Request | Callable[[], Any] | None, Any, Result]


class Task(Generic[Result]):
    """A routine that the Station's loop is running. However it ends, the head is stopped."""

    def __init__(self, routine: Routine[Result], require: Callable[[Request], None], *, lockstep: bool) -> None:
        self._routine, self._require, self._lockstep = routine, require, lockstep
        self._aside: Future[Any] | None = Future()
        self._aside.set_result(None)
        self.outcome: Future[Result] = Future()

    def advance(self, cycle: Cycle) -> None:
        if not self._aside:
            self._resume(lambda: cycle)
        elif self._aside.done():
            self._resume(self._aside.result)

    def cancel(self) -> None:
        def cancelled() -> None:
            raise Cancelled

        while not self.outcome.done():
            self._resume(cancelled)

    def _resume(self, answer: Callable[[], Any]) -> None:
        """Gives the routine what `answer` returns or raises, and runs it until it has to wait."""
        self._aside = None
        try:
            while (asked := self._give(answer)) is not None:
                if not callable(asked):
                    answer = lambda: self._require(asked)  # noqa: E731
                elif self._lockstep:
                    answer = asked
                else:
                    self._aside = in_thread(asked)
                    return
            return
        except StopIteration as end:
            self.outcome.set_result(end.value)
        except BaseException as error:
            self.outcome.set_exception(error)
        self._require(Stop())

    def _give(self, answer: Callable[[], Any]) -> Any:
        try:
            value = answer()
        except BaseException as error:
            return self._routine.throw(error)
        return self._routine.send(value)
