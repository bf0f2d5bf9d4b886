"""What each TensorFlow release has: its ops, their CPU kernels and its version numbers."""

import base64
import functools
from dataclasses import dataclass
from typing import Any

from tb_modelview.errors import NotFound
from tb_modelview.formats import schema
from tb_modelview.model.registry import generated_table


@functools.cache
def _parsed(definition: str) -> schema.OpDef:
    return schema.OpDef.FromString(base64.b64decode(definition))


@dataclass(frozen=True, kw_only=True)
class Release:
    index: int
    name: str
    version: str
    graph_version: int
    min_producer: int
    xla_call_module_version: int | None
    ignores_unknown_attributes: bool

    def _lookup(self, table: str, op: str) -> Any:
        """Each op has a list of the releases at which its value changed."""
        changes = generated_table("releases")[table].get(op, ())
        return next((value for index, value in reversed(changes) if index <= self.index), None)

    def op_def(self, op: str) -> schema.OpDef | None:
        definition = self._lookup("ops", op)
        return definition and _parsed(definition)

    def cpu_kernels(self, op: str) -> list[dict[str, list[int]]]:
        """For each kernel, the dtypes that it allows per attribute."""
        return self._lookup("kernels", op) or []


@functools.cache
def releases() -> tuple[Release, ...]:
    return tuple(
        Release(index=i, **facts) for i, facts in enumerate(generated_table("releases")["releases"])
    )


def release_named(name: str) -> Release:
    """A patch number is ignored: ops do not change within a release."""
    wanted = ".".join(name.split(".")[:2])
    for release in releases():
        if release.name == wanted or (name == "latest" and release is releases()[-1]):
            return release
    raise NotFound(
        f'No TensorFlow release "{name}" is known. There are 1.15, '
        f"and 2.0 to {releases()[-1].name}."
    )
