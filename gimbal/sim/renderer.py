"""One camera's picture of a scenario, given the time and the way that the camera faces."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from drivers.specs import CameraSpec
from gimbal.sim import raster
from gimbal.sim.flaws import Flaws
from gimbal.sim.landscape import clouds, landscape
from gimbal.sim.models import posed
from gimbal.sim.scenario import Scenario
from gimbal.sim.sprites import Sprite
from gimbal.sim_table import SimSettings

_FULL_DETAIL_PIXELS = 1_100_000  # larger frames, and mosaics, get their background at half resolution
_NOISE_LENGTH, _NOISE_UNIT = 1 << 18, 24
_NEAREST = 0.05  # cosine of the angle off axis beyond which an object is not drawn
_SETTLING = 0.05  # attitude follows the path over this many seconds either side
_SMOKE_S = 1.5  # how long a motor smokes after it burns out
_NO_COVER = np.zeros((0, 0), np.uint32)


@dataclass(frozen=True)
class Exposure:
    time: float  # in the scenario, at mid-exposure
    seconds: float
    axes: np.ndarray  # rows: the directions of the image's x, its y and the optical axis
    closing_axes: np.ndarray  # the same as the shutter closes
    brightness: float = 1.0
    noise: float = 0.0  # grey levels RMS
    index: int = 0
    readout: float = 0.0  # exposures from the top row's to the bottom row's
    zoom: float = 1.0  # the focal length, over the renderer's
    defocus_px: float = 0.0

    def at_row(self, share: float) -> "Exposure":
        """For the row that is this share of the height below the middle."""
        later = share * self.readout
        turn = 2 * later * (self.closing_axes - self.axes)
        return replace(
            self,
            time=self.time + later * self.seconds,
            axes=self.axes + turn,
            closing_axes=self.closing_axes + turn,
            readout=0.0,
        )


class Renderer:
    def __init__(self, scenario: Scenario, spec: CameraSpec, focal_px: float, sim: SimSettings, seed: int) -> None:
        self._flaws, self._cloud_drift = Flaws(spec, sim, seed), sim.cloud_drift
        # A mosaic cannot be warped, so then it is taken from a colour picture.
        warped = (sim.shimmer_px or sim.distortion) and spec.pixel_format not in ("bgr", "mono")
        self._late_mosaic = spec.pixel_format if warped else ""
        spec = spec.model_copy(update={"pixel_format": "bgr"}) if warped else spec
        self._scenario, self._spec, self._blur, self._seed = scenario, spec, sim.blur_px, seed
        self._lens = np.array([[focal_px, 0, spec.width / 2], [0, focal_px, spec.height / 2], [0, 0, 1]])
        self._bayer = spec.pixel_format not in ("bgr", "mono")
        self._shrink = 2 if self._bayer or spec.width * spec.height > _FULL_DETAIL_PIXELS else 1
        rows, columns = (math.ceil(side / self._shrink / raster.CELL) * raster.CELL for side in self._shape)
        self._canvas = np.zeros((rows, columns), np.uint32)
        self._sky = np.zeros((rows // raster.SKY_CELL, columns // raster.SKY_CELL), np.uint32)
        pixels_per_degree = math.radians(focal_px) / self._shrink
        self._land = landscape(scenario.scene, pixels_per_degree)
        self._clouds = clouds(round(min(45 / pixels_per_degree, 8)))
        self._cloud_shift = int(np.random.default_rng(seed).integers(raster.CLOUD_TEXELS**2))
        self._cloud_threshold = 2.0 - 4.4 * scenario.scene.clouds if scenario.scene.clouds else 99.0
        if self._bayer:
            self._tile = np.array(["bgr".index(colour) for colour in spec.pixel_format]).reshape(2, 2)
            self._response = np.eye(3)[self._tile][:, :, None].copy()
        else:
            mix = np.eye(3) if spec.pixel_format == "bgr" else [[0.114, 0.587, 0.299]]
            self._response = np.tile(mix, (2, 2, 1, 1))
        self._warm_up()

    def _warm_up(self) -> None:
        """Otherwise the video would stand still for the compiler when an object first comes into view."""
        ahead, still = np.array([0.0, 0.0, 1e4]), np.zeros(3)
        for thing in list(self._scenario.objects.values())[:1]:
            scratch = np.zeros((8, 8, self._response.shape[2]), np.uint8)
            Sprite.of(posed(thing, 0.0, still, still), ahead, np.eye(3)).draw(
                scratch, self._response, self._blur, (0.0, 0.0), _NO_COVER
            )

    @property
    def _shape(self) -> tuple[int, int]:
        return self._spec.height, self._spec.width

    def _lens_at(self, exposure: Exposure) -> np.ndarray:
        return self._lens * (exposure.zoom, exposure.zoom, 1)

    def render(self, exposure: Exposure) -> np.ndarray:
        self._paint_background(exposure)
        image = self._developed()
        seen = [self._moving_sprite(name, exposure) for name in self._scenario.objects]
        for sprite, smear, behind_trees in sorted(filter(None, seen), key=lambda entry: -entry[0].distance):
            cover = self._canvas if behind_trees else _NO_COVER
            sprite.draw(image.reshape(*self._shape, -1), self._response, self._blur, smear, cover)
        if exposure.defocus_px and not self._bayer:
            image = cv2.GaussianBlur(image, (0, 0), exposure.defocus_px)
        image = self._flaws.through_optics(image)
        if self._late_mosaic:
            colours, image = image, np.empty(self._shape, np.uint8)
            for n, colour in enumerate(self._late_mosaic):
                image[n // 2 :: 2, n % 2 :: 2] = colours[n // 2 :: 2, n % 2 :: 2, "bgr".index(colour)]
        brightness = exposure.brightness * self._flaws.gain_for(image, exposure.brightness)
        starts = np.random.default_rng((self._seed, exposure.index)).integers(_NOISE_LENGTH, size=len(image))
        gain, noise_gain = round(256 * brightness), round(256 * exposure.noise / _NOISE_UNIT)
        raster.read_out(image.reshape(len(image), -1), _noise(), starts, gain, noise_gain)
        return self._flaws.delivered(image)

    def sprite(self, name: str, time: float, axes: np.ndarray, zoom: float = 1.0) -> Sprite | None:
        """None for what is behind the camera."""
        seen = self._moving_sprite(name, Exposure(time, 0.0, axes, axes, zoom=zoom), even_if_carried=True)
        return seen and seen[0]

    def hidden(self, name: str, time: float) -> bool:
        """Whether the object's centre is behind a tree, or still inside its carrier."""
        if self._carried(name, time):
            return True
        if self._land is None or not self._scenario.objects[name].behind_trees:
            return False
        return self._land.cover(*self._scenario.angles(time, name)[0]) > 0.5

    def _carried(self, name: str, time: float) -> bool:
        flight = self._scenario.objects[name].ballistic
        return flight is not None and flight.carrier is not None and time < flight.release_s

    def _moving_sprite(
        self, name: str, exposure: Exposure, even_if_carried: bool = False
    ) -> tuple[Sprite, tuple[float, float], bool] | None:
        """The object, how far it moves in the image while the shutter is open, and whether trees hide it."""
        if self._carried(name, exposure.time) and not even_if_carried:
            return None
        lean_time = max(exposure.time, _SETTLING)
        times = (exposure.time, exposure.time + exposure.seconds / 2, lean_time - _SETTLING, lean_time)
        position, closing, before, middle, after = self._scenario.positions((*times, lean_time + _SETTLING), name)
        if min(exposure.axes[2] @ position, exposure.closing_axes[2] @ closing) <= _NEAREST * math.hypot(*position):
            return None
        thing, lens = self._scenario.objects[name], self._lens_at(exposure)
        velocity, acceleration = (after - before) / (2 * _SETTLING), (after - 2 * middle + before) / _SETTLING**2
        sprite = Sprite.of(posed(thing, exposure.time, velocity, acceleration), position, lens @ exposure.axes)
        if exposure.readout:
            row = min(max(sprite.centre[1] / self._spec.height - 0.5, -0.5), 0.5)
            return self._moving_sprite(name, exposure.at_row(row), even_if_carried)
        x, y, depth = (lens @ exposure.closing_axes @ closing).tolist()
        return sprite, (2 * (x / depth - sprite.centre[0]), 2 * (y / depth - sprite.centre[1])), thing.behind_trees

    def _paint_background(self, exposure: Exposure) -> None:
        lens = self._lens_at(exposure)
        rays = exposure.axes.T @ np.linalg.inv(lens) * (self._shrink, self._shrink, 1)
        if exposure.readout:  # each row looks where the camera had turned to by then
            turn = (exposure.at_row(1.0).axes - exposure.axes)[2]
            rays = rays + np.outer(turn, (0, self._shrink / self._spec.height, -0.5))
        canvas, drift = _channels(self._canvas), math.radians(self._cloud_drift * exposure.time)
        windward = np.array([[math.cos(drift), -math.sin(drift), 0], [math.sin(drift), math.cos(drift), 0], [0, 0, 1]])
        raster.paint_sky(self._sky, windward @ rays, self._clouds, self._cloud_threshold, self._cloud_shift)
        cv2.resize(_channels(self._sky), self._canvas.shape[::-1], dst=canvas)
        if land := self._land:
            raster.paint_land(self._canvas, rays, land.texels, land.skyline, land.scale, land.top, land.tile)
        for name in self._scenario.objects:
            if len(puffs := self._smoke(name, exposure)):
                raster.stamp(canvas, puffs)
        # A slew smears the scenery. Odd lengths keep it in place.
        slew = np.abs(exposure.closing_axes[:2] @ exposure.axes[2]) * lens[0, 0] / self._shrink
        across, down = (2 * min(int(half), 50) + 1 for half in slew)
        if across * down > 1:
            cv2.blur(canvas, (across, down), dst=canvas)

    def _smoke(self, name: str, exposure: Exposure) -> np.ndarray:
        thing = self._scenario.objects[name]
        flight = thing.ballistic
        if flight is None or not flight.burn_s or exposure.time <= flight.release_s:
            return np.empty(0)
        births = flight.release_s + (flight.burn_s + _SMOKE_S) * np.linspace(0.02, 1, 500) ** 0.6
        births = births[(births < exposure.time - 0.03) & (births > exposure.time - 8)]
        age = exposure.time - births
        wander = np.sin(births[:, None] * (37, 53, 71)) * 0.06 * thing.size + 0.3 * np.array(flight.wind)
        places = self._scenario.positions(births, name) + wander * age[:, None] - (0, 0, 0.5 * thing.size)
        lens = self._lens_at(exposure)
        x, y, depth = lens @ exposure.axes @ places.T / [[self._shrink], [self._shrink], [1]]
        puffs = np.full((len(age), 8), 226.0)
        scale = 1 / np.maximum(depth, thing.size)
        puffs[:, 0], puffs[:, 1] = x * scale, y * scale
        puffs[:, 2] = puffs[:, 3] = thing.size * (0.14 + 0.2 * np.sqrt(age)) * lens[0, 0] / self._shrink * scale
        puffs[:, 7] = (
            0.55 * (1 - age / 8) ** 3 * np.minimum((flight.release_s + flight.burn_s - births) / _SMOKE_S + 1, 1)
        )
        return puffs[depth > 10 * thing.size]

    def _developed(self) -> np.ndarray:
        """The canvas as a new image of the camera's size and format."""
        rows, columns = (math.ceil(side / self._shrink) for side in self._shape)
        image: np.ndarray
        if self._bayer:
            image = np.empty((self._spec.height, 2 * columns), np.uint8)
            raster.mosaic(image.view(np.uint16), self._canvas, self._tile)
        else:
            code = cv2.COLOR_BGRA2BGR if self._spec.pixel_format == "bgr" else cv2.COLOR_BGRA2GRAY
            image = cv2.cvtColor(_channels(self._canvas)[:rows, :columns], code)
            if self._shrink > 1:
                image = cv2.resize(image, None, fx=self._shrink, fy=self._shrink)
        return np.ascontiguousarray(image[: self._spec.height, : self._spec.width])


def _channels(words: np.ndarray) -> np.ndarray:
    return words.view(np.uint8).reshape(*words.shape, 4)


@lru_cache(maxsize=1)
def _noise() -> np.ndarray:
    normal = np.random.default_rng(0).standard_normal(_NOISE_LENGTH + 3 * 8192, np.float32)
    return np.clip(np.rint(normal * _NOISE_UNIT), -127, 127).astype(np.int8)
