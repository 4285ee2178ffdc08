"""Pre-trains the locator on pictures labelled with the target's true pixel."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import nn

from gimbal.uav.arrays import Array
from gimbal.uav.following.camera import IMAGE_SIZE, Camera, ground_point
from gimbal.uav.following.ground import training_grounds
from gimbal.uav.following.locator import CELL, REACH, cell_centres, cells_of
from gimbal.uav.following.world import ALTITUDE
from gimbal.uav.training import TrainingRun, descend, set_learning_rate

_CROP = 32  # the net is all convolutions, so small crops teach it as well as whole pictures, 14 times as cheaply
_BATCH = 48
_LEARNING_RATE = 6e-3


def new_locator() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(3 * CELL**2, 32, 1),
        nn.ReLU(),
        nn.Conv2d(32, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 3, 3, padding=1),
    )


def _labelled_crops(pictures: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """From each picture, one crop round the target and one from anywhere, with the target's pixel in each."""
    camera = Camera(rng)
    grounds = training_grounds(max(4, pictures // 60), rng)
    positions = rng.normal([0, 0, ALTITUDE], [10, 10, 0.1], (pictures, 3))
    rotations = Rotation.from_rotvec(rng.normal(0, [0.15, 0.15, 0.05], (pictures, 3))).as_matrix()
    pixels = IMAGE_SIZE * rng.beta(2, 2, (pictures, 2))
    targets = ground_point(pixels, positions, rotations)
    crops, labels = [], []
    for n, pixel in enumerate(pixels):
        image = camera.picture(grounds[n % len(grounds)], positions[n], rotations[n], targets[n])
        for corner in (pixel - rng.uniform(0.3, 0.7, 2) * _CROP, rng.uniform(0, IMAGE_SIZE - _CROP, 2)):
            left, top = corner.clip(0, IMAGE_SIZE - _CROP).astype(int)
            crops.append(image[top : top + _CROP, left : left + _CROP].copy())
            labels.append(pixel - (left, top))
    return np.array(crops), np.array(labels, np.float32)


def pretrain(locator: nn.Module, updates: int, run: TrainingRun) -> None:
    crops, labels = _labelled_crops(max(_BATCH, 2 * updates), run.rng)
    centres = run.tensor(cell_centres(_CROP))
    optimiser = torch.optim.Adam(locator.parameters(), fused=True)
    for update in range(updates):
        set_learning_rate(optimiser, _LEARNING_RATE * min(1 - update / updates, (update + 1) / 100))
        chosen = run.rng.integers(len(crops), size=_BATCH)
        cells = locator(run.tensor(cells_of(crops[chosen])).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)
        wanted = run.tensor(labels[chosen])[:, None] - centres
        scores, misses = cells[..., 0], CELL * cells[..., 1:] - wanted
        distance = wanted.abs().amax(dim=2)
        on_target, near = distance < CELL / 2 + 0.5, distance < REACH
        # Cells that are near the target but not on it may score what they like.
        detection = nn.functional.softplus(-scores) * on_target + nn.functional.softplus(scores) * ~near
        say = scores.masked_fill(~near, -1e4).softmax(dim=1) * on_target.any(dim=1, keepdim=True)
        position = (say[..., None] * misses).sum(dim=1).abs().sum()
        offsets = (misses.abs().sum(dim=2) * on_target).sum()
        descend(optimiser, (0.5 * detection.sum() + position + 0.1 * offsets) / _BATCH)
        if update % 100 == 0:
            run.report(0, f"pre-training the encoder: {update / updates:.0%}")
