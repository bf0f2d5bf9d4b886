from tests.findings.case import Case, check, inspect
from tests.findings.recipes import (
    AFFINE,
    FLOATS,
    RELU,
    edited,
    export,
    graph,
    serving,
    table,
    tensor,
)
from tests.graphs import FLOAT, constant, function, node, source

CALL = node("y", "PartitionedCall", "x", Tin=FLOATS, Tout=FLOATS, f={"func": {"name": "rectify"}})
SERVING = check("serving:2.22")
CUSTOM = node("y", "Sharpen", "x")


def calling_with_a_function_named(name):
    return graph(CALL, functions=[function(name, RELU, returns="y:activations:0")])


def holding(size):
    cut = constant("c", [1, 2])
    cut.attr["value"].tensor.tensor_content = bytes(size)
    return export(RELU, cut)


def beside(name):
    return export(node("y", "Relu", "x", T=FLOAT, _class={"list": {"s": [b"loc:@" + name]}}))


def returning(text):
    return graph(
        CALL, functions=[function("rectify", RELU, node("size", "Size", "x"), returns=text)]
    )


def initialized_by(*names):
    lookup = node("y", "LookupTableFindV2", "table", "keys", "zero", Tin={"type": 9}, Tout=FLOAT)
    collections = {"saved_model_main_op": {"node_list": {"value": names}}}
    return export(*table([1, 2]), constant("zero", 0), lookup, collections=collections)


def without_its_saver(meta):
    meta.ClearField("saver_def")


def entering(*frames):
    enters = [node(f"in{i}", "Enter", "x", frame_name={"s": name}) for i, name in enumerate(frames)]
    return export(*enters, node("sum", "AddV2", "in0", "in1"), node("y", "Exit", "sum"))


CASES = [
    Case(
        "input-count",
        SERVING,
        model=export(node("y", "AddV2", "x")),
        twin=export(node("y", "AddV2", "x", "x")),
    ),
    Case("edge-dtype", SERVING, model=export(node("y", "Relu", "x", T={"type": 2})), twin=export()),
    Case(
        "bad-attribute",
        SERVING,
        model=export(node("y", "LeakyRelu", "x", alpha={"i": 1})),
        twin=export(node("y", "LeakyRelu", "x", alpha={"f": 1})),
    ),
    Case("bad-constant", SERVING, model=holding(7), twin=holding(8)),
    Case(
        "bad-name",
        SERVING,
        model=export(node("y", "Relu", "^x", "x")),
        twin=export(node("y", "Relu", "x", "^x")),
    ),
    Case("frame-mismatch", SERVING, model=entering(b"a", b"b"), twin=entering(b"a", b"a")),
    Case(
        "cycle",
        SERVING,
        model=export(node("y", "Relu", "x", "^z"), node("z", "Relu", "y")),
        twin=export(node("y", "Relu", "x", "^z"), node("z", "Relu", "x")),
    ),
    Case("colocation-missing", SERVING, model=beside(b"gone"), twin=beside(b"x")),
    Case(
        "call-mismatch",
        SERVING,
        model=returning("size:output:0"),
        twin=returning("y:activations:0"),
    ),
    Case(
        "unfed-placeholder",
        SERVING,
        model=export(source("rate"), node("y", "Mul", "x", "rate")),
        twin=export(source("rate"), node("y", "Mul", "x", "x")),
    ),
    Case(
        "bad-signature",
        SERVING,
        model=serving(inputs={"x": tensor("x:0"), "again": tensor("x")}),
        twin=export(),
    ),
    Case("bad-init-op", SERVING, model=initialized_by("fill", "fill"), twin=initialized_by("fill")),
    Case("bad-saver", SERVING, model=edited(AFFINE, without_its_saver), twin=AFFINE),
    Case("table-never-filled", SERVING, model=initialized_by("zero"), twin=initialized_by("fill")),
    Case(
        "dangling-input",
        inspect,
        model=graph(node("y", "Relu", "x:1")),
        twin=graph(node("y", "Relu", "x:0")),
    ),
    Case(
        "duplicate-name", inspect, model=graph(RELU, RELU), twin=graph(RELU, node("Y", "Relu", "x"))
    ),
    Case("node-without-op", inspect, model=graph(node("y", "", "x")), twin=graph(RELU)),
    Case(
        "missing-function",
        inspect,
        model=calling_with_a_function_named("other"),
        twin=calling_with_a_function_named("rectify"),
    ),
    Case(
        "signature-tensor-missing",
        inspect,
        model=serving(outputs={"y": tensor("y:1")}),
        twin=serving(outputs={"y": tensor("y:0")}),
    ),
    Case("no-signature", inspect, model=export(signatures={}), twin=export()),
    Case(
        "custom-op",
        inspect,
        model=export(CUSTOM, ops=["Placeholder", "Sharpen"]),
        twin=export(RELU, ops=["Placeholder", "Relu"]),
    ),
    Case(
        "unknown-op",
        inspect,
        model=export(CUSTOM, ops=["Placeholder"]),
        twin=export(CUSTOM, ops=["Placeholder", "Sharpen"]),
    ),
    Case(
        "stored-op-list-incomplete",
        inspect,
        model=export(RELU, ops=["Placeholder"]),
        twin=export(RELU, ops=["Placeholder", "Relu"]),
    ),
]
