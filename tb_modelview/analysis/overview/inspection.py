"""The summary of a model that `inspect` prints."""

from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from tb_modelview.analysis.overview.formats import (
    KerasFacts,
    TfliteFacts,
    keras_facts,
    tflite_facts,
)
from tb_modelview.analysis.structure.op_list import op_findings
from tb_modelview.analysis.structure.packaging import (
    asset_findings,
    naming_findings,
    variable_findings,
)
from tb_modelview.analysis.structure.precision import float_islands, island_findings
from tb_modelview.analysis.structure.soundness import graph_findings
from tb_modelview.analysis.weights.variables import restore_findings
from tb_modelview.findings import Finding, worst_first
from tb_modelview.formats import schema
from tb_modelview.model.files import ModelFiles
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature
from tb_modelview.model.stored import StoredModel
from tb_modelview.results import OPTIONAL


@dataclass(frozen=True, kw_only=True)
class Asset:
    filename: str
    tensor: str
    size: int | None  # None if the file is not there


@dataclass(frozen=True, kw_only=True)
class Sizes:
    graph: int
    variables: int
    assets: int
    total: int


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class Overview:
    path: str
    kind: str
    encoding: str
    is_hub_module: bool
    sizes: Sizes
    fingerprint: dict[str, str] | None
    findings: tuple[Finding, ...]
    meta_graphs: tuple[MetaGraphOverview, ...]
    tflite: TfliteFacts | None = field(default=None, metadata=OPTIONAL)
    keras: KerasFacts | None = field(default=None, metadata=OPTIONAL)


def overview(model: StoredModel, metas: list[MetaGraph]) -> Overview:
    findings = list(naming_findings(model))
    for meta in metas:
        findings += [*graph_findings(meta), *op_findings(meta)]
        findings += [*variable_findings(meta), *restore_findings(meta), *asset_findings(meta)]
        if translation := meta.graph.translation:
            findings += [*translation.findings, *island_findings(float_islands(meta.graph))]
        if model.kind == "saved_model" and not meta.signatures:
            step = "Export it again with `signatures=` to serve it."
            findings.append(
                Finding("no-signature", "warning", "The model has no signature.", next_step=step)
            )
    return Overview(
        path=str(model),
        kind=model.kind,
        encoding=model.encoding,
        is_hub_module=model.is_hub_module,
        sizes=sizes(model),
        fingerprint=_fingerprint(model),
        findings=worst_first(findings),
        meta_graphs=tuple(map(_meta_graph, metas)),
        tflite=tflite_facts(metas[0]) if model.kind == "tflite" else None,
        keras=keras_facts(metas[0]) if model.kind in ("keras", "keras_weights") else None,
    )


def sizes(model: ModelFiles) -> Sizes:
    total = sum(file.size for file in model.files.values())

    def under(folder: str) -> int:
        return sum(file.size for name, file in model.files.items() if name.startswith(folder))

    variables = under("variables/") if model.folder else total - model.file.size
    variables -= under("assets/") if model.is_foreign else 0
    return Sizes(
        graph=model.file.size,
        variables=variables,
        assets=under("assets/") + under("assets.extra/"),
        total=total,
    )


def assets(meta: MetaGraph) -> tuple[Asset, ...]:
    files = {ref: meta.model.asset(ref.filename) for ref in meta.assets}
    return tuple(
        Asset(filename=ref.filename, tensor=ref.tensor, size=file.size if file else None)
        for ref, file in files.items()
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
        index=meta.index,
        label=meta.label,
        tags=meta.tags,
        tensorflow_version=meta.head.meta_info_def.tensorflow_version or None,
        graph_version=graph.proto.versions.producer or None,
        signatures=meta.signatures,
        inferred_signature=None
        if meta.signatures or graph.translation
        else meta.inferred_signature,
        stored_ops=meta.stored_ops,
        used_ops=tuple(graph.used_ops),
        op_counts=graph.op_counts,
        node_count=graph.node_count,
        function_count=len(graph.functions),
        assets=assets(meta),
    )
