"""Where recordings go, and whether that disk has the room and the speed."""

import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import platformdirs

from gimbal.errors import InputError
from gimbal.platform.disk import sync, write_at
from gimbal.rig import Rig
from gimbal.storage.files import full_path

RESERVE_MB = 200.0  # left free, so that a recording can be closed and the computer goes on working
_JPEG_BYTES_PER_PIXEL = 0.5
_TRIAL_BLOCK = 4 << 20
_TRIAL_SYNC_BLOCKS = 16


class DiskSpeed(NamedTuple):
    mb_per_s: float
    free_mb: float  # that recordings may use


def default_folder(rig: Rig) -> Path:
    return full_path(rig.recording.folder or platformdirs.user_documents_path() / "Gimbal")


def needed_mb_per_s(rig: Rig, *, compressed: bool = False) -> float:
    """Exact for raw frames; for JPEG, a generous estimate."""
    cameras = rig.cameras.values()
    if compressed or rig.recording.jpeg_quality:
        return sum(_JPEG_BYTES_PER_PIXEL * each.width * each.height * each.fps for each in cameras) / 1e6
    return sum(each.frame_bytes * each.fps for each in cameras) / 1e6


def free_mb(folder: Path) -> float:
    """The room for recordings in a folder that exists or can be made; otherwise InputError."""
    try:
        existing = _nearest_existing(folder)
        free = shutil.disk_usage(existing).free / 1e6
    except OSError as error:
        raise InputError(f"Cannot record in {folder}: {error.strerror}.") from None
    if not existing.is_dir():
        raise InputError(f"Cannot record in {folder}: {existing} is not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"Cannot record in {folder}: {existing} may not be written to.")
    if free <= RESERVE_MB:
        raise InputError(f"Cannot record in {folder}: the disk is full.")
    return free - RESERVE_MB


def time_disk(folder: Path, seconds: float = 2.0) -> DiskSpeed:
    """Writes to the folder's disk as the recorder does, for about this long, and leaves nothing behind."""
    folder = full_path(folder)
    free = free_mb(folder)
    block, written = mmap.mmap(-1, _TRIAL_BLOCK), 0
    block.write(os.urandom(_TRIAL_BLOCK))  # as some file systems compress
    with tempfile.TemporaryFile(dir=_nearest_existing(folder), buffering=0) as trial:
        began = time.perf_counter()
        while not written or (time.perf_counter() - began < seconds and written < free * 1e6 / 2):
            for _ in range(_TRIAL_SYNC_BLOCKS):
                write_at(trial, memoryview(block), written, direct=True)
                written += _TRIAL_BLOCK
            sync(trial)
        return DiskSpeed(written / 1e6 / (time.perf_counter() - began), free)


def numbered(path: Path) -> Iterator[Path]:
    """The path, then the same with -2, -3 and so on."""
    yield path
    yield from (path.with_name(f"{path.name}-{number}") for number in count(2))


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
