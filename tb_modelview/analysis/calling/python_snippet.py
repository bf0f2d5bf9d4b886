"""Python that loads a model and calls one signature, from any folder."""

import os
import posixpath

from tb_modelview.analysis.calling.format_snippets import keras_lines, keras_package, tflite_lines
from tb_modelview.analysis.structure.providers import module_of
from tb_modelview.formats import schema
from tb_modelview.model import op_groups as groups
from tb_modelview.model.endpoints import is_initializer
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import foreign_types, has_keras_2_slots, is_in_python
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.registry import registered_ops
from tb_modelview.model.releases import is_version
from tb_modelview.model.signatures import Signature, dense_parts, tensor_names
from tb_modelview.storage.location import Location

_NO_WEIGHTS = "  # it has no trained weights"


def example_source(serialized: bytes) -> list[str]:
    lines = ["example = tf.train.Example()"]
    for key, feature in sorted(schema.Example.FromString(serialized).features.feature.items()):
        kind = feature.WhichOneof("kind") or "float_list"
        values = [round(v, 3) if isinstance(v, float) else v for v in getattr(feature, kind).value]
        spelled = repr(values) if len(values) <= 16 else f"{values[:1]!r} * {len(values)}"
        lines.append(f"example.features.feature[{key!r}].{kind}.value.extend({spelled})")
    return [*lines, ""]


def python_snippet(
    meta: MetaGraph, signature: Signature, sources: dict[str, str], preamble: list[str]
) -> str:
    """`sources` has an expression for each input."""
    model, specs = meta.model, dense_parts(signature.inputs)
    lines = ["import numpy as np", *_imports(meta), ""]
    if archive := _archive(model.location):
        lines[:0] = ["import shutil", "import tempfile", ""]
        lines += ["unpacked = tempfile.mkdtemp()", _unpacking(archive)]
    lines += preamble
    if model.kind == "tflite":
        return "\n".join(lines + tflite_lines(meta, signature, sources, _path(model.location)))
    if model.kind == "keras":
        return "\n".join(lines + keras_lines(meta, sources, _path(model.location)))
    is_plain = not signature.inferred and specs.keys() == signature.inputs.keys()
    if model.folder and is_plain and _is_callable_as_an_object(meta, signature):
        lines += [
            f"model = tf.saved_model.load({_path(model.location)})",
            "inputs = {",
            *(f"    {key!r}: tf.constant({source})," for key, source in sources.items()),
            "}",
            f"print(model.signatures[{signature.key!r}](**inputs))",
        ]
        return "\n".join(lines)
    fetches = {key: spec.name for key, spec in dense_parts(signature.outputs).items()}
    # An empty queue would keep it waiting for ever.
    limit = ", operation_timeout_in_ms=10_000" if own_source(meta, signature) else ""
    lines += [
        f"config = tf.compat.v1.ConfigProto(allow_soft_placement=True{limit})",
        "with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:",
        *(f"    {line}" for line in _session_loader(meta)),
        "    feeds = {",
        *(f"        {specs[key].name!r}: {source}," for key, source in sources.items()),
        "    }",
        f"    print(session.run({fetches!r}, feeds))",
    ]
    return "\n".join(lines)


def own_source(meta: MetaGraph, signature: Signature) -> str | None:
    """An iterator or queue that a training graph still draws from when its inputs are fed.

    Feeding its tensor does not stop a node for which another waits.
    """
    draws = meta.graph.main.with_op(groups.DRAWS) if signature.inferred else []
    if not draws:
        return None
    running = meta.running(tensor_names(signature.outputs), tensor_names(signature.inputs))
    return next((node.name for node in draws if node.name in running), None)


def _imports(meta: MetaGraph) -> list[str]:
    if meta.model.kind == "tflite":
        return ["from ai_edge_litert.interpreter import Interpreter"]
    if meta.model.kind == "keras":
        return ["import keras" if keras_package(meta) == "keras" else "import tf_keras as keras"]
    return ["import tensorflow as tf", *_op_libraries(meta)]


def _is_callable_as_an_object(meta: MetaGraph, signature: Signature) -> bool:
    """With TensorFlow alone. A Session needs no other package."""
    objects = meta.object_graph
    needs_more = meta.memo.only(
        "needs other packages", lambda: bool(foreign_types(objects)) or has_keras_2_slots(objects)
    )
    return is_in_python(objects, signature) and not needs_more


def _op_libraries(meta: MetaGraph) -> list[str]:
    modules = {module_of(op) for op in meta.graph.op_counts if op not in registered_ops()}
    return [
        f"import {module}  # it defines some of the ops" for module in sorted(filter(None, modules))
    ]


def _archive(location: Location) -> str | None:
    """The local file that it is a member of."""
    is_member = location.backend.url(location.path) is None
    holder = location.backend.holder(location.path) if is_member else None
    return holder and os.path.abspath(holder)


def _unpacking(archive: str) -> str:
    """The filter keeps a member of a tar file within the folder, as zipfile does by itself."""
    with open(archive, "rb") as file:
        how = 'format="zip"' if file.read(2) == b"PK" else 'format="tar", filter="data"'
    return f"shutil.unpack_archive({archive!r}, unpacked, {how})"


