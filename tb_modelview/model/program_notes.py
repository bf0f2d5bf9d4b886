"""What the StableHLO programs that are opened in a graph tell beside their nodes."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from tb_modelview.formats.stablehlo.program import Frame
from tb_modelview.model.body import Node

_INSTALLED = re.compile(r"(site|dist)-packages")


@dataclass(kw_only=True)
class ProgramNotes:
    """None of it changes what a node computes. A node is named by its origin."""

    ops: set[str] = field(default_factory=set)
    frames: dict[str, tuple[Frame, ...]] = field(default_factory=dict)
    # For each argument of a function, its last key in the Python tree that it was passed in.
    argument_keys: dict[str, list[str]] = field(default_factory=dict)
    weights: dict[str, Hashable] = field(default_factory=dict)
    # The nodes that together are one function such as `erfc`, and whether each gives its result.
    expanded: dict[str, bool] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.ops)

    def weight_identity(self, holder: Node) -> Hashable:
        """Equal for two nodes that hold one and the same weight."""
        return self.weights.get(holder.origin, holder.origin)

    def source_line(self, node: Node) -> str | None:
        """The innermost, and after it the innermost that is not of an installed library."""
        frames = self.frames.get(node.origin, ())
        own = [frame for frame in frames if not _INSTALLED.search(frame.file)]
        places = (
            f"{frame.file}:{frame.line}" + f" in {frame.function}" * bool(frame.function)
            for frame in dict.fromkeys([*frames[-1:], *own[-1:]])
        )
        return ", called from ".join(places) or None
