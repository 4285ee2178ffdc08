"""Scenario files: the scenery, the objects, how they move, and which one should be followed when."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from drivers.specs import Settings
from gimbal.errors import InputError
from gimbal.sim.paths import GROUND, Ballistic, Flight, Line, Point, Seconds, Shuttle, Sway, Waypoints
from gimbal.sim_table import SimCue
from gimbal.storage import toml_file
from gimbal.storage.files import file_or_shipped

VERSION = 1
Level = Annotated[int, Field(ge=0, le=255)]
Model = Literal["multirotor", "aircraft", "rocket", "load", "ball", "mast"]


class TallTree(Settings):
    """In degrees, as the camera sees it."""

    azimuth: float
    height: float = Field(ge=1, le=7.5)
    width: float = Field(ge=0.2, le=20)


class Photo(Settings):
    file: Path
    width: float = Field(default=60, ge=1, le=180)  # degrees that it spans
    pitch: float = Field(default=0, ge=-45, le=45)  # of its centre


class Scene(Settings):
    clouds: float = Field(default=0.45, ge=0, le=1)
    landscape: Literal["trees", "town", "none"] = "trees"
    tall_trees: tuple[TallTree, ...] = Field(default=(), max_length=32)
    photo: Photo | None = None  # takes the landscape's place


class SceneObject(Settings):
    model: Model
    size: float = Field(ge=0.001, le=1000)  # metres, its longest side
    colour: tuple[Level, Level, Level] | None = None  # red, green, blue
    canopy_size: float = Field(default=5, gt=0, le=1000)
    follow_from_s: Seconds | None = None  # the first object is followed until another takes over
    behind_trees: bool = False

    line: Line | None = None
    shuttle: Shuttle | None = None
    waypoints: Waypoints | None = None
    ballistic: Ballistic | None = None
    flight: Flight | None = None
    sway: tuple[Sway, ...] = Field(default=(), max_length=32)

    @model_validator(mode="after")
    def _one_path(self) -> Self:
        if sum(bool(path) for path in (self.line, self.shuttle, self.waypoints, self.ballistic, self.flight)) != 1:
            raise ValueError("give exactly one of line, shuttle, waypoints, ballistic and flight")
        return self


class Scenario(Settings):
    version: Literal[1] = 1
    name: str = ""
    description: str = ""
    seconds: float = Field(gt=0, le=1e6)
    offset: tuple[float, float] = (0.0, 0.0)  # degrees right of and above the target that the head starts
    viewpoint: Point = (0.0, 0.0, 0.0)  # of a second station, from the usual one
    scene: Scene = Scene()
    cue: SimCue | None = None
    objects: dict[str, SceneObject] = Field(min_length=1, max_length=64)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a scenario file, or the shipped scenario of that name."""
        file = file_or_shipped(path, "scenarios")
        scenario = toml_file.load(file, cls, VERSION)
        values: dict[str, Any] = {"name": scenario.name or file.stem}
        named = {"scene.photo": scenario.scene.photo, "cue.path": scenario.cue and scenario.cue.path} | {
            f"objects.{name}.flight": thing.flight for name, thing in scenario.objects.items()
        }
        for key, table in named.items():
            if table:
                values[f"{key}.file"] = file.resolve().parent / table.file.expanduser()
        scenario = scenario.changed(values)
        for thing in scenario.objects.values():
            if thing.flight:
                thing.flight.positions(np.zeros(1))  # a bad file is refused now, and the first frame is not held up
        return scenario

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        earlier: list[str] = []
        for name, thing in self.objects.items():
            if thing.ballistic and thing.ballistic.carrier not in (None, *earlier):
                raise ValueError(f"objects.{name}.ballistic.carrier must name an object that is listed before it")
            if thing.behind_trees and self.scene.photo:
                raise ValueError(f"objects.{name}.behind_trees: a photo would hide it all the time")
            earlier.append(name)
        return self

    def changed(self, values: dict[str, Any]) -> Self:
        """A validated copy with some dotted keys set, such as `{"objects.uav.size": 0.3}`."""
        table = toml_file.set_dotted(self.model_dump(), values)
        return toml_file.validate(table, type(self), self.name or "scenario")

    def seen_from(self, point: Point) -> Self:
        """The same scenario from a camera that stands this far right of, ahead of and above the usual one."""
        return self.changed({"viewpoint": point})

    def at_speed(self, speed: float) -> Self:
        """The same scenario with its first object cruising at this many m/s."""
        name, thing = next(iter(self.objects.items()))
        if thing.shuttle is None:
            raise InputError(f"{self.name}: only a shuttle path has a speed to set, and {name} does not fly one")
        return self.changed({f"objects.{name}.shuttle.speed": speed})

    @property
    def handovers(self) -> list[tuple[float, str]]:
        """From when each object should be followed, in order of time."""
        first, *others = self.objects
        later = [(start, name) for name in others if (start := self.objects[name].follow_from_s) is not None]
        return [(0.0, first), *sorted(later)]

    def followed(self, time: float) -> str:
        return [name for start, name in self.handovers if start <= max(time, 0.0)][-1]

    def positions(self, times: ArrayLike, name: str | None = None) -> np.ndarray:
        """Metres right, ahead and up, one row a time: of the named object, or of whichever should be followed."""
        seconds = np.maximum(np.atleast_1d(np.asarray(times, dtype=float)), 0.0)
        if name is not None:
            return self._positions_of(self.objects[name], seconds) - self.viewpoint
        result = np.empty((len(seconds), 3))
        for start, followed in self.handovers:
            result[seconds >= start] = self._positions_of(self.objects[followed], seconds[seconds >= start])
        return result - self.viewpoint

    def angles(self, times: ArrayLike, name: str | None = None) -> np.ndarray:
        """The same as unwrapped azimuth and pitch."""
        right, ahead, up = self.positions(times, name).T
        return np.degrees([np.unwrap(np.arctan2(right, ahead)), np.arctan2(up, np.hypot(right, ahead))]).T

    def _positions_of(self, thing: SceneObject, times: np.ndarray) -> np.ndarray:
        path = thing.line or thing.shuttle or thing.waypoints or thing.flight
        result = path.positions(times) if path else self._thrown(thing, times)
        for sway in thing.sway:
            result += sway.offsets(times)
        return result

    def _thrown(self, thing: SceneObject, times: np.ndarray) -> np.ndarray:
        path = thing.ballistic
        assert path is not None
        floor = GROUND + (thing.size if path.canopy_s is None else thing.size + thing.canopy_size) / 2
        if path.pad:
            return path.positions_after(times, path.pad, (0.0, 0.0, 0.0), floor)
        carrier = self.objects[path.carrier or ""]
        carried = self._positions_of(carrier, np.append(times, [path.release_s, path.release_s + 1e-3]))
        start, velocity = carried[-2], (carried[-1] - carried[-2]) / 1e-3
        falling = path.positions_after(times, tuple(start), tuple(velocity), floor)
        return np.where((times < path.release_s)[:, None], carried[:-2], falling)
