"""Write the page of finding codes from their table, so that the two cannot drift apart.

Usage: python -m tools.make_findings_page
"""

from pathlib import Path

from tools.finding_codes import GROUPS

OUT = Path(__file__).parents[1] / "docs" / "findings.md"
INTRODUCTION = """\
<!-- Written by tools/make_findings_page.py from tools/finding_codes.py. Do not edit. -->

# Finding codes

Codes are stable; messages are not. `check` fails on a `blocker`, `audit` on `high`,
`diff --fail-on breaking` on `breaking` and `error`, and `gate` on all four. The other severities
are `warning`, `medium`, `low` and `info`.

Where a code has several severities, the command and the case decide. A missing shard is an `error`
to `inspect` and a `blocker` to `check`."""


def generate() -> str:
    lines = [INTRODUCTION]
    for group, rows in GROUPS.items():
        lines += ["", f"## {group}", "", "| Code | Severity | Meaning |", "|---|---|---|"]
        for row in rows:
            lines.append(f"| `{row.code}` | {', '.join(row.severities)} | {row.meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    OUT.write_text(generate())
