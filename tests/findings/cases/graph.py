from tests.findings.case import Case, inspect
from tests.findings.recipes import (
    FLOATS,
    RELU,
    export,
    graph,
    serving,
    tensor,
)
from tests.graphs import function, node

CALL = node("y", "PartitionedCall", "x", Tin=FLOATS, Tout=FLOATS, f={"func": {"name": "rectify"}})
CUSTOM = node("y", "Sharpen", "x")


def calling_with_a_function_named(name):
    return graph(CALL, functions=[function(name, RELU, returns="y:activations:0")])


CASES = [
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
