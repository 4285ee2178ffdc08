"""One program at a time may hold a head: a second ADS connection from a PC cuts the first."""

import fcntl
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from drivers.protocols import DeviceError

FOLDER = Path("/tmp")  # not $TMPDIR, which differs between users


@contextmanager
def head_lock(address: str) -> Iterator[None]:
    """Holds the head at this address against every process of this machine, until the block or the process ends."""
    path = FOLDER / f"gimbal-head-{hashlib.sha256(address.encode()).hexdigest()[:16]}.lock"
    try:
        file = _take(path, address)
    except OSError as error:
        raise DeviceError(f"cannot lock the head at {address}: {path}: {error.strerror}") from None
    try:
        os.ftruncate(file, 0)
        os.write(file, f"{Path(sys.argv[0]).name} (process {os.getpid()}, user {os.getuid()})".encode())
        yield
    finally:
        with suppress(OSError):  # another user's file stays, and serves again
            path.unlink()
        os.close(file)


def _take(path: Path, address: str) -> int:
    while True:
        with suppress(FileExistsError):
            created = os.open(path, os.O_CREAT | os.O_EXCL)
            os.fchmod(created, 0o666)
            os.close(created)
        # Opened apart from creating it: Linux refuses O_CREAT on another user's file in /tmp.
        with suppress(FileNotFoundError):
            file = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                holder = "".join(filter(str.isprintable, os.read(file, 200).decode(errors="replace")))
                os.close(file)
                raise DeviceError(
                    f"the head at {address} is in use by {holder or 'another program'}; close that first"
                ) from None
            if os.fstat(file).st_nlink:
                return file
            os.close(file)  # the last holder removed it while we were opening it
