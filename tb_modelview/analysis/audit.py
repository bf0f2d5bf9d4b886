"""What a model could do to the machine that loads it. It reports what it finds, never "safe"."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tb_modelview.analysis.packaging import asset_findings
from tb_modelview.analysis.risky_ops import RISKS, Risk, risk_of
from tb_modelview.analysis.tracing import constant_strings
from tb_modelview.findings import Finding, Severity, worst_first
from tb_modelview.model import op_groups as groups
from tb_modelview.model.attributes import attr_value
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.registry import registered_ops
from tb_modelview.model.stored import StoredModel
from tb_modelview.phrases import listed

_MOST_METADATA = 256 * 2**20
_MOST_TRACED = 2000
# What the saver may join to the path that the caller gives it.
_SAVER_TEXT = re.compile(r"|\.part|_temp(_[0-9a-f]+)?[/\\]part")
_PATH_BUILDERS = groups.READS | groups.ops("""
    StringJoin ShardedFilename ShardedFilespec Select SelectV2 Pack StaticRegexFullMatch
    Switch Merge
""")
LOOKED_FOR = (
    *dict.fromkeys(f"ops that {risk.does}" for risk in RISKS.values()),
    "savers with a path of their own",
    "ops that TensorFlow does not define",
    "Keras Lambda layers with embedded code",
    "assets that lead out of the model's folder",
)


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]
    looked_for: tuple[str, ...]


def audit(model: StoredModel) -> Audit:
    """Of every meta graph, since the loader and not the viewer picks one."""

    def compute() -> Audit:
        findings = [
            f for meta in model.meta_graphs for f in (*_Auditor(meta).run(), *asset_findings(meta))
        ]
        findings = [finding for finding in findings if finding.code != "missing-asset"]
        return Audit(worst_first([*findings, *_lambda_findings(model)]), LOOKED_FOR)

    return model.meta_graphs[0].memo.get("audit", compute)


@dataclass
class _Sources:
    """Where the text in a tensor can come from."""

    constants: list[str]
    from_loader: bool = False  # an asset's path, or the checkpoint prefix that the caller gives
    from_elsewhere: bool = False


class _Auditor:
    def __init__(self, meta: MetaGraph) -> None:
        self._meta = meta
        self._graph: Graph = meta.graph
        self._fed = {parse_tensor(a.tensor)[0] for a in meta.assets}
        self._fed.add(parse_tensor(meta.head.saver_def.filename_tensor_name)[0])
        self._callers: dict[str, list[Node]] | None = None

    def run(self) -> Iterator[Finding]:
        graph = self._graph
        risky = [op for op in graph.op_counts if risk_of(op)]
        found = [(node, hit) for node in graph.nodes_with_op(risky) if (hit := self._judge(node))]
        moments = self._moments() if found else {}
        for node, (risk, severity, shown) in found:
            when = [moment for moment, nodes in moments.items() if node.origin in nodes]
            unreached = "only if called directly" if node.function else "only if fetched by name"
            arguments = (
                f" Constant arguments: {listed(map(json.dumps, shown), 8)}." if shown else ""
            )
            message = f"{node.op} can {risk.does}. It runs {listed(when) or unreached}.{arguments}"
            yield Finding(risk.code, severity, message, (node.origin,), risk.next_step)
        for op in graph.op_counts:
            if op not in registered_ops() and not risk_of(op):
                nodes = tuple(node.origin for node in graph.nodes_with_op([op]))
                message = f"{op} is a custom op: what it does is up to the library that defines it."
                yield Finding(
                    "custom-op", "low", message, nodes, "Load only libraries that you trust."
                )

    def _moments(self) -> dict[str, set[str]]:
        meta, saver = self._meta, self._meta.head.saver_def
        reaches = {
            "on load": meta.reach([saver.restore_op_name, *meta.init_nodes]),
            "on save": meta.reach([saver.save_tensor_name]),
            **{
                f'in the signature "{s.key}"': meta.signature_reach(s)
                for s in meta.all_signatures()
            },
        }
        return {
            when: {n.origin for nodes in reach.values() for n in nodes}
            for when, reach in reaches.items()
        }

    def _judge(self, node: Node) -> tuple[Risk, Severity, list[str]] | None:
        risk = risk_of(node.op)
        if risk is None:
            return None
        inputs = self._graph.named_inputs(node)
        paths = [tensor for name in risk.path_inputs for tensor in inputs.get(name, ())]
        sources = self._trace(node.function, paths or list(node.inputs))
        attributes = [
            attr_value(node.proto.attr[name]) for name in risk.attributes if name in node.proto.attr
        ]
        texts = [
            str(v) for value in attributes for v in (value if isinstance(value, list) else [value])
        ]
        shown = [text[:200] for text in dict.fromkeys([*texts, *sources.constants]) if text]
        if risk.path_inputs and not sources.from_elsewhere:
            own = [text for text in sources.constants if not _SAVER_TEXT.fullmatch(text)]
            is_loaders = sources.from_loader and not own
            if node.op in groups.SAVER and (is_loaders or self._is_idle_saver(node, own)):
                return None
            if is_loaders and risk.code == "reads-files":
                return (
                    None
                    if node.op in groups.TABLE_FILES
                    else (risk, "low", ["(one of its assets)"])
                )
        if node.op in ("PrintV2", "Print") and not any("://" in text for text in texts):
            return None
        is_idle_reader = (
            risk.code == "reads-files" and not self._meta.signatures and node.op != "ReadFile"
        )
        return risk, "medium" if is_idle_reader else risk.severity, shown

    def _is_idle_saver(self, node: Node, constants: list[str]) -> bool:
        """A further TF1 Saver, whose default path `model` is fed over by whoever runs it."""
        if constants != ["model"] or node.function is not None:
            return False
        return not any(
            node.origin in nodes for when, nodes in self._moments().items() if when != "on save"
        )

    def _trace(self, function: str | None, tensors: list[Tensor]) -> _Sources:
        sources, graph = _Sources([]), self._graph
        pending = [(function, name) for name, _ in tensors]
        seen = set(pending)
        while pending:
            function, name = pending.pop()
            body = graph.body(function)
            node, further = body.nodes.get(name), []
            if function is None and name in self._fed:
                sources.from_loader = True
            elif node is None or len(seen) > _MOST_TRACED:
                sources.from_elsewhere = True
            elif node.op in groups.CONSTANTS:
                sources.constants += constant_strings(self._meta, node)[:20]
            elif name in body.arguments:
                further = self._passed(function or "", list(body.arguments).index(name), sources)
            elif node.op in groups.VARIABLES:  # TF2 keeps an asset's path in a variable
                assigns = [
                    user for user in body.consumers.get(name, ()) if user.op in groups.ASSIGNS
                ]
                further = [(function, user.inputs[-1][0]) for user in assigns]
                sources.from_elsewhere |= not assigns
            elif node.op in _PATH_BUILDERS or node.op == "PlaceholderWithDefault":
                skipped = 1 if node.op.startswith("Select") else 0
                further = [(function, source) for source, _ in node.inputs[skipped:]]
                separator = graph.attr(node, "separator", "")
                sources.constants += [separator] * bool(separator)
            else:
                sources.from_elsewhere = True
            pending += [item for item in further if item not in seen]
            seen.update(further)
        return sources

    def _passed(self, function: str, index: int, sources: _Sources) -> list[tuple[str | None, str]]:
        """What the callers give for an argument."""
        if self._callers is None:
            self._callers = {}
            for node in (node for body in self._graph.bodies() for node in body.listed):
                for callee in self._graph.named_functions(node.proto):
                    self._callers.setdefault(callee, []).append(node)
        callers = self._callers.get(function, [])
        sources.from_loader |= (
            not callers
        )  # only Python's loader can call it, with its own captures
        given = []
        for caller in callers:
            position = index + groups.BRANCHING.get(caller.op, ((), 0))[1]
            is_plain = self._graph.callee(caller) == function or caller.op in groups.IFS
            if is_plain and position < len(caller.inputs):
                given.append((caller.function, caller.inputs[position][0]))
            else:
                sources.from_elsewhere = True
        return given


def _lambda_findings(model: StoredModel) -> Iterator[Finding]:
    texts = [
        node.user_object.metadata for meta in model.meta_graphs for node in meta.object_graph.nodes
    ]
    if file := model.side_file("keras_metadata.pb"):
        texts.append(file.read(0, _MOST_METADATA).decode("utf-8", "replace"))
    names: dict[str, None] = {}
    for text in texts:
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
            (),
            "Do not load it with Keras unless you trust its maker.",
        )
