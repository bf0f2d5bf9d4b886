"""Whether a TensorFlow release loads a graph, from that release's own op definitions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tb_modelview.analysis.structure.providers import provider_of
from tb_modelview.analysis.targets.reporting import merged
from tb_modelview.analysis.targets.xla import xla_findings
from tb_modelview.findings import Finding, Severity
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model.attributes import attr_text
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import qualified
from tb_modelview.model.registry import INTERNAL_OPS, registered_ops
from tb_modelview.model.releases import Release, releases
from tb_modelview.transforms.attributes import HINT_OPS, is_at_default, is_droppable

_UNCHECKED_TYPES = ("tensor", "shape", "list(shape)", "func", "list(func)", "list(int)", "float")
_REPAIR = "Run `tb-modelview convert IN OUT --for tf:{}`."
_REPAIRABLE = ("unknown-attribute-at-default", "missing-hint-op")


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Nodes that use an op in the same way, as far as loading cares."""

    sample: schema.NodeDef
    nodes: list[str]
    in_function: bool
    is_reachable: bool


@dataclass(frozen=True, kw_only=True)
class Oldest:
    release: str | None  # None if no release loads the model
    with_repairs: str | None  # after `convert --for`
    held_by: tuple[Finding, ...]  # what stops the release before it, or every release
    has_faults: bool = False  # then no release runs it as it is


def usages(meta: MetaGraph) -> list[Usage]:
    return meta.memo.only("usages", lambda: _usages(meta))


def _usages(meta: MetaGraph) -> list[Usage]:
    graph, found = meta.graph, {}
    reachable = {None, *graph.used_functions}
    oldest = releases()[0]
    ignored: dict[str, set[str]] = {}
    for op in graph.op_counts:
        then, now = oldest.op_def(op), registered_ops().get(op)
        always = {attr.name for attr in then.attr} if then else set()
        declared = now.attr if now else ()
        ignored[op] = {a.name for a in declared if a.type in _UNCHECKED_TYPES and a.name in always}
    for function in (None, *graph.functions):
        in_function, is_reachable = function is not None, function in reachable
        for node in graph.node_protos(function):
            op, attrs = node.op, node.attr
            if op in ignored and op not in INTERNAL_OPS:
                skipped = ignored[op]
                values = [
                    name if name in skipped else (name, attrs[name].SerializeToString())
                    for name in attrs
                    if name[:1] != "_"
                ]
                key = (op, in_function, is_reachable, frozenset(values))
                if key not in found:
                    found[key] = Usage(
                        sample=node, nodes=[], in_function=in_function, is_reachable=is_reachable
                    )
                found[key].nodes.append(qualified(node.name, function))
    return list(found.values())


def load_findings(meta: MetaGraph, release: Release) -> list[Finding]:
    found = merged(f for usage in usages(meta) for f in usage_findings(meta, release, usage))
    return [*version_findings(meta, release), *found, *xla_findings(meta, release)]


def unrepairable(meta: MetaGraph, release: Release) -> list[Finding]:
    findings = load_findings(meta, release)
    return [f for f in findings if f.severity == "blocker" and f.code not in _REPAIRABLE]


def oldest_release(meta: MetaGraph) -> Oldest:
    return meta.memo.only("oldest", lambda: _oldest_release(meta))


def _oldest_release(meta: MetaGraph) -> Oldest:
    # Most ops are the same from one release to the next, and so is the verdict on their nodes.
    verdicts: dict[tuple[int, int, bool], list[str]] = {}

    def blocking(findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.severity == "blocker"]

    def blocking_codes(release: Release) -> set[str]:
        definitions = {op: release.op_def(op) for op in meta.graph.op_counts}
        codes = {
            f.code
            for f in blocking([*version_findings(meta, release), *xla_findings(meta, release)])
        }
        for usage in usages(meta):
            key = (id(usage), id(definitions[usage.sample.op]), release.ignores_unknown_attributes)
            if key not in verdicts:
                verdicts[key] = [f.code for f in blocking(usage_findings(meta, release, usage))]
            codes.update(verdicts[key])
        return codes

    oldest = repaired = last_blocked = None
    for release in releases():
        codes = blocking_codes(release)
        repaired = repaired or (release.name if codes.issubset(_REPAIRABLE) else None)
        if not codes:
            oldest = release.name
            break
        last_blocked = release
    return Oldest(
        release=oldest,
        with_repairs=repaired,
        held_by=tuple(blocking(load_findings(meta, last_blocked) if last_blocked else ())),
    )


