"""What all commands share: progress on standard error, results on standard output, errors in one line."""

import math
import os
import re
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import typer

from gimbal.errors import Cancelled, InputError
from gimbal.messages.progress import Progress

BAD_INPUT, DEVICE_FAILED, INTERNAL_ERROR, INTERRUPTED = 2, 3, 70, 130


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options)


def run_app(app: typer.Typer) -> None:
    # Our matrices are tiny; a pool of spinning BLAS threads would only take time from the control loop.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except Cancelled:
        say("Stopped by gimbal stop.")
        sys.exit(INTERRUPTED)
    except Exception as error:
        from drivers import DeviceError

        say(failure(error))
        bad_input = isinstance(error, InputError | OSError)
        sys.exit(BAD_INPUT if bad_input else DEVICE_FAILED if isinstance(error, DeviceError) else INTERNAL_ERROR)


def failure(error: Exception) -> str:
    """One line about the exception that is being handled. Unless it is the user's to mend, it is also logged."""
    from drivers import DeviceError
    from gimbal.platform.log import internal_error, log, log_path, start_log

    if isinstance(error, DeviceError):
        start_log()
        log.warning("A device failed", exc_info=True)
        return f"error: {error} (log: {log_path()})"
    if isinstance(error, OSError) and error.filename:
        return f"error: {error.filename}: {error.strerror}"
    return f"error: {error if isinstance(error, InputError | OSError) else internal_error('The command')}"


def say(message: str) -> None:
    """A remark for the person at the terminal, kept out of results that a program may be reading."""
    print(message, file=sys.stderr, flush=True)


def numbers_in(text: str) -> tuple[float, ...]:
    """Of an option such as a place, typed or pasted. Empty unless it holds finite numbers alone."""
    try:
        values = tuple(map(float, re.split(r"[,;\s]+", text.replace("−", "-").strip("()[] "))))
    except ValueError:
        return ()
    return values if all(map(math.isfinite, values)) else ()


def require_torch() -> None:
    if not find_spec("torch"):
        raise InputError('training needs PyTorch; in a clone of Gimbal, run pip install -c constraints.txt ".[train]"')


@cache
def announce_compiling() -> None:
    """Explains the long silence after an install. Code that numba loads from its cache raises no such event."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this computer. It can take a minute or two, and later runs skip it.")

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())


@contextmanager
def progress(title: str) -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        bars.TextColumn("{task.fields[note]}", markup=False),
    )
    with bars.Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=console.is_terminal) as bar:
        task = bar.add_task(title, total=1, note="")
        yield lambda share, note="": bar.update(task, completed=share if share >= 0 else 0, note=note)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Prints a Markdown table, which reads well in a terminal and pastes into a page."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*heading, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 300)
    if title:
        console.print(title)
    console.print(table)


def typed_line() -> str:
    """Not through sys.stdin, whose lock aborts a program that ends while another thread waits for a line."""
    return os.read(0, 1000).decode(errors="replace")
