import numpy as np

from tests.findings.case import Case, cost, inspect, statistics
from tests.findings.recipes import (
    AFFINE,
    RELU,
    SHARD,
    edited,
    from_zoo,
    graph,
    program,
    with_bytes_changed,
)
from tests.graphs import constant, node
from tests.programs import payload


def product_with(weights):
    return graph(constant("w", weights), node("y", "MatMul", "x", "w"))


def filled_with(value):
    return product_with(np.full((4, 2), value))


def flip_a_bit(data):
    return bytes([data[0] ^ 1]) + data[1:]


def restore_from_another_key(meta):
    for function in meta.graph_def.library.function:
        for each in function.node_def:
            if each.name == "RestoreV2/tensor_names":
                each.attr["value"].tensor.string_val[0] = b"elsewhere"


def scale_of_size(size):
    def change(meta):
        (scale,) = (each for each in meta.graph_def.node if each.name == "scale")
        scale.attr["shape"].shape.dim[0].size = size

    return edited(AFFINE, change)


def serve_an_input_in_place_of_the_results(meta):
    served = meta.signature_def["serving_default"]
    for output in served.outputs.values():
        output.name = served.inputs["a"].name


def baking(dtype):
    stored = f"tensor<4x4x{dtype}>"
    body = f"""
        %w = stablehlo.constant dense<{"1" if dtype == "i8" else "1.0"}> : {stored}
        %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (T, {stored}) -> T
    """
    return program(payload, body)


CASES = [
    Case("nan-weights", statistics, model=filled_with(np.nan), twin=filled_with(np.inf)),
    Case("inf-weights", statistics, model=filled_with(-np.inf), twin=filled_with(-3e38)),
    Case(
        "checksum-failed",
        statistics,
        model=with_bytes_changed(AFFINE, SHARD, flip_a_bit),
        twin=AFFINE,
    ),
    Case(
        "variable-never-restored", inspect, model=from_zoo("untracked"), twin=from_zoo("network/1")
    ),
    Case(
        "missing-checkpoint-key",
        inspect,
        model=edited(AFFINE, restore_from_another_key),
        twin=AFFINE,
    ),
    Case("checkpoint-shape-mismatch", inspect, model=scale_of_size(4), twin=scale_of_size(-1)),
    Case("uncounted-constants", statistics, model=baking("i8"), twin=baking("f16")),
    Case(
        "unused-weights",
        statistics,
        model=edited(AFFINE, serve_an_input_in_place_of_the_results),
        twin=AFFINE,
    ),
    Case(
        "shape-conflict",
        cost,
        model=product_with(np.ones((5, 2))),
        twin=product_with(np.ones((4, 2))),
    ),
    Case("uncosted-nodes", cost, model=graph(node("y", "Sharpen", "x")), twin=graph(RELU)),
    Case("control-flow-counted-once", cost, model=from_zoo("endless"), twin=from_zoo("branching")),
    Case("dearest-branch-counted", cost, model=from_zoo("flagged"), twin=from_zoo("recurrent")),
]
