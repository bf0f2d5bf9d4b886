"""The module names in JAX's stack of names.

    jit(apply)/CNN/vmap(Block_0)/checkpoint/Dense_0/dot_general    is in    CNN/Block_0/Dense_0

A body or an inner function has its scope from the op that runs it. Some releases repeat that scope
in its ops and some do not, so all up to the body's own beginning is left out. A scope that stands
for a function, and not for a module, ends in `()`.
"""

import functools
import re

_WRAPPER = re.compile(r"(\w+)\((.*)\)")
_CALLING = ("jit", "pjit")
_BEGINS_A_BODY = re.compile(r"body|cond|body_pred|branch_\d+_fun")
_SAYS_NOTHING = frozenset(
    "checkpoint remat rematted_computation closed_call core_call shard_map while".split()
)
_MAKES_A_CALL = re.compile(
    r"p?jit(\(.*\))?|(closed|core|xla)_call|custom_[jv]\w+|remat\d?|checkpoint|shard_map|while|cond|"
)
_UNUSABLE = re.compile(r"[^\w.\-<>()]+")


@functools.lru_cache(maxsize=4096)
def scope_and_primitive(path: str, is_inner: bool) -> tuple[tuple[str, ...], str]:
    *parts, primitive = _split(path) or [""]
    scope: list[str] = []
    for part, before in zip(parts, ["", *parts], strict=False):
        labels = _unwrapped(part)
        is_call = bool(labels) and labels[-1].endswith("()")
        is_body = before in ("while", "cond") and _BEGINS_A_BODY.fullmatch(part)
        if (is_call and (is_inner or not scope)) or (is_body and is_inner):
            scope = []
        elif not is_body:
            scope += labels
    return _without_repeats(scope), primitive.partition("[")[0]


def with_primitive(path: str, callee: str) -> str:
    """Of a call. Where JAX made a function of a primitive, such as `argmax`, the path may end with
    the scope."""
    last = "".join(_split(path)[-1:]).partition("[")[0]
    return path if last == callee or _MAKES_A_CALL.fullmatch(last) else f"{path}/{callee}"


def _split(path: str) -> list[str]:
    """At the slashes that no brackets enclose."""
    parts, start, depth = [], 0, 0
    for found in re.finditer(r"[/()\[\]]", path):
        depth += (found[0] in "([") - (found[0] in ")]")
        if found[0] == "/" and depth <= 0:
            parts.append(path[start : found.start()])
            start = found.end()
    return [part for part in (*parts, path[start:]) if part]


def _unwrapped(part: str) -> list[str]:
    """A transformation, such as `vmap`, wraps the name of the module that it was applied to."""
    is_backward = part.startswith("transpose(") or "(transpose(" in part
    while (found := _WRAPPER.fullmatch(part)) and found[1] not in _CALLING:
        part = found[2]
    if found:
        return [f"{usable(found[2])}()"]
    labels = [usable(label) for label in part.split("/") if label and label not in _SAYS_NOTHING]
    if "->" in part:
        return ["einsum"]
    return [f"{labels[0]}.backward", *labels[1:]] if labels and is_backward else labels


def _without_repeats(scope: list[str]) -> tuple[str, ...]:
    """Flax writes `Cell.scan_fn/Cell` for a method that calls its own module."""
    pairs = zip(scope, [*scope[1:], None], strict=False)
    kept = [label for label, inner in pairs if not label.startswith(f"{inner}.")]
    return tuple(kept[:-1] if kept[-1:] == ["einsum"] else kept)


def usable(label: str) -> str:
    """Without the characters that mean something in a reference to a node."""
    return _UNUSABLE.sub("_", label)[:200]
