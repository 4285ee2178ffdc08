"""The per-pixel loops that paint the background and read out the sensor.

The canvas holds one 32-bit BGRA word a pixel, where A is how much of it the landscape covers. Loops are split
and cast to 32 bits so that the compiler vectorises them, and two channels share each multiplication.
"""

import math

import numpy as np
from numba import njit
from numpy import int32, uint32

CELL = 16  # landscape coordinates are exact at the corners of cells this wide, and linear between
SKY_CELL = 4
SKYLINE_SHIFT = 5
CLOUD_TEXELS = 1024
_EVEN, _ODD, _HALF = uint32(0x00FF00FF), uint32(0xFF00FF00), uint32(0x00800080)
_HORIZON, _ZENITH = (232.0, 214.0, 194.0), (196.0, 132.0, 78.0)
_CLOUD_SHADE, _CLOUD_LIGHT = (204.0, 186.0, 174.0), (248.0, 246.0, 244.0)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def paint_sky(sky: np.ndarray, rays: np.ndarray, clouds: np.ndarray, threshold: float, shift: float) -> None:
    """One sample for each SKY_CELL² of the canvas. Canvas point (x, y) looks along `rays @ (x, y, 1)`."""
    for row in range(sky.shape[0]):
        for column in range(sky.shape[1]):
            x, y, z = _ray(rays, (column + 0.5) * SKY_CELL, (row + 0.5) * SKY_CELL)
            scale = 1.0 / math.sqrt(x * x + y * y + z * z)
            height = max(z * scale, 0.0)
            # A domed layer, so that clouds flatten towards the horizon without vanishing into it.
            scale *= 0.42 * CLOUD_TEXELS / (height + 0.42)
            u, v = x * scale, y * scale
            density = _cloud(clouds, u + shift, v + 1.618 * shift)
            cover = min(max((density - threshold) * 1.1, 0.0), 1.0)
            light = 0.0
            if cover > 0.0:
                above = _cloud(clouds, 0.988 * u + shift, 0.988 * v + 1.618 * shift)
                light = min(max(0.8 + 0.55 * (density - above) - 0.2 * (density - threshold), 0.0), 1.0)
                cover = cover * cover * (3.0 - 2.0 * cover) * min(0.15 + 7.0 * height, 0.96)
            haze = 0.45 * (1.0 - height) ** 2 + 0.55 * (1.0 - height) ** 12
            word = 0
            for channel in range(3):
                clear = _ZENITH[channel] + (_HORIZON[channel] - _ZENITH[channel]) * haze
                cloud = _CLOUD_SHADE[channel] + (_CLOUD_LIGHT[channel] - _CLOUD_SHADE[channel]) * light
                word |= int(clear + (cloud - clear) * cover + 0.5) << (8 * channel)
            sky[row, column] = word


@njit(inline="always")
def _ray(rays: np.ndarray, x: float, y: float) -> tuple[float, float, float]:
    return (
        rays[0, 0] * x + rays[0, 1] * y + rays[0, 2],
        rays[1, 0] * x + rays[1, 1] * y + rays[1, 2],
        rays[2, 0] * x + rays[2, 1] * y + rays[2, 2],
    )


