"""From a quantized tensor's whole numbers to real ones, and back."""

import math

import numpy as np

from tb_modelview.errors import Refused
from tb_modelview.formats.quantization import Quantization
from tb_modelview.formats.values import Array, Values


class Dequantized(Values):
    """Each run of `stride` elements has the next of the scales, which start over at their end."""

    def __init__(self, stored: Values, scales: Array, zero_points: Array, stride: int) -> None:
        super().__init__("float32", stored.shape)
        self._stored, self._stride = stored, max(stride, 1)
        self._scales, self._zero_points = scales, zero_points

    def _places(self, start: int, count: int) -> Array:
        if len(self._scales) == 1:
            return np.zeros(1, np.intp)
        return np.arange(start, start + count) // self._stride % len(self._scales)

    def read(self, start: int, count: int) -> Array:
        places = self._places(start, count)
        centred = self._stored.read(start, count).astype(np.float64) - self._zero_points[places]
        with np.errstate(all="ignore"):
            real: Array = (centred * self._scales[places]).astype(np.float32)
        return real

    def steps(self) -> Array:
        """For each element, the distance between two values that it can have."""
        steps = np.broadcast_to(self._scales[self._places(0, self.size)], self.size)
        return steps.reshape(self.shape)


def dequantized(stored: Values, quantization: Quantization) -> Dequantized:
    if not quantization.scale:
        raise Refused(f"The tensor cannot be dequantized: it has {quantization}.")
    stride = 1 if quantization.axis is None else math.prod(stored.shape[quantization.axis + 1 :])
    scales, zero_points = np.array(quantization.scale), np.array(quantization.zero_point)
    return Dequantized(stored, scales, zero_points, stride)


def real_array(stored: Array, quantization: Quantization | None) -> Array:
    """Of an activation, which has one scale."""
    if quantization is None or not quantization.is_usable or stored.dtype.kind not in "iu":
        return stored
    real = (stored.astype(np.float64) - quantization.zero_point[0]) * quantization.scale[0]
    return np.asarray(real, np.float32)


def quantized_array(real: Array, quantization: Quantization, dtype: str) -> Array:
    """What lies beyond the dtype's range is clipped, as the QUANTIZE op does."""
    bounds = np.iinfo(dtype)
    steps = np.nan_to_num(real.astype(np.float64) / quantization.scale[0])
    rounded = np.trunc(steps + np.copysign(0.5, steps)) + quantization.zero_point[0]
    return np.asarray(np.clip(rounded, bounds.min, bounds.max), dtype)
