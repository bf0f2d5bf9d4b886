"""How whole numbers stand for real ones: `real = scale * (stored - zero_point)`."""

import math
from dataclasses import dataclass, field

from tb_modelview.results import OPTIONAL


@dataclass(frozen=True, kw_only=True)
class Quantization:
    """One scale for the tensor, one for each index of `axis`, or one for each block."""

    scale: tuple[float, ...]
    zero_point: tuple[int, ...]
    axis: int | None = None
    # Blocks run along the last axis. Their scales are tensors of their own, and not listed here.
    block_size: int | None = field(default=None, metadata=OPTIONAL)

    @property
    def is_usable(self) -> bool:
        return len(self.scale) == 1 and 0 < self.scale[0] < math.inf

    def __str__(self) -> str:
        if self.block_size is not None:
            return f"a scale for each block of {self.block_size}"
        if not self.scale:
            return "a scheme of its own"
        if self.axis is None:
            return f"scale {self.scale[0]:.6g}, zero point {self.zero_point[0]}"
        low, high = min(self.zero_point), max(self.zero_point)
        zeros = f"zero point {low}" if low == high else f"zero points {low} to {high}"
        scales = f"{min(self.scale):.3g} to {max(self.scale):.3g}"
        return f"{len(self.scale):,} scales on axis {self.axis}, {scales}, {zeros}"
