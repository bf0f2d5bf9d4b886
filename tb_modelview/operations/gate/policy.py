"""A gate's policy, from its TOML file. Every key is optional."""

import difflib
import math
import posixpath
import sys
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.targets.check import require_target
from tb_modelview.errors import ModelViewError, Refused
from tb_modelview.shapes.inputs import Overrides, overrides
from tb_modelview.storage.location import Location

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_NUMBERS = ("atol", "rtol", "max_parameters", "max_flops", "max_bytes")

DEFAULT_TARGETS = ("tf:latest",)


@dataclass(frozen=True, kw_only=True)
class Waiver:
    code: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Policy:
    targets: tuple[str, ...] = DEFAULT_TARGETS
    inputs: str | None = None
    signature: str | None = None
    input_shapes: Overrides = ()
    atol: float | None = None
    rtol: float | None = None
    max_parameters: float | None = None
    max_flops: float | None = None
    max_bytes: float | None = None
    fail_on_warning: bool = False
    waive: tuple[Waiver, ...] = ()


def read_policy(location: Location) -> Policy:
    file = location.open()
    limits.require(file.size, limits.POLICY_BYTES, f"Bytes in the policy {file}")
    try:
        return _policy(tomllib.loads(file.read().decode("utf-8-sig")), location.parent)
    except UnicodeDecodeError as error:
        raise Refused(f"The policy {file} is not UTF-8, as TOML must be. Save it so.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(f"The policy {file} is not valid TOML: {error}.") from error
    except ModelViewError as error:
        raise Refused(f"In the policy {file}: {error}") from error


def _policy(table: dict[str, Any], folder: Location) -> Policy:
    _require_keys(table, [field.name for field in fields(Policy)], "")
    settings = dict(table)
    for key in table.keys() & _NUMBERS:
        value = table[key]
        _require(
            type(value) in (int, float) and 0 <= value < math.inf, key, "a number of 0 or more"
        )
    for key in table.keys() & {"inputs", "signature"}:
        _require(isinstance(table[key], str) and table[key] != "", key, "a text in quotes")
    _require(
        isinstance(table.get("fail_on_warning", False), bool), "fail_on_warning", "true or false"
    )
    if "inputs" in table:
        settings["inputs"] = _beside(folder, table["inputs"])
    if "targets" in table:
        _require(_is_list_of(table["targets"], str), "targets", 'a list such as ["tflite"]')
        settings["targets"] = tuple(dict.fromkeys(_target(t, folder) for t in table["targets"]))
    if "input_shapes" in table:
        _require("max_flops" in table, "input_shapes", 'beside "max_flops", or it has no effect')
        shapes = table["input_shapes"]
        is_valid = isinstance(shapes, dict) and all(_is_list_of(s, int) for s in shapes.values())
        _require(is_valid, "input_shapes", "a table such as { image = [1, 224, 224, 3] }")
        settings["input_shapes"] = overrides(shapes)
    _require(_is_list_of(table.get("waive", []), dict), "waive", "a list of [[waive]] tables")
    settings["waive"] = tuple(map(_waiver, table.get("waive", ())))
    return Policy(**settings)


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(type(item) is kind for item in value)


def _require(holds: bool, key: str, expected: str) -> None:
    if not holds:
        raise Refused(f'"{key}" must be {expected}.')


def _require_keys(table: Iterable[str], valid: list[str], where: str) -> None:
    for key in table:
        if key not in valid:
            (nearest,) = difflib.get_close_matches(key.lower(), valid, 1, 0)
            raise Refused(f'There is no key "{key}"{where}. The nearest is "{nearest}".')


def _beside(folder: Location, path: str) -> str:
    return path if "://" in path or posixpath.isabs(path) else str(folder / path)


def _target(target: str, folder: Location) -> str:
    require_target(target)
    family, _, path = target.partition(":")
    return f"oplist:{_beside(folder, path)}" if family == "oplist" else target


def _waiver(table: dict[str, Any]) -> Waiver:
    for field in fields(Policy):
        if field.name in table:
            raise Refused(f'"{field.name}" stands below a [[waive]], and so in it. Move it up.')
    _require_keys(table, ["code", "reason"], " in a waiver")
    code, reason = table.get("code"), table.get("reason")
    if not isinstance(code, str) or not code:
        raise Refused('A waiver needs the "code" of a finding.')
    if not isinstance(reason, str) or not reason.strip():
        raise Refused(f'The waiver of "{code}" needs a "reason".')
    if code == "step-failed":
        raise Refused("A step that could not run cannot be waived. Take it out of the policy.")
    return Waiver(code=code, reason=reason.strip())
