"""The scope of each op, so that it lies in the layer that it was made from.

A tensor is named after the nodes that were fused into it, in no order:

    net/relu/Relu;net/norm/FusedBatchNormV3;net/conv/BiasAdd;net/other/Conv2D;net/conv/Conv2D1

Its CONV_2D goes to `net/conv/`. `net/other` is there only because the two had equal constants.
"""

import re
from collections import Counter

from tb_modelview.formats.tflite.contents import Operator, Subgraph
from tb_modelview.model.refs import scope_of, shared_scope
from tb_modelview.model.tflite.ops import SOURCE_NAMES
from tb_modelview.model.translation import usable

_MOST_PARTS = 32


def op_scopes(subgraph: Subgraph) -> list[str]:
    """An op without one, such as the last, goes where all the others are."""
    taken: set[str] = set()
    scopes = [_scope(subgraph, operator, taken) for operator in subgraph.operators]
    named = {scope for scope in scopes if scope}
    shared = shared_scope(list(named))
    if shared in named:
        shared = scope_of(shared[:-1])
    return [scope or shared for scope in scopes]


def _parts(subgraph: Subgraph, indices: tuple[int, ...]) -> list[str]:
    names = (subgraph.tensors[index].name for index in indices if index >= 0)
    parts = (part for name in names for part in name.split(";", _MOST_PARTS)[:_MOST_PARTS])
    return [part for part in parts if "/" in part.strip("/")]


def _scope(subgraph: Subgraph, operator: Operator, taken: set[str]) -> str:
    op = operator.code.name
    own = _parts(subgraph, operator.outputs[:1])
    constants = tuple(i for i in operator.inputs if i >= 0 and subgraph.tensors[i].data)
    of_weights = _parts(subgraph, constants[:2]) if op in SOURCE_NAMES else []
    source = re.compile(SOURCE_NAMES.get(op) or re.escape(op.lower().split("_")[0]), re.IGNORECASE)
    fitting = [part for part in own or of_weights if source.search(part.rpartition("/")[2])]
    mentions = Counter(scope_of(part) for part in (*own, *of_weights))
    if fitting:
        chosen = max(
            reversed(fitting), key=lambda p: (mentions[scope_of(p)], scope_of(p) not in taken)
        )
    else:
        chosen = next(iter(own), "")
    taken.add(scope_of(chosen))
    return "".join(f"{usable(part)}/" for part in chosen.split("/", _MOST_PARTS)[:-1] if part)
