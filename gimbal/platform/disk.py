"""Writing video at the disk's own speed."""

import errno
import fcntl
import os
from typing import IO, Any


def write_at(file: IO[bytes], content: memoryview, offset: int, *, direct: bool = False) -> None:
    """With `direct`, the disk reads our memory itself, for a tenth of the CPU. That needs whole pages."""
    try:
        fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT if direct else 0)
        written = os.pwrite(file.fileno(), content, offset)
    except OSError as error:
        if error.errno != errno.EINVAL or not direct:
            raise
        write_at(file, content, offset)  # this file system cannot
    else:
        if written < content.nbytes:
            write_at(file, content[written:], offset + written)  # which raises with the cause


def sync(file: IO[Any]) -> None:
    """Waits until the file is on the disk, and drops it from the cache, or video would push all else out."""
    os.fdatasync(file.fileno())
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
