"""The per-pixel loops that paint the background and read out the sensor.

The canvas holds one 32-bit BGRA word a pixel, where A is how much of it the landscape covers. Loops are split
and cast to 32 bits so that the compiler vectorises them, and two channels share each multiplication.
"""

import math

import numpy as np
from numpy import float32, int32, uint32

from tracker.compiling import compiled_with

CELL = 16  # landscape coordinates are exact at the corners of cells this wide, and linear between
SKY_CELL = 4
SKYLINE_SHIFT = 5
CLOUD_TEXELS = 1024
_EVEN, _ODD, _HALF = uint32(0x00FF00FF), uint32(0xFF00FF00), uint32(0x00800080)
_DOME = float32(0.42)
_HORIZON, _ZENITH, _CLOUD_SHADE, _CLOUD_LIGHT = np.array(
    [(232, 214, 194), (196, 132, 78), (204, 186, 174), (248, 246, 244)], float32
)


@compiled_with(nogil=True, fastmath=True)
def paint_sky(sky: np.ndarray, rays: np.ndarray, clouds: np.ndarray, threshold: float, shift: int) -> None:
    """One sample for each SKY_CELL² of the canvas. Canvas point (x, y) looks along `rays @ (x, y, 1)`."""
    width = sky.shape[1]
    heights, us, vs = np.empty(width, float32), np.empty(width, float32), np.empty(width, float32)
    density, above = np.empty(width, float32), np.empty(width, float32)
    corners = np.empty((4, width), float32)
    places = np.empty(width, uint32)
    for row in range(sky.shape[0]):
        for column in range(width):
            x, y, z = _ray(rays, (column + 0.5) * SKY_CELL, (row + 0.5) * SKY_CELL)
            length = math.sqrt(float32(x * x + y * y + z * z))
            heights[column] = max(float32(z) / length, float32(0))
            # A domed layer, so that clouds flatten towards the horizon without vanishing into it.
            scale = _DOME * float32(CLOUD_TEXELS) / (length * (heights[column] + _DOME))
            us[column], vs[column] = float32(x) * scale, float32(y) * scale
        _sample(density, clouds.ravel(), us, vs, float32(1), shift, places, corners)
        _sample(above, clouds.ravel(), us, vs, float32(0.988), shift, places, corners)
        _shade_sky(sky[row], heights, density, above, float32(threshold))


@compiled_with(nogil=True, fastmath=True)
def _sample(
    out: np.ndarray,
    clouds: np.ndarray,
    us: np.ndarray,
    vs: np.ndarray,
    zoom: float32,
    shift: int,
    places: np.ndarray,
    corners: np.ndarray,
) -> None:
    for n in range(len(out)):
        column, row = int32(np.floor(us[n] * zoom)) + shift, int32(np.floor(vs[n] * zoom)) + shift // CLOUD_TEXELS
        places[n] = (row & (CLOUD_TEXELS - 1)) * (CLOUD_TEXELS + 1) + (column & (CLOUD_TEXELS - 1))
    _gather(corners, clouds, places, len(out), CLOUD_TEXELS + 1)
    for n in range(len(out)):
        across, down = us[n] * zoom - np.floor(us[n] * zoom), vs[n] * zoom - np.floor(vs[n] * zoom)
        upper = corners[0, n] + (corners[1, n] - corners[0, n]) * across
        lower = corners[2, n] + (corners[3, n] - corners[2, n]) * across
        out[n] = upper + (lower - upper) * down


@compiled_with(nogil=True)
def _gather(corners: np.ndarray, texels: np.ndarray, places: np.ndarray, count: int, stride: int) -> None:
    """The four texels round each place. This is the one step that does not vectorise, so it does nothing else."""
    right, below = np.uint64(1), np.uint64(stride)
    for n in range(count):
        at = np.uint64(places[n])
        corners[0, n], corners[1, n] = texels[at], texels[at + right]
        corners[2, n], corners[3, n] = texels[at + below], texels[at + below + right]


