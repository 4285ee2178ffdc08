"""Finding the files that ship with the product, and writing users' files without risk to them."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.resources import files
from pathlib import Path

from gimbal.errors import InputError
from gimbal.platform.scratch import removed_after


def shipped(*parts: str) -> Path:
    return Path(str(files("gimbal.data").joinpath(*parts)))


def shipped_names(folder: str) -> list[str]:
    return sorted(path.stem for path in shipped(folder).glob("*.toml"))


def file_or_shipped(name: str | Path, folder: str) -> Path:
    """The user's file if there is one, otherwise the shipped TOML file of that name."""
    if Path(name).is_file():
        return Path(name)
    if str(name).lower() in shipped_names(folder):
        return shipped(folder, f"{str(name).lower()}.toml")
    raise InputError(f"{name}: no such file, nor one of the shipped {folder} ({', '.join(shipped_names(folder))})")


def full_path(path: Path) -> Path:
    """Expands `~` as a shell does, which leaves `~name` alone if there is no such user."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 - Path's own raises


def read_text(path: Path, max_bytes: int) -> str:
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path}: {size / 1e6:,.1f} MB is over the limit of {max_bytes / 1e6:,.0f} MB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it again with UTF-8 as the encoding")
    return text


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` on success, so a crash never leaves half a file."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: exists and is not an ordinary file")
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    with removed_after(scratch):
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


def growing(path: Path) -> AbstractContextManager[Path]:
    """For output that is of use even if cut off: written in place, unless a whole file is there to be kept."""
    return replacing(path) if path.is_file() and path.stat().st_size else nullcontext(path)


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_existing(path: Path | None, force: bool, inputs: Iterable[Path | None] = ()) -> None:
    """An output never replaces one of the command's inputs, nor another file unless the user insists."""
    if path is None or not path.exists():
        return
    if any(source and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path}: this is also an input; choose another name for the output")
    if path.stat().st_size and not force:
        raise InputError(f"{path}: already exists; choose another name, or pass --force to replace it")
