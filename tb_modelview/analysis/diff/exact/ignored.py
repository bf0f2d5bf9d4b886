"""All that "identical" overlooks, and why none of it can change behaviour.

Names of nodes, functions, arguments, variables and checkpoint keys, in StableHLO programs too
    Each only refers to something. What it refers to is compared.
The order of nodes, functions, control inputs and TensorFlow's own collections
    Only edges order the work.
The spelling of a value: text or binary, listed or packed, a default stated or left out
    It is the same value.
The saver's op that writes a checkpoint, and functions that nothing calls
    No loader and no call runs them.
Python attribute names of variables that a function holds
    It holds them by number, and the values that they get are compared.
The state of a random generator that no function holds
    Nothing draws from it.
The path that an asset had when it was exported
    The loader replaces it. The file's bytes are compared.
The release that wrote the file, its fingerprint and debug information, StableHLO locations
    They tell where it came from. Where a graph's version changes an op, that is compared.

The rest is below and in `keras_notes.py`. docs/diff.md repeats the list for users.
"""

import re

from tb_modelview.formats import wire

ATTRIBUTES = {
    "_output_shapes": "a note of what was inferred; notes that contradict each other do count",
    "_user_specified_name": "a Python name, for messages",
    "_construction_context": "whether the exporting Python ran eagerly",
    "debug_name": "a variable's name, for messages",
}
COLLECTIONS = {
    "cond_context": "Python's notes for building gradients, which repeat the graph",
    "while_context": "the same, for loops",
}
# TensorFlow runs or sums these as a whole. A user's own collection may be read by position.
UNORDERED_COLLECTIONS = frozenset(
    {"table_initializer", "asset_filepaths", "update_ops", "summaries", "regularization_losses"}
)
# Their text is generated. What counts is which nodes have the same.
SHARED_NAMES = frozenset(
    {"shared_name", "frame_name", "var_name", "api_implements", "_XlaScope", "_tpu_replicate"}
)

_GENERATED_ID = re.compile(rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=-)\d+$")
_QUOTED_TENSOR = re.compile(rb"[A-Za-z_.][\w.\-/]*:\d+")
ASSERTED_OPERAND = re.compile(rb"[xy] \(\S+:\d+\) = ")
_DEVICE_COUNT = 1


def is_ignored(op: str, attribute: str) -> bool:
    """A dataset's `metadata` is its numbered name, and an `error_message` quotes Python's names."""
    if op == "stablehlo.custom_call" and attribute == "error_message":
        return True
    return attribute in ATTRIBUTES or (attribute == "metadata" and "Dataset" in op)


def without_id(text: bytes) -> bytes:
    """`lstm_<uuid>` and `PartitionedCall-123` are numbered anew by each export."""
    return _GENERATED_ID.sub(b"", text)


def without_tensor_names(message: bytes) -> bytes:
    """An assertion quotes the nodes that it checks, and fails alike whatever their names."""
    return _QUOTED_TENSOR.sub(b"", message)


def without_device_counts(config: bytes) -> bytes:
    """A call's `config_proto` counts the exporting machine's devices, in no fixed order."""
    try:
        found = list(wire.fields(wire.InMemory(config), 0, len(config)))
    except wire.WireError:
        return config
    return b"".join(config[f.tag_start : f.end] for f in found if f.number != _DEVICE_COUNT)
