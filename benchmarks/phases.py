"""Where the server's time and memory go before a first drawing, each model in a fresh process.

Usage: python -m benchmarks.phases MODEL...
"""

import gc
import importlib
import multiprocessing
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.tables import header, row


def steps(path: str) -> Iterator[str]:
    """Gives each step's name once it is done."""
    for module in ("cli.serving", "plugin.standalone", "plugin.settings"):
        importlib.import_module(f"tb_modelview.{module}")
    from tb_modelview.analysis.dataflow.flows import Subject, shown_flow
    from tb_modelview.analysis.graph_view import outline, picture, scene
    from tb_modelview.operations.opening import open_model
    from tb_modelview.storage.locate import locate

    yield "Imports"
    meta = open_model(locate(path)).select()
    assert meta.graph.op_counts
    yield "Parsing"
    subject = outline.with_all_sides(meta, Subject(meta.signature().key))
    assert shown_flow(meta, subject).body.ordered
    yield "Indexing and inlining"
    picture.picture(meta, subject)
    yield "Folding"
    scene.scene(meta, outline.outline(meta, subject), scene.Viewpoint())
    yield "Groups, layers and cards"


def measured(path: str) -> dict[str, str]:
    gc.set_threshold(500_000)  # as the command does
    process, found = psutil.Process(), {}
    started, held = time.perf_counter(), 0
    for name in steps(path):
        now, resident = time.perf_counter(), process.memory_info().rss
        found[name] = f"{now - started:.2f} s, {(resident - held) / 1e6:,.0f} MB"
        started, held = now, resident
    return found


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.map(measured, sys.argv[1:], chunksize=1)
    header("Model", *results[0])
    for path, found in zip(map(Path, sys.argv[1:]), results, strict=True):
        row(f"`{(path if path.is_dir() else path.parent).name}`", *found.values())