def version_findings(meta: MetaGraph, release: Release) -> Iterator[Finding]:
    versions = meta.graph.proto.versions
    is_barred = (
        versions.min_consumer > release.graph_version
        or release.graph_version in versions.bad_consumers
    )
    if is_barred or versions.producer < release.min_producer:
        message = (
            f"The graph (version {versions.producer}) needs a "
            f"reader of version {versions.min_consumer} "
            "or later that it does not bar; "
            f"TensorFlow {release.name} is version {release.graph_version}."
        )
        yield Finding("graph-version", "blocker", message, next_step="Use a newer release.")


def usage_findings(meta: MetaGraph, release: Release, usage: Usage) -> Iterator[Finding]:
    node, nodes, where = usage.sample, tuple(usage.nodes), f"TensorFlow {release.name}"
    # Python's TF2 loader builds every function; other loaders only those that are called.
    severity: Severity = "blocker" if usage.is_reachable or meta.object_graph.nodes else "warning"
    definition = release.op_def(node.op)
    if definition is None:
        code = "missing-hint-op" if node.op in HINT_OPS else "missing-op"
        yield Finding(
            code,
            severity,
            f"{where} has no op {node.op}.",
            nodes=nodes,
            next_step=_missing_step(node.op, release),
        )
        return
    if (
        definition.HasField("deprecation")
        and meta.graph.proto.versions.producer >= definition.deprecation.version
    ):
        message = f"{node.op} was removed in GraphDef version {definition.deprecation.version}."
        yield Finding(
            "removed-op",
            severity,
            message,
            nodes=nodes,
            next_step=definition.deprecation.explanation,
        )
    known = {attr.name: attr for attr in definition.attr}
    for name in sorted(
        name for name in node.attr if name not in known and not name.startswith("_")
    ):
        yield _unknown_attribute(meta, release, usage, name, severity)
    for name, attr in known.items():
        value = node.attr.get(name)
        if value is None and not attr.HasField("default_value"):
            message = f'{node.op} lacks the attribute "{name}", which {where} requires.'
            yield Finding(
                "missing-attribute",
                severity,
                message,
                nodes=nodes,
                next_step="Export with a matching release.",
            )
        elif value is not None and not _is_allowed(value, attr):
            code = "disallowed-dtype" if "type" in attr.type else "disallowed-value"
            message = f"{where} does not allow {name}={attr_text(value)} on {node.op}."
            yield Finding(
                code,
                severity,
                message,
                nodes=nodes,
                next_step="Use a newer release, or change the model.",
            )


def _missing_step(op: str, release: Release) -> str:
    if op in HINT_OPS:
        return "It only tunes performance. " + _REPAIR.format(release.name)
    if provider := provider_of(op):
        return f"Load {provider} before the model."
    having = [other.name for other in releases() if other.op_def(op)]
    if having:
        return f"It is in {having[0]} to {having[-1]}."
    return "Load the library that defines it first."


def _unknown_attribute(
    meta: MetaGraph, release: Release, usage: Usage, name: str, severity: Severity
) -> Finding:
    node, nodes = usage.sample, tuple(usage.nodes)
    said = f'TensorFlow {release.name} does not know the attribute "{name}" of {node.op}'
    if not is_droppable(meta.graph, node, name):
        if release.ignores_unknown_attributes:
            said += ". It loads the model but ignores the attribute, so results may differ"
            severity = "warning"
        return Finding(
            "unknown-attribute",
            severity,
            f"{said}.",
            nodes=nodes,
            next_step="Use a release that knows it.",
        )
    stored = meta.graph.stored_ops.get(node.op)
    if release.ignores_unknown_attributes:
        said, severity = f"{said}, and ignores it", "info"
    elif (
        not usage.in_function and not meta.object_graph.nodes and is_at_default(stored, node, name)
    ):
        said, severity = f"{said}. Python's loader drops it; the C++ loader fails on it", "warning"
    message = f"{said}. It is harmless: it is at its default, or only a label."
    return Finding(
        "unknown-attribute-at-default",
        severity,
        message,
        nodes=nodes,
        next_step=_REPAIR.format(release.name),
    )


def _is_allowed(value: schema.AttrValue, attr: schema.OpDef.AttrDef) -> bool:
    allowed, kind = attr.allowed_values.list, value.WhichOneof("value")
    if allowed.type and kind in ("type", "list"):
        return all(t in allowed.type for t in ([value.type] if kind == "type" else value.list.type))
    if kind == "type" and dtype_name(value.type) is None:
        return False
    return not allowed.s or kind != "s" or value.s in allowed.s
