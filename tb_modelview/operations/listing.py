"""The rows of a listing, and which of them are versions of one model."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

_VERSION_FOLDER = re.compile(r"(?:(.*)/)?v?(\d{1,18})(?:/([^/]+\.[^/]+))?", re.DOTALL)
_VERSION_STEP = re.compile(r"(.*)-(\d{1,18})\.meta", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class TagSetSummary:
    label: str
    tags: tuple[str, ...]
    signatures: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ModelSummary:
    path: str  # relative to the root; "." is the root itself
    kind: str
    error: str | None = None
    encoding: str | None = None
    size: int | None = None
    modified: float | None = None
    tensorflow_version: str | None = None
    meta_graphs: tuple[TagSetSummary, ...] = ()
    default_meta_graph: int = 0
    group: str = ""  # the versions of one model share it
    version: int | None = None
    state: str | None = None  # changes whenever any of its files does
    unanswered: tuple[str, ...] = ()  # the questions that have no meaning for its kind


@dataclass(frozen=True, kw_only=True)
class Listing:
    complete: bool
    models: tuple[ModelSummary, ...]
    links: dict[str, str] = field(default_factory=dict)  # to the path that each stands for


class _Series(NamedTuple):
    base: str
    file_name: str | None


def _numbered(row: ModelSummary) -> tuple[_Series, int] | None:
    """`name/3`, `name/3/model.graphdef` and `model.ckpt-3.meta` are each version 3."""
    if row.kind == "event_file":
        return None
    if match := _VERSION_STEP.fullmatch(row.path):
        return _Series(match[1], None), int(match[2])
    if match := _VERSION_FOLDER.fullmatch(row.path):
        return _Series(match[1] or ".", match[3]), int(match[2])
    return None


def in_versions(rows: Iterable[ModelSummary]) -> tuple[ModelSummary, ...]:
    """With `group` and `version`, in their order. Only files of one name are versions."""
    numbered = [(row, _numbered(row)) for row in rows]
    sizes = Counter(found[0] for _, found in numbered if found)
    series_in = Counter(series.base for series in sizes)
    grouped = []
    for row, found in numbered:
        group, version = row.path, None
        if found:
            series, number = found
            if series.file_name is None or series_in[series.base] == 1:
                group, version = series.base, number
            elif sizes[series] > 1:
                group, version = f"{series.base}/*/{series.file_name}".removeprefix("./"), number
        grouped.append(replace(row, group=group, version=version))
    return tuple(sorted(grouped, key=lambda row: (row.group, row.version or 0, row.path)))


def real_path(path: str, links: Mapping[str, str]) -> str:
    """The listed path that `path`, which may pass through links, stands for."""
    real = ""
    for name in path.split("/"):
        real = f"{real}/{name}" if real not in ("", ".") else name
        real = links.get(real, real)
    return real
