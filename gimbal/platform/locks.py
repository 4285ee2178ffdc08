"""One program at a time may hold a device: a second ADS connection from a PC cuts the first."""

import fcntl
import hashlib
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from drivers.protocols import DeviceError

FOLDER = Path("/tmp")  # not $TMPDIR, which differs between users


class InUseError(DeviceError):
    pass


@contextmanager
def holding(what: str, address: str, purpose: str = "") -> Iterator[None]:
    """Holds the device at this address against every process of this machine, until the block or the process ends."""
    with ExitStack() as stack:
        for part in sorted({_canonical(part) for part in address.split("+")}):
            stack.enter_context(_lock(purpose + part, f"{what} at {address.split('+')[0]}"))
        yield


def emulating(address: str) -> AbstractContextManager[None]:
    """Lets other programs know that the head at this address is no real one."""
    return holding("an emulator", address, "emulated ")


def is_emulated(address: str) -> bool:
    """Ask only while holding the head, or another who asks could be taken for an emulator."""
    try:
        with emulating(address):
            return False
    except InUseError:
        return True


def _canonical(address: str) -> str:
    """The same for a host's name and its number, and for a port and a link to it."""
    if network := re.fullmatch(r"(\w+://)([\w.-]+)(.*)", address):
        with suppress(OSError, UnicodeError):  # the driver will say that there is no such host
            return network[1] + socket.gethostbyname(network[2]) + network[3]
    return str(Path(address).resolve()) if address.startswith("/") else address


@contextmanager
def _lock(name: str, device: str) -> Iterator[None]:
    path = FOLDER / f"gimbal-head-{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock"
    try:
        file = _take(path, device)
    except OSError as error:
        raise DeviceError(f"cannot lock {device}: {path}: {error.strerror}") from None
    try:
        os.ftruncate(file, 0)
        os.write(file, f"{Path(sys.argv[0]).name} (process {os.getpid()}, user {os.getuid()})".encode())
        yield
    finally:
        with suppress(OSError):  # another user's file stays, and serves again
            path.unlink()
        os.close(file)


def _take(path: Path, device: str) -> int:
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
                raise InUseError(f"{device} is in use by {holder or 'another program'}; close that first") from None
            if os.fstat(file).st_nlink:
                return file
            os.close(file)  # the last holder removed it while we were opening it
