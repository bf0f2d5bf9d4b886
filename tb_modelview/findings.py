"""The one shape of every warning, blocker, audit hit and breaking change."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeVar

from tb_modelview.results import OPTIONAL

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
    # Of a check: the signatures that it holds for, and the calls that lead to its first node.
    signatures: tuple[str, ...] | None = field(default=None, metadata=OPTIONAL)
    calls: tuple[str, ...] | None = field(default=None, metadata=OPTIONAL)


def finding_from(fields: dict[str, Any]) -> Finding:
    """From its JSON."""
    return Finding(**{**fields, "nodes": tuple(fields["nodes"])})


F = TypeVar("F", bound=Finding)


def worst_first(findings: Iterable[F]) -> tuple[F, ...]:
    return tuple(sorted(dict.fromkeys(findings), key=lambda found: _ORDER.index(found.severity)))
