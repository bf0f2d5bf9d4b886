"""The readable form of what the viewing commands find."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tb_modelview.cli.console import findings, note, say, say_code, table
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.phrases import byte_size, counted, listed, tensor_type

if TYPE_CHECKING:
    from tb_modelview.analysis.calling.usage import Signatures
    from tb_modelview.analysis.overview.inspection import Overview
    from tb_modelview.analysis.structure.op_list import OpList
    from tb_modelview.analysis.structure.ops import NodeTable, OpCounts, TensorTable
    from tb_modelview.analysis.weights.listing import Weights
    from tb_modelview.analysis.weights.tensor_values import TensorValues
    from tb_modelview.model.signatures import Signature
    from tb_modelview.operations.listing import Listing


def listing(result: Listing) -> None:
    if not result.models:
        note("No models were found.")
        return
    rows = (
        (
            model.path,
            KIND_NAMES.get(model.kind, model.kind),
            model.size and byte_size(model.size),
            model.error
            or listed(dict.fromkeys(key for m in model.meta_graphs for key in m.signatures), 4),
        )
        for model in result.models
    )
    table(("Path", "Kind", "Size>", "Signatures"), rows)
    if result.links:
        say()
        table(("Link", "To"), result.links.items())


def signature(shown: Signature) -> None:
    title = "Likely inputs and outputs (inferred)" if shown.inferred else f"Signature {shown.key}"
    say(title + (f" ({shown.method_name})" if shown.method_name else ""))
    rows: list[tuple[Any, ...]] = []
    for side, specs in (("in", shown.inputs), ("out", shown.outputs)):
        for key, spec in specs.items():
            rows.append(
                (
                    side,
                    key,
                    f"{spec.composite or ''} {tensor_type(spec.dtype, spec.shape)}".strip(),
                    f"{spec.name} ({spec.quantization})" if spec.quantization else spec.name,
                )
            )
            parts = (spec.components or {}).items()
            rows += [
                ("", f"  {role}", tensor_type(part.dtype, part.shape), part.name)
                for role, part in parts
            ]
    table(("", "", "", ""), rows, "  ")


def overview(result: Overview) -> None:
    kind = KIND_NAMES[result.kind]
    if result.is_hub_module:
        kind += " (TF Hub module)"
    say(f"{result.path}: {kind}, {result.encoding}, {byte_size(result.sizes.total)}")
    findings(result.findings)
    if result.tflite or result.keras:
        return _of_another_format(result)
    for meta in result.meta_graphs:
        say()
        if result.kind != "graph_def":
            say(f"Meta graph {meta.index}: {meta.label}")
        for shown in filter(None, [*meta.signatures.values(), meta.inferred_signature]):
            if shown.outputs or not shown.inferred:
                signature(shown)
        counts = [counted(meta.node_count, "node"), counted(meta.function_count, "function")]
        say(f"TensorFlow {meta.tensorflow_version or 'version unknown'}; {', '.join(counts)}")
        say(f"Ops ({len(meta.used_ops)}): {listed(meta.used_ops, 60)}")
        if meta.assets:
            say(f"Assets: {listed(dict.fromkeys(asset.filename for asset in meta.assets), 10)}")
    parts = {
        "graph": result.sizes.graph,
        "variables": result.sizes.variables,
        "assets": result.sizes.assets,
    }
    say(
        "",
        "Size: " + ", ".join(f"{name} {byte_size(size)}" for name, size in parts.items() if size),
    )
    if checksum := (result.fingerprint or {}).get("saved_model_checksum"):
        say(f"Fingerprint: {checksum}")
    return None


def _of_another_format(result: Overview) -> None:
    (meta,) = result.meta_graphs
    for shown in meta.signatures.values():
        say()
        signature(shown)
    say()
    if tflite := result.tflite:
        runtime = tflite.min_runtime_version or "not stated"
        say(f"Minimum runtime version {runtime}; {counted(tflite.subgraph_count, 'subgraph')}")
        for name, text in {"Made by": tflite.description, **tflite.about}.items():
            if text:
                say(f"{name.capitalize()}: {text}")
        if tflite.metadata:
            say(f"Metadata: {listed(tflite.metadata, 10)}")
    if keras := result.keras:
        about = (f"Keras {keras.version or 'version unknown'}", keras.model_class, keras.saved)
        say("; ".join(filter(None, about)))
    if meta.used_ops:
        say(f"{'Layers' if keras else 'Ops'} ({len(meta.used_ops)}): {listed(meta.used_ops, 60)}")
    packed = [file for facts in (tflite, keras) if facts for file in facts.packed_files]
    if packed:
        say(f"Packed files: {listed((f'{f.name} ({byte_size(f.size)})' for f in packed), 10)}")


def signatures(result: Signatures, with_snippets: bool) -> None:
    if not result.signatures:
        note("The model has no signature.")
    for usage in result.signatures:
        signature(usage.signature)
        for group in usage.groups:
            parts = ", ".join(f'"{key}" ({role})' for role, key in group.inputs.items())
            say(f"  One {group.kind} {tensor_type(group.dtype, group.shape)} is given as {parts}.")
        for spec in usage.examples:
            say(f'  "{spec.input}" holds serialized tf.{spec.message} messages:')
            rows = (
                (
                    f.key,
                    f.kind,
                    tensor_type(f.dtype, f.shape),
                    f.required,
                    f.default and list(f.default),
                )
                for f in spec.features
            )
            table(("Feature", "Kind", "Type", "Required", "Default"), rows, "    ")
        if with_snippets:
            for text in usage.notes:
                say(f"  {text}")
            for name, code in usage.snippets.items():
                say("", f"# {name}")
                say_code(code)
        say()
    if result.concrete_functions:
        say("Concrete functions")
        for function in result.concrete_functions[:20]:
            say(f"  {function.path}({function.arguments}) -> {function.returns}")
        if len(result.concrete_functions) > 20:
            say(f"  and {len(result.concrete_functions) - 20:,} more; --json lists them all")


def op_counts(result: OpCounts) -> None:
    counts = sorted(result.together.items(), key=lambda item: -item[1])
    rows = ((op, count, "custom" if op in result.custom_ops else "") for op, count in counts)
    table(("Op", "Count>", ""), rows)
    findings(result.findings)


def nodes(result: NodeTable) -> None:
    rows = (
        (n.name, n.op, n.function, n.device, n.output_count, len(n.consumers), listed(n.inputs, 3))
        for n in result.nodes
    )
    table(("Name", "Op", "Function", "Device", "Outputs>", "Consumers>", "Inputs"), rows)


def tensors(result: TensorTable) -> None:
    header = ["Tensor", "Type", "Function", "Unknown since"]
    rows = [
        [t.name, tensor_type(t.dtype, t.shape), t.function, t.stopped_by] for t in result.tensors
    ]
    _add_quantization(header, rows, [tensor.quantization for tensor in result.tensors])
    table(header, rows)


def _add_quantization(header: list[str], rows: list[list[Any]], found: list[Any]) -> None:
    if any(found):
        header.append("Quantization")
        for row, quantization in zip(rows, found, strict=True):
            row.append(quantization and str(quantization))


def op_list(result: OpList) -> None:
    if any(op.source in ("built-in", "custom", "flex") for op in result.ops):
        table(
            ("Op", "Kind", "Versions"),
            ((o.name, o.source, listed(o.versions or ())) for o in result.ops),
        )
        titles = {"micro": "On a microcontroller", "selective": "In a selective build"}
        for name, code in (result.resolvers or {}).items():
            say("", f"// {titles[name]}")
            say_code(code)
        findings(result.findings)
        return
    rows = (
        (op.name, op.status, op.source, listed(op.differences or op.nodes, 2)) for op in result.ops
    )
    table(("Op", "Stored list", "Definition", "Notes"), rows)
    findings(result.findings)


def collections(result: dict[str, Any]) -> None:
    if not result["collections"]:
        note("The model has no collections.")
    for collection in result["collections"]:
        say(f"{collection.name} ({collection.kind}, {len(collection.items):,})")
        for item in collection.items:
            say("  " + " ".join(item.text.split()))


def weights(result: Weights, with_stats: bool) -> None:
    header = ["Name", "Type", "Size>", "Role", "Trainable"]
    rows: list[list[Any]] = [
        [t.name, tensor_type(t.dtype, t.shape), byte_size(t.bytes), t.role, t.trainable]
        for t in result.tensors
    ]
    if with_stats:
        header += ["Min>", "Max>", "Mean>", "Std>", "Zeros>", "NaN>", "Inf>"]
        for row, t in zip(rows, result.tensors, strict=True):
            row += [t.min, t.max, t.mean, t.std, t.zero_count, t.nan_count, t.inf_count]
    _add_quantization(header, rows, [tensor.quantization for tensor in result.tensors])
    table(header, rows)
    count = "unknown" if result.parameter_count is None else f"{result.parameter_count:,}"
    say("", f"Parameters: {count}")
    if apart := [
        f"{role} {n:,}" for role, n in result.elements_by_role.items() if role != "parameter" and n
    ]:
        say(f"Counted apart: {', '.join(apart)}")
    for found in result.lookup_tables:
        size = "unknown size" if found.size is None else f"size {found.size:,}"
        entries = ", ".join(f"{key!r}: {value!r}" for key, value in found.entries[:3])
        say(f"Table {found.node}: {size}, from {found.asset or found.source}. {entries}".rstrip())
    findings(result.findings)


def tensor(result: TensorValues) -> None:
    say(tensor_type(result.dtype, result.shape))
    if result.statistics:
        table(("", ">"), vars(result.statistics).items(), "  ")
    say(f"From {list(result.index)}: {list(result.values)}")
    if result.real_values is not None:
        say(f"With {result.quantization}: {list(result.real_values)}")
