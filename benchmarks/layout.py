"""The explorer's layout beside ELK's, on the same scenes.

Usage: python -m benchmarks.layout MODEL...

Each model gives its first scene, and one with groups opened until it has about 400 boxes. ELK is
no dependency, so it is installed in a temporary folder.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.tables import header, row
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.graph_view.outline import outline
from tb_modelview.analysis.graph_view.scene import Scene, Viewpoint, scene
from tb_modelview.operations.opening import open_model
from tb_modelview.results import dumps
from tb_modelview.storage.locate import locate

ESBUILD = Path(__file__).parents[1] / "frontend/node_modules/.bin/esbuild"
ELK = "elkjs@0.13.0"
MANY_BOXES = 400


def scenes(model: Path) -> dict[str, Scene]:
    meta = open_model(locate(model)).select()
    grouped = outline(meta, Subject(meta.signature().key))
    first = opened = scene(meta, grouped, Viewpoint())
    toggled: list[str] = []
    while len(opened.items) < MANY_BOXES:
        closed = [item.id for item in opened.items if item.id in grouped.groups and not item.open]
        if not closed:
            break
        toggled.append(closed[0])
        opened = scene(meta, grouped, Viewpoint(toggled=tuple(toggled)))
    return {"first": first, "opened": opened}


def main(models: list[Path], scratch: Path) -> None:
    subprocess.run(["npm", "install", "--silent", "--prefix", scratch, ELK], check=True)
    script, source = scratch / "layout.cjs", Path(__file__).with_suffix(".js")
    bundling = [ESBUILD, source, "--bundle", "--platform=node", f"--outfile={script}"]
    environment = os.environ | {"NODE_PATH": str(scratch / "node_modules")}
    subprocess.run([*bundling, "--log-level=error"], check=True, env=environment)
    header("Model", "Scene", "Boxes", "Edges", "tb-modelview", "ELK")
    for model in models:
        for name, drawn in scenes(model).items():
            times = []
            for engine in ("ours", "elk"):
                said = subprocess.check_output(
                    ["node", script, engine], input=dumps(drawn).encode()
                )
                times.append(f"{json.loads(said):,.0f} ms")
            row(f"`{model.name}`", name, len(drawn.items), len(drawn.edges), *times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main([Path(word) for word in sys.argv[1:]], Path(temporary))
