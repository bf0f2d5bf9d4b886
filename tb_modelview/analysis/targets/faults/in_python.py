"""What stops Python's loader, though the C++ loader takes it."""

import keyword
from collections.abc import Iterator
from dataclasses import replace

from tb_modelview.analysis.targets.faults.fault import EXPORT_AGAIN, Fault, gathered
from tb_modelview.findings import Finding
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import (
    foreign_types,
    has_keras_2_slots,
    is_in_python,
    signature_holder,
)
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.releases import Release, is_version, release_named
from tb_modelview.model.signatures import tensor_names
from tb_modelview.phrases import listed

_FIRST_TO_PARSE_VERSIONS = "2.9"
_FIRST_TO_REFUSE_KEYWORDS = "2.19"
_FIRST_WITH_KERAS_3 = "2.16"


def python_faults(meta: MetaGraph, release: Release) -> Iterator[Finding]:
    if meta.object_graph.nodes and not release.loads_by_session:
        yield from _missing_types(meta)
        yield from _missing_functions(meta)
        yield from _missing_signatures(meta)
        has_keras_3 = release.index >= release_named(_FIRST_WITH_KERAS_3).index
        if has_keras_3 and has_keras_2_slots(meta.object_graph):
            message = "It holds a Keras 2 optimizer, so Python loads it only beside tf_keras."
            step = "Run `pip install tf_keras`, or save with include_optimizer=False."
            yield Finding("needs-tf-keras", "warning", message, next_step=step)
        return
    if not release.loads_by_session:
        yield from _reference_outputs(meta)
    if release.index >= release_named(_FIRST_TO_REFUSE_KEYWORDS).index:
        yield from _keyword_inputs(meta)
    version = meta.head.meta_info_def.tensorflow_version
    is_parsed = release.index >= release_named(_FIRST_TO_PARSE_VERSIONS).index
    if version and is_parsed and not is_version(version):
        yield Finding(
            "bad-version-text",
            "blocker",
            f'It names its TensorFlow as "{version}", which Python\'s loader cannot parse.',
            next_step="Clear meta_info_def.tensorflow_version, or freeze the model.",
        )
    text = "begins with an underscore, which Python's importer keeps for TensorFlow's own nodes"
    names = (name for name in meta.graph.main.nodes if name.startswith("_"))
    for finding in gathered((Fault("bad-name", name, text) for name in names), "Rename it."):
        yield replace(finding, severity="blocker")


def _missing_types(meta: MetaGraph) -> Iterator[Finding]:
    if types := foreign_types(meta.object_graph):
        message = f"A function takes or returns {listed(types)}, which TensorFlow does not define."
        step = "Import the module that registers it before loading."
        yield Finding("missing-type", "blocker", message, next_step=step)


def _missing_functions(meta: MetaGraph) -> Iterator[Finding]:
    gradients = [entry.gradient_func for entry in meta.graph.proto.library.registered_gradients]
    named = [*sorted(meta.object_graph.concrete_functions), *gradients]
    if missing := [name for name in named if name not in meta.graph.functions]:
        message = f"Python's loader needs {listed(missing)}, which the library lacks."
        yield Finding("missing-function", "blocker", message, next_step=EXPORT_AGAIN)


def _reference_outputs(meta: MetaGraph) -> Iterator[Finding]:
    """It makes a function of each signature, and no function returns a reference."""
    graph, nodes = meta.graph, meta.graph.main.nodes
    ends = (
        parse_tensor(name) for s in meta.signatures.values() for name in tensor_names(s.outputs)
    )
    found = [
        name
        for name, port in ends
        if name in nodes
        and nodes[name].op not in groups.VARIABLES
        and graph.gives_reference(nodes[name], port)
    ]
    if found and meta.model.kind == "saved_model":
        yield Finding(
            "reference-output",
            "blocker",
            f"A signature returns {listed(found)}, a reference, which Python's loader refuses.",
            nodes=tuple(dict.fromkeys(found)),
            next_step="Load it with tf.compat.v1.saved_model.load, or return a tf.identity of it.",
        )


def _missing_signatures(meta: MetaGraph) -> Iterator[Finding]:
    offered = {child.local_name for child in signature_holder(meta.object_graph).children}
    for key, signature in meta.signatures.items():
        if not is_in_python(meta.object_graph, signature):
            yield Finding(
                "bad-signature",
                "warning" if key in offered else "blocker",
                "Python's loader goes by the object graph, where its name or inputs are others.",
                next_step="Undo the edit, and rename with `tb-modelview convert`.",
                signatures=(key,),
            )


def _keyword_inputs(meta: MetaGraph) -> Iterator[Finding]:
    keys = {key for signature in meta.signatures.values() for key in signature.inputs}
    if meta.model.kind == "saved_model" and (names := sorted(filter(keyword.iskeyword, keys))):
        message = f'An input is named "{names[0]}", which no Python argument can be.'
        step = "Convert with --rename-input."
        yield Finding("bad-signature", "blocker", message, next_step=step)