def _path(location: Location) -> str:
    """As an expression."""
    if _archive(location):
        return f"unpacked + {posixpath.join('/', location.path)!r}"
    return repr(location.backend.url(location.path) or str(location))


def _session_loader(meta: MetaGraph) -> list[str]:
    model = meta.model
    if model.folder and model.kind == "saved_model":
        arguments = f"session, {list(meta.tags)!r}, {_path(model.location)}"
        return [f"tf.compat.v1.saved_model.load({arguments})", *_after_loading(meta)]
    if model.kind == "meta_graph":
        return [*_importing_a_meta_graph(meta), *_after_loading(meta)]
    lines = [*_reading(meta), 'tf.import_graph_def(graph_def, name="")']
    if any(map(is_initializer, meta.graph.main.listed)):
        lines += [
            "ops = [op for op in session.graph.get_operations() if op.inputs]",
            'initializers = [op for op in ops if op.name == op.inputs[0].op.name + "/Assign"]',
            f"session.run(initializers){_NO_WEIGHTS}",
        ]
    return [*lines, *_after_loading(meta)]


def unfilled_variable(meta: MetaGraph, signature: Signature) -> str | None:
    """One that the signature needs, and to which the snippet of a bare graph can give no value."""
    model = meta.model
    is_filled = model.checkpoint_files or "variables" in meta.head.collection_def
    if model.kind == "saved_model" or (model.kind == "meta_graph" and is_filled):
        return None
    main = meta.graph.main
    bare = {n.name for n in main.with_op(groups.VARIABLES) if f"{n.name}/Assign" not in main.nodes}
    needed = meta.signature_reach(signature)[None] if bare else []
    return next((node.name for node in needed if node.name in bare), None)


def _importing_a_meta_graph(meta: MetaGraph) -> list[str]:
    model, version = meta.model, meta.head.meta_info_def.tensorflow_version
    lines, source = [], _path(model.file.location)
    if version and not is_version(version) and model.encoding == "binary":
        lines += [
            f"meta_graph = tf.compat.v1.MetaGraphDef.FromString({_content(meta)})",
            'meta_graph.meta_info_def.tensorflow_version = ""  # the loader cannot parse it',
        ]
        source = "meta_graph"
    lines.append(f"saver = tf.compat.v1.train.import_meta_graph({source}, clear_devices=True)")
    if checkpoint := model.checkpoint_files:
        prefix = _path(checkpoint.prefix.parent / checkpoint.pattern)
        lines.append(f"saver.restore(session, {prefix})")
    elif "variables" in meta.head.collection_def:
        lines.append(f"session.run({_initializer(meta, 'variables', 'global')}){_NO_WEIGHTS}")
    if "local_variables" in meta.head.collection_def:
        lines.append(f"session.run({_initializer(meta, 'local_variables', 'local')})")
    return lines


def _initializer(meta: MetaGraph, collection: str, kind: str) -> str:
    """Old files list a collection's tensors, of which the loader makes no variables."""
    if tensors := meta.collection(collection).node_list.value:
        names = (f"{parse_tensor(tensor)[0]}/Assign" for tensor in tensors)
        return repr([name for name in names if name in meta.graph.main.nodes])
    return f"tf.compat.v1.{kind}_variables_initializer()"


def _content(meta: MetaGraph) -> str:
    return f'tf.io.gfile.GFile({_path(meta.model.file.location)}, "rb").read()'


def _reading(meta: MetaGraph) -> list[str]:
    model, path = meta.model, _path(meta.model.file.location)
    read = _content(meta)
    if (model.kind, model.encoding) == ("graph_def", "binary"):
        return [f"graph_def = tf.compat.v1.GraphDef.FromString({read})"]
    if (model.kind, model.encoding) == ("graph_def", "text"):
        return [
            "from google.protobuf import text_format",
            f'text = {read}.decode("utf-8-sig")',
            "graph_def = text_format.Parse(text, tf.compat.v1.GraphDef())",
        ]
    return [
        "import tb_modelview, tempfile",
        'graph_file = tempfile.mkdtemp() + "/graph.pb"',
        f"tb_modelview.open({path}, meta_graph={meta.index}).convert(graph_file, to='graph_def')",
        'graph_def = tf.compat.v1.GraphDef.FromString(open(graph_file, "rb").read())',
    ]


def _after_loading(meta: MetaGraph) -> list[str]:
    """What the file holds, but no loader runs."""
    model, main = meta.model, meta.graph.main
    if model.is_hub_module and (checkpoint := model.checkpoint_files):
        return [
            "variables = {v.op.name: v for v in tf.compat.v1.global_variables()}",
            f"tf.compat.v1.train.Saver(variables).restore(session, {_path(checkpoint.prefix)})",
            "session.run(tf.compat.v1.tables_initializer())",
        ]
    if meta.has_loose_table_initializers:
        return [f"session.run({meta.init_nodes!r}{_assets(meta)})"]
    if model.kind == "saved_model":
        return []
    names = [node.name for node in main.listed if node.op in groups.TABLE_INITIALIZERS]
    return [f"session.run({names!r})"] if names else []


def _assets(meta: MetaGraph) -> str:
    folder = meta.model.location / "assets"
    feeds = [f"{asset.tensor!r}: {_path(folder / asset.filename)}" for asset in meta.assets]
    return f", {{{', '.join(feeds)}}}" if feeds else ""
