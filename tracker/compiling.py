"""numba's compiler, with a cache that notices an edit to anything that a function imports."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit

Function = TypeVar("Function", bound=Callable[..., Any])
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


def compiled_with(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        dispatcher = njit(error_model="numpy", **options)(function)
        if config.DISABLE_JIT:
            return cast(Function, dispatcher)
        with suppress(RuntimeError):  # a read-only install whose user has no home compiles at every start
            dispatcher.enable_caching()
            # numba goes by the function's own file, though it also compiles in the constants and callees of others.
            dispatcher._cache._cache_file._source_stamp = _stamp(function.__module__)
        return cast(Function, dispatcher)

    return decorate


def compiled(function: Function) -> Function:
    return compiled_with()(function)


@cache
def _stamp(module: str) -> bytes:
    """A digest of the module's source, and of all in its own package and in this one that it imports."""
    root = Path(str(sys.modules[module].__file__)).parents[module.count(".")]
    ours, digest, names = (module.partition(".")[0], __package__), hashlib.sha256(), [module]
    for name in names:
        path = root / f"{name.replace('.', '/')}.py"
        source = path.read_bytes() if path.is_file() else b""
        digest.update(name.encode() + source)
        for home, imported in _IMPORT.findall(source):
            parts = [home.decode(), *(f"{home.decode()}.{part.decode()}" for part in re.findall(rb"\w+", imported))]
            names += [part for part in parts if part.partition(".")[0] in ours and part not in names]
    return digest.digest()
