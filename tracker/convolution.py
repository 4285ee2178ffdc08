"""A single-threaded convolution layer. BLAS would wake a thread pool for each of these tiny products."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tracker.compiling import compiled_with

LANES = 16  # output channels that are summed at once
_PIXELS = 6  # likewise output pixels: enough sums to keep the multipliers busy, and few enough for AVX2's registers


@intrinsic
def _accumulate(_typing: Any, sums: Any, source: Any, starts: Any, offset: Any, weights: Any) -> Any:
    """sums[p] += source[starts[p] + offset + k] * weights[k] over k. LLVM does not keep `sums` in registers unasked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, source, starts, weights = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 1, 2, 4)
        )
        vector, index = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
        first_lane = ir.Constant(ir.VectorType(index, LANES), None)

        def row(array: Any, number: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [number])

        pixels = [index(n) for n in range(_PIXELS)]
        totals = [cgutils.alloca_once_value(builder, builder.load(row(sums, p), align=4)) for p in pixels]
        origins = [builder.add(builder.load(builder.gep(starts.data, [p])), arguments[3]) for p in pixels]
        with cgutils.for_range(builder, builder.extract_value(weights.shape, 0)) as loop:
            weight = builder.load(row(weights, loop.index), align=4)
            for total, origin in zip(totals, origins, strict=True):
                value = builder.load(builder.gep(source.data, [builder.add(origin, loop.index)]))
                lone = builder.insert_element(ir.Constant(vector, None), value, index(0))
                product = builder.fmul(builder.shuffle_vector(lone, lone, first_lane), weight, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for total, pixel in zip(totals, pixels, strict=True):
            builder.store(builder.load(total), row(sums, pixel), align=4)

    return types.void(sums, source, starts, types.intp, weights), build


@compiled_with(fastmath=True)
def _padded(image: np.ndarray, margin: int) -> np.ndarray:
    height, width, depth = image.shape
    padded = np.zeros((height + 2 * margin, width + 2 * margin, depth), np.float32)
    for y in range(height):
        source, target = image[y].ravel(), padded[y + margin].ravel()[margin * depth :]
        for n in range(width * depth):
            target[n] = source[n]
    return padded


@compiled_with(fastmath=True)
def _convolve(image: np.ndarray, weights: np.ndarray, bias: np.ndarray, stride: int, floor: float) -> np.ndarray:
    groups, side = weights.shape[:2]
    padded = _padded(image, side // 2) if side > 1 else image
    height, width = (padded.shape[0] - side) // stride + 1, (padded.shape[1] - side) // stride + 1
    depth, least = padded.shape[2], np.float32(floor)
    out = np.empty((height * width, groups * LANES), np.float32)
    sums, starts = np.empty((_PIXELS, LANES), np.float32), np.empty(_PIXELS, np.intp)
    for first in range(0, height * width, _PIXELS):
        for p in range(_PIXELS):
            y, x = divmod(min(first + p, height * width - 1), width)
            starts[p] = (y * padded.shape[1] + x) * stride * depth
        for group in range(groups):
            for p in range(_PIXELS):
                for lane in range(LANES):
                    sums[p, lane] = bias[group, lane]
            for row in range(side):
                _accumulate(sums, padded, starts, row * padded.shape[1] * depth, weights[group, row])
            for p in range(min(_PIXELS, height * width - first)):
                target = out[first + p, group * LANES :]
                for lane in range(LANES):
                    target[lane] = max(sums[p, lane], least)
    return out.reshape(height, width, groups * LANES)


class Convolution:
    """Maps height × width × inputs to height × width × outputs, with zeros beyond the edge."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, stride: int = 1, rectified: bool = True) -> None:
        """`kernel` is row × column × input × output."""
        side, self._outputs = len(kernel), len(bias)
        spare = -self._outputs % LANES
        grouped = np.pad(kernel, [(0, 0)] * 3 + [(0, spare)]).reshape(side, side * kernel.shape[2], -1, LANES)
        self._weights = np.ascontiguousarray(grouped.transpose(2, 0, 1, 3), np.float32)
        self._bias = np.pad(bias, (0, spare)).astype(np.float32).reshape(-1, LANES)
        self._stride, self._floor = stride, 0.0 if rectified else -1e30

    def __call__(self, image: np.ndarray) -> np.ndarray:
        image = np.ascontiguousarray(image, np.float32)
        return _convolve(image, self._weights, self._bias, self._stride, self._floor)[..., : self._outputs]
