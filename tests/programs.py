"""XlaCallModule nodes around StableHLO that is written as text, for what JAX would not export."""

import re

from tests.graphs import node

FLOATS = {"list": {"type": [1]}}


def payload(body="%y = stablehlo.tanh %x : T", version="1.0.0"):
    """`body` makes `%y` of `%x`, and `T` is the type of both."""
    from tensorflow.compiler.mlir.stablehlo import stablehlo

    text = f"func.func public @main(%x: T) -> T {{\n{body}\nreturn %y : T\n}}"
    typed = re.sub(r"\bT\b", "tensor<?x4xf32>", text)
    return stablehlo.serialize_portable_artifact_str(typed, version)


def calling(target):
    return payload(f'%y = stablehlo.custom_call @"{target}"(%x) : (T) -> T')


def stamped(module, version):
    """As if another StableHLO had written it. Only the label changes."""
    return module.replace(b"StableHLO_v1.0.0", f"StableHLO_v{version}".encode())


def call(module, name="y", source="x", version=5, platforms=(b"CPU",)):
    return node(
        name,
        "XlaCallModule",
        source,
        version={"i": version},
        module={"s": module},
        platforms={"list": {"s": platforms}},
        Sout={"list": {"shape": [{"unknown_rank": True}]}},
        Tin=FLOATS,
        Tout=FLOATS,
    )
