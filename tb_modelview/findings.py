"""The one shape of every warning, blocker, audit hit and breaking change."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

Severity = Literal["blocker", "error", "high", "breaking", "medium", "warning", "low", "info"]
_ORDER = ("blocker", "error", "high", "breaking", "medium", "warning", "low", "info")


@dataclass(frozen=True)
class Finding:
    """A node inside a function is named `node@function`."""

    code: str
    severity: Severity
    message: str
    _: KW_ONLY
    nodes: tuple[str, ...] = ()
    next_step: str | None = None


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(dict.fromkeys(findings), key=lambda found: _ORDER.index(found.severity)))
