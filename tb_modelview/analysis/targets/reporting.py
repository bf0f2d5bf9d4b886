"""Telling each finding once, with its signatures and the calls that lead to its node."""

from collections.abc import Iterable
from dataclasses import replace

from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_name, qualified
from tb_modelview.phrases import listed


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Findings that say the same become one, with all their nodes and signatures."""
    parts: dict[Finding, tuple[dict[str, None], dict[str, None]]] = {}
    for finding in findings:
        nodes, keys = parts.setdefault(replace(finding, nodes=(), signatures=None), ({}, {}))
        nodes.update(dict.fromkeys(finding.nodes))
        keys.update(dict.fromkeys(finding.signatures or ()))
    return [
        replace(finding, nodes=tuple(nodes), signatures=tuple(keys) or None)
        for finding, (nodes, keys) in parts.items()
    ]


def told_once(meta: MetaGraph, findings: Iterable[Finding]) -> list[Finding]:
    return [with_calls(meta, _naming_signatures(finding)) for finding in merged(findings)]


def _naming_signatures(finding: Finding) -> Finding:
    if not finding.signatures:
        return finding
    keys = listed(f'"{key}"' for key in finding.signatures)
    noun = "signature" if len(finding.signatures) == 1 else "signatures"
    return replace(finding, message=f"{finding.message} This holds for the {noun} {keys}.")


def with_calls(meta: MetaGraph, finding: Finding) -> Finding:
    function = parse_name(finding.nodes[0])[1] if finding.nodes else None
    if function is None:
        return finding
    callers, calls = _callers(meta, (finding.signatures or [None])[0]), []
    while function in callers:
        name, function = callers[function]
        calls.append(qualified(name, function))
    return replace(finding, calls=tuple(reversed(calls)) or None)


def _callers(meta: MetaGraph, key: str | None) -> dict[str | None, tuple[str, str | None]]:
    """For each function, the call by which it is reached soonest: from a signature if possible."""

    def find() -> dict[str | None, tuple[str, str | None]]:
        graph = meta.graph
        found: dict[str | None, tuple[str, str | None]] = {}
        own = meta.signature_reach(meta.signature(key))[None]
        for roots in (own, meta.served[None], graph.main.listed):
            pending: list[tuple[schema.NodeDef, str | None]] = [(n.proto, None) for n in roots]
            for proto, function in pending:
                for callee in graph.called_by([proto]):
                    if callee not in found:
                        found[callee] = (proto.name, function)
                        pending += [(inner, callee) for inner in graph.node_protos(callee)]
        return found

    return meta.memo.get(("callers", key), find, len)
