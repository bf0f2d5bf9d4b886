"""Names for the variables of a JAX export, which TensorFlow only numbers."""

from tb_modelview.analysis.layers.scopes import unnumbered
from tb_modelview.model.graph import Graph
from tb_modelview.model.op_groups import VARIABLES
from tb_modelview.transforms.extract import Flow


def argument_labels(graph: Graph, flow: Flow) -> dict[str, str]:
    """By node: `kernel` for what is passed as `params['Conv_0']['kernel']`."""
    found: dict[str, str] = {}
    for call in flow.body.inlined_calls if graph.programs else ():
        for key, tensor in zip(
            graph.programs.argument_keys.get(call.callee, ()), call.inputs, strict=False
        ):
            if key and not key.isdecimal():
                found.setdefault(flow.tracer.source(tensor)[0], key)
    # Keras names its variables without their layers, and TensorFlow then numbers them.
    for node in flow.body.listed if graph.programs else ():
        if node.op in VARIABLES and (name := unnumbered(node.name)) != "Variable":
            found.setdefault(node.name, name.rpartition("/")[2])
    return found
