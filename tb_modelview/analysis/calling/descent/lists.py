"""Following an element into, along and out of a TensorList or TensorArray."""

import math

from tb_modelview.analysis.calling.descent.seen import Element, Seen, element_at

# Each op's inputs: the list or its flow, the position or positions, and the values.
_READING = {
    "TensorListStack": (0, None),
    "TensorListGetItem": (0, 1),
    "TensorListGather": (0, 1),
    "TensorArrayReadV3": (2, 1),
    "TensorArrayGatherV3": (2, 1),
}
_WRITING = {
    "TensorListFromTensor": (None, None, 0),
    "TensorListSetItem": (0, 1, 2),
    "TensorListScatterV2": (None, 1, 0),
    "TensorListScatterIntoExistingList": (0, 2, 1),
    "TensorArrayWriteV3": (3, 1, 2),
    "TensorArrayScatterV3": (3, 1, 2),
}


def through_a_list(element: Element) -> Element | None:
    """The same value one node earlier. None if that cannot be told."""
    tensor, place, grade, item = element
    if place is None or not tensor.inputs:
        return None
    if item is None and tensor.node.op in _READING and tensor.shape is not None:
        return _read(tensor, place, grade)
    if item is not None and tensor.node.op in _WRITING:
        return _written(element, place, item)
    return None


def _read(tensor: Seen, place: int, grade: int) -> Element | None:
    at_list, at_positions = _READING[tensor.node.op]
    source = tensor.inputs[at_list]
    given = None if at_positions is None else tensor.inputs[at_positions]
    positions = given.whole_numbers if given else None
    if source is None or (at_positions is not None and positions is None):
        return None
    if positions is not None and not positions.ndim:
        return Element(source, place, grade, int(positions))
    row, within = divmod(place, math.prod((tensor.shape or ())[1:]))
    return Element(source, within, grade, row if positions is None else int(positions[row]))


def _written(element: Element, place: int, item: int) -> Element | None:
    earlier, given, values = (
        None if at is None else element.tensor.inputs[at] for at in _WRITING[element.tensor.node.op]
    )
    positions = given.whole_numbers if given else None
    if positions is not None and item not in positions:
        return element._replace(tensor=earlier) if earlier else None
    if values is None or values.shape is None:
        return None
    if positions is not None and not positions.ndim:
        return element_at(values, place)
    row = item if positions is None else positions.tolist().index(item)
    return element_at(values, row * math.prod(values.shape[1:]) + place)
