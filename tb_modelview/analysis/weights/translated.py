"""The weights of a TFLite or Keras file, whose reader has named them and given them their roles."""

from tb_modelview.analysis.weights.listing import Weight, WeightStore, summed
from tb_modelview.analysis.weights.rule import is_noteworthy_type
from tb_modelview.analysis.weights.variables import variable_users
from tb_modelview.formats.dtypes import element_count, is_float, item_size
from tb_modelview.formats.foreign import ForeignSource
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.translation import StoredTensor, Translation

# With any of these, the file may have had more parameters than it shows.
LACKING = ("missing-weights", "missing-shard", "hdf5-link")


def translated_weights(meta: MetaGraph, translation: Translation) -> WeightStore:
    source = meta.model.source
    assert isinstance(source, ForeignSource)
    users = variable_users(meta) if meta.signatures else {}
    stored = [tensor for tensor in translation.stored if _is_worth_a_row(tensor)]
    tensors = [_weight(tensor, tuple(users.get(tensor.key, ()))) for tensor in stored]
    findings = [f for f in translation.findings if f.code in (*LACKING, "shared-layers-copied")]
    is_known = not any(finding.code in LACKING for finding in findings)
    return WeightStore(
        listing=summed(tensors, (), findings, is_known),
        readers={tensor.key: tensor.values for tensor in stored},
        real_readers={tensor.key: tensor.real_values for tensor in stored if tensor.real_values},
        checkpoint=None,
        failed_checksum=source.failed_checksum,
    )


def _is_worth_a_row(tensor: StoredTensor) -> bool:
    """Not an axis or a shape."""
    is_number = is_float(tensor.dtype) or tensor.quantization is not None
    return tensor.role != "constant" or is_number or is_noteworthy_type(tensor.dtype, tensor.shape)


def _weight(tensor: StoredTensor, used_by: tuple[str, ...]) -> Weight:
    count = element_count(tensor.shape) or 0
    return Weight(
        key=tensor.key,
        name=tensor.name,
        role=tensor.role,  # type: ignore[arg-type]
        dtype=tensor.dtype,
        shape=tensor.shape,
        elements=count,
        bytes=count * (item_size(tensor.dtype) or 0) or tensor.stored_bytes,
        stored_bytes=tensor.stored_bytes,
        trainable=tensor.trainable,
        served=bool(used_by) or None,
        nodes=(tensor.key,) * tensor.has_node,
        used_by=used_by,
        stored_name=tensor.stored_name,
        quantization=tensor.quantization,
        is_sparse=tensor.is_sparse or None,
    )
