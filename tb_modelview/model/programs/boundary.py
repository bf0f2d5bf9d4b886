"""Where an XlaCallModule and its program meet."""

from typing import NamedTuple

from tb_modelview.formats.stablehlo.program import Decoded, Unread
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph


class Boundary(NamedTuple):
    """How the XlaCallModule calls the program."""

    inputs: int
    outputs: int
    functions: tuple[str, ...]  # of TensorFlow's, which the program may call


def fitted(stored: Graph, node: Node, decoded: Decoded) -> Decoded:
    """The program, if this node can call it."""
    if isinstance(decoded, Unread):
        return decoded
    main, boundary = decoded.functions.get("main"), boundary_of(stored, node)
    if main is None:
        return Unread("damaged", 'it has no function "main"')
    takes, gives = len(main.body.arguments), len(main.body.operations[-1].operands)
    if takes < boundary.inputs or gives < boundary.outputs:
        has = f"its node has {boundary.inputs} and {boundary.outputs}"
        return Unread("damaged", f"it takes {takes} values and gives {gives}, but {has}")
    if any(op.partition(".")[0] in ("stablehlo", "func") for op in stored.op_counts):
        return Unread("failed", "the graph around it has nodes with the names of its ops")
    return decoded


def boundary_of(stored: Graph, node: Node) -> Boundary:
    functions = tuple(stored.attr(node, "function_list", ()))
    return Boundary(stored.input_count(node), stored.output_count(node) or 0, functions)
