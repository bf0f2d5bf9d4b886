"""Whether TFLite has a node built in, by the table of trial conversions and the rules beyond it."""

from tb_modelview.analysis.targets.converters import tflite_rules as rules
from tb_modelview.analysis.targets.converters.seen import (
    BUILT_IN,
    Habits,
    Judgement,
    Seen,
    is_static,
)
from tb_modelview.model.body import Node
from tb_modelview.model.op_groups import ops
from tb_modelview.model.registry import generated_table

HABITS = Habits(
    never_folded=ops("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg"),
    prunes_branches=True,
)
_HIGHEST_RANK_TRIED = 7
_Cases = dict[str, bool]


def judge(seen: Seen, node: Node) -> Judgement:
    table = generated_table("converters")["tflite"]
    found = rules.special(seen, node)
    if found is None and node.op in table["built_in"]:
        found = _by_cases(seen, node, table["built_in"][node.op])
    elif found is None:
        found = Judgement("unknown" if node.op in table["untried"] else "fallback")
    if found.support == "fallback" and node.op not in table["fallback"]:
        return Judgement("unsupported", found.detail)
    return found


def _by_cases(seen: Seen, node: Node, cases: _Cases) -> Judgement:
    definition, unknown = seen.graph.op_def(node.op), None
    for attr in definition.attr if definition else ():
        dtype = seen.attr(node, attr.name) if attr.type == "type" else None
        answer = cases.get(f"{attr.name}={dtype}")
        if answer is False:
            return Judgement("fallback", dtype or "")
        if dtype and answer is None:
            unknown = Judgement("unknown", dtype)
    if detail := _beyond_dtypes(seen, node, cases) or rules.obstacle(seen, node):
        return Judgement("fallback", detail)
    return unknown or BUILT_IN


def _beyond_dtypes(seen: Seen, node: Node, cases: _Cases) -> str | None:
    shapes = [seen.input(node, index).shape for index in range(len(node.inputs))]
    rank = max((len(shape or ()) for shape in shapes), default=0)
    if cases.get(f"rank {min(rank, _HIGHEST_RANK_TRIED)}") is False:
        return f"of rank {rank}"
    if cases.get("open") is False and not all(map(is_static, shapes)):
        return "with an open size"
    for index, (name, _) in enumerate(seen.graph.input_names(node)):
        if cases.get(f"fed {name}") is False and not seen.is_constant(node, index):
            return f"whose {name} is not constant"
    return None
