"""Trained weights on disk: safetensors, with a kind, a format version, a checksum and free-form details."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from gimbal.errors import InputError
from gimbal.storage.files import write_atomically

VERSION = 1
MAX_BYTES = 2_000_000_000


def save(path: Path, kind: str, tensors: Mapping[str, np.ndarray], details: Mapping[str, Any]) -> None:
    arrays = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    text = json.dumps(details)
    header = {"kind": kind, "version": str(VERSION), "details": text, "sha256": _checksum(arrays, text)}
    write_atomically(path, safetensors.numpy.save(arrays, header))


def load(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES / 1e9:.0f} GB for weights")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("kind") != kind:
                raise InputError(f"{path}: holds {header.get('kind', 'foreign')} weights; expected {kind}")
            if header.get("version") != str(VERSION):
                raise InputError(f"{path}: format version {header.get('version')} needs a newer release of Gimbal")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
    except safetensors.SafetensorError:
        raise InputError(f"{path}: damaged, or not a safetensors file") from None
    if header.get("sha256") != _checksum(arrays, header.get("details", "")):
        raise InputError(f"{path}: damaged (its checksum does not match)")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path}: holds NaN or infinite weights")
    return arrays, json.loads(header["details"])


def _checksum(arrays: Mapping[str, np.ndarray], details: str) -> str:
    digest = hashlib.sha256(details.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.shape}{array.dtype}".encode() + array.tobytes())
    return digest.hexdigest()
