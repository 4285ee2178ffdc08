"""The names that commands offer. Nothing heavy is imported here."""

from enum import StrEnum


class Recipe(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


class Part(StrEnum):
    FOLLOWING = "following"
    TRAJECTORY = "trajectory"

    @property
    def weights_kind(self) -> str:
        return f"uav-{self}"


DEFAULT_STEPS = {
    (Part.FOLLOWING, Recipe.DEFAULT): 48_000,
    (Part.FOLLOWING, Recipe.PAPER): 40_000,
    (Part.TRAJECTORY, Recipe.DEFAULT): 12_000_000,
    (Part.TRAJECTORY, Recipe.PAPER): 12_000_000,
}
