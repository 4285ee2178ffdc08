"""Finding and reading the weights of a trained flight controller."""

from pathlib import Path
from typing import Any

from gimbal import weights
from gimbal.storage.files import shipped
from gimbal.uav.networks import Tensors
from gimbal.uav.recipes import Part, Recipe


def load_trained(part: Part, source: Recipe | Path) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and details in a user's file, or in the one that ships for a recipe."""
    path = source if isinstance(source, Path) else shipped("uav", f"{part}-{source}.safetensors")
    return weights.load(path, part.weights_kind)
