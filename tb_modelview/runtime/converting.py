"""Running the TFLite converter or tf2onnx on a model, and throwing the result away."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor, tensor_name
from tb_modelview.model.signatures import TensorSpec
from tb_modelview.runtime.exchange import Job, report
from tb_modelview.runtime.session import load

_OPSET = 18
_EXTENSIONS = "ai.onnx.contrib"


def _names(specs: dict[str, TensorSpec]) -> list[str]:
    return [tensor_name(parse_tensor(spec.name or "")) for spec in specs.values()]


def _to_tflite(meta: MetaGraph, job: Job, with_flex: bool) -> None:
    report("converting the model")
    if meta.model.folder:
        folder = str(Path(job.model_file).parent)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, tags=set(meta.tags))
    else:
        loaded, signature = load(meta, job), job.signature
        inputs, outputs = (
            [loaded.graph.get_tensor_by_name(name) for name in _names(side)]
            for side in (signature.inputs, signature.outputs)
        )
        report("converting the model")
        converter = tf.compat.v1.lite.TFLiteConverter.from_session(loaded.session, inputs, outputs)
    if with_flex:
        kinds = tf.lite.OpsSet
        converter.target_spec.supported_ops = [kinds.TFLITE_BUILTINS, kinds.SELECT_TF_OPS]
    converter.convert()


def _frozen(meta: MetaGraph, job: Job) -> Iterator[tuple[Any, list[str], list[str], Any]]:
    """For each signature, as tf2onnx loads it: the graph, its ends and its tables."""
    from tf2onnx import tf_loader

    if meta.model.folder is None:
        inputs, outputs = _names(job.signature.inputs), _names(job.signature.outputs)
        session = load(meta, job).session
        report("converting the model")
        yield tf_loader.freeze_session(session, inputs, outputs), inputs, outputs, None
        return
    for key in meta.signatures or [None]:
        report(f'converting the signature "{key}"' if key else "converting the model")
        folder, tags = str(Path(job.model_file).parent), ",".join(meta.tags)
        yield tf_loader.from_saved_model(
            folder, None, None, tags, [key] if key else [], return_initialized_tables=True
        )


def _to_onnx(meta: MetaGraph, job: Job, with_extensions: bool) -> None:
    from tf2onnx import tfonnx, utils

    for graph_def, inputs, outputs, tables in _frozen(meta, job):
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(graph_def, name="")
            converted = tfonnx.process_tf_graph(
                graph,
                input_names=inputs,
                output_names=outputs,
                opset=_OPSET,
                extra_opset=[utils.make_opsetid(_EXTENSIONS, 1)] if with_extensions else None,
                initialized_tables=tables,
            )
        _require_all_converted(converted.make_model("trial").graph)


def _require_all_converted(graph: Any) -> None:
    """tf2onnx only logs an op that it lacks, and writes it into the file as it is."""
    import onnx.defs

    pending, left = [graph], []
    for each in pending:
        for node in each.node:
            pending += [attr.g for attr in node.attribute if attr.HasField("g")]
            if not node.domain and not onnx.defs.has(node.op_type, _OPSET, ""):
                left.append(f"{node.op_type} at node '{node.name}'")
    if left:
        raise ValueError(f"Unsupported ops: {', '.join(left)}")


def _tf2onnx_name() -> str:
    import tf2onnx

    return f"tf2onnx {tf2onnx.__version__}, opset {_OPSET}"


CONVERTERS: dict[str, tuple[Callable[[], str], Callable[[MetaGraph, Job, bool], None]]] = {
    "tflite": (lambda: f"the TFLite converter of TensorFlow {tf.__version__}", _to_tflite),
    "onnx": (_tf2onnx_name, _to_onnx),
}