@compiled_with(nogil=True, fastmath=True)
def _shade_sky(
    line: np.ndarray, heights: np.ndarray, density: np.ndarray, above: np.ndarray, threshold: float32
) -> None:
    zero, one = float32(0), float32(1)
    for n in range(len(line)):
        thickness, low = density[n] - threshold, one - heights[n]
        cover = min(max(thickness * float32(1.1), zero), one)
        cover *= cover * (float32(3) - cover - cover) * min(float32(0.15) + float32(7) * heights[n], float32(0.96))
        light = float32(0.8) + float32(0.55) * (density[n] - above[n]) - float32(0.2) * thickness
        light = min(max(light, zero), one)
        haze = float32(0.45) * low * low + float32(0.55) * (low * low * low) ** 4
        word = int32(0)
        for channel in range(3):
            clear = _ZENITH[channel] + (_HORIZON[channel] - _ZENITH[channel]) * haze
            cloud = _CLOUD_SHADE[channel] + (_CLOUD_LIGHT[channel] - _CLOUD_SHADE[channel]) * light
            word = int32(word | int32(clear + (cloud - clear) * cover + float32(0.5)) << 8 * channel)
        line[n] = word


@compiled_with(inline="always")
def _ray(rays: np.ndarray, x: float, y: float) -> tuple[float, float, float]:
    return (
        rays[0, 0] * x + rays[0, 1] * y + rays[0, 2],
        rays[1, 0] * x + rays[1, 1] * y + rays[1, 2],
        rays[2, 0] * x + rays[2, 1] * y + rays[2, 2],
    )


@compiled_with(nogil=True, fastmath=True)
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
    us, vs = np.empty(width, int32), np.empty(width, int32)
    u_steps, v_steps = np.empty(width, int32), np.empty(width, int32)
    found, places = np.empty((4, width), uint32), np.empty(width, uint32)
    for row in range(height // CELL):
        first, last = width, 0
        for column in range(width // CELL):
            cell = corners[row : row + 2, column : column + 2]
            if (
                max(cell[0, 0, 1], cell[0, 1, 1], cell[1, 0, 1], cell[1, 1, 1])
                >= skyline[(int(cell[0, 0, 0]) & (period - 1)) >> SKYLINE_SHIFT]
            ):
                first, last = min(first, column), column + 1
        if not last:
            continue
        count = (last - first) * CELL
        _interpolate(us, u_steps, corners[row : row + 2, first : last + 1, 0], period)
        _interpolate(vs, v_steps, corners[row : row + 2, first : last + 1, 1], 1 << 30)
        for line in range(row * CELL, (row + 1) * CELL):
            for n in range(count):
                down = max(int32(vs[n] >> 14), int32(0))
                down = min(down, int32(rows - tile + ((down - rows) & (tile - 1))))
                places[n] = down * (period + 1) + ((us[n] >> 14) & (period - 1))
            _gather(found, texels.ravel(), places, count, period + 1)
            _blend(canvas[line, first * CELL : last * CELL], found, us, vs)
            for n in range(count):
                us[n] += u_steps[n]
                vs[n] += v_steps[n]


@compiled_with(nogil=True, fastmath=True)
def _interpolate(starts: np.ndarray, steps: np.ndarray, corners: np.ndarray, period: int) -> None:
    """A coordinate along the top line of a row of cells, and its step from line to line, in 1/16384 of a texel."""
    for cell in range(corners.shape[1] - 1):
        origin = corners[0, cell]
        right, below, far = corners[0, cell + 1] - origin, corners[1, cell] - origin, corners[1, cell + 1] - origin
        right -= period * np.rint(right / period)
        below -= period * np.rint(below / period)
        far -= period * np.rint(far / period)
        for n in range(CELL):
            starts[cell * CELL + n] = (origin + right * n / CELL) * 16384 + 32
            steps[cell * CELL + n] = (below + (far - right - below) * n / CELL) * (16384 / CELL)


@compiled_with(nogil=True)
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


@compiled_with(nogil=True)
def _mix(a: uint32, b: uint32, share: uint32) -> uint32:
    """From a towards b by share/256, in all four channels."""
    rest, byte = uint32(uint32(256) - share), uint32(8)
    even = uint32((a & _EVEN) * rest + (b & _EVEN) * share + _HALF)
    odd = uint32((a >> byte & _EVEN) * rest + (b >> byte & _EVEN) * share + _HALF)
    return uint32((even >> byte & _EVEN) | (odd & _ODD))


@compiled_with(nogil=True, fastmath=True)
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


@compiled_with(nogil=True)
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


@compiled_with(nogil=True)
def read_out(rows: np.ndarray, noise: np.ndarray, starts: np.ndarray, gain: int, noise_gain: int) -> None:
    """Applies gain and adds noise, both in 1/256. Each row takes its own stretch of the noise."""
    for row in range(rows.shape[0]):
        line, grain = rows[row], noise[starts[row] :]
        for n in range(len(line)):
            level = int32(int32(line[n]) * int32(gain) + int32(grain[n]) * int32(noise_gain) + 128) >> 8
            line[n] = min(max(int32(level), int32(0)), int32(255))
