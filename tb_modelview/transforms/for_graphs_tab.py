"""A graph as TensorBoard's own Graphs tab shows it best.

Calls are inlined, the scope that all layers share is dropped, inputs and outputs are named after
the signature's keys, and large constants are left out.
"""

from tb_modelview import limits
from tb_modelview.formats import schema
from tb_modelview.formats.elision import stored_size
from tb_modelview.formats.traversal import tensors_in
from tb_modelview.model.graph import Graph
from tb_modelview.model.signatures import Signature
from tb_modelview.transforms.assemble import assemble_graph
from tb_modelview.transforms.extract import signature_flow
from tb_modelview.transforms.inline import inline
from tb_modelview.transforms.naming import named_ends
from tb_modelview.transforms.simplify import clean

_LARGEST_CONSTANT = 1024


def graphs_tab_graph(graph: Graph, signature: Signature | None) -> schema.GraphDef:
    """Of one signature, or with None of the whole graph."""
    if signature is None:
        body = inline(graph, graph.main).body
    else:
        flow = clean(graph, signature_flow(graph, signature))
        body = named_ends(graph, flow, signature, drop_root=True).body
    limits.require(len(body.nodes), limits.GRAPHS_TAB_NODES, "Nodes for the Graphs tab")
    proto = assemble_graph(graph, body)
    drop_large_constants(proto)
    return proto


def drop_large_constants(graph: schema.GraphDef) -> None:
    functions = graph.library.function
    for node in (*graph.node, *(node for function in functions for node in function.node_def)):
        if node.ByteSize() <= 32 or "value" not in node.attr:
            continue
        for tensor in tensors_in(node):
            if stored_size(tensor) > _LARGEST_CONSTANT:
                tensor.CopyFrom(
                    schema.TensorProto(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape)
                )
