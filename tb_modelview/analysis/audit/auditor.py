"""What a model could do to the machine that loads it. It reports what it finds, never "safe".

A finding is lowered or dropped only in `_Auditor._judge`, and only on a proof from `paths/`.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tb_modelview import limits
from tb_modelview.analysis.audit.paths.following import fixed_text
from tb_modelview.analysis.audit.paths.occasions import init_roots
from tb_modelview.analysis.audit.paths.proof import Given, Prover
from tb_modelview.analysis.audit.programs import program_risks
from tb_modelview.analysis.audit.risky_ops import RISKS, Risk, risk_of
from tb_modelview.analysis.structure.packaging import asset_findings
from tb_modelview.findings import Finding, Severity, worst_first
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.attributes import attr_text, attr_value
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import CALL
from tb_modelview.model.programs.opened import next_step, why_unread
from tb_modelview.model.reaching import Reaching
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.registry import registered_ops
from tb_modelview.model.signatures import Signature, tensor_names
from tb_modelview.phrases import listed

_LOG_STREAMS = ("stdout", "stderr", "log(info)", "log(warning)", "log(error)")
LOOKED_FOR = (
    *dict.fromkeys(f"ops that {risk.does}" for risk in RISKS.values()),
    "savers with a path of their own",
    "ops that TensorFlow does not define",
    "custom calls in StableHLO programs",
    "Keras Lambda layers with embedded code",
    "assets that lead out of the model's folder",
)


@dataclass(frozen=True, kw_only=True)
class Audit:
    findings: tuple[Finding, ...]
    looked_for: tuple[str, ...]


def audit(meta: MetaGraph) -> Audit:
    """Of every meta graph of its model, since the loader and not the viewer picks one."""

    def compute() -> Audit:
        if meta.model.is_foreign:
            return _of_another_format(meta)
        findings: list[Finding] = []
        for each in meta.siblings:
            findings += program_risks(each)
            findings += _Auditor(each).run()
            findings += (f for f in asset_findings(each) if f.code != "missing-asset")
        return Audit(
            findings=worst_first([*findings, *_lambda_findings(meta)]), looked_for=LOOKED_FOR
        )

    return meta.siblings[0].memo.only("audit", compute)


def _of_another_format(meta: MetaGraph) -> Audit:
    from tb_modelview.analysis.audit import keras_files, tflite_files

    if meta.model.kind == "tflite":
        return Audit(
            findings=worst_first(tflite_files.tflite_findings(meta)),
            looked_for=tflite_files.LOOKED_FOR,
        )
    return Audit(
        findings=worst_first(keras_files.keras_findings(meta)), looked_for=keras_files.LOOKED_FOR
    )


def call_findings(meta: MetaGraph, signature: Signature) -> tuple[Finding, ...]:
    """The audit's findings, given that this signature will be run.

    One that is inferred, or named by hand, may run what the model itself never does.
    """
    findings = audit(meta).findings
    if meta.model.is_foreign or meta.signatures.get(signature.key) == signature:
        return findings
    return worst_first([*findings, *_Auditor(meta, signature).run()])


class _Auditor:
    def __init__(self, meta: MetaGraph, called: Signature | None = None) -> None:
        self._meta = meta
        self._graph = meta.graph
        self._called = called

    def run(self) -> Iterator[Finding]:
        graph = self._graph
        found = {node: hit for node in self._risky_nodes() if (hit := self._judge(node))}
        moments = self._moments(set(found)) if found else {}
        for node, (risk, severity, shown) in found.items():
            unreached = "only if called directly" if node.function else "only if fetched by name"
            when = listed(moments.get(node, ())) or unreached
            arguments = (
                f" Constant arguments: {listed(map(json.dumps, shown), 8)}." if shown else ""
            )
            message = f"{node.op} can {risk.does}. It runs {when}.{arguments}"
            yield Finding(
                risk.code, severity, message, nodes=(node.origin,), next_step=risk.next_step
            )
        custom = [op for op in graph.op_counts if op not in registered_ops() and not risk_of(op)]
        for op, nodes in graph.origins_by_op(custom).items():
            message = f"{op} is a custom op: what it does is up to the library that defines it."
            yield Finding(
                "custom-op",
                "low",
                message,
                nodes=nodes,
                next_step="Load only libraries that you trust.",
            )

    def _risky_nodes(self) -> Iterator[Node]:
        """With those that a function of the same name hides, as their op or as their holder."""
        graph = self._graph
        risky = {op for op in (*graph.op_counts, *graph.functions) if risk_of(op)}
        if not risky:
            return
        for function in (None, *graph.functions):
            if any(proto.op in risky for proto in graph.node_protos(function)):
                yield from (node for node in graph.body(function).listed if node.op in risky)
        library = graph.proto.library.function
        if len(library) == len(graph.functions):
            return
        for twin in library:
            name = twin.signature.name
            if twin != graph.functions[name]:
                protos = (proto for proto in twin.node_def if proto.op in risky)
                yield from (Node.unwired(proto, name) for proto in protos)

    def _moments(self, nodes: set[Node]) -> dict[Node, list[str]]:
        meta, saver = self._meta, self._meta.head.saver_def
        moments: dict[Node, list[str]] = {node: [] for node in nodes}
        for when, roots in (
            ("on load", [saver.restore_op_name, *init_roots(meta)]),
            ("on save", [saver.save_tensor_name]),
        ):
            for node in nodes.intersection(n for part in meta.reach(roots).values() for n in part):
                moments[node].append(when)
        reaching = Reaching(meta, nodes.__contains__)
        for signature in [self._called] if self._called else meta.all_signatures():
            when = f'in the signature "{signature.key}"'
            for node in reaching.nodes(signature):
                moments[node].append(when)
        return moments

    @once
    def _prover(self) -> Prover:
        return Prover(self._meta, [self._called] if self._called else [])

    def _judge(self, node: Node) -> tuple[Risk, Severity, list[str]] | None:
        risk = risk_of(node.op)
        if risk is None or _names_no_file(node):
            return None
        if node.op == CALL:
            return self._judge_program(node, risk)
        inputs = self._graph.named_inputs(node)
        paths = [tensor for name in risk.path_inputs for tensor in inputs.get(name, ())]
        given = self._prover.given(node, paths or node.inputs)
        if paths and node.op in groups.SAVER and given.is_checkpoint():
            return None
        if paths and node.op in ("CacheDataset", "CacheDatasetV2") and given.is_empty():
            return None  # the cache is in memory
        if paths and risk.code == "reads-files" and given.is_asset():
            return None if node.op in groups.TABLE_FILES else (risk, "low", ["(one of its assets)"])
        texts = [*_attribute_texts(node, risk), *given.constants()]
        shown = [text[:200] for text in dict.fromkeys(texts) if text]
        is_idle = risk.code == "reads-files" and self._is_idle_reader(node, given)
        return risk, "medium" if is_idle else risk.severity, shown

    def _judge_program(self, node: Node, risk: Risk) -> tuple[Risk, Severity, list[str]] | None:
        """One that was read has findings of its own."""
        unread = why_unread(self._meta, node)
        if unread is None:
            return None
        step = next_step(unread) or risk.next_step
        return (
            replace(risk, does=f"{risk.does}: {unread.reason}", next_step=step),
            risk.severity,
            [],
        )

    def _is_idle_reader(self, node: Node, given: Given) -> bool:
        """Where a training graph takes its data or first weights from. No loader runs it, no client
        can call it, and nothing is fed on the way; `call_findings` tells of running it anyway."""
        meta, occasions = self._meta, given.texts.keys()
        is_export = meta.signatures or meta.model.kind == "saved_model"
        if is_export or "global_step" not in self._graph.main.nodes or node.op == "ReadFile":
            return False
        if occasions == {"spare"} and given.is_constant():
            return True
        is_uncalled = given.is_traced and occasions <= {"spare", "signature"}
        fed = (parse_tensor(name)[0] for name in tensor_names(meta.inferred_signature.inputs))
        only_draws = all(self._graph.main.nodes[name].op in groups.DRAWS for name in fed)
        return is_uncalled and node not in self._run_by_call and only_draws

    @once
    def _run_by_call(self) -> set[Node]:
        reach = self._meta.signature_reach(self._called) if self._called else {}
        return {node for nodes in reach.values() for node in nodes}


def _names_no_file(node: Node) -> bool:
    if node.op == "PrintV2":
        return fixed_text(node, "output_stream", "stderr") in _LOG_STREAMS
    return node.op == "FixedUnigramCandidateSampler" and fixed_text(node, "vocab_file", "") == ""


def _attribute_texts(node: Node, risk: Risk) -> Iterator[str]:
    for attr in (node.proto.attr[name] for name in risk.attributes if name in node.proto.attr):
        value = attr_text(attr) if attr.HasField("placeholder") else attr_value(attr)
        yield from map(str, value if isinstance(value, list) else [value])


def _lambda_findings(meta: MetaGraph) -> Iterator[Finding]:
    objects = (node for each in meta.siblings for node in each.object_graph.nodes)
    texts = [node.user_object.metadata for node in objects]
    if file := meta.model.side_file("keras_metadata.pb"):
        limits.require(file.size, limits.KERAS_METADATA_BYTES, f"Bytes in {file}")
        texts.append(file.read().decode("utf-8", "replace"))
    names: dict[str, None] = {}
    for escaped in texts:
        text = re.sub(r"\\u00([0-7][0-9a-fA-F])", lambda code: chr(int(code[1], 16)), escaped)
        for match in re.finditer(r'"class_name"\s*:\s*"(?:Lambda|__lambda__)"', text):
            name = re.search(r'"name"\s*:\s*"([^"]{1,100})"', text[match.end() : match.end() + 300])
            names[name[1] if name else "unnamed"] = None
    if names:
        message = (
            f"Keras Lambda layers hold Python bytecode: {listed(names)}. "
            "It runs on load with keras.models.load_model, and not with tf.saved_model.load."
        )
        yield Finding(
            "keras-lambda",
            "high",
            message,
            next_step="Do not load it with Keras unless you trust its maker.",
        )
