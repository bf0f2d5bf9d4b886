"""Run the speed benchmarks beside the peers, and print the tables of docs/performance.md.

Usage: python -m benchmarks.run [--models FOLDER] [PART ...]

The parts are commands, freezing, profiling, checks, repository, viewers, clicks, reports, jax and
formats.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import tb_modelview
from benchmarks import viewers
from benchmarks.processes import (
    BIN,
    OURS,
    Measure,
    command,
    fetch,
    in_turns,
    median,
    peak_megabytes,
    server,
)
from benchmarks.s3_server import running_store
from benchmarks.tables import header, row

EXAMPLE = Path(__file__).parents[1] / "examples" / "digits" / "3"
DRAWN = (
    "resnet50",
    "efficientnet_b7",
    "vgg16_frozen/frozen.pb",
    "mobilenet_text/frozen.pbtxt",
    "nodes_20k/graph.pb",
    "nodes_200k/graph.pb",
)


def compared(task: str, ours: Measure, peer: str, theirs: Measure) -> None:
    row(task, ours, peer, theirs, f"{theirs.seconds / ours.seconds:.1f}")


def saved_model_cli(model: Path, repeat: int = 1) -> Measure:
    return command(BIN / "saved_model_cli", "show", "--all", "--dir", model, repeat=repeat)


def commands(models: Path, out: Path) -> None:
    resnet, b7, vgg, text = (models / name for name in DRAWN[:4])

    def ours(*words: object, repeat: int = 3) -> Measure:
        return command(OURS, *words, repeat=repeat)

    def script(*words: object) -> Measure:
        return command(sys.executable, viewers.PEER_SCRIPTS, *words)

    header("Task", "tb-modelview", "Peer", "Peer's figures", "Times faster")
    inspected, shown = in_turns(5, lambda: ours("inspect", resnet), lambda: saved_model_cli(resnet))
    compared("`inspect resnet50`", inspected, "`saved_model_cli`", shown)
    row("`inspect vgg16_frozen`", ours("inspect", vgg), "", "", "")
    diff = ours("diff", b7, f"{b7}_again", repeat=1)
    compared(
        "`diff` of two `efficientnet_b7`", diff, "`saved_model_cli` on one", saved_model_cli(b7)
    )
    for change, name in (("", "again_renamed"), (", and equal weights", "renamed")):
        diff = ours("diff", b7, f"{b7}_{name}", repeat=1)
        row(f"The same, with functions renamed{change}", diff, "", "", "")
    old, new, rows = (models / "examples" / name for name in ("old", "new", "rows.tfrecord"))
    drift = ours("diff", old, new, "--run", "--inputs", rows, repeat=1)
    row("`diff --run` on 1,000,000 Examples", drift, "", "", "")
    for name, model in (("resnet50", resnet), ("vgg16_frozen", vgg)):
        compared(
            f"`weights --stats {name}`",
            ours("weights", model, "--stats"),
            "TensorFlow, NumPy",
            script("statistics", model),
        )
    for form, source, target in (
        ("binary", text, out / "a.pb"),
        ("text", out / "a.pb", out / "a.pbtxt"),
    ):
        converted = ours("convert", source, target, "--force")
        compared(
            f"`convert mobilenet_text` to {form}",
            converted,
            "`text_format`",
            script("convert", source, target),
        )
    with running_store() as store:
        store.upload(resnet, "resnet50")
        subprocess.run(
            [OURS, "inspect", "s3://models/resnet50"],
            env={**os.environ, **store.environment},
            check=True,
            capture_output=True,
        )
    share = store.bytes_sent / sum(path.stat().st_size for path in resnet.rglob("*.*"))
    print(
        f"\n`inspect resnet50` on S3 reads {share:.2%} of its bytes, "
        f"in {len(store.requests)} requests."
    )


def freezing(models: Path, out: Path) -> None:
    files = models / "resnet50", out / "frozen.pb"
    ways = ("--no-verify", "--no-verify --optimize", "", "--optimize")
    lines = [(sys.executable, viewers.PEER_SCRIPTS, "freeze", *files)]
    lines += [(OURS, "freeze", *files, "--force", *flags.split()) for flags in ways]
    theirs, *ours = in_turns(3, *(partial(command, *line) for line in lines))
    header("Task", "tb-modelview", "Peer", "Peer's figures", "Times faster")
    for flags, frozen in zip(ways, ours, strict=True):
        compared(f"`{f'freeze resnet50 {flags}'.strip()}`", frozen, "TensorFlow's freezer", theirs)


def profiling(models: Path, out: Path) -> None:
    header("Model", "Threads", "Median call", "In kernels, when traced", "Of that, in a layer")
    for name in ("resnet50", "lstm"):
        for threads in (1, None):
            found = tb_modelview.open(models / name).profile(threads=threads)
            times = (
                f"{1000 * seconds:.1f} ms" for seconds in (found.seconds, found.kernel_seconds)
            )
            row(f"`{name}`", threads or "all", *times, f"{1 - found.unattributed_share:.1%}")


def checks(models: Path, out: Path) -> None:
    peers = {
        "load": ("tf", "`tf.saved_model.load`"),
        "serve": ("serving", "The C++ loader, after `import tensorflow`"),
        "serve_bare": ("serving", "The C++ library alone"),
        "tflite": ("tflite", "The TFLite converter"),
        "onnx": ("onnx", "tf2onnx"),
    }
    header("Task", "tb-modelview", "Peer", "Peer's figures", "Times faster")
    for name, model in (("digits", EXAMPLE), ("resnet50", models / "resnet50")):
        for task, (target, peer) in peers.items():
            ours = command(OURS, "check", model, "--target", target, repeat=5)
            theirs = command(sys.executable, viewers.PEER_SCRIPTS, task, model, out / "a", repeat=3)
            compared(f"`{name}` for `{target}`", ours, peer, theirs)


def listed(folder: Path) -> tuple[float, Measure]:
    started, first = time.perf_counter(), 0.0
    with server(OURS, "serve", folder, "--no-browser") as (url, process):
        listing, rows = {}, 0
        while not listing.get("complete"):
            time.sleep(0.1 if listing else 0)  # it pauses and asks as the tab does
            route = f"data/plugin/modelview/models?wait_ms={rows // 2}"
            listing = json.loads(fetch(url + route) or "{}")
            rows = len(listing.get("models", ()))
            if rows and not first:
                first = time.perf_counter() - started
        return first, Measure(time.perf_counter() - started, peak_megabytes(process))


def repository(models: Path, out: Path) -> None:
    one = saved_model_cli(models / "repository_1000/model0/1")
    header("Models", "First rows", "All listed", "`saved_model_cli` on one")
    for count in (1000, 10_000):
        runs = [listed(models / f"repository_{count}") for _ in range(3)]
        first = statistics.median(seconds for seconds, _ in runs)
        everything = median([measure for _, measure in runs])
        row(f"{count:,}", f"{first:.2f} s", everything, one)


def drawing(models: Path, out: Path) -> None:
    further = "Times faster than the best", "In an idle browser", "Click to graph", "Panning"
    header("Model", *viewers.VIEWERS, *further)

    def drawn(viewer: str, model: Path, is_idle: bool = False) -> Measure:
        return median([viewers.first_drawing(viewer, model, is_idle) for _ in range(5)])

    floor, idle_floor = (drawn(viewers.FLOOR, out, is_idle) for is_idle in (False, True))
    row("A page with one box", floor, "", "", "", "", f"{idle_floor.seconds:.2f} s", "", "")
    for name in DRAWN:
        ours, idle = (drawn(viewers.VIEWERS[0], models / name, flag) for flag in (False, True))
        peers = [viewers.first_drawing(viewer, models / name) for viewer in viewers.VIEWERS[1:]]
        click, frames = viewers.click_and_pan(models / name)
        ratio = f"{min(peers).seconds / ours.seconds:.1f}"
        row(
            f"`{name.partition('/')[0]}`",
            ours,
            *peers,
            ratio,
            f"{idle.seconds:.2f} s",
            f"{click:.2f} s",
            f"{frames:.0f} fps",
        )


def clicks(models: Path, out: Path) -> None:
    rounds = [viewers.clicks(models / "resnet50") for _ in range(3)]
    header("View", *rounds[0])
    row("Seconds", *(f"{statistics.median(r[view] for r in rounds):.2f}" for view in rounds[0]))


def reports(models: Path, out: Path) -> None:
    header("Model", "`report`", "Size")
    for name in ("resnet50", "efficientnet_b7", "nodes_200k/graph.pb"):
        made = command(OURS, "report", models / name, out / "a.html", "--force")
        row(f"`{name.partition('/')[0]}`", made, f"{(out / 'a.html').stat().st_size / 1e6:.1f} MB")


def jax(models: Path, out: Path) -> None:
    header("Task", "On TensorFlow", "On JAX", "Seconds more")
    both = models / "resnet50", models / "resnet50_jax"
    drawings = (partial(viewers.first_drawing, viewers.VIEWERS[0], model) for model in both)
    measured = {"First drawing": in_turns(5, *drawings)}
    for name in ("summary", "ops", "check"):
        measured[f"`{name}`"] = [command(OURS, name, model, repeat=3) for model in both]
    for task, (plain, opened) in measured.items():
        row(task, plain, opened, f"{opened.seconds - plain.seconds:.2f}")


def formats(models: Path, out: Path) -> None:
    folder = models / "stages"
    header("File", *viewers.VIEWERS[:2], "Times faster", "`inspect`")
    for name in ("resnet50.keras", "resnet50.h5", "resnet50.tflite", "resnet50_int8.tflite"):
        drawings = (partial(viewers.first_drawing, v, folder / name) for v in viewers.VIEWERS[:2])
        ours, theirs = in_turns(5, *drawings)
        inspected = command(OURS, "inspect", folder / name, repeat=5)
        row(f"`{name}`", ours, theirs, f"{theirs.seconds / ours.seconds:.1f}", inspected)
    header("`diff resnet50 resnet50_int8.tflite`", "tb-modelview")
    both = folder / "resnet50", folder / "resnet50_int8.tflite"
    for flags in ((), ("--run",), ("--run", "--layers")):
        row(f"`{' '.join(flags)}`" if flags else "Alone", command(OURS, "diff", *both, *flags))


if __name__ == "__main__":
    parts = {"commands": commands, "checks": checks, "repository": repository, "viewers": drawing}
    parts |= {
        "freezing": freezing,
        "profiling": profiling,
        "clicks": clicks,
        "reports": reports,
        "jax": jax,
        "formats": formats,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--models", type=Path, default=Path(__file__).with_name("models"))
    arguments = parser.parse_args()
    subprocess.run(
        [sys.executable, "-m", "benchmarks.generate", arguments.models],
        check=True,
        capture_output=True,
    )
    compileall.compile_dir(Path(__file__).parents[1] / "tb_modelview", quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            parts[part](arguments.models.resolve(), Path(scratch))
