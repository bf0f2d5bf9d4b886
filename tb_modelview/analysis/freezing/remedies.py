"""Refusals that other options would get past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tb_modelview.errors import Refused


@dataclass(frozen=True, kw_only=True)
class Remedy:
    does: str  # such as "feed its outputs instead"
    inputs: Sequence[str] = ()
    bind: Mapping[str, Any] = field(default_factory=dict)
    pass_state: bool = False
    checkpoint: str | None = None


class Remediable(Refused):
    def __init__(self, cause: str, remedies: Sequence[Remedy], otherwise: str = "") -> None:
        """`otherwise` is the way out if no remedy leads to a frozen graph."""
        super().__init__(f"{cause} {otherwise}".strip())
        self.cause = cause
        self.remedies = remedies
