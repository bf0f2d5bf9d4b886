"""Constants, variables, tensor lists, sparse tensors and Example parsing."""

import numpy as np

from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dtypes import Shape, dtype_name, most_specific, shape_of
from tb_modelview.formats.values import constant_values
from tb_modelview.model.endpoints import own_shapes
from tb_modelview.shapes.facts import (
    MOST_FOLDED,
    NOTHING_YET,
    Call,
    Conflict,
    Dims,
    Fact,
    Result,
    is_small,
    join,
    known,
    merge_size,
)
from tb_modelview.shapes.math_rules import FOLDED_TYPES

_MOST_FLOATS = 4  # enough for a scale factor


def constant(c: Call) -> Result:
    tensor, dtype = c.required("value"), c.dtypes[0]
    shape = shape_of(tensor.tensor_shape)
    most = _MOST_FLOATS if "float" in (dtype or "") else MOST_FOLDED
    if dtype_name(tensor.dtype) != dtype:
        return shape
    if dtype not in FOLDED_TYPES or not is_small(shape, most):
        return shape
    try:
        return Fact(shape=shape, value=constant_values(tensor).whole().astype(object))
    except (Unreadable, Refused):
        return shape


def stated(c: Call) -> Result:
    return next(iter(own_shapes(c.graph, c.node)), None)


def held(c: Call, index: int = 0) -> Shape:
    inner = c.input(index).inner
    return inner.shape if inner else None


def read_variable(c: Call) -> Shape:
    inner, dtype = c.input(0).inner, c.attr("dtype")
    if inner and inner.dtype and dtype and inner.dtype != dtype:
        raise Conflict(f"the variable is {inner.dtype}, not {dtype}")
    return held(c)


def write_variable(c: Call) -> None:
    read_variable(c)


def save(c: Call) -> None:
    """A path, the keys and their slices; to merge, several paths and then one."""
    for index, rank in enumerate((0, 1, 1) if c.node.op != "MergeV2Checkpoints" else (1, 0)):
        c.dims(index, rank)


def _handle(
    dtype: str | None, shape: Shape, length: int | None = None, items: Fact | None = None
) -> Fact:
    """A list's length rides in the value of what it holds."""
    value = None if length is None or length < 0 else np.array(length, object)
    return Fact(shape=(), inner=Fact(dtype, shape, value, items))


def _length(c: Call) -> int:
    inner = c.input(0).inner
    return -1 if inner is None or inner.value is None else int(inner.value.item())


def _written_items(c: Call) -> Fact | None:
    inner = c.input(0).inner
    return inner.inner if inner else None


def _element_shape(c: Call, index: int) -> Shape:
    """The scalar -1 means an unknown rank."""
    is_vector = c.shape(index) is not None and len(c.dims(index)) == 1
    return c.sizes(index) if is_vector and c.value(index) is not None else None


def variable_handle(c: Call) -> Result:
    return _handle(c.attr("dtype"), c.attr("shape"))


def list_reserve(c: Call) -> Result:
    length = c.size(1) if c.node.op == "TensorListReserve" else 0
    return _handle(c.attr("element_dtype"), _element_shape(c, 0), length, NOTHING_YET)


def list_from_tensor(c: Call) -> Result:
    shape, dtype = c.shape(0), c.attr("element_dtype")
    element = most_specific(shape[1:] if shape else None, _element_shape(c, 1))
    return _handle(dtype, element, shape[0] if shape else None)


def list_change(c: Call) -> Result:
    keeps_length = c.node.op == "TensorListSetItem" and not c.attr("resize_if_index_out_of_bounds")
    earlier = _written_items(c)
    items = earlier and join(earlier, Fact(shape=c.shape(-1)))
    return _handle(c.attr("element_dtype"), held(c), _length(c) if keeps_length else None, items)


def list_item(c: Call) -> Shape:
    """Items that were never written take the shape of those that were."""
    items = _written_items(c)
    declared = most_specific(held(c), _element_shape(c, len(c.inputs) - 1))
    return most_specific(declared, items.shape if items else None)


def list_stack(c: Call) -> Result:
    element = list_item(c)
    gathers = c.node.op == "TensorListGather"
    length = c.dims(1, 1)[0] if gathers else merge_size(c.attr("num_elements", -1), _length(c))
    return None if element is None else (length, *element)


def list_pop(c: Call) -> list[Result]:
    return [_handle(c.attr("element_dtype"), held(c), None, _written_items(c)), list_item(c)]


def list_element_shape(c: Call) -> Result:
    """Of an unknown rank it is the scalar -1, so it is told only where the list declares one."""
    return None if held(c) is None else (len(held(c) or ()),)


def tensor_array(c: Call) -> list[Result]:
    length = None if c.attr("dynamic_size") else c.size(0)
    return [_handle(c.attr("dtype"), c.attr("element_shape"), length)._replace(shape=(2,)), ()]


def stored_count(c: Call) -> Result:
    return () if _length(c) < 0 else known(_length(c))


def stored_item(c: Call) -> Fact:
    """Of a TF1 stack or tensor array, to whose handle the engine adds what is written there."""
    items = _written_items(c) or Fact()
    declared = most_specific(held(c), c.attr("element_shape"))
    is_stack = c.node.op.startswith("Stack")  # an array gives zeros for what was never written
    return Fact(shape=most_specific(declared, items.shape), value=items.value if is_stack else None)


def stored_items(c: Call) -> Result:
    shape = stored_item(c).shape
    return None if shape is None else (c.dims(1, 1)[0], *shape)


def sparse(rank: int, count: int = -1) -> list[Result]:
    """Indices, values and dense shape."""
    return [(count, rank), (count,), (rank,)]


def sparse_reshape(c: Call) -> list[Result]:
    rank = c.dims(2, 1)[0]
    return [(c.dims(0, 2)[0], rank), (rank,)]


def parse_example(c: Call) -> list[Result]:
    batch: Shape = ()
    if c.node.op == "ParseExample":
        batch = c.dims(0, 1)
    elif c.node.op == "ParseExampleV2":
        batch = c.shape(0)
    rank = -1 if batch is None else len(batch) + 1
    count, shapes = len(c.attr("sparse_types", [])), c.attr("dense_shapes", [])
    dense: list[Dims | None] = [None if batch is None or s is None else batch + s for s in shapes]
    ragged = [(-1,)] * 2 * len(c.attr("ragged_value_types", []))
    return [*[(-1, rank)] * count, *[(-1,)] * count, *[(rank,)] * count, *dense, *ragged]


def table_find(c: Call) -> Result:
    table = c.input(0).inner
    return None if table is None or table.shape is None else c.dims(1) + table.shape


def table(c: Call) -> Result:
    if c.attr("key_shape"):
        return ()
    return Fact(
        shape=() if c.node.op.endswith("V2") else (2,), inner=Fact(shape=c.attr("value_shape", ()))
    )
