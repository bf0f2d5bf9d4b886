"""These models are only ever inspected."""

from tests.findings.case import Case, audit
from tests.findings.recipes import (
    FLOATS,
    VOCABULARY,
    edited,
    from_zoo,
    graph,
    program,
    with_bytes_changed,
)
from tests.graphs import constant, node
from tests.programs import calling, payload

TEXT = constant("text", b"notes.txt", "string")
IDENTITY = graph(node("y", "IdentityN", "x", T=FLOATS))
SHARDING = program(calling, "Sharding")
OUTFEED = """
    %token = stablehlo.after_all : !stablehlo.token
    %sent = "stablehlo.outfeed"(%x, %token) : (T, !stablehlo.token) -> !stablehlo.token
    %y = stablehlo.tanh %x : T
"""


def on_text(op):
    return graph(TEXT, node("y", op, "text", _unused={}))


def printing_to(stream):
    return graph(TEXT, node("y", "PrintV2", "text", output_stream={"s": stream}))


def with_asset_named(filename):
    def change(meta):
        meta.asset_file_def[0].filename = filename

    return edited(VOCABULARY, change)


def as_an_activation(metadata):
    """Of the same length, so that the message around it stays whole."""
    return metadata.replace(b'"Lambda"', b'"ReLU"  ').replace(b'"__lambda__"', b'"relu"      ')


CASES = [
    Case("reads-files", audit, model=on_text("ReadFile"), twin=on_text("StringLength")),
    Case(
        "writes-files", audit, model=printing_to(b"file://notes.txt"), twin=printing_to(b"stderr")
    ),
    Case(
        "uses-network", audit, model=on_text("IO>KafkaReadableInit"), twin=on_text("IO>DecodeJSON")
    ),
    Case(
        "runs-python",
        audit,
        model=graph(node("y", "PyFunc", "x", token={"s": b"f"}, Tin=FLOATS, Tout=FLOATS)),
        twin=IDENTITY,
    ),
    Case(
        "keras-lambda",
        audit,
        model=from_zoo("lambda_layer"),
        twin=with_bytes_changed(from_zoo("lambda_layer"), "keras_metadata.pb", as_an_activation),
    ),
    Case(
        "asset-outside-model",
        audit,
        model=with_asset_named("../../vocabulary.txt"),
        twin=with_asset_named("..vocabulary.txt"),
    ),
    Case("opaque-payload", audit, model=program(lambda: payload()[:-9]), twin=program(payload)),
    Case("host-transfer", audit, model=program(payload, OUTFEED), twin=program(payload)),
    Case("calls-tensorflow", audit, model=program(calling, "tf.call_tf_function"), twin=SHARDING),
    Case("custom-call", audit, model=program(calling, "my_kernel"), twin=SHARDING),
]
