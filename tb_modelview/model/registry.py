"""The op definitions of the newest TensorFlow release."""

import functools
import gzip
import json
import pkgutil
from typing import Any

from tb_modelview.formats import schema

# TensorFlow adds these itself when it instantiates a function; op lists never hold them.
INTERNAL_OPS = frozenset({"_Arg", "_Retval", "_ListToArray", "_ArrayToList"})


def _table_bytes(name: str) -> bytes:
    return gzip.decompress(pkgutil.get_data(__package__, f"tables/{name}.gz") or b"")


@functools.cache
def generated_table(name: str) -> Any:
    return json.loads(_table_bytes(f"{name}.json"))


@functools.cache
def registered_ops() -> dict[str, schema.OpDef]:
    return {op.name: op for op in schema.OpList.FromString(_table_bytes("ops.pb")).op}
