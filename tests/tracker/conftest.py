import cv2
import numpy as np
import pytest

from tracker import Box

WIDTH, HEIGHT = 480, 360
KINDS = "glider", "crate", "canopy", "ball", "rocket", "flame", "smoke"
DARK, PALE, ORANGE = (45, 40, 40, 255), (220, 220, 220, 255), (30, 110, 240, 255)


def _sprite(kind):
    """Premultiplied BGRA, 128 px across, and the size of its centred outline as a share of that."""
    image = np.zeros((128, 128, 4), np.uint8)
    if kind == "glider":
        cv2.fillPoly(image, [np.array([(4, 70), (64, 52), (123, 70), (64, 66)])], DARK)
        cv2.ellipse(image, (64, 64), (15, 32), 0, 0, 360, DARK, -1)
        cv2.circle(image, (64, 52), 10, ORANGE, -1)
        cv2.rectangle(image, (40, 86), (88, 95), PALE, -1)
    elif kind == "crate":
        cv2.rectangle(image, (4, 4), (123, 123), (30, 60, 90, 255), -1)
        cv2.rectangle(image, (4, 50), (123, 70), ORANGE, -1)
    elif kind == "canopy":
        cv2.ellipse(image, (64, 94), (60, 60), 0, 180, 360, ORANGE, -1)
        cv2.ellipse(image, (64, 94), (22, 60), 0, 180, 360, PALE, -1)
    elif kind == "rocket":
        cv2.fillPoly(image, [np.array([(64, 4), (70, 24), (70, 104), (77, 123), (51, 123), (58, 104), (58, 24)])], DARK)
        cv2.rectangle(image, (58, 40), (70, 70), PALE, -1)
    elif kind == "flame":
        cv2.ellipse(image, (64, 64), (14, 60), 0, 0, 360, (170, 235, 255, 255), -1)
    elif kind == "smoke":
        cv2.circle(image, (64, 64), 50, (150, 150, 150, 160), -1)
        image = cv2.GaussianBlur(image, (0, 0), 8)
    else:
        cv2.circle(image, (64, 64), 60, DARK, -1)
    return image.astype(np.float32), np.array(cv2.boundingRect(image[..., 3].copy())[2:]) / 128


class Stage:
    """A world of sky, trees and ground, seen through a camera that can pan. It shares no code with the training set."""

    def __init__(self):
        self.rng = np.random.default_rng(5)
        self.sprites = {kind: _sprite(kind) for kind in KINDS}
        shape = (1500, 1400)

        def texture(cell):
            coarse = self.rng.standard_normal((shape[0] // cell, shape[1] // cell), np.float32)
            return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)[..., None]

        rows = np.arange(shape[0])[:, None, None]
        sky = np.array([225, 185, 150]) + np.clip(texture(70) + 0.3 * texture(14), 0, 2) * np.array([8, 22, 36])
        trees = np.array([70, 105, 75]) + 14 * texture(6) + 10 * texture(20)
        ground = np.array([95, 150, 150]) + 9 * texture(4) + 8 * texture(30)
        world = np.where(rows < 1000 + 12 * texture(12), sky, np.where(rows < 1120, trees, ground))
        self.world = np.clip(world, 0, 255).astype(np.uint8)
        self.noise = self.rng.integers(0, 6, (HEIGHT + 64, WIDTH + 64, 3), np.uint8)

    def frame(self, *things, pan=(100, 100), gain=1.0, blur=0, cover=None):
        """Each thing is (kind, centre, width[, degrees]). `pan` is the frame's corner in the world."""
        image = cv2.getRectSubPix(self.world, (WIDTH, HEIGHT), (pan[0] + (WIDTH - 1) / 2, pan[1] + (HEIGHT - 1) / 2))
        for thing in things:
            self._draw(image, *thing)
        if cover:
            image[:, max(int(cover[0]), 0) : max(int(cover[1]), 0)] = (60, 80, 70)
        if blur:
            image = cv2.blur(image, (blur, 1))
        top, left = self.rng.integers(0, 64, 2)
        return cv2.addWeighted(image, gain, self.noise[top : top + HEIGHT, left : left + WIDTH], 1, 0)

    def _draw(self, image, kind, centre, width, degrees=0.0):
        sprite, outline = self.sprites[kind]
        zoom = width / (128 * outline[0])
        reach = int(100 * zoom) + 4
        (left, top), (right, bottom) = np.clip(np.add(centre, [[-reach], [reach]]), 0, (WIDTH, HEIGHT)).astype(int)
        if right > left and bottom > top:
            padded = np.pad(sprite, [(32, 32), (32, 32), (0, 0)])
            soft = cv2.blur(padded, (2 * int(0.7 / zoom) + 1,) * 2)
            matrix = cv2.getRotationMatrix2D((95.5, 95.5), degrees, zoom)
            matrix[:, 2] += np.subtract(centre, (left + 96, top + 96))
            layer = cv2.warpAffine(cv2.blur(soft, (2 * int(0.7 / zoom) + 1,) * 2), matrix, (right - left, bottom - top))
            under = image[top:bottom, left:right]
            under[:] = np.clip(under * (1 - layer[..., 3:] / 255) + layer[..., :3], 0, 255)

    def box(self, kind, centre, width, _degrees=0.0):
        outline = self.sprites[kind][1]
        return Box.around(centre, outline / outline[0] * width)

    @staticmethod
    def mosaic(image, pattern):
        raw = np.empty(image.shape[:2], np.uint8)
        for (row, column), letter in zip(np.ndindex(2, 2), pattern, strict=True):
            raw[row::2, column::2] = image[row::2, column::2, "bgr".index(letter)]
        return raw


@pytest.fixture(scope="session")
def _stage():
    return Stage()


@pytest.fixture
def stage(_stage):
    _stage.rng = np.random.default_rng(1)
    return _stage
