"""At ten times the size, a command may cost at most twelve times the CPU time and memory.

Usage: python -m benchmarks.growth [--axis NAME]... [--command NAME]...

Each figure is from a fork of a process that has run the command on a tiny model, less what the
same takes for the tiny model again. So start-up is left out. A cost below 0.02 s or 3 MB
cannot be told from noise, and counts as that much. It exits 1 if any ratio is over.
"""

import argparse
import contextlib
import gc
import io
import multiprocessing
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import growth_models
from tb_modelview.cli.main import main as run_command

FACTOR, MOST = 10, 12
TINY = 8
# The smaller size on each axis.
AXES = {
    "variables": 600,
    "signatures": 450,
    "shared_function": 120,
    "shared_graph": 120,
    "nodes": 3000,
    "events": 100_000,
}
COMMANDS = {
    "ls": "ls {model}",
    "inspect": "inspect {model}",
    "signatures": "signatures {model} --snippets",
    "ops": "ops {model}",
    "ops --nodes": "ops {model} --nodes",
    "ops --sources": "ops {model} --sources",
    "ops --tensors": "ops {model} --tensors",
    "op-list": "op-list {model}",
    "collections": "collections {model}",
    "weights": "weights {model} --stats",
    "summary": "summary {model}",
    "cost": "cost {model}",
    "check tf": "check {model} --target tf:2.15 --device cpu",
    "check serving": "check {model} --target serving:2.15",
    "check tflite": "check {model} --target tflite",
    "check onnx": "check {model} --target onnx",
    "check tfjs": "check {model} --target tfjs",
    "check oplist": "check {model} --target oplist:{out}/ops.txt",
    "audit": "audit {model}",
    "diff": "diff {model} {model}",
    "convert": "convert {model} {out}/converted.pbtxt",
    "extract": "extract {model} {out}/extracted.pb",
    "to-events": "to-events {model} {out}/events",
    "request": "request {model}",
    "first scene": "",
    # Last, since the memory that it frees would hide what a later command's small model takes.
    "report": "report {model} {out}/report.html",
}
# It writes each signature's whole graph, so here its output itself grows a hundredfold.
LEFT_OUT = {("to-events", "shared_function"), ("to-events", "shared_graph")}
_ATTEMPTS = 4


class Cost(NamedTuple):
    seconds: float
    megabytes: float


_LEAST = Cost(0.02, 3.0)


class Growth(NamedTuple):
    small: Cost
    large: Cost

    @property
    def ratios(self) -> list[float]:
        sides = zip(self.small, self.large, _LEAST, strict=True)
        return [max(large, least) / max(small, least) for small, large, least in sides]

    def __str__(self) -> str:
        text = " / ".join(f"{ratio:.1f}" for ratio in self.ratios)
        return f"**{text}**" if max(self.ratios) > MOST else text


def perform(command: str, model: Path) -> None:
    if command == "first scene":
        return _first_scene(model)
    with (
        tempfile.TemporaryDirectory() as out,
        open(os.devnull, "w") as nowhere,
        contextlib.redirect_stdout(nowhere),
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        Path(out, "ops.txt").write_text("MatMul\nRelu\n")
        status = run_command([w.format(model=model, out=out) for w in COMMANDS[command].split()])
    if status > 1:
        raise RuntimeError(f"{command} failed on {model}: {errors.getvalue()}")


def _first_scene(model: Path) -> None:
    from tb_modelview.analysis.dataflow.flows import Subject
    from tb_modelview.analysis.graph_view.outline import outline
    from tb_modelview.analysis.graph_view.scene import Viewpoint, scene
    from tb_modelview.operations.opening import open_model
    from tb_modelview.results import dumps
    from tb_modelview.storage.locate import locate

    meta = open_model(locate(model)).select()
    dumps(
        scene(
            meta,
            outline(meta, Subject(meta.signature().key)),
            Viewpoint(root="", toggled=(), reveal=None),
        )
    )


def _in_a_fork(work: Callable[[], None]) -> Cost:
    if not (child := os.fork()):
        try:
            work()
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    _, status, used = os.wait4(child, 0)
    if status:
        raise RuntimeError("A command failed.")
    return _cost(used)


def _cost(used: resource.struct_rusage) -> Cost:
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)


def measure(command: str, models: list[Path]) -> Growth:
    """Of the tiny, the small and the large model. Other work on the machine disturbs one attempt,
    but a fault shows in all, so a ratio that is over is measured again."""
    perform(command, models[0])
    gc.freeze()  # or a collection in the fork would copy the whole of this process
    attempts = []
    for _ in range(_ATTEMPTS):
        idle, *sized = (_in_a_fork(partial(perform, command, model)) for model in models)
        net = (Cost(c.seconds - idle.seconds, c.megabytes - idle.megabytes) for c in sized)
        attempts.append(Growth(*net))
        if max(attempts[-1].ratios) <= MOST:
            break
    return min(attempts, key=lambda growth: max(growth.ratios))


def _write_models(root: Path, axis: str) -> list[Path]:
    sizes = (TINY, AXES[axis], AXES[axis] * FACTOR)
    return [getattr(growth_models, axis)(root / axis / str(size), size) for size in sizes]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--axis", action="append", choices=AXES)
    parser.add_argument("--command", action="append", choices=COMMANDS)
    chosen = parser.parse_args()
    axes, commands = chosen.axis or list(AXES), chosen.command or list(COMMANDS)
    found: dict[tuple[str, str], Growth] = {}
    with tempfile.TemporaryDirectory() as root:
        # In another process, so that this one has no TensorFlow and no freed memory to reuse.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as writer:
            models = {
                axis: writer.submit(_write_models, Path(root), axis).result() for axis in axes
            }
        print(f"Times the CPU time / peak memory, at {FACTOR} times the size:\n")
        print("| Command |", " | ".join(f"{a.replace('_', ' ')}, {AXES[a]:,}" for a in axes), "|")
        print("|---|" + "---:|" * len(axes))
        for command in commands:
            for axis in axes:
                if (command, axis) not in LEFT_OUT:
                    found[command, axis] = measure(command, models[axis])
            cells = (str(found.get((command, axis), "")) for axis in axes)
            print(f"| {command} |", " | ".join(cells), "|", flush=True)
    over = {key: growth for key, growth in found.items() if max(growth.ratios) > MOST}
    for (command, axis), (small, large) in over.items():
        costs = (f"{cost.seconds:.3f} s, {cost.megabytes:.1f} MB" for cost in (small, large))
        print(f"Over {MOST} times: {command} on {axis}: {', then '.join(costs)}", file=sys.stderr)
    return int(bool(over))


if __name__ == "__main__":
    sys.exit(main())
