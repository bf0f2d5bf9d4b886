"""The summary of a model that `inspect` prints."""

from dataclasses import dataclass

from google.protobuf.message import DecodeError

from tb_modelview.analysis.structure.op_list import op_findings
from tb_modelview.analysis.structure.packaging import (
    asset_findings,
    naming_findings,
    variable_findings,
)
from tb_modelview.analysis.structure.soundness import graph_findings
from tb_modelview.analysis.weights.variables import restore_findings
from tb_modelview.findings import Finding, worst_first
from tb_modelview.formats import schema
from tb_modelview.model.files import ModelFiles
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature
from tb_modelview.model.stored import StoredModel


@dataclass(frozen=True)
class Asset:
    filename: str
    tensor: str
    size: int | None  # None if the file is not there


@dataclass(frozen=True)
class Sizes:
    graph: int
    variables: int
    assets: int
    total: int


@dataclass(frozen=True)
class MetaGraphOverview:
    index: int
    label: str
    tags: tuple[str, ...]
    tensorflow_version: str | None
    graph_version: int | None
    signatures: dict[str, Signature]
    inferred_signature: Signature | None
    stored_ops: tuple[str, ...] | None
    used_ops: tuple[str, ...]
    op_counts: dict[str, int]
    node_count: int
    function_count: int
    assets: tuple[Asset, ...]


@dataclass(frozen=True)
class Overview:
    path: str
    kind: str
    encoding: str
    is_hub_module: bool
    sizes: Sizes
    fingerprint: dict[str, str] | None
    findings: tuple[Finding, ...]
    meta_graphs: tuple[MetaGraphOverview, ...]


def overview(model: StoredModel, metas: list[MetaGraph]) -> Overview:
    findings = list(naming_findings(model))
    for meta in metas:
        findings += [*graph_findings(meta), *op_findings(meta)]
        findings += [*variable_findings(meta), *restore_findings(meta), *asset_findings(meta)]
        if model.kind == "saved_model" and not meta.signatures:
            step = "Export it again with `signatures=` to serve it."
            findings.append(
                Finding("no-signature", "warning", "The model has no signature.", (), step)
            )
    return Overview(
        str(model),
        model.kind,
        model.encoding,
        model.is_hub_module,
        sizes(model),
        _fingerprint(model),
        worst_first(findings),
        tuple(map(_meta_graph, metas)),
    )


def sizes(model: ModelFiles) -> Sizes:
    total = sum(file.size for file in model.files.values())

    def under(folder: str) -> int:
        return sum(file.size for name, file in model.files.items() if name.startswith(folder))

    variables = under("variables/") if model.folder else total - model.file.size
    return Sizes(model.file.size, variables, under("assets/") + under("assets.extra/"), total)


def assets(meta: MetaGraph) -> tuple[Asset, ...]:
    files = {ref: meta.model.asset(ref.filename) for ref in meta.assets}
    return tuple(
        Asset(ref.filename, ref.tensor, file.size if file else None) for ref, file in files.items()
    )


def _fingerprint(model: StoredModel) -> dict[str, str] | None:
    """As text, since JavaScript cannot hold 64-bit numbers."""
    file = model.files.get("fingerprint.pb") if model.folder else None
    try:
        fields = schema.FingerprintDef.FromString(file.read(0, 4096)).ListFields() if file else ()
    except DecodeError:
        return None
    return {field.name: str(value) for field, value in fields if not field.message_type} or None


def _meta_graph(meta: MetaGraph) -> MetaGraphOverview:
    graph = meta.graph
    return MetaGraphOverview(
        meta.index,
        meta.label,
        meta.tags,
        meta.head.meta_info_def.tensorflow_version or None,
        graph.proto.versions.producer or None,
        meta.signatures,
        None if meta.signatures else meta.inferred_signature,
        meta.stored_ops,
        tuple(graph.used_ops),
        graph.op_counts,
        graph.node_count,
        len(graph.functions),
        assets(meta),
    )
