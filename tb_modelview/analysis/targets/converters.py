"""Whether TFLite, tf2onnx or TensorFlow.js will take each signature. These are predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tb_modelview.analysis.audit.risky_ops import risk_of
from tb_modelview.analysis.dataflow.flows import (
    Subject,
    flow_facts,
    joint_facts,
    joints,
    shown_flow,
)
from tb_modelview.findings import Finding, Severity
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.registry import generated_table
from tb_modelview.shapes.engine import Facts
from tb_modelview.transforms.joint import Ends, Joint

Support = Literal["built_in", "fallback", "unsupported", "unknown"]
_Verdicts = dict[tuple[Support, str], list[str]]
NAMES = {"tflite": "TFLite", "onnx": "tf2onnx", "tfjs": "TensorFlow.js"}

# Every converter freezes variables, inlines calls and drops these before it looks at ops.
_VANISHING = (
    groups.READS
    | groups.VARIABLES
    | groups.CONSTANTS
    | groups.PLACEHOLDERS
    | groups.ops(
        "NoOp _Arg _Retval Assert StopGradient CheckNumerics ResourceGather ResourceGatherNd"
    )
)
_TF1_FLOW = (
    groups.SWITCHES
    | groups.MERGES
    | groups.ENTERS
    | groups.BACK_EDGES
    | groups.ops("Exit LoopCond")
)
_STATIC_LISTS = groups.ops("""
    TensorListReserve TensorListFromTensor TensorListGetItem TensorListSetItem TensorListStack
    TensorListLength
""")
# What the converters handle by rewriting whole patterns, which their op tables do not show.
_REWRITTEN = {
    "tflite": groups.IFS
    | groups.LOOPS
    | groups.ops(
        "HashTableV2 LookupTableFindV2 LookupTableSizeV2 AssignVariableOp AssignAddVariableOp"
    ),
    "onnx": _TF1_FLOW | groups.ops("HashTableV2 RandomUniform"),
    "tfjs": groups.ops("Rsqrt FusedBatchNormV3"),
}
_REF_WRITERS = groups.ops("Assign AssignAdd AssignSub ScatterUpdate ScatterAdd")
_FALLBACKS = {
    "tflite": "It needs the Flex delegate: add SELECT_TF_OPS to supported_ops.",
    "onnx": "It needs onnxruntime-extensions: pass --extra_opset ai.onnx.contrib:1.",
}


@dataclass(frozen=True, kw_only=True)
class SignatureSupport:
    signature: str
    ops: dict[str, tuple[str, ...]]  # built_in, fallback, unsupported, unknown


def table_version(target: str) -> str:
    return f"{NAMES[target]} {generated_table('converters')[target]['version']}"


def converter_support(
    meta: MetaGraph, target: str
) -> Iterator[tuple[SignatureSupport, list[Finding]]]:
    # A converter loads every signature, and TFLite's takes in the init op as well.
    loaded = [meta.served, *([meta.reach(meta.init_nodes)] if target == "tflite" else [])]
    writers = [node.origin for reach in loaded for node in reach[None] if node.op in _REF_WRITERS]
    judged = dict(item for flow in _flows(meta) for item in _verdicts(meta, *flow, target))
    for signature in meta.all_signatures():
        verdicts = judged[signature.key]
        # These stop a converter whichever ops it has.
        specs = [*signature.inputs.values(), *signature.outputs.values()]
        if target == "tflite" and any(spec.components for spec in specs):
            verdicts["unsupported", "a sparse or ragged input or output"] = []
        if writers:
            verdicts["unsupported", "a write to a TF1 variable"] = writers
        kinds: tuple[Support, ...] = ("built_in", "fallback", "unsupported", "unknown")
        ops = {
            str(kind): tuple(sorted(op for found, op in verdicts if found == kind))
            for kind in kinds
        }
        findings = [
            _finding(target, signature.key, kind, op, nodes)
            for (kind, op), nodes in verdicts.items()
            if kind != "built_in"
        ]
        yield SignatureSupport(signature=signature.key, ops=ops), findings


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
    body = joint.flow.body
    folded = _folded(meta, facts, body)
    support = {
        node.name: _support(meta, facts, node, target)
        for node in body.listed
        if node.op not in _VANISHING and node.name not in folded
    }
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


def _folded(meta: MetaGraph, facts: Facts, body: Body) -> set[str]:
    """Nodes that a converter computes once, since they depend on no input."""
    constant: set[str] = set()
    for node in body.ordered:
        definition = meta.graph.op_def(node.op)
        is_pure = (
            definition is not None
            and not definition.is_stateful
            and node.op not in groups.PLACEHOLDERS
        )
        is_source = node.op in groups.HOLDERS
        is_known = all(
            f.value is not None and None not in list(f.value.flat) for f in facts[node.name]
        )
        has_constant_inputs = bool(node.inputs) and all(name in constant for name, _ in node.inputs)
        must_run = node.op.startswith("TensorList") or risk_of(node.op) is not None
        if (
            is_source
            or (is_pure and is_known and facts[node.name])
            or (has_constant_inputs and not must_run and (is_pure or node.op == "ReadVariableOp"))
        ):
            constant.add(node.name)
    return constant


def _support(meta: MetaGraph, facts: Facts, node: Node, target: str) -> tuple[Support, str]:
    table, op = generated_table("converters")[target], node.op
    otherwise: Support = "fallback" if op in table["fallback"] else "unsupported"
    if target != "tflite":
        is_built_in = op in table["built_in"] or op in _REWRITTEN[target]
        return "built_in" if is_built_in else otherwise, op
    if op in _STATIC_LISTS:
        held = facts[node.name][0].inner
        is_static = op != "TensorListReserve" or (
            held and held.shape is not None and -1 not in held.shape
        )
        return "built_in" if is_static else otherwise, op
    if op in _REWRITTEN[target]:
        return "built_in", op
    dtype = _input_dtype(meta, node)
    probed = table["probed"].get(op, {})
    if dtype in probed:
        label = f"{op} ({dtype})" if not probed[dtype] and any(probed.values()) else op
        return "built_in" if probed[dtype] else otherwise, label
    is_unprobed = op in table["probed"] and not probed and otherwise == "fallback"
    return "unknown" if is_unprobed or any(probed.values()) or op in _TF1_FLOW else otherwise, op


def _input_dtype(meta: MetaGraph, node: Node) -> str | None:
    """The first attribute that gives the type of an input; empty if the op has none."""
    definition = meta.graph.op_def(node.op)
    if definition is None:
        return ""
    typed = {arg.type_attr for arg in definition.input_arg}
    return next((meta.graph.attr(node, a.name) for a in definition.attr if a.name in typed), "")


def _finding(target: str, key: str, kind: Support, op: str, nodes: list[str]) -> Finding:
    wordings: dict[Support, tuple[str, Severity, str, str]] = {
        "fallback": (
            "needs-fallback",
            "warning",
            "does not have built in",
            _FALLBACKS.get(target, ""),
        ),
        "unsupported": (
            "unsupported-op",
            "blocker",
            "does not support",
            "Rewrite that part, or cut it off with `extract`.",
        ),
        "unknown": ("support-unknown", "warning", "may or may not support", "Try the converter."),
    }
    code, severity, verb, step = wordings[kind]
    return Finding(
        code,
        severity,
        f'"{key}" uses {op}, which {NAMES[target]} {verb}.',
        nodes=tuple(nodes),
        next_step=step,
    )
