"""A diff as text, or as Markdown for a pull request."""

import re
from collections.abc import Sequence
from typing import Any

from tb_modelview.analysis.diff.models import Diff
from tb_modelview.cli.console import cell, say, table
from tb_modelview.phrases import byte_size

_MOST_ROWS = 40
_FIGURES = {
    "size": "Size",
    "parameters": "Parameters",
    "flops": "FLOPs",
    "oldest_tensorflow": "Oldest TensorFlow",
}


def _markdown(value: Any) -> str:
    """Names from a model stay text: no link, mention, tag or table cell of their own."""
    text = re.sub(r"[\\`*\[\]<>|&~!#]|(?<!\w)_|_(?!\w)", lambda match: f"\\{match[0]}", cell(value))
    return text.replace("@", "@&#8203;").replace("://", ":&#8203;//")


def _section(title: str, header: Sequence[str], rows: list[Sequence[Any]], markdown: bool) -> None:
    if not rows:
        return
    if markdown:
        say("", f"### {title}", "")
        say("| " + " | ".join(heading.rstrip(">") for heading in header) + " |")
        say("|" + "".join("---:|" if heading.endswith(">") else "---|" for heading in header))
        for row in rows[:_MOST_ROWS]:
            say("| " + " | ".join(map(_markdown, row)) + " |")
    else:
        say("", title)
        table(header, rows[:_MOST_ROWS], "  ")
    if len(rows) > _MOST_ROWS:
        say("", f"and {len(rows) - _MOST_ROWS:,} more; --json lists them all")


def _figure(name: str, value: Any) -> Any:
    if value is None:
        return "unknown"
    return byte_size(value) if name == "size" else value


def show_diff(diff: Diff, markdown: bool) -> None:
    if diff.identical:
        verdict = "No difference"
    elif diff.breaking:
        verdict = "Breaking changes"
    else:
        verdict = "Compatible changes"
    if markdown:
        say(f"## {verdict}", "", f"{_markdown(diff.old)} → {_markdown(diff.new)}")
    else:
        say(f"{verdict}: {diff.old} -> {diff.new}")
    changes = [
        ("breaking" if f.severity == "breaking" else "compatible", f.message) for f in diff.findings
    ]
    figures = [
        (_FIGURES[f.name], _figure(f.name, f.before), _figure(f.name, f.after))
        for f in diff.figures
    ]
    ops = [*(("added", op) for op in diff.ops_added), *(("removed", op) for op in diff.ops_removed)]
    counts = ", ".join(f"{count:,} {status}" for status, count in diff.weight_counts.items())
    sections: list[tuple[str, Sequence[str], list[Any]]] = [
        ("Signatures and assets", ("For callers", "Change"), changes),
        ("Figures", ("Figure", "Old>", "New>"), figures),
        ("Ops", ("Change", "Op"), ops + [("redefined", change) for change in diff.op_definitions]),
        (
            "Layers",
            ("Change", "Layer", "Kind", "Signature", "Nodes>"),
            [(c.status, c.name, c.kind, c.signature, c.node_count) for c in diff.changed_layers],
        ),
        (
            "Graph",
            ("Change", "Node", "Op", "Signature", "Details"),
            [(n.status, n.node, n.op, n.signature, "; ".join(n.details)) for n in diff.nodes],
        ),
        (
            f"Weights ({counts})",
            ("Change", "Name", "Old", "New", "Largest>", "Relative>"),
            [
                (w.status, w.name, w.before, w.after, w.largest_difference, w.relative_difference)
                for w in diff.weights
            ],
        ),
        (
            "Outputs on the same inputs",
            ("Output", "Largest difference>", "Equal"),
            [(o.key, o.largest, o.matches) for o in diff.outputs or ()],
        ),
    ]
    for section in sections:
        _section(*section, markdown)
