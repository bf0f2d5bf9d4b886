"""What Keras could do when it loads a file. All of its configuration is searched."""

import re
from collections.abc import Iterator
from typing import Any

from tb_modelview.findings import Finding, Severity
from tb_modelview.formats.keras.opening import KerasSource
from tb_modelview.model.keras import classes
from tb_modelview.model.keras.config import field_of, is_of_keras
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import listed

LOOKED_FOR = (
    "Lambda layers and other embedded Python code",
    "classes and functions from outside Keras",
    "parts of Keras that are no part of a model",
    "layers that read other files",
    "HDF5 links to other files",
)
_OF_MODELS = re.compile(
    r"(\w+\.)*?(tf_)?keras(\.src)?(\.legacy)?(\.(layers|models|engine|ops|activations|initializers"
    r"|regularizers|constraints|losses|metrics|optimizers|dtype_policies|mixed_precision|quantizers"
    r"|applications|feature_column)(\.[\w.]+)?)?"
)
_WITH_CODE = ("Lambda", "__lambda__", "TorchModuleWrapper")
_REACHING_OUT = re.compile(
    r"file|print|py_?func|numpy_function|raw_ops|save|load|restore|\bio\.|data\.|summary|debug",
    re.IGNORECASE,
)
_TOLD: dict[str, tuple[str, Severity, str, str]] = {
    "code": (
        "keras-lambda",
        "high",
        "Python code in the file runs when Keras loads {}.",
        "Do not load it with Keras unless you trust its maker.",
    ),
    "import": (
        "keras-import",
        "high",
        "To load it, Keras imports and calls what the file names: {}.",
        "Load it only if you trust its maker, and know that code.",
    ),
    "file": (
        "reads-files",
        "high",
        "To load it, Keras reads paths that the file names: {}.",
        "Ask who made the model why.",
    ),
    "custom": (
        "keras-custom-class",
        "medium",
        "These are not part of Keras, so what they do is up to their code: {}.",
        "Import only code that you trust.",
    ),
}


def keras_findings(meta: MetaGraph) -> Iterator[Finding]:
    source, translation = meta.model.source, meta.graph.translation
    assert isinstance(source, KerasSource) and translation
    found: dict[str, dict[str, str | None]] = {}  # by risk, each name with its layer
    for entry, layer in _entries(source.config):
        if risk := _risk(entry, layer):
            found.setdefault(risk[0], {})[risk[1]] = layer
    nodes_of: dict[str | None, list[str]] = {}
    for node, call in translation.records.items():
        nodes_of.setdefault(call.layer.name, []).append(node)
    imported = {name.rpartition(".")[2] for name in found.get("import", ())}
    kinds = {op: op.removeprefix("custom ") for op in sorted(translation.custom_ops)}
    if custom := [op for op, kind in kinds.items() if kind not in imported]:
        found["custom"] = dict.fromkeys(kinds[op] for op in custom) | found.get("custom", {})
    for risk_name, layers in found.items():
        code, severity, message, step = _TOLD[risk_name]
        nodes = [node for layer in layers.values() for node in nodes_of.get(layer, ())]
        if risk_name == "custom":
            nodes += [node.name for node in meta.graph.nodes_with_op(custom)]
        yield Finding(
            code,
            severity,
            message.format(listed(layers, 8)),
            nodes=tuple(dict.fromkeys(nodes)),
            next_step=step,
        )
    yield from (finding for finding in translation.findings if finding.severity == "high")


def _entries(config: Any) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Each serialized object, with the name of the layer that it is or is in."""
    pending: list[tuple[Any, str | None]] = [(config, None)]
    for value, layer in pending:
        if isinstance(value, list):
            pending += [(item, layer) for item in value]
        elif isinstance(value, dict):
            if "class_name" in value:
                settings = field_of(value, "config", dict) or {}
                is_layer = "trainable" in settings or "inbound_nodes" in value
                layer = (field_of(settings, "name", str) if is_layer else None) or layer
                yield value, layer
            pending += [(item, layer) for item in value.values()]


def _risk(entry: dict[str, Any], layer: str | None) -> tuple[str, str] | None:
    kind, module = str(entry["class_name"]), field_of(entry, "module", str)
    settings = field_of(entry, "config", dict) or {}
    own = field_of(entry, "config", str) or kind  # a function's name stands in place of settings
    if kind in _WITH_CODE:
        return "code", f"the layer {layer}" if layer else "a lambda"
    if module == "builtins" and kind == "function":  # how Keras writes one that must be registered
        return "custom", own
    if module and not (is_of_keras(module) and _OF_MODELS.fullmatch(module)):
        return "import", f"{module}.{own}"
    if kind == "function" and module and not re.search("activations|losses|metrics|ops", module):
        return "import", f"{module}.{own}"
    called = (
        settings.get("function")
        or settings.get("cls_symbol")
        or field_of(settings.get("node_def"), "op", str)
    )
    if kind in classes.TF_OPS and _REACHING_OUT.search(str(called)):
        return "import", f"tf.{called}"
    if path := field_of(settings, "filepath" if kind == "TFSMLayer" else "vocabulary", str):
        return "file", path
    if ">" in kind or ("module" in entry and module is None and not kind.startswith("__")):
        return "custom", own.rpartition(">")[2]
    return None
