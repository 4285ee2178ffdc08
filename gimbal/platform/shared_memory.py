"""Memory shared between the station's processes."""

import mmap
import os
from typing import Any


class SharedBlock:
    """Zeroed bytes in `.buffer`. A pickled copy maps the same bytes in another process of the same user.

    The memory has no name in any file system, so nothing is left behind after a crash. A copy can be
    unpickled only while the original is open; once mapped, it outlives the original.
    """

    def __init__(self, size: int, _path: str | None = None) -> None:
        self.size = size
        if _path:
            self._file = os.fdopen(os.open(_path, os.O_RDWR), "r+b", buffering=0)
        else:
            self._file = os.fdopen(os.memfd_create("gimbal"), "r+b", buffering=0)
            self._file.truncate(size)
        self.buffer = mmap.mmap(self._file.fileno(), size)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedBlock, (self.size, f"/proc/{os.getpid()}/fd/{self._file.fileno()}")

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
