"""Memory shared between the station's processes."""

import ctypes
import mmap
import os
from typing import Any

_CLOSE_ON_EXEC = 1


class SharedBlock:
    """Zeroed bytes in `.buffer`. A pickled copy maps the same bytes in another process of the same user.

    The memory has no name in any file system, so nothing is left behind after a crash, and it is not held to the size
    of /dev/shm. A copy can be unpickled only while the original is open; once mapped, it outlives the original.
    """

    def __init__(self, size: int, _path: str | None = None) -> None:
        self.size = size
        # From the C library, because conda-forge builds Python without os.memfd_create.
        number = os.open(_path, os.O_RDWR) if _path else ctypes.CDLL(None).memfd_create(b"gimbal", _CLOSE_ON_EXEC)
        self._file = os.fdopen(number, "r+b", buffering=0)
        self._file.truncate(size)
        self.buffer = mmap.mmap(self._file.fileno(), size)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedBlock, (self.size, f"/proc/{os.getpid()}/fd/{self._file.fileno()}")

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
