"""Attributes that are at their default are written out, for readers that have no op registry.

One that came later than its op is left out still: an older TensorFlow would refuse it.
"""

import functools

from tb_modelview.formats import schema
from tb_modelview.model.graph import Graph
from tb_modelview.model.releases import releases
from tb_modelview.transforms.attributes import all_nodes


@functools.cache
def _first_attributes(op: str) -> frozenset[str] | None:
    """Those that the op has in the oldest release that has it; None if no release does."""
    first = next(filter(None, (release.op_def(op) for release in releases())), None)
    return frozenset(attr.name for attr in first.attr) if first else None


def write_defaults(graph: Graph, proto: schema.GraphDef) -> int:
    """In place. Gives how many were written."""
    count = 0
    for node in all_nodes(proto):
        definition = None if node.op in graph.functions else graph.op_def(node.op)
        for attr in definition.attr if definition else ():
            if attr.name in node.attr or not attr.HasField("default_value"):
                continue
            if (known := _first_attributes(node.op)) is None or attr.name in known:
                node.attr[attr.name].CopyFrom(attr.default_value)
                count += 1
    return count
