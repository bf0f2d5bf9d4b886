"""A report's headings, lists and tables, as text or as Markdown for a pull request."""

import re
from collections.abc import Sequence
from typing import Any

from tb_modelview.analysis.calling.comparison import OutputDifference
from tb_modelview.cli.console import cell, say, table

_MOST_ROWS = 40


def escaped(value: Any) -> str:
    """Names from a model stay text: no link, mention, tag or table cell of their own."""
    text = re.sub(
        r"[\\`*\[\]<>|&~!#$]|(?<!\w)_|_(?!\w)", lambda match: f"\\{match[0]}", cell(value)
    )
    return text.replace("@", "@&#8203;").replace("://", ":&#8203;//")


def bullets(sentences: Sequence[str], markdown: bool) -> None:
    if sentences:
        say("", *(f"- {escaped(text)}" if markdown else f"  {text}" for text in sentences))


def section(
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[Any]],
    markdown: bool,
    *,
    is_folded: bool = False,
    most: int = _MOST_ROWS,
) -> None:
    """In Markdown, a folded one opens on a click."""
    if not rows:
        return
    if markdown:
        say("", f"<details><summary>{title}</summary>" if is_folded else f"### {title}", "")
        say("| " + " | ".join(heading.rstrip(">") for heading in header) + " |")
        say("|" + "".join("---:|" if heading.endswith(">") else "---|" for heading in header))
        for row in rows[:most]:
            say("| " + " | ".join(map(escaped, row)) + " |")
    else:
        say("", title)
        table(header, rows[:most], "  ")
    if len(rows) > most:
        say("", f"and {len(rows) - most:,} more; --json lists them all")
    if markdown and is_folded:
        say("", "</details>")


def outputs_section(outputs: Sequence[OutputDifference] | None, markdown: bool) -> None:
    header = ["Output", "Matches", "Largest>", "Mean>", "Rows>", "Top class changed>", "Worst rows"]
    rows = [
        (
            output.key,
            output.matches,
            output.largest,
            output.mean,
            output.rows,
            None if output.top_class_changed is None else f"{output.top_class_changed * 100:.3g}%",
            ", ".join(str(worst.row) for worst in output.worst_rows),
        )
        for output in outputs or ()
    ]
    section("Outputs on the same inputs", header, rows, markdown)
    bullets([f"{output.key}: {output.note}" for output in outputs or () if output.note], markdown)
