"""A diff as text, or as Markdown for a pull request. The answer comes first, the nodes last."""

from typing import Any

from tb_modelview.analysis.diff.result import Diff
from tb_modelview.cli.console import say
from tb_modelview.cli.sections import bullets, escaped, outputs_section, section
from tb_modelview.phrases import byte_size, counted

_FIGURES = {
    "size": "Size",
    "parameters": "Parameters",
    "flops": "FLOPs",
    "oldest_tensorflow": "Oldest TensorFlow",
}


def _figure(name: str, value: Any) -> Any:
    if value is None:
        return "unknown"
    return byte_size(value) if name == "size" else value


def _culprit_sentence(diff: Diff) -> list[str]:
    if diff.layers is None:
        return []
    for row in diff.layers:
        if row.name == diff.culprit:
            return [f"{row.name} adds the most error: {row.added * 100:,.3g}% of its output."]
    return [
        "No layer adds more than the noise of floats."
        if diff.layers
        else "No layers could be paired."
    ]


def show_diff(diff: Diff, markdown: bool) -> None:
    if markdown:
        say(f"## {diff.verdict}", "", f"{escaped(diff.old)} → {escaped(diff.new)}")
    else:
        say(f"{diff.verdict}: {diff.old} -> {diff.new}")
    bullets([*_culprit_sentence(diff), *diff.summary], markdown)
    findings = [(f.severity, f.code, f.message) for f in diff.findings]
    section("Findings", ("Severity", "Code", "Change"), findings, markdown)
    outputs_section(diff.outputs, markdown)
    errors = [
        (r.name, r.other, r.error, r.added, "<-" * (r.name == diff.culprit))
        for r in diff.layers or ()
    ]
    title = f"Error by layer, on {counted(diff.layer_rows or 0, 'row')}"
    section(
        title,
        ("Layer", "In the new model", "Error>", "Adds>", ""),
        errors,
        markdown,
        most=len(errors),
    )
    figures = [
        (_FIGURES[f.name], _figure(f.name, f.before), _figure(f.name, f.after))
        for f in diff.figures
    ]
    section("Figures", ("Figure", "Old>", "New>"), figures, markdown)
    _show_details(diff, markdown)


def _show_details(diff: Diff, markdown: bool) -> None:
    ops = [*(("added", op) for op in diff.ops_added), *(("removed", op) for op in diff.ops_removed)]
    ops += [("redefined", change) for change in diff.op_definitions]
    counts = ", ".join(f"{count:,} {status}" for status, count in diff.weight_counts.items())
    moves = sorted(
        diff.weights,
        key=lambda w: (w.status == "rounded", w.status == "changed", -(w.relative_difference or 0)),
    )
    sections: list[tuple[str, tuple[str, ...], list[Any]]] = [
        (
            "Layers",
            ("Change", "Layer", "Kind", "Signature", "Nodes>"),
            [(c.status, c.name, c.kind, c.signature, c.node_count) for c in diff.changed_layers],
        ),
        (
            "Matched layers",
            ("Old", "New"),
            [
                (", ".join(m.old) or "none", ", ".join(m.new) or "none")
                for m in (diff.layers is None and diff.matched_layers) or ()
            ],
        ),
        (
            f"Weights ({counts})",
            ("Change", "Name", "Old", "New", "Largest>", "Relative>"),
            [
                (w.status, w.name, w.before, w.after, w.largest_difference, w.relative_difference)
                for w in moves
            ],
        ),
        ("Ops", ("Change", "Op"), ops),
        (
            "Graph",
            ("Change", "Node", "Op", "Signature", "Details"),
            [(n.status, n.node, n.op, n.signature, "; ".join(n.details)) for n in diff.nodes],
        ),
    ]
    for title, header, rows in sections:
        section(title, header, rows, markdown, is_folded=True)
