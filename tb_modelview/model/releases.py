"""What each TensorFlow release has: its ops, their CPU kernels and its version numbers."""

import base64
import functools
from dataclasses import dataclass
from typing import Any

from tb_modelview.errors import NotFound
from tb_modelview.formats import schema
from tb_modelview.model.registry import generated_table

_DUMP_OPS = (
    "python -c 'from tensorflow.python.framework import c_api_util as u; c = u.c_api; "
    'open("ops.pb", "wb").write(c.TF_GetBuffer(c.TF_GetAllOpList()))\''
)
Kernels = list[dict[str, list[int]]]  # for each, the dtypes that it allows per attribute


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
    xla_call_module_versions: list[int]
    stablehlo_version: str | None
    ignores_unknown_attributes: bool

    @property
    def loads_by_session(self) -> bool:
        """In Python too. TensorFlow 2 builds an object-based export from its functions alone."""
        return self.name.startswith("1.")

    def _lookup(self, table: Any, op: str) -> Any:
        """Each op has a list of the releases at which its value changed."""
        changes = table.get(op, ())
        return next((value for index, value in reversed(changes) if index <= self.index), None)

    def op_def(self, op: str) -> schema.OpDef | None:
        definition = self._lookup(generated_table("releases")["ops"], op)
        return definition and _parsed(definition)

    def cpu_kernels(self, op: str) -> Kernels:
        return self._lookup(generated_table("releases")["kernels"], op) or []

    def gpu_kernels(self, op: str) -> Kernels | None:
        """None if the release's wheel is for CPUs only, so that it does not tell."""
        table = generated_table("gpu_kernels")
        return (self._lookup(table, op) or []) if self._lookup(table, "MatMul") else None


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
    known = f'No TensorFlow release "{name}" is known. There are 1.15, and 2.0 to {release.name}.'
    raise NotFound(
        f"{known} For another, write its op list with its own Python, and check against "
        f"oplist:ops.pb: {_DUMP_OPS}"
    )


def is_version(text: str) -> bool:
    """As Python's loader judges it. Builds from source before 1.0 wrote such as `0.12.head`."""
    from packaging.version import InvalidVersion, Version

    try:
        Version(text)
    except InvalidVersion:
        return False
    return True
