"""The actor in integers, exactly as the Verilog core computes it."""

from dataclasses import dataclass

import numpy as np

from gimbal.errors import InputError
from gimbal.uav.arrays import Array
from gimbal.uav.networks import Layer

VALUE_FRACTION_BITS = 10  # inputs, hidden values and outputs span ±32
_LEAST, _MOST = -(2**15), 2**15 - 1


def to_fixed(values: Array) -> Array:
    return np.rint(values * 2.0**VALUE_FRACTION_BITS).clip(_LEAST, _MOST).astype(np.int64)


@dataclass(frozen=True)
class FixedPointActor:
    """16-bit weights and values. Each row of a matrix is a neuron: its weights, then its bias, whose input is 1."""

    matrices: list[Array]
    weight_fraction_bits: int

    @classmethod
    def of(cls, stack: list[Layer]) -> "FixedPointActor":
        matrices = [np.column_stack(layer).astype(float) for layer in stack]
        largest = max(np.abs(matrix).max() for matrix in matrices)
        bits = min(15, int(np.log2(_MOST / max(largest, 1e-9))))
        if bits < 8:
            raise InputError(f"a weight of {largest:.3g} is too large for 16-bit fixed point")
        return cls([np.rint(matrix * 2**bits).astype(np.int64) for matrix in matrices], bits)

    def integers(self, values: Array) -> Array:
        """Sums are exact; each neuron's is rounded half up, then saturated."""
        for n, matrix in enumerate(self.matrices):
            total = values @ matrix[:, :-1].T + (matrix[:, -1] << VALUE_FRACTION_BITS)
            rounded = (total + (1 << self.weight_fraction_bits - 1)) >> self.weight_fraction_bits
            values = rounded.clip(_LEAST if n == len(self.matrices) - 1 else 0, _MOST)
        return values

    def __call__(self, features: Array) -> Array:
        return self.integers(to_fixed(features)) / 2**VALUE_FRACTION_BITS
