"""The stripped op list: what the graph uses, beside what the file says it uses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tb_modelview.analysis.structure.providers import provider_of
from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model.attributes import attr_text
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.model.registry import registered_ops
from tb_modelview.phrases import counted, listed
from tb_modelview.results import OPTIONAL


@dataclass(frozen=True, kw_only=True)
class ListedOp:
    name: str
    # Of the stored list; `computed` means that the file has no list to compare with.
    status: Literal["same", "missing", "surplus", "different", "computed"]
    source: Literal["registry", "model", "unknown", "built-in", "custom", "flex"]
    definition: dict[str, str]
    differences: tuple[str, ...]
    nodes: tuple[str, ...]  # only for an op that has no definition
    versions: tuple[int, ...] | None = field(default=None, metadata=OPTIONAL)  # of a TFLite op


@dataclass(frozen=True, kw_only=True)
class OpList:
    has_stored_list: bool
    ops: tuple[ListedOp, ...]
    findings: tuple[Finding, ...]
    # Of a TFLite model: the C++ for a `micro` resolver, and for a `selective` build.
    resolvers: dict[str, str] | None = field(default=None, metadata=OPTIONAL)


def op_parts(op: schema.OpDef) -> dict[str, str]:
    """A definition as lines to read and compare, without its documentation."""
    parts = {}
    for side, args in (("input", op.input_arg), ("output", op.output_arg)):
        for arg in args:
            kind = dtype_name(arg.type) or arg.type_attr or arg.type_list_attr
            count = f"{arg.number_attr} * " if arg.number_attr else ""
            parts[f"{side} {arg.name}"] = count + (f"Ref({kind})" if arg.is_ref else kind)
    for attr in op.attr:
        text = attr.type
        if attr.HasField("allowed_values"):
            text += f" in [{', '.join(sorted(attr_text(attr.allowed_values)[1:-1].split(', ')))}]"
        text += f" >= {attr.minimum}" if attr.has_minimum else ""
        text += f" = {attr_text(attr.default_value)}" if attr.HasField("default_value") else ""
        parts[f"attr {attr.name}"] = text
    if op.is_stateful:
        parts["stateful"] = "true"
    return parts


def definition_changes(a: schema.OpDef, b: schema.OpDef, a_name: str, b_name: str) -> list[str]:
    old, new = op_parts(a), op_parts(b)
    return [
        f"{part}: {old.get(part, 'absent')} ({a_name}), {new.get(part, 'absent')} ({b_name})"
        for part in {**old, **new}
        if old.get(part) != new.get(part)
    ]


def _of_another_format(meta: MetaGraph) -> OpList:
    from tb_modelview.analysis.structure.resolvers import micro_resolver, selective_resolver
    from tb_modelview.model.tflite.ends import op_versions

    require_answer(meta.model, "graph")
    graph, is_tflite = meta.graph, meta.model.kind == "tflite"
    built_in, custom = op_versions(meta.model.source) if is_tflite else ({}, {})
    rows = tuple(
        ListedOp(
            name=op,
            status="computed",
            source="built-in"
            if not graph.is_custom(op)
            else "flex"
            if _is_flex(meta, op)
            else "custom",
            definition={},
            differences=(),
            nodes=(),
            versions=(custom if graph.is_custom(op) else built_in).get(op.removeprefix("custom ")),
        )
        for op in graph.op_counts
    )
    code = {
        "micro": micro_resolver(built_in, custom),
        "selective": selective_resolver(built_in, custom),
    }
    return OpList(
        has_stored_list=False,
        ops=rows,
        findings=tuple(op_findings(meta)),
        resolvers=code if is_tflite else None,
    )


def _is_flex(meta: MetaGraph, op: str) -> bool:
    return meta.model.kind == "tflite" and op.startswith("Flex")


def _foreign_op_findings(meta: MetaGraph) -> Iterator[Finding]:
    graph = meta.graph
    for op, nodes in graph.origins_by_op([*filter(graph.is_custom, graph.op_counts)]).items():
        if _is_flex(meta, op):
            message = f"{op} is one of TensorFlow's ops, which needs the Flex delegate."
            step = "Link the Select TF ops library, or convert without that op."
            yield Finding("flex-op", "warning", message, nodes=nodes, next_step=step)
        else:
            owner = "TFLite" if meta.model.kind == "tflite" else "Keras"
            step = "Register it before loading the model."
            yield Finding(
                "custom-op",
                "warning",
                f"{op} is not built into {owner}.",
                nodes=nodes,
                next_step=step,
            )


def op_list(meta: MetaGraph) -> OpList:
    if meta.graph.translation:
        return _of_another_format(meta)
    graph, has_list = meta.graph, meta.stored_ops is not None
    used, rows = set(graph.used_ops), []
    undefined = graph.origins_by_op([name for name in used if graph.op_def(name) is None])
    for name in sorted(used | graph.stored_ops.keys()):
        registered, stored = registered_ops().get(name), graph.stored_ops.get(name)
        definition = registered or stored
        changes = []
        if stored and registered:
            changes = definition_changes(stored, registered, "stored", "registry")
        status: Literal["same", "missing", "surplus", "different", "computed"] = "same"
        if name not in used:
            status = "surplus"
        elif stored is None:
            status = "missing" if has_list else "computed"
        elif changes:
            status = "different"
        nodes = undefined.get(name, ())
        source: Literal["registry", "model", "unknown"] = "model" if stored else "unknown"
        parts = op_parts(definition) if definition else {}
        rows.append(
            ListedOp(
                name=name,
                status=status,
                source="registry" if registered else source,
                definition=parts,
                differences=tuple(changes),
                nodes=nodes,
            )
        )
    return OpList(has_stored_list=has_list, ops=tuple(rows), findings=tuple(op_findings(meta)))


def op_findings(meta: MetaGraph) -> Iterator[Finding]:
    graph = meta.graph
    if graph.translation:
        yield from _foreign_op_findings(meta)
        return
    custom = [name for name in graph.used_ops if name not in registered_ops()]
    for name, nodes in graph.origins_by_op(custom).items():
        step = f"Load {provider_of(name) or 'the library that defines it'} before the model."
        if name in graph.stored_ops:
            yield Finding(
                "custom-op",
                "warning",
                f"{name} is not part of TensorFlow.",
                nodes=nodes,
                next_step=step,
            )
        else:
            message = f"{name} is not part of TensorFlow, and the model does not define it."
            yield Finding("unknown-op", "warning", message, nodes=nodes, next_step=step)
    missing = [name for name in graph.used_ops if name not in graph.stored_ops]
    if missing and meta.stored_ops is not None:
        message = (
            f"The stored op list lacks {counted(len(missing), 'used op')}: {listed(missing, 12)}."
        )
        step = "Trust the computed list; `convert --refresh-op-list` stores it."
        yield Finding("stored-op-list-incomplete", "info", message, next_step=step)
