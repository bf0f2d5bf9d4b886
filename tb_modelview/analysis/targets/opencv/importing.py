"""Going through a graph as the importer does, and then as a first `forward()` does."""

from dataclasses import dataclass

from tb_modelview.analysis.targets.opencv import plain_rules, weighted_rules
from tb_modelview.analysis.targets.opencv.layer import Layer, Net, Open, Rejected, need
from tb_modelview.analysis.targets.opencv.layouts import (
    channels_first,
    layout_of,
    layouts_from_users,
)
from tb_modelview.analysis.targets.opencv.rewriting import as_imported
from tb_modelview.formats.dtypes import Shape, element_count
from tb_modelview.model.body import Body, Node
from tb_modelview.model.endpoints import own_shape
from tb_modelview.model.graph import Graph
from tb_modelview.shapes.engine import Inference, fact_of

_RULES = weighted_rules.RULES | plain_rules.RULES
NO_LAYER = "has no layer for it"


@dataclass(frozen=True, kw_only=True)
class Import:
    """Each reason is by node, and would follow "OpenCV"."""

    rejected: dict[str, str]
    misread: dict[str, str]
    has_open_rank: bool  # so that nothing about shapes could be checked
    first_inputs: frozenset[str]  # that are fed with their channels moved first


def imported(graph: Graph) -> Import:
    """An open batch counts as 1."""
    body = as_imported(graph.main)
    layouts = layouts_from_users(body)
    inputs = [n for n in body.listed if n.op == "Placeholder" and graph.attr(n, "dtype") != "bool"]
    stated = {node.name: own_shape(graph, node, 0) for node in inputs}
    moved = {n for n, shape in stated.items() if len(shape or ()) > 3 and layouts[n] != "NCHW"}
    fed = {name: _fed(shape, name in moved) for name, shape in stated.items()}
    is_image = {
        n: (len(s or ()), layouts[n]) in ((4, "NHWC"), (5, "NDHWC")) for n, s in stated.items()
    }
    assumed = {name: fed[name] if is_image[name] else stated[name] for name in stated}
    knows_shapes = any(shape and -1 not in shape for shape in assumed.values())
    net = Net(body=body, layouts=dict(layouts), knows_shapes=knows_shapes, shapes=dict(fed))
    rejected = _walk(net)
    if inputs and all(node.op in ("Const", "Placeholder") for node in body.listed):
        rejected[inputs[0].name] = "finds nothing to compute from it"
    if knows_shapes and assumed != fed:
        # For these it works out shapes while importing, from inputs whose layout it mistook.
        asking = [node.name for node in body.listed if _asks_for_shapes(Layer(net, node))]
        early = Net(
            body=body, layouts=dict(layouts), knows_shapes=True, is_running=False, shapes=assumed
        )
        before = body.upstream(name for asker in asking for name, _ in body.nodes[asker].inputs)
        for name, reason in _walk(early).items():
            if name in before:
                rejected.setdefault(name, f"{reason}, since no `data_format` tells it the layout")
    return Import(
        rejected=rejected,
        misread={} if rejected else _of_other_sizes(graph, net, stated) | net.misread,
        has_open_rank=None in stated.values(),
        first_inputs=frozenset(moved),
    )


def _fed(shape: Shape, is_moved: bool) -> Shape:
    if not shape:
        return shape and (1,)
    shape = (max(shape[0], 1), *shape[1:])
    return channels_first(shape) if is_moved else shape


def _asks_for_shapes(layer: Layer) -> bool:
    if layer.node.op in ("Mul", "RealDiv"):
        return not any(map(layer.is_constant, range(len(layer.node.inputs))))
    return layer.node.op == "ExpandDims"


def _walk(net: Net) -> dict[str, str]:
    rejected = {}
    for node in net.body.ordered:
        if node.name in net.absorbed:
            giver = net.absorbed[node.name]
            net.shapes[node.name], net.layouts[node.name] = (
                net.shapes.get(giver),
                net.layouts[giver],
            )
        elif node.op not in ("Const", "Placeholder"):
            net.layouts[node.name] = layout_of(node, net.layouts)
            net.shapes[node.name] = None
            try:
                net.shapes[node.name] = _made(Layer(net, node))
            except Rejected as reason:
                rejected[node.name] = str(reason)
            except Open:
                pass
    return rejected


def _made(layer: Layer) -> Shape:
    node = layer.node
    if node.op == "Dequantize":
        is_plain = layer.attr("mode") == "MIN_FIRST" and layer.attr("T") == "quint8"
        need(is_plain and all(map(layer.is_constant, range(3))), "takes it only on quint8 weights")
        return None
    is_whole = all(name in layer.net.body.nodes for name, _ in node.inputs)
    need(is_whole, "drops one of its inputs, along with the NoOps that wait for that")
    need(node.op in _RULES, NO_LAYER)
    need(layer.attr("data_format") != "NCDHW", "does not know the layout NCDHW")
    return _RULES[node.op](layer)


def _of_other_sizes(graph: Graph, net: Net, stated: dict[str, Shape]) -> dict[str, str]:
    """The first node of which OpenCV would hold another number of values than TensorFlow."""
    given = {(name, 0): _fed(shape, False) for name, shape in stated.items() if shape}
    facts, body = Inference(graph).infer(graph.main, given), net.body
    for node in _whole_layers(body, net):
        counts = {
            element_count(s) for s in (net.shapes[node.name], fact_of(facts, (node.name, 0)).shape)
        }
        if len(counts) > 1 and None not in counts:
            return {node.name: "gives it another shape"}
    return {}


def _whole_layers(body: Body, net: Net) -> list[Node]:
    """Without those that only begin a layer."""
    beginnings = set(net.absorbed.values())
    return [n for n in body.ordered if n.name in net.shapes and n.name not in beginnings]
