from tests.findings.case import Case, check
from tests.findings.recipes import (
    export,
)
from tests.graphs import FLOAT, node


def applying(op):
    return export(node("y", op, "x"))


CASES = [
    Case("needs-fallback", check("tflite"), model=applying("Erf"), twin=applying("Sin")),
    Case("unsupported-op", check("onnx"), model=applying("Digamma"), twin=applying("Erf")),
    # No trial conversion of Bitcast is recorded.
    Case(
        "support-unknown",
        check("tflite"),
        model=export(node("y", "Bitcast", "x", T=FLOAT, type=FLOAT)),
        twin=export(node("y", "Cast", "x", SrcT=FLOAT, DstT=FLOAT)),
    ),
]
