"""The folders that TensorBoard was started on."""

import os
import re

_URL = re.compile(r"[a-zA-Z][0-9a-zA-Z.]*://")


def roots_of(logdir: str, logdir_spec: str) -> dict[str, str]:
    """Each root with the prefix of its models' paths. A spec is `name:path,name:path`."""
    if logdir or not logdir_spec:
        return {logdir: ""} if logdir else {}
    roots: dict[str, str] = {}
    for part in filter(None, logdir_spec.split(",")):
        name, path = _name_and_path(part)
        roots[path] = name if name not in roots.values() else f"{name}_{len(roots)}"
    return roots


def _name_and_path(part: str) -> tuple[str, str]:
    """As TensorBoard splits it: at the first colon, unless the part is a URL or absolute."""
    is_path = _URL.match(part) or part.startswith("/") or os.path.splitdrive(part)[0]
    if is_path or ":" not in part:
        return part.rstrip("/").rpartition("/")[2], part
    name, _, path = part.partition(":")
    return name, path
