"""From how the picture moves with each axis to the rig file's axis signs, mirroring and roll.

Motion alone leaves four answers that track equally well: a reversed axis looks like a mirrored picture, and two
reversed axes like a camera turned over. Whether the picture is mirrored, and which way is up, pick one of them.
"""

import math
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from drivers import Frame
from gimbal.geometry import wrap
from gimbal.rig import Rig
from gimbal.safety.gate import AXES
from tracker.bayer import to_bgr

Side = Literal["top", "bottom", "left", "right"]
SIDES: dict[Side, tuple[float, float]] = {"top": (0, -1), "bottom": (0, 1), "left": (-1, 0), "right": (1, 0)}
_CLEARLY = 0.5  # cosine: within 60° of a side


class Orientation(NamedTuple):
    roll: float
    mirrored: bool
    flips: tuple[bool, bool] = (False, False)  # each axis counts the other way from what the rig file says

    @classmethod
    def of(cls, right: np.ndarray, up: np.ndarray, flips: tuple[bool, bool] = (False, False)) -> "Orientation":
        """`right` and `up` are the ways that the camera's aim moves across the picture as each angle grows."""
        right, up = (-way if flip else way for way, flip in zip((right, up), flips, strict=True))
        mirrored = bool(right[0] * up[1] - right[1] * up[0] > 0)
        return cls(wrap(math.degrees(math.atan2(up[0] if mirrored else -up[0], -up[1]))), mirrored, flips)


def orient(
    rig: Rig, right: np.ndarray, up: np.ndarray, picture: Frame, mirrored: bool | None, top: Side | None
) -> tuple[Orientation, list[str]]:
    """The answer, and remarks on how it was chosen."""
    upward, source = _upward(rig, up, picture, top)
    flip_pitch = bool(upward @ up < 0)
    wanted = rig.camera.mirrored if mirrored is None else mirrored
    flips = (Orientation.of(right, up, (False, flip_pitch)).mirrored != wanted, flip_pitch)
    remarks = []
    if any(flips) and (rig.keep_out or rig.alignment):
        remarks.append(
            "An axis seems to be reversed, but the keep-outs or the alignment rest on the present signs, so those "
            "were kept. Tracking is right either way. To change the signs, remove both and calibrate again."
        )
        return Orientation.of(right, up), remarks
    if flip_pitch:
        remarks.append(f"Pitch ran downwards, going by {source}. If that is wrong, say which side is up with --up.")
    if flips[0] != flip_pitch and mirrored is None:
        remarks.append(
            "A reversed axis and a mirrored picture look alike, and the axis was taken to be reversed. "
            f"If writing reads {'forwards' if wanted else 'backwards'} in the picture, "
            f"calibrate with --{'not-' * wanted}mirrored."
        )
    return Orientation.of(right, up, flips), remarks


def flipped_axes(rig: Rig, flips: tuple[bool, bool]) -> tuple[dict[str, Any], list[str]]:
    """The keys that change when these axes change sign, and remarks.

    Limits may have been written in the old signs or in the intended ones, so only what both readings allow is kept.
    """
    values: dict[str, Any] = {}
    remarks = []
    presets = {name: list(angles) for name, angles in rig.presets.items()}
    for index, (name, axis) in enumerate(zip(AXES, rig.head.axes, strict=True)):
        values[f"head.{name}.reversed"] = axis.reversed != flips[index]
        if not flips[index]:
            continue
        low, high = axis.travel
        both = min(-low, high)
        low, high = (-both, both) if both > 0 else (-high, -low)
        if (low, high) != axis.travel:
            values[f"head.{name}.limits"] = [low, high]
            remarks.append(f"The {name} limits are now [{low:g}, {high:g}], as its sign changed. Check and widen them.")
        for angles in presets.values():
            angles[index] = min(max(-angles[index] + 0.0, low), high)
    if presets != {name: list(angles) for name, angles in rig.presets.items()}:
        values["presets"] = presets
        remarks.append("The presets were put into the new signs, within the limits.")
    return values, remarks


def _upward(rig: Rig, up: np.ndarray, picture: Frame, top: Side | None) -> tuple[np.ndarray, str]:
    """Roughly which way in the picture is up in the world, and how that is known."""
    if top:
        return np.array(SIDES[top]), "the side that you named"
    if abs(bluer := _sky_contrast(picture, up)) > 0.2:
        return up * bluer, "the blue sky"
    roll, mirror = math.radians(rig.camera.roll), -1 if rig.camera.mirrored else 1
    stated = np.array([-mirror * math.sin(roll), -math.cos(roll)])
    return (stated if abs(stated @ up) > _CLEARLY else up), "the roll in the rig file"


def _sky_contrast(picture: Frame, way: np.ndarray) -> float:
    """The share of blue sky on this side of the picture; negative if it is on the other; 0 if on both or neither."""
    image = to_bgr(picture.image, picture.bayer)
    blue, green, red = np.moveaxis(cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA).astype(int), 2, 0)
    sky = (blue > 150) & (blue > green) & (blue > red + 30)
    rows, columns = np.indices(sky.shape) / 63 - 0.5
    position = columns * way[0] + rows * way[1]
    ahead, behind = float(sky[position > 0.2].mean()), float(sky[position < -0.2].mean())
    return ahead - behind if min(ahead, behind) < 0.05 else 0.0
