"""The child's `freeze` task: read the state that loading gives, freeze it in, and verify."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from tb_modelview import limits
from tb_modelview.analysis.calling.comparison import compare_outputs
from tb_modelview.analysis.freezing.steps import finish, prepare
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.values import Array, tensor_proto
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor, tensor_name
from tb_modelview.runtime.bounds import require_small_constants
from tb_modelview.runtime.exchange import FROZEN, Job, load_arrays, report
from tb_modelview.runtime.session import Loaded, explained, load
from tb_modelview.transforms.exposing import with_shared_name
from tb_modelview.transforms.extract import Flow


def freeze(meta: MetaGraph, job: Job) -> dict[str, Any]:
    if job.options["verify"]:
        require_small_constants(meta, job)
    bound = load_arrays(Path("bound"))
    flow = prepare(meta, job.signature, bound)
    original = load(meta, job)
    nodes = flow.body.listed
    with explained("reading the variables and tables"), original.graph.as_default():
        values = _variables(meta, original, [node for node in nodes if node.op in groups.VARIABLES])
        tables = {
            node.name: _table(meta, original, node) for node in nodes if node.op in groups.TABLES
        }
    report("freezing")
    limits.require(
        sum(value.ByteSize() for value in values.values()),
        limits.PROTO_BYTES,
        "Bytes of weights for one GraphDef",
    )
    proto, frozen = finish(meta, flow, job.signature, values, tables, job.options["unnamed_inputs"])
    values.clear()
    Path(FROZEN).write_bytes(proto.SerializeToString(deterministic=True))
    answer: dict[str, Any] = {
        "inputs": {key: tensor_name(tensor) for key, tensor in frozen.inputs.items()},
        "outputs": {key: tensor_name(tensor) for key, tensor in frozen.outputs.items()},
        "node_count": len(proto.node),
    }
    if job.options["verify"]:
        answer.update(_verify(original, proto, frozen, job, bound))
    return answer


def _handle(meta: MetaGraph, loaded: Loaded, node: Node) -> Any:
    """State that a function declares is reached through a twin with the same shared name."""
    if node.function is None:
        return loaded.element((node.name, 0))
    twin = tf.compat.v1.GraphDef()
    twin.node.add().ParseFromString(with_shared_name(meta.graph, node).proto.SerializeToString())
    twin.node[0].ClearField("input")
    return tf.import_graph_def(twin, return_elements=[f"{node.proto.name}:0"])[0]


def _variables(meta: MetaGraph, loaded: Loaded, nodes: list[Node]) -> dict[str, schema.TensorProto]:
    dtypes = {node.name: meta.graph.attr(node, "dtype") for node in nodes}
    reads = {node.name: _handle(meta, loaded, node) for node in nodes}
    for node in nodes:
        if node.op == "VarHandleOp":
            dtype = tf.as_dtype(dtype_number(dtypes[node.name]))
            reads[node.name] = tf.raw_ops.ReadVariableOp(resource=reads[node.name], dtype=dtype)
    return {
        name: tensor_proto(array, dtypes[name]) for name, array in loaded.run(reads, {}).items()
    }


def _table(
    meta: MetaGraph, loaded: Loaded, node: Node
) -> tuple[schema.TensorProto, schema.TensorProto]:
    key_type, value_type = (meta.graph.attr(node, name) for name in ("key_dtype", "value_dtype"))
    handle = _handle(meta, loaded, node)
    keys, values = tf.raw_ops.LookupTableExportV2(
        table_handle=handle, Tkeys=key_type, Tvalues=value_type
    )
    found = loaded.run({"keys": keys, "values": values}, {})
    # A hash table's order varies from run to run; the output should not.
    order = found["keys"].argsort() if found["keys"].ndim == 1 else slice(None)
    sorted_keys = tensor_proto(found["keys"][order], key_type)
    return sorted_keys, tensor_proto(found["values"][order], value_type)


def _verify(
    original: Loaded, proto: schema.GraphDef, frozen: Flow, job: Job, bound: dict[str, Array]
) -> dict[str, Any]:
    """The frozen graph runs in a Session of its own, which shares no state with the original's."""
    signature, inputs = job.signature, load_arrays(Path("inputs"))
    fetches = {key: parse_tensor(spec.name or "") for key, spec in signature.outputs.items()}
    feeds = {
        parse_tensor(signature.inputs[key].name or ""): value
        for key, value in {**inputs, **bound}.items()
    }
    try:
        with explained("running the original"):
            expected = original.run(fetches, feeds)
    except Refused as failure:
        return {"reason": f"the original does not run on these inputs. {failure}"}
    with explained("verifying the frozen graph"):
        frozen_feeds = {
            tensor: inputs[key] for key, tensor in frozen.inputs.items() if key in inputs
        }
        differences = compare_outputs(expected, Loaded(proto).run(frozen.outputs, frozen_feeds))
        is_equal = all(difference.matches for difference in differences)
        if not is_equal and not all(
            d.matches for d in compare_outputs(expected, original.run(fetches, feeds))
        ):
            return {"reason": "the original gives other outputs on each run."}
    return {"differences": differences}
