"""Completing a MetaGraphDef around a graph, and choosing the tensors that a signature names."""

from collections.abc import Sequence

from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number, shape_proto
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.transforms.extract import find_tensor, signature_flow

PREDICT_METHOD = "tensorflow/serving/predict"


def stripped_op_list(graph: Graph) -> schema.OpList:
    return schema.OpList(op=[op for name in graph.used_ops if (op := graph.op_def(name))])


def refresh_op_list(meta: schema.MetaGraphDef) -> None:
    stored = meta.meta_info_def.stripped_op_list
    stored.CopyFrom(stripped_op_list(Graph(meta.graph_def, stored.op)))


def drop_unused_ops(meta: schema.MetaGraphDef) -> None:
    stored, used = meta.meta_info_def.stripped_op_list, Graph(meta.graph_def).op_counts
    stored.CopyFrom(schema.OpList(op=[op for op in stored.op if op.name in used]))


def body_with(graph: Graph, names: Sequence[str], signature: Signature) -> Body:
    """The main graph or, if some name is not in it, the signature with its calls inlined."""
    keys = {*signature.inputs, *signature.outputs}
    wanted = {parse_tensor(name.rpartition("=")[2])[0] for name in names} - keys
    if wanted <= graph.main.nodes.keys() or not graph.functions:
        return graph.main
    return inlined_beside(graph, signature)


def inlined_beside(graph: Graph, signature: Signature) -> Body:
    """The inlined signature, named as in the explorer, with its outputs under their old names."""
    flow = signature_flow(graph, signature)
    nodes = dict(flow.body.nodes)
    specs = dense_parts(signature.outputs)
    ports: dict[str, dict[int, str]] = {}
    for key, spec in specs.items():
        name, port = parse_tensor(spec.name or "")
        ports.setdefault(name, {})[port] = key
    for name in ports.keys() - nodes.keys():
        # A port that the signature does not name is filled with one that it does.
        keys = [
            ports[name].get(p, next(iter(ports[name].values())))
            for p in range(max(ports[name]) + 1)
        ]
        types = {"list": {"type": [dtype_number(specs[key].dtype) for key in keys]}}
        nodes[name] = Node.new(name, "IdentityN", [flow.outputs[key] for key in keys], T=types)
    return flow.body.with_nodes(nodes.values())


def chosen_signature(
    meta: MetaGraph,
    key: str | None,
    inputs: Sequence[str],
    outputs: Sequence[str],
    body: Body | None = None,
) -> Signature:
    """A declared signature, or one between tensors given as `name`, `key=name` or `key`."""
    if not inputs and not outputs:
        return meta.signature(key, must_be_clear=True)
    base = meta.signature(key, must_be_clear=not outputs)
    graph, body = meta.graph, body or meta.graph.main

    def specs(names: Sequence[str], declared: dict[str, TensorSpec]) -> dict[str, TensorSpec]:
        found = {}
        for text in names:
            label, _, name = text.rpartition("=")
            spec = declared.get(name) or find_tensor(graph, body, name, str(meta))
            label = label or name.removesuffix(":0").replace(":", "_")
            if label in found:
                raise Refused(f'"{label}" is given twice.')
            found[label] = spec
        return found

    results = specs(outputs, base.outputs) or base.outputs
    fed = specs(inputs, base.inputs)
    # Placeholders that the outputs still need are inputs, whether or not they were named.
    known = {parse_tensor(s.name or ""): (k, s) for k, s in dense_parts(base.inputs).items()}
    feeds = {parse_tensor(spec.name or "") for spec in dense_parts(fed).values()}
    tensors = [parse_tensor(spec.name or "") for spec in dense_parts(results).values()]
    needed = body.upstream((t[0] for t in tensors if t not in feeds), feeds)
    for node in body.listed:
        tensor = (node.name, 0)
        is_required = node.op in groups.PLACEHOLDERS - {"PlaceholderWithDefault"} or tensor in known
        if (
            node.name in needed
            and node.op in groups.PLACEHOLDERS
            and is_required
            and tensor not in feeds
        ):
            label, spec = known.get(tensor) or (node.name, find_tensor(graph, body, node.name, ""))
            fed.setdefault(label, spec)
    return Signature(key or "serving_default", PREDICT_METHOD, fed, results)


def signature_def(signature: Signature) -> schema.SignatureDef:
    proto = schema.SignatureDef(method_name=signature.method_name or PREDICT_METHOD)
    for infos, specs in ((proto.inputs, signature.inputs), (proto.outputs, signature.outputs)):
        for key, spec in dense_parts(specs).items():
            infos[key].name, infos[key].dtype = spec.name, dtype_number(spec.dtype)
            infos[key].tensor_shape.CopyFrom(shape_proto(spec.shape))
    return proto
