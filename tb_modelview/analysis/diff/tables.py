"""Assets and lookup tables: which changed, and whether known keys now have other values."""

from collections.abc import Iterator, Mapping
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.weights.lookup_tables import LookupTable, all_entries, lookup_tables
from tb_modelview.findings import Finding, Severity
from tb_modelview.model.assets import asset_path
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted
from tb_modelview.storage.location import File

_STEP = "Make sure that the weights were trained with the new entries."


def asset_and_table_changes(
    old: MetaGraph, new: MetaGraph, by_node: Mapping[str, str]
) -> Iterator[Finding]:
    before, after = _assets(old), _assets(new)
    changed = {n for n in before.keys() & after.keys() if not before[n].has_bytes_of(after[n])}
    untold = set(changed)
    for a, b in _table_pairs(old, new, by_node):
        path = asset_path(b.asset) if b.asset else None
        if path not in changed and _recipe(old, a) == _recipe(new, b):
            continue
        found = _entry_changes(all_entries(old, a), all_entries(new, b))
        if found is None:
            continue
        severity, change = found
        code, cause = (
            ("asset-changed", f"{path} was changed. ") if path in changed else ("table-changed", "")
        )
        untold.discard(path or "")
        yield Finding(
            code,
            severity,
            f'{cause}In the lookup table "{b.node}", {change}.',
            nodes=(b.node,),
            next_step=_STEP if severity == "warning" else None,
        )
    for name in sorted(before.keys() | after.keys()):
        if name not in before:
            yield Finding("asset-added", "info", f"{name} was added.")
        elif name not in after:
            yield Finding("asset-removed", "info", f"{name} was removed.")
        elif name in untold and old.model.kind == new.model.kind == "keras":
            yield _keras_asset_change(name, before[name], after[name])
        elif name in untold:
            yield Finding("asset-changed", "info", f"{name} was changed.")


def _assets(meta: MetaGraph) -> dict[str, File]:
    if meta.model.kind == "keras":
        return dict(getattr(meta.model.source, "assets", {}))
    parts = meta.model.parts.items()
    return {name: file for name, file in parts if name.startswith(("assets/", "assets.extra/"))}


def _keras_asset_change(name: str, old: File, new: File) -> Finding:
    """A lookup layer keeps its vocabulary so, with one key on each line."""

    def ids(file: File) -> dict[Any, Any] | None:
        if file.size > limits.VOCABULARY_BYTES:
            return None
        lines = file.read().decode(errors="backslashreplace").splitlines()
        return {key: place for place, key in enumerate(lines)}

    found = _entry_changes(ids(old), ids(new)) if name.endswith("vocabulary.txt") else None
    if found is None:
        return Finding("asset-changed", "info", f"{name} was changed.")
    step = _STEP if found[0] == "warning" else None
    return Finding("asset-changed", found[0], f"{name} was changed: {found[1]}.", next_step=step)


def _recipe(meta: MetaGraph, table: LookupTable) -> object:
    node = table.initializer
    names = ("key_index", "value_index", "delimiter", "offset") if table.asset else ()
    columns = [meta.graph.attr(node, name) for name in names] if node else None
    return table.asset, table.size, table.entries, table.checksum, columns


def _table_pairs(
    old: MetaGraph, new: MetaGraph, by_node: Mapping[str, str]
) -> Iterator[tuple[LookupTable, LookupTable]]:
    """By place in the graph, or else by name."""
    after = {table.node: table for table in lookup_tables(new)}
    left = []
    for table in lookup_tables(old):
        if partner := after.pop(by_node.get(table.node, ""), None):
            yield table, partner
        else:
            left.append(table)
    if len(left) == len(after) == 1:
        yield left[0], after.popitem()[1]
    else:
        yield from ((table, after[table.node]) for table in left if table.node in after)


def _quoted(key: Any) -> str:
    return f'"{key[:60]}"' if isinstance(key, str) else str(key)


def _entry_changes(
    before: dict[Any, Any] | None, after: dict[Any, Any] | None
) -> tuple[Severity, str] | None:
    if before is None or after is None:
        return "warning", "the entries changed, and how is unknown"
    moved = [
        key for key, value in before.items() if key in after and repr(after[key]) != repr(value)
    ]
    gone = [key for key in before if key not in after]
    added = len(after) - len(before) + len(gone)
    phrases = []
    if moved:
        key, have = moved[0], "has another value" if len(moved) == 1 else "have other values"
        owner = next((other for other, value in before.items() if value == after[key]), None)
        example = f"{_quoted(key)} went from {_quoted(before[key])} to {_quoted(after[key])}"
        if owner is not None and isinstance(after[key], int):
            example = f"{_quoted(key)} now reads the row of {_quoted(owner)}"
        phrases.append(f"{counted(len(moved), 'known key')} {have} ({example})")
    if gone:
        verb = "is" if len(gone) == 1 else "are"
        phrases.append(f"{counted(len(gone), 'key')} {verb} gone (such as {_quoted(gone[0])})")
    if added:
        phrases.append(f"{counted(added, 'key')} {'is' if added == 1 else 'are'} new")
    return ("warning" if moved or gone else "info", "; ".join(phrases)) if phrases else None
