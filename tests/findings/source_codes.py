"""Reads from the package's source which codes it can give a finding.

A code often reaches `Finding` through a variable or a table. So in a module that names one of
`MAKERS`, every string of hyphenated words counts, as does any string given as the code itself.
"""

import ast
import re

from tests.conftest import ROOT

MAKERS = ("Finding", "Fault", "Risk")
HYPHENATED = re.compile(r"[a-z*]+(-[a-z*]+)+")


def spelled(node):
    """A string's text, with `*` for each field of an f-string: `*-added`."""
    if isinstance(node, ast.JoinedStr):
        return "".join(
            part.value if isinstance(part, ast.Constant) else "*" for part in node.values
        )
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return ""


def code_argument(call):
    for keyword in call.keywords:
        if keyword.arg == "code":
            return keyword.value
    return call.args[0] if call.args else None


def patterns_in(tree):
    for node in ast.walk(tree):
        if HYPHENATED.fullmatch(spelled(node)):
            yield spelled(node)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in MAKERS:
            yield spelled(code_argument(node))


def code_patterns():
    """Codes, and patterns for `fnmatch` where the source puts a code together."""
    patterns = set()
    for path in (ROOT / "tb_modelview").rglob("*.py"):
        tree = ast.parse(path.read_text())
        if any(isinstance(node, ast.Name) and node.id in MAKERS for node in ast.walk(tree)):
            patterns.update(patterns_in(tree))
    return patterns - {"", "built-in"}  # where an op comes from, in an op list
