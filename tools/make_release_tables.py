"""Write the op registry and the per-release table, from the real TensorFlow wheels.

Usage: python -m tools.make_release_tables. It installs every release (about 40 GB).
"""

import base64
import gzip
import json
import subprocess
from pathlib import Path
from typing import Any

from tb_modelview.formats import schema
from tools.environments import CACHE, RELEASES, tensorflow_environment

TABLES = Path(__file__).parents[1] / "tb_modelview" / "model" / "tables"


def write_table(name: str, table: object) -> None:
    text = json.dumps(table, sort_keys=True, separators=(",", ":"))
    (TABLES / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def dump(release: str) -> Any:
    out = CACHE / f"tf{release}.json"
    if not out.exists():
        probe = Path(__file__).parent / "probes" / "release.py"
        subprocess.run([tensorflow_environment(release), probe, out], check=True)
    return json.loads(out.read_text())


def changes(dumps: list[Any], key: str) -> dict[str, list[tuple[int, Any]]]:
    """For each op, (release index, value) wherever the value differs from the release before."""
    history: dict[str, list[tuple[int, Any]]] = {}
    for op in {op for release in dumps for op in release[key]}:
        values = [None, *(release[key].get(op) for release in dumps)]
        history[op] = [(i, now) for i, now in enumerate(values[1:]) if now != values[i]]
    return history


def main() -> None:
    dumps = [dump(release) for release in RELEASES]
    facts = dumps[0].keys() - {"ops", "kernels", "gpu_kernels"}
    releases = [
        {"name": name, **{fact: release[fact] for fact in facts}}
        for name, release in zip(RELEASES, dumps, strict=True)
    ]
    ops, kernels = changes(dumps, "ops"), changes(dumps, "kernels")
    write_table("releases", {"releases": releases, "ops": ops, "kernels": kernels})
    write_table("gpu_kernels", changes(dumps, "gpu_kernels"))
    registry = schema.OpList()
    for _, definition in sorted(dumps[-1]["ops"].items()):
        registry.op.add().ParseFromString(base64.b64decode(definition))
    (TABLES / "ops.pb.gz").write_bytes(gzip.compress(registry.SerializeToString(), mtime=0))


if __name__ == "__main__":
    main()
