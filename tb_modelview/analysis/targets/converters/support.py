"""Whether TFLite, tf2onnx or TensorFlow.js will take each signature. These are predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from tb_modelview.analysis.dataflow.flows import (
    Subject,
    flow_facts,
    joint_facts,
    joints,
    shown_flow,
)
from tb_modelview.analysis.targets.converters import onnx, tfjs, tflite
from tb_modelview.analysis.targets.converters.seen import Habits, Seen, Support
from tb_modelview.analysis.targets.kernels import must_compile
from tb_modelview.findings import Finding, Severity
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.reaching import Reaching
from tb_modelview.model.registry import generated_table
from tb_modelview.shapes.engine import Facts
from tb_modelview.transforms.joint import Ends, Joint

_Verdicts = dict[tuple[Support, str], list[str]]
NAMES = {"tflite": "TFLite", "onnx": "tf2onnx", "tfjs": "TensorFlow.js"}
FALLBACKS = {
    "tflite": "It needs the Flex delegate: add SELECT_TF_OPS to supported_ops.",
    "onnx": "It needs onnxruntime-extensions: pass --extra_opset ai.onnx.contrib:1.",
}
_JUDGES = {"tflite": tflite.judge, "onnx": onnx.judge, "tfjs": tfjs.judge}
_HABITS = {"tflite": tflite.HABITS, "onnx": onnx.HABITS, "tfjs": Habits()}

# Every converter freezes variables, inlines calls and drops these before it looks at ops.
_VANISHING = (
    groups.READS
    | groups.HOLDERS
    | groups.PLACEHOLDERS
    | groups.ops("NoOp _Arg _Retval Assert StopGradient CheckNumerics")
)
_REF_WRITERS = groups.ops("Assign AssignAdd AssignSub ScatterUpdate ScatterAdd")


@dataclass(frozen=True, kw_only=True)
class SignatureSupport:
    signature: str
    ops: dict[str, tuple[str, ...]]  # built_in, fallback, unsupported, unknown


def table_version(target: str) -> str:
    return f"{NAMES[target]} {generated_table('converters')[target]['version']}"


def converter_support(meta: MetaGraph, target: str) -> tuple[list[SignatureSupport], list[Finding]]:
    if meta.model.kind == "saved_model" and not meta.signatures:
        message, step = "There is no signature to convert.", "Export with `signatures=`."
        return [], [Finding("no-signature", "blocker", message, next_step=step)]
    # A converter loads every signature, and TFLite's takes in the init op as well.
    loaded = [meta.served, *([meta.reach(meta.init_nodes)] if target == "tflite" else [])]
    writers = [node.origin for reach in loaded for node in reach[None] if node.op in _REF_WRITERS]
    judged = dict(item for flow in _flows(meta) for item in _verdicts(meta, *flow, target))
    compiled = Reaching(meta, must_compile)
    supports, findings = [], []
    for signature in meta.all_signatures():
        verdicts = judged[signature.key]
        # These stop a converter whichever ops it has.
        specs = [*signature.inputs.values(), *signature.outputs.values()]
        if target == "tflite" and any(spec.components for spec in specs):
            verdicts["unsupported", "a sparse or ragged input or output"] = []
        if writers:
            verdicts["unsupported", "a write to a TF1 variable"] = writers
        if target == "onnx" and (fillers := onnx.tf1_table_initializers(meta)):
            verdicts["unsupported", "a lookup table in a TF1 export"] = fillers
        if target == "onnx" and (misfits := onnx.unfit_as_scalars(meta, signature)):
            verdicts["unsupported", "an input of unknown rank"] = misfits
        if target == "onnx" and (calls := compiled.nodes(signature)):
            verdicts["unsupported", "a call that only XLA may run"] = [n.origin for n in calls]
        ops = {
            kind: tuple(sorted(op for found, op in verdicts if found == kind))
            for kind in get_args(Support)
        }
        supports.append(SignatureSupport(signature=signature.key, ops=ops))
        findings += [
            _finding(target, signature.key, kind, op, nodes)
            for (kind, op), nodes in verdicts.items()
            if kind != "built_in"
        ]
    return supports, findings


def _flows(meta: MetaGraph) -> Iterator[tuple[Joint, Facts]]:
    if meta.signatures:
        yield from ((joint, joint_facts(meta, joint)) for joint in joints(meta))
    else:  # a converter is given the whole graph
        subject, signature = Subject(meta.signature().key), meta.signature()
        whole = Joint(
            signatures=[signature],
            flow=shown_flow(meta, subject),
            specs={},
            ends={signature.key: Ends(inputs={}, outputs={})},
        )
        yield whole, flow_facts(meta, subject)[0]


def _verdicts(
    meta: MetaGraph, joint: Joint, facts: Facts, target: str
) -> Iterator[tuple[str, _Verdicts]]:
    """For each signature, its ops by their support, with the nodes of those not built in."""
    seen = Seen(meta, joint.flow, facts, _HABITS[target])
    support: dict[str, tuple[Support, str]] = {}
    for node in seen.needed(_VANISHING):
        kind, detail = _JUDGES[target](seen, node)
        support[node.name] = (kind, f"{node.op} ({detail})" if detail else node.op)
    built_in = {name: op for name, (kind, op) in support.items() if kind == "built_in"}
    others = joint.finder(lambda node: node.name in support and node.name not in built_in)
    merges = joint.finder(lambda node: node.op in groups.MERGES and len(node.inputs) > 2)
    for key, ops in joint.labels_needed(built_in).items():
        verdicts: _Verdicts = {("built_in", op): [] for op in ops}
        for node in others(key):
            verdicts.setdefault(support[node.name], []).append(node.origin)
        if wide := [node.origin for node in merges(key)]:
            verdicts["unsupported", "a Merge of over two inputs"] = wide
        yield key, verdicts


def _finding(target: str, key: str, kind: Support, op: str, nodes: list[str]) -> Finding:
    wordings: dict[Support, tuple[str, Severity, str, str]] = {
        "fallback": (
            "needs-fallback",
            "warning",
            "does not have built in",
            FALLBACKS.get(target, ""),
        ),
        "unsupported": (
            "unsupported-op",
            "blocker",
            "does not support",
            "Rewrite that part, or cut it off with `extract`.",
        ),
        "unknown": (
            "support-unknown",
            "warning",
            "may or may not support",
            "Try it with --confirm.",
        ),
    }
    code, severity, verb, step = wordings[kind]
    message = f"The graph uses {op}, which {NAMES[target]} {verb}."
    return Finding(code, severity, message, nodes=tuple(nodes), next_step=step, signatures=(key,))
