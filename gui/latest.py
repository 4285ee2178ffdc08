"""Finds the newest recording, also one that was made before this window opened."""

import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gimbal.errors import InputError
from gimbal.recording import layout
from gimbal.recording.disk import default_folder
from gimbal.rig import Rig


def latest_recording(folders: Iterable[Path], rigs: Iterable[str]) -> Path:
    """In these folders, or those that these rigs record in."""
    folders, started = list(folders), {}
    for name in rigs:
        with suppress(InputError, OSError):
            folders.append(default_folder(Rig.load(name)))
    for manifest in {path for folder in folders for path in folder.glob(f"*/{layout.MANIFEST}")}:
        with suppress(OSError, ValueError, KeyError):
            started[manifest.parent] = str(tomllib.loads(manifest.read_text("utf-8-sig"))["started"])
    if not started:
        raise InputError(f"There is no recording in {' or '.join(dict.fromkeys(map(str, folders)))}.")
    return max(started, key=started.__getitem__)
