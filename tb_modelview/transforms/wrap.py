"""Completing a MetaGraphDef around a graph: its op list and its signature."""

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number, shape_proto
from tb_modelview.model.graph import Graph
from tb_modelview.model.signatures import Signature, dense_parts

PREDICT_METHOD = "tensorflow/serving/predict"


def stripped_op_list(graph: Graph) -> schema.OpList:
    return schema.OpList(op=[op for name in graph.used_ops if (op := graph.op_def(name))])


def refresh_op_list(meta: schema.MetaGraphDef) -> None:
    stored = meta.meta_info_def.stripped_op_list
    stored.CopyFrom(stripped_op_list(Graph(meta.graph_def, stored.op)))


def drop_unused_ops(meta: schema.MetaGraphDef) -> None:
    stored, used = meta.meta_info_def.stripped_op_list, Graph(meta.graph_def).op_counts
    stored.CopyFrom(schema.OpList(op=[op for op in stored.op if op.name in used]))


def signature_def(signature: Signature) -> schema.SignatureDef:
    proto = schema.SignatureDef(method_name=signature.method_name or PREDICT_METHOD)
    for infos, specs in ((proto.inputs, signature.inputs), (proto.outputs, signature.outputs)):
        for key, spec in dense_parts(specs).items():
            infos[key].name, infos[key].dtype = spec.name or "", dtype_number(spec.dtype)
            infos[key].tensor_shape.CopyFrom(shape_proto(spec.shape))
    return proto
