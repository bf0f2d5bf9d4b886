"""The message that a conversion writes: its kind, its meta graphs and the edits asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tb_modelview.analysis.dataflow.flows import with_inferred_shapes
from tb_modelview.errors import Refused
from tb_modelview.formats import elision, schema
from tb_modelview.formats.traversal import copied, meta_graphs_in, unknown_field_names
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.releases import release_named
from tb_modelview.model.stored import StoredModel, Tags, tag_set
from tb_modelview.operations.writing import encoded
from tb_modelview.phrases import counted, listed
from tb_modelview.transforms import attributes, wrap
from tb_modelview.transforms.signature_edits import edit_signatures


@dataclass(frozen=True, kw_only=True)
class ConvertOptions:
    to: str | None = None  # a kind; by default the input's, or saved_model for a folder
    text: bool | None = None  # for a folder; by default binary
    tags: Tags = None
    index: int | None = None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    elide_weights: bool = False
    drop_unknown_fields: bool = False
    strip_default_attrs: bool = False
    clear_devices: bool = False
    refresh_op_list: bool = False
    for_target: str | None = None
    keep_signatures: Sequence[str] = ()
    rename_signatures: Mapping[str, str] = field(default_factory=dict)
    rename_inputs: Mapping[str, str] = field(default_factory=dict)
    rename_outputs: Mapping[str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class Converted:
    kind: str
    message: schema.Message
    metas: list[MetaGraph]
    changes: list[str] = field(default_factory=list)
    is_elided: bool = False

    def pieces(self, encoding: str) -> Iterator[bytes]:
        if self.is_elided:
            yield elision.HEADER
        yield from encoded(self.message, encoding)


def converted_message(model: StoredModel, options: ConvertOptions, encoding: str) -> Converted:
    kind = options.to or ("meta_graph" if model.kind == "event_file" else model.kind)
    if kind not in schema.MODEL_CLASSES:
        raise Refused(f'Cannot convert to "{kind}". The kinds are: {listed(schema.MODEL_CLASSES)}.')
    if options.elide_weights and encoding != "text":
        raise Refused("--elide-weights gives text to read. Name the output .pbtxt.")
    metas = _chosen(model, kind, options)
    converted = Converted(kind=kind, message=_assembled(model, metas, kind, options), metas=metas)
    message = converted.message
    if not options.elide_weights and model.encoding == "text":
        elision.require_weights(message, model.file)
    holders = meta_graphs_in(message)
    for meta, holder in zip(metas, holders, strict=False):
        converted.changes += _edit_meta_graph(meta, holder, kind, options)
    if isinstance(message, schema.GraphDef):
        converted.changes += _edit_graph(metas[0], message, options)
    renames = (options.rename_signatures, options.rename_inputs, options.rename_outputs)
    if options.keep_signatures or any(renames):
        if kind == "graph_def":
            raise Refused("A GraphDef has no signatures to edit.")
        edit_signatures(holders, options.keep_signatures, *renames)
    if options.elide_weights:
        converted.is_elided = True
        converted.changes.append(f"{counted(elision.elide(message), 'tensor')} elided")
    if (encoding == "text" and model.encoding != "text") or options.drop_unknown_fields:
        if (names := unknown_field_names(message)) and not options.drop_unknown_fields:
            step = "Pass --drop-unknown-fields to lose them."
            raise Refused(
                f"Text cannot hold fields that the schema does not know: {listed(names)}. {step}"
            )
        converted.changes += [f"dropped {name}" for name in names]
        message.DiscardUnknownFields()
    return converted


def _chosen(model: StoredModel, kind: str, options: ConvertOptions) -> list[MetaGraph]:
    """Tags pick a meta graph from a SavedModel, and label one made from anything else."""
    if model.kind != "saved_model":
        return [model.select(index=options.index)]
    if options.tags is None and options.index is None:
        if kind != "saved_model" and len(model.meta_graphs) > 1:
            choices = listed(f'"{",".join(meta.tags)}"' for meta in model.meta_graphs)
            raise Refused(f"{model} has several tag sets. Pick one with --tags: {choices}.")
        return model.meta_graphs
    return [model.select(options.tags, options.index)]


def _assembled(
    model: StoredModel, metas: list[MetaGraph], kind: str, options: ConvertOptions
) -> schema.Message:
    if kind == "graph_def" and (options.inputs or options.outputs):
        raise Refused(
            "--inputs and --outputs make a signature, which a GraphDef cannot hold. Use `extract`."
        )
    if kind == "graph_def" and options.elide_weights:
        return copied(metas[0].graph.proto)
    if kind == model.kind and len(metas) == len(model.meta_graphs):
        return model.source.whole()
    wholes = [meta.part.whole() for meta in metas]
    if kind == "saved_model":
        return schema.SavedModel(saved_model_schema_version=1, meta_graphs=wholes)
    return wholes[0].graph_def if kind == "graph_def" else wholes[0]


def _edit_graph(meta: MetaGraph, graph: schema.GraphDef, options: ConvertOptions) -> list[str]:
    changes = []
    if options.for_target:
        family, _, version = options.for_target.rpartition(":")
        if family not in ("tf", "serving"):
            raise Refused(f'--for takes a release such as tf:1.15, not "{options.for_target}".')
        counts = attributes.adapt_to_release(graph, meta.graph, release_named(version))
        changes += [f"{change} ({counted(count, 'node')})" for change, count in counts.items()]
    if options.strip_default_attrs:
        attributes.strip_default_attributes(graph)
    if options.clear_devices:
        attributes.clear_devices(graph)
    return changes


def _edit_meta_graph(
    meta: MetaGraph, holder: schema.MetaGraphDef, kind: str, options: ConvertOptions
) -> list[str]:
    source_kind, info = meta.model.kind, holder.meta_info_def
    is_wrapping = source_kind not in (kind, "saved_model")
    lacks_signature = is_wrapping and not meta.signatures and not options.elide_weights
    added = []
    if options.inputs or options.outputs or lacks_signature:
        added = _add_signature(meta, holder, kind, options)
    adapted = _edit_graph(meta, holder.graph_def, options)
    if options.strip_default_attrs:
        info.stripped_default_attrs = True
    if options.refresh_op_list or (is_wrapping and not info.HasField("stripped_op_list")):
        wrap.refresh_op_list(holder)
    elif adapted:
        wrap.drop_unused_ops(holder)
    if source_kind != "saved_model" and options.tags is not None:
        info.tags[:] = sorted(tag_set(options.tags))
    elif is_wrapping and not info.tags:
        info.tags.append("serve")
    return adapted + added


def _add_signature(
    meta: MetaGraph, holder: schema.MetaGraphDef, kind: str, options: ConvertOptions
) -> list[str]:
    from tb_modelview.analysis.naming.ends import chosen_ends

    chosen = chosen_ends(meta, None, options.inputs, options.outputs)
    if meta.object_graph.nodes and kind == "saved_model":
        raise Refused(
            "Python's loader would not see a new signature in a TF2 model. "
            "Use `freeze` or `extract`."
        )
    changes = []
    if chosen.meta is not meta:
        holder.graph_def.CopyFrom(chosen.meta.part.whole().graph_def)
        wrap.refresh_op_list(holder)
        changes.append("inlined the calls that hold the named tensors")
    signature = with_inferred_shapes(chosen.meta.graph, chosen.signature)
    if signature.outputs:
        holder.signature_def["serving_default"].CopyFrom(wrap.signature_def(signature))
        ends = f"{listed(signature.inputs) or 'nothing'} to {listed(signature.outputs)}"
        changes.append(f"added the signature serving_default, from {ends}")
    return changes
