"""Refusing, before TensorFlow starts on it, a model that would take all the memory."""

from collections.abc import Iterable

from tb_modelview import limits
from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.formats.dtypes import dtype_name, element_count, item_size, shape_of
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.runtime.exchange import Job


def require_small_constants(meta: MetaGraph, job: Job, fetched: Iterable[str] = ()) -> None:
    """TensorFlow fills in a repeated value, in each constant that loading or the call needs."""
    loading = meta.reach([meta.head.saver_def.restore_op_name, *meta.init_nodes, *fetched])
    reaches = (loading, meta.signature_reach(job.signature))
    total = 0
    for node in {node for reach in reaches for nodes in reach.values() for node in nodes}:
        if (tensor := constant_tensor(node)) is not None and not tensor.tensor_content:
            width = item_size(dtype_name(tensor.dtype)) or sum(map(len, tensor.string_val[-1:]))
            total += (element_count(shape_of(tensor.tensor_shape)) or 0) * max(width, 1)
    limits.require(total, limits.RUN_BYTES, "Bytes of constants, with repeated values filled in")