@njit(inline="always")
def _cloud(clouds: np.ndarray, u: float, v: float) -> float:
    column, row = math.floor(u), math.floor(v)
    across, down = u - column, v - row
    x, y = uint32(column & (CLOUD_TEXELS - 1)), uint32(row & (CLOUD_TEXELS - 1))
    right, below = uint32(x + 1), uint32(y + 1)
    upper = clouds[y, x] + (clouds[y, right] - clouds[y, x]) * across
    lower = clouds[below, x] + (clouds[below, right] - clouds[below, x]) * across
    return upper + (lower - upper) * down


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def paint_land(
    canvas: np.ndarray, rays: np.ndarray, texels: np.ndarray, skyline: np.ndarray, scale: float, top: float, tile: int
) -> None:
    """Lays a `Landscape` over the sky."""
    height, width = canvas.shape
    period, rows = texels.shape[1] - 1, texels.shape[0] - 1
    corners = np.empty((height // CELL + 1, width // CELL + 1, 2))
    for row in range(corners.shape[0]):
        for column in range(corners.shape[1]):
            x, y, z = _ray(rays, column * CELL + 0.5, row * CELL + 0.5)
            corners[row, column, 0] = math.degrees(math.atan2(x, y)) * scale + period / 2 - 0.5
            corners[row, column, 1] = (top - math.degrees(math.atan2(z, math.sqrt(x * x + y * y)))) * scale - 0.5
    us, vs, found = np.empty(width, int32), np.empty(width, int32), np.empty((4, width), uint32)
    for row in range(height // CELL):
        upper, lower = corners[row], corners[row + 1]
        first, last = width, 0
        for column in range(width // CELL):
            lowest = max(upper[column, 1], upper[column + 1, 1], lower[column, 1], lower[column + 1, 1])
            if lowest >= skyline[(int(upper[column, 0]) & (period - 1)) >> SKYLINE_SHIFT]:
                first, last = min(first, column), column + 1
        for line in range(CELL if last else 0):
            count = (last - first) * CELL
            _texel_positions(us, vs, upper[first : last + 1], lower[first : last + 1], line / CELL, period)
            _fetch(found, texels.ravel(), us, vs, count, period, rows, tile)
            _blend(canvas[row * CELL + line, first * CELL : last * CELL], found, us, vs)


@njit(nogil=True, fastmath=True, error_model="numpy")
def _texel_positions(
    us: np.ndarray, vs: np.ndarray, upper: np.ndarray, lower: np.ndarray, down: float, period: int
) -> None:
    """In 1/16384 of a texel, along one line of a row of cells."""
    last_u, last_v = 0, 0
    for corner in range(len(upper)):
        turn = lower[corner, 0] - upper[corner, 0]
        u = int((upper[corner, 0] + (turn - period * np.rint(turn / period)) * down) * 16384) + 32
        v = int((upper[corner, 1] + (lower[corner, 1] - upper[corner, 1]) * down) * 16384) + 32
        if corner:
            u_step = (((u - last_u + period * 8192) & (period * 16384 - 1)) - period * 8192) // CELL
            v_step = (v - last_v) // CELL
            for n in range(CELL):
                at = uint32((corner - 1) * CELL) + np.uint64(n)
                us[at], vs[at] = last_u + n * u_step, last_v + n * v_step
        last_u, last_v = u, v


@njit(nogil=True)
def _fetch(
    found: np.ndarray, texels: np.ndarray, us: np.ndarray, vs: np.ndarray, count: int, period: int, rows: int, tile: int
) -> None:
    for n in range(count):
        row = max(int32(vs[n] >> 14), int32(0))
        row = min(row, int32(rows - tile + ((row - rows) & (tile - 1))))
        found[0, n] = row * (period + 1) + ((us[n] >> 14) & (period - 1))
    one, stride = np.uint64(1), np.uint64(period + 1)
    for n in range(count):
        at = np.uint64(found[0, n])
        found[0, n], found[1, n] = texels[at], texels[at + one]
        found[2, n], found[3, n] = texels[at + stride], texels[at + stride + one]


@njit(nogil=True)
def _blend(line: np.ndarray, found: np.ndarray, us: np.ndarray, vs: np.ndarray) -> None:
    for n in range(len(line)):
        across, down = uint32((us[n] >> 6) & 255), uint32((vs[n] >> 6) & 255)
        land = _mix(_mix(found[0, n], found[1, n], across), _mix(found[2, n], found[3, n], across), down)
        cover = uint32(land >> uint32(24))
        # The sky's share is rounded down, so that adding the premultiplied land cannot carry into the next channel.
        clear = uint32(uint32(256) - cover - uint32(cover > 0))
        sky = line[n]
        red_blue = uint32((sky & _EVEN) * clear) >> uint32(8) & _EVEN
        line[n] = land + red_blue + (uint32((sky >> uint32(8) & _EVEN) * clear) & _ODD)


@njit(nogil=True)
def _mix(a: uint32, b: uint32, share: uint32) -> uint32:
    """From a towards b by share/256, in all four channels."""
    rest, byte = uint32(uint32(256) - share), uint32(8)
    even = uint32((a & _EVEN) * rest + (b & _EVEN) * share + _HALF)
    odd = uint32((a >> byte & _EVEN) * rest + (b >> byte & _EVEN) * share + _HALF)
    return uint32((even >> byte & _EVEN) | (odd & _ODD))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def stamp(image: np.ndarray, discs: np.ndarray) -> None:
    """Paints soft discs on premultiplied BGRA. A row is x, y, radius, edge width, blue, green, red, opacity."""
    for n in range(len(discs)):
        x, y, radius, edge, opacity = discs[n, 0], discs[n, 1], discs[n, 2], discs[n, 3], discs[n, 7]
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, image.shape[0])):
            for column in range(max(int(x - radius), 0), min(int(x + radius) + 1, image.shape[1])):
                inside = radius - math.sqrt((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2)
                if inside > 0.0:
                    cover = min(inside / edge, 1.0) * opacity
                    for channel in range(4):
                        colour = discs[n, 4 + channel] if channel < 3 else 255.0
                        image[row, column, channel] += int((colour - image[row, column, channel]) * cover + 256.5) - 256


@njit(cache=True, nogil=True)
def mosaic(pairs: np.ndarray, canvas: np.ndarray, channels: np.ndarray) -> None:
    """Doubles the canvas into a Bayer mosaic, two pixels to a 16-bit word. `channels` is its 2×2 tile."""
    width = pairs.shape[1]
    line = np.empty(width + 2, uint32)
    for row in range(pairs.shape[0]):
        near, far = canvas[row // 2], canvas[min(max(row // 2 + 2 * (row % 2) - 1, 0), canvas.shape[0] - 1)]
        left, right = uint32(8 * channels[row % 2, 0]), uint32(8 * channels[row % 2, 1])
        byte, upper = uint32(255), uint32(16)
        for n in range(width):
            close = uint32(near[n] >> left & byte) | uint32((near[n] >> right & byte) << upper)
            distant = uint32(far[n] >> left & byte) | uint32((far[n] >> right & byte) << upper)
            line[n + 1] = uint32(3) * close + distant
        line[0], line[width + 1] = line[1], line[width]
        out = pairs[row]
        for n in range(width):
            beside = (line[n] & uint32(0xFFFF)) | (line[n + 2] & uint32(0xFFFF0000))
            total = uint32(uint32(3) * line[n + 1] + beside + uint32(0x00080008))
            out[n] = (total >> uint32(4) & byte) | (total >> uint32(12) & uint32(0xFF00))


@njit(cache=True, nogil=True)
def read_out(rows: np.ndarray, noise: np.ndarray, starts: np.ndarray, gain: int, noise_gain: int) -> None:
    """Applies gain and adds noise, both in 1/256. Each row takes its own stretch of the noise."""
    for row in range(rows.shape[0]):
        line, grain = rows[row], noise[starts[row] :]
        for n in range(len(line)):
            level = int32(int32(line[n]) * int32(gain) + int32(grain[n]) * int32(noise_gain) + 128) >> 8
            line[n] = min(max(int32(level), int32(0)), int32(255))
