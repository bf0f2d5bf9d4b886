"""Signatures with what it takes to call them: feature specs and code to paste."""

from dataclasses import dataclass

from tb_modelview.analysis.calling import requests
from tb_modelview.analysis.calling.features import ExampleSpec, example_specs
from tb_modelview.analysis.calling.sample_inputs import drawn_inputs, filled_shape
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import element_count
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import ConcreteFunction, concrete_functions
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.phrases import shell_line

_LARGEST_SHOWN = 600  # elements; a larger request is written by a command


@dataclass(frozen=True, kw_only=True)
class SignatureUsage:
    signature: Signature
    examples: tuple[ExampleSpec, ...]
    snippets: dict[str, str]  # python, curl, grpc, command


@dataclass(frozen=True, kw_only=True)
class Signatures:
    signatures: tuple[SignatureUsage, ...]
    concrete_functions: tuple[ConcreteFunction, ...]


def signatures(meta: MetaGraph, key: str | None = None) -> Signatures:
    """The default signature comes first."""
    default = meta.signature(key)
    chosen = [default, *(s for s in meta.all_signatures() if s is not default and key is None)]
    chosen = [s for s in chosen if s.outputs or not s.inferred]
    usages = (
        SignatureUsage(signature=s, examples=example_specs(meta, s), snippets=_snippets(meta, s))
        for s in chosen
    )
    return Signatures(
        signatures=tuple(usages), concrete_functions=tuple(concrete_functions(meta.object_graph))
    )


def _snippets(meta: MetaGraph, signature: Signature) -> dict[str, str]:
    specs = dense_parts(signature.inputs)
    try:
        inputs = drawn_inputs(meta, signature, batch=1)
    except Refused:
        sources = dict.fromkeys(specs, "...")
    else:
        sources = {
            key: requests.array_source(array, specs[key].dtype) for key, array in inputs.items()
        }
    preamble: list[str] = []
    is_made_up = "..." not in sources.values()
    for spec in example_specs(meta, signature)[:1]:
        if is_made_up and spec.message == "Example" and inputs[spec.input].shape == (1,):
            preamble = _example_source(inputs[spec.input].first())
            sources[spec.input] = "[example.SerializeToString()]"
    snippets = {"python": _python(meta, signature, sources, preamble)}
    if meta.model.kind == "saved_model" and not signature.inferred and is_made_up:
        size = sum(element_count(filled_shape(spec, 1)) or 0 for spec in specs.values())
        if size <= _LARGEST_SHOWN:
            snippets["curl"] = requests.request(meta, signature).curl
        else:
            snippets["curl"] = requests.curl_by_file(meta, signature)
        snippets["grpc"] = requests.grpc_client(meta, signature, inputs)
    snippets["command"] = shell_line(requests.request_command(meta, signature, "run"))
    return snippets


def _example_source(serialized: bytes) -> list[str]:
    lines = ["example = tf.train.Example()"]
    for key, feature in sorted(schema.Example.FromString(serialized).features.feature.items()):
        kind = feature.WhichOneof("kind") or "float_list"
        values = [round(v, 3) if isinstance(v, float) else v for v in getattr(feature, kind).value]
        spelled = repr(values) if len(values) <= 16 else f"{values[:1]!r} * {len(values)}"
        lines.append(f"example.features.feature[{key!r}].{kind}.value.extend({spelled})")
    return [*lines, ""]


def _python(
    meta: MetaGraph, signature: Signature, sources: dict[str, str], preamble: list[str]
) -> str:
    model, specs = meta.model, dense_parts(signature.inputs)
    lines = ["import numpy as np", "import tensorflow as tf", "", *preamble]
    if (
        model.folder
        and meta.object_graph.nodes
        and not signature.inferred
        and specs.keys() == signature.inputs.keys()
    ):
        lines += [
            f"model = tf.saved_model.load({str(model)!r})",
            "inputs = {",
            *(f"    {key!r}: tf.constant({source})," for key, source in sources.items()),
            "}",
            f"print(model.signatures[{signature.key!r}](**inputs))",
        ]
        return "\n".join(lines)
    fetches = {key: spec.name for key, spec in dense_parts(signature.outputs).items()}
    lines += [
        "with tf.Graph().as_default(), tf.compat.v1.Session() as session:",
        *(f"    {line}" for line in _session_loader(meta)),
        "    feeds = {",
        *(f"        {specs[key].name!r}: {source}," for key, source in sources.items()),
        "    }",
        f"    print(session.run({fetches!r}, feeds))",
    ]
    return "\n".join(lines)


def _session_loader(meta: MetaGraph) -> list[str]:
    model, path = meta.model, repr(str(meta.model.file))
    if model.folder and model.kind == "saved_model":
        return [f"tf.compat.v1.saved_model.load(session, {list(meta.tags)!r}, {str(model)!r})"]
    if model.kind == "meta_graph":
        lines = [f"saver = tf.compat.v1.train.import_meta_graph({path}, clear_devices=True)"]
        if checkpoint := model.checkpoint_files:
            prefix = str(checkpoint.prefix.parent / checkpoint.pattern)
            lines.append(f"saver.restore(session, {prefix!r})")
        return lines
    note = []
    if (model.kind, model.encoding) != ("graph_def", "binary"):
        note = ["# First: tb-modelview convert MODEL graph.pb --to graph_def"]
        path = '"graph.pb"'
    read = f'graph_def = tf.compat.v1.GraphDef.FromString(open({path}, "rb").read())'
    return [*note, read, 'tf.import_graph_def(graph_def, name="")']
