"""An optimized graph beside its original, both run by TensorFlow and not by `freeze` itself."""

import contextlib
import json
from pathlib import Path

import numpy as np
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.deploying import graphs
from benchmarks.accuracy.verdicts.models import NOTE

v1 = tf.compat.v1
_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2, "float64": 1e-9}


def run(data: bytes, fetches, feeds):
    """Without TensorFlow's own optimizer, which would hide what ours left undone or did wrong."""
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        tf.import_graph_def(v1.GraphDef.FromString(data), name="")
        return session.run(fetches, feeds)


def agree(a, b) -> bool:
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.dtype.kind not in "fc" and a.dtype.name != "bfloat16":
        return np.array_equal(a, b)
    tolerance = _TOLERANCES.get(a.dtype.name, 1e-4)
    a, b = a.astype(complex), b.astype(complex)
    scale = np.abs(a[np.isfinite(a)]).max(initial=0)
    return np.allclose(a, b, 0, tolerance * scale, equal_nan=True)


def _outcome(model: Path, out: Path, expected, feeds: dict, **options) -> str:
    """`expected` gives the original's outputs by key; `feeds` is by key too."""
    try:
        first, *others = (expected() for _ in range(8))  # two random booleans may well agree
    except (tf.errors.OpError, ValueError):
        return "the original does not run"
    if not all(agree(first[key], other[key]) for other in others for key in first):
        return "the original is random or has state"
    try:
        frozen = tb_modelview.open(model).freeze(
            out, optimize=True, verify=False, force=True, **options
        )
    except tb_modelview.ModelViewError as error:
        return f"refused: {error}"
    fed = {name: feeds[key] for key, name in frozen.inputs.items()}
    try:
        found = run(out.read_bytes(), frozen.outputs, fed)
    except (tf.errors.OpError, ValueError) as error:
        tb_modelview.open(model).freeze(out, verify=False, force=True, **options)
        with contextlib.suppress(tf.errors.OpError, ValueError):
            run(out.read_bytes(), frozen.outputs, fed)
            return f"MISMATCH: it fails with {str(error)[:300]}"
        return f"fails without --optimize too: {str(error)[:300]}"
    if wrong := [key for key in first if not agree(first[key], found[key])]:
        return f"MISMATCH: {wrong}"
    return "same" if any(each.removed for each in frozen.passes) else "same, with no node to remove"


def of_graph(seed: int, folder: Path) -> str:
    data, names, feeds = graphs.generated(seed)
    (model := folder / "graph.pb").write_bytes(data)
    fetches = {name: f"{name}:0" for name in names}

    def expected():
        return run(data, fetches, feeds)

    settings = tb_modelview.open(model).nodes(op="PlaceholderWithDefault").nodes
    options = {"outputs": names, "bind": {node.name: 1 for node in settings}}
    return _outcome(model, folder / "frozen.pb", expected, {"x": feeds["x:0"]}, **options)


def sample_of(model: Path) -> np.ndarray:
    note = json.loads((model / NOTE).read_text())
    return tf.make_ndarray(tf.make_tensor_proto(0).FromString(bytes.fromhex(note["input"])))


def of_export(model: Path, folder: Path, is_fixed: bool) -> str:
    """Of one that `verdicts.models` wrote. `is_fixed` states the input's whole shape."""
    sample = sample_of(model)
    with tf.Graph().as_default(), v1.Session() as session:
        signature = v1.saved_model.load(session, ["serve"], str(model)).signature_def[
            "serving_default"
        ]
        ((key, fed),) = signature.inputs.items()
        fetches = {name: info.name for name, info in signature.outputs.items()}

        def expected():
            return session.run(fetches, {fed.name: sample})

        shapes = {key: sample.shape} if is_fixed else None
        return _outcome(model, folder / "frozen.pb", expected, {key: sample}, input_shapes=shapes)
