"""Ops that only gradients use."""

from tb_modelview.shapes.facts import Call, Result, axis_within, broadcast, known


def broadcast_axes(c: Call) -> list[Result]:
    """For each of two shapes, the axes along which it is repeated to meet the other."""
    if c.value(0) is None or c.value(1) is None:
        return [(-1,), (-1,)]
    a, b = c.sizes(0), c.sizes(1)
    if -1 in a + b:
        return [(-1,), (-1,)]
    if a == b:
        return [known([]), known([])]
    rank = len(broadcast(a, b) or ())
    padded = [(1,) * (rank - len(dims)) + dims for dims in (a, b)]
    return [known([axis for axis, size in enumerate(dims) if size == 1]) for dims in padded]


def concat_offsets(c: Call) -> list[Result]:
    """Where each part of a concatenation begins."""
    axis = c.scalar(0)
    if axis is None or any(c.value(index) is None for index in range(1, len(c.inputs))):
        return [fact.shape for fact in c.inputs[1:]]
    offsets: list[Result] = []
    start: int | None = 0
    for index in range(1, len(c.inputs)):
        sizes = c.sizes(index)
        at = axis_within(axis, len(sizes))
        offsets.append(known([start if i == at else 0 for i in range(len(sizes))]))
        start = None if start is None or sizes[at] < 0 else start + sizes[at]
    return offsets


def inverse_permutation(c: Call) -> Result:
    order: list[int | None] = c.maybe_ints(0) if c.input(0).value is not None else [None]
    if set(order) != set(range(len(order))):
        return c.dims(0, 1)
    return known([order.index(axis) for axis in range(len(order))])
