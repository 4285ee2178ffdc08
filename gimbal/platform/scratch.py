"""A scratch file that does not outlive its program."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def removed_after(path: Path) -> Iterator[None]:
    """Also if this program is killed: a shell waits on a pipe, which then closes."""
    command = ["/bin/sh", "-c", 'read -r line; command -p rm -f -- "$0"', str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True) as sweeper:
        try:
            yield
        finally:
            sweeper.kill()
            path.unlink(missing_ok=True)
