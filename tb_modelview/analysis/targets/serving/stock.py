"""What the stock server has beyond TensorFlow's wheel, and what it lacks (`model_servers/`)."""

from collections.abc import Iterator
from dataclasses import replace

from tb_modelview.analysis.structure.providers import FORESTS, TEXT, provider_of
from tb_modelview.analysis.targets.kernels import compiled_calls
from tb_modelview.findings import Finding
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import ops
from tb_modelview.model.releases import Release, release_named

_FIRST_RELEASES = {TEXT: "2.2", FORESTS: "2.11"}
_LINKED = ops("""
    CaseFoldUTF8 NormalizeUTF8 RegexSplitWithOffsets WordpieceTokenizeWithOffsets
    WhitespaceTokenizeWithOffsets UnicodeScriptTokenizeWithOffsets SplitMergeTokenizeWithOffsets
    SentencepieceOp SentencepieceTokenizeOp SentencepieceTokenizeWithOffsetsOp
    SentencepieceDetokenizeOp SentencepieceVocabSizeOp SentencepieceIdToStringOp
    SentencepieceStringToIdOp SentenceFragments ConstrainedSequence MaxSpanningTree RougeL
    SimpleMLCreateModelResource SimpleMLLoadModelFromPath SimpleMLLoadModelFromPathWithHandle
    SimpleMLInferenceOp SimpleMLInferenceOpWithHandle SimpleMLInferenceLeafIndexOpWithHandle
""")
_BUILD = "Build a server with the op's library linked in."


def linked_library(op: str, release: Release) -> str | None:
    """The package whose op this is, if the server has that linked in."""
    provider = provider_of(op)
    if provider not in _FIRST_RELEASES or (provider == FORESTS and op not in _LINKED):
        return None
    return provider if release.index >= release_named(_FIRST_RELEASES[provider]).index else None


def as_the_server_has(op: str, release: Release, missing: Finding) -> Finding:
    """What becomes of the finding that the wheel lacks an op."""
    library = linked_library(op, release)
    if library is None:
        return replace(missing, next_step=_BUILD) if provider_of(op) else missing
    if op in _LINKED:
        message = f"{op} is from {library}, which the stock server links in."
        return Finding("linked-op", "info", message, nodes=missing.nodes)
    message = f"{op} is from a later {library}, and the server's own copy may be too old for it."
    return Finding("linked-op", "warning", message, nodes=missing.nodes, next_step="Try it there.")


def xla_switched_off(meta: MetaGraph) -> Iterator[Finding]:
    served = (node for nodes in meta.served.values() for node in nodes)
    nodes = [node.origin for node in served if node.op == "XlaCallModule"]
    if nodes := nodes or [node.origin for node in compiled_calls(meta)]:
        yield Finding(
            "xla-disabled",
            "blocker",
            "A signature needs XLA, which the stock server switches off for a CPU.",
            nodes=tuple(nodes),
            next_step="Start the server with --xla_cpu_compilation_enabled.",
        )
