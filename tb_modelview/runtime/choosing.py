"""Which of the installed runtimes runs a model."""

import importlib.util

from tb_modelview.analysis.calling.format_snippets import keras_package
from tb_modelview.errors import Refused
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.runtime.launcher import has_tensorflow, require_tensorflow


def _is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def runtime_for(meta: MetaGraph) -> str:
    """Its name. Refuses if there is none."""
    if meta.model.kind != "tflite":
        require_tensorflow("Running a model")
        return "Keras" if meta.model.kind == "keras" else "TensorFlow"
    # Only TensorFlow's interpreter may come with the Flex delegate.
    needs_flex = any(op.startswith("Flex") for op in meta.graph.op_counts)
    if _is_installed("ai_edge_litert") and not (needs_flex and has_tensorflow()):
        return "LiteRT"
    if has_tensorflow():
        return "TensorFlow"
    step = "Install it with `pip install ai-edge-litert`, or tb-modelview's [litert] extra."
    raise Refused(f"To run a TFLite model takes LiteRT. {step}")


def keras_module(meta: MetaGraph) -> str:
    """The generation that saved it, if that is installed."""
    return (
        "tf_keras" if keras_package(meta) == "tf_keras" and _is_installed("tf_keras") else "keras"
    )
