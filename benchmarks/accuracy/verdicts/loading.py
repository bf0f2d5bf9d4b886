"""Really loads and calls the generated models that are named on standard input.

Usage: python -m benchmarks.accuracy.verdicts.loading serving|tf
"""

import json
import signal
import sys
from functools import partial
from pathlib import Path

from benchmarks.accuracy.verdicts.workers import in_a_fork
from tb_modelview.formats import schema
from tb_modelview.runtime import c_api

_SECONDS = 20


def _input(folder: Path) -> bytes:
    return bytes.fromhex(json.loads((folder / "note.json").read_text())["input"])


def _signatures(folder: Path) -> dict:
    meta = schema.SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
    return {key: found for key, found in meta.signature_def.items() if not key.startswith("__")}


def serve(folder: Path) -> None:
    session = c_api.Session(library, str(folder), ["serve"])
    for signature in _signatures(folder).values():
        feeds = [(info.name, _input(folder)) for info in signature.inputs.values()]
        session.run(feeds, [info.name for info in signature.outputs.values()])


def call_in_python(folder: Path) -> None:
    import tensorflow as tf

    model, x = tf.saved_model.load(str(folder)), _input(folder)
    for key in _signatures(folder):
        specs = model.signatures[key].structured_input_signature[1]
        model.signatures[key](**{k: tf.io.parse_tensor(x, spec.dtype) for k, spec in specs.items()})


def attempt(work, folder: Path) -> None:
    signal.alarm(_SECONDS)
    try:
        work(folder)
        outcome = "runs"
    except Exception as error:
        print("REASON", " ".join(str(getattr(error, "message", error)).split())[-400:])
        outcome = "fails"
    signal.alarm(0)
    print(f"\nRESULT {outcome}", flush=True)


if __name__ == "__main__" and sys.argv[1] == "tf":
    for line in sys.stdin:
        attempt(call_in_python, Path(json.loads(line)[0]))
elif __name__ == "__main__":
    library = c_api.Library()
    library.switch_off_xla()
    library.call("TF_GetAllOpList")  # once, and not in each fork
    for line in sys.stdin.readlines():
        in_a_fork(partial(attempt, serve, Path(json.loads(line)[0])))
