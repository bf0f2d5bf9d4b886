from tests.findings.case import Case, check
from tests.findings.recipes import (
    export,
)
from tests.graphs import node


def applying(op):
    return export(node("y", op, "x"))


CASES = [
    Case("needs-fallback", check("tflite"), model=applying("Erf"), twin=applying("Sin")),
    Case("unsupported-op", check("onnx"), model=applying("Digamma"), twin=applying("Erf")),
    # No trial conversion of MatrixExponential is recorded.
    Case(
        "support-unknown",
        check("tflite"),
        model=applying("MatrixExponential"),
        twin=applying("Sin"),
    ),
]
