import tb_modelview
from tests.findings.case import Case, check
from tests.findings.recipes import (
    FLOATS,
    RELU,
    edited,
    export,
    from_zoo,
    graph,
    serving,
    signature,
    table,
    tensor,
)
from tests.graphs import FLOAT, constant, function, node

SERVING = check("serving:2.22")
INITIALIZER = {"node_list": {"value": ["fill"]}}


def with_collections(*names):
    return export(RELU, *table([1, 2]), collections=dict.fromkeys(names, INITIALIZER))


def on_device(device):
    def change(meta):
        meta.graph_def.node[1].device = device

    return edited(export(), change)


def with_noise(output):
    """The random op is in the graph whichever tensor is served."""
    noise = node("noise", "RandomUniform", "size", T={"type": 3}, dtype=FLOAT)
    served = signature(outputs={"y": tensor(output)})
    return export(
        RELU, constant("size", [1, 4], "int32"), noise, signatures={"serving_default": served}
    )


def normalizing(is_training):
    inputs = ["image", "ones", "ones", "ones", "ones"]
    normalized = node("y", "FusedBatchNorm", *inputs, T=FLOAT, is_training={"b": is_training})
    size = constant("size", [-1, 1, 1, 4], "int32")
    return export(
        constant("ones", [1] * 4), size, node("image", "Reshape", "x", "size"), normalized
    )


def calling(must_compile):
    attributes = {"Tin": FLOATS, "Tout": FLOATS, "_XlaMustCompile": {"b": must_compile}}
    call = node("y", "PartitionedCall", "x", f={"func": {"name": "f"}}, **attributes)
    callee = function("f", RELU, returns="y:activations:0")
    return edited(export(call), lambda meta: meta.graph_def.library.function.append(callee))


def returning(shape):
    return serving(outputs={"y": tensor("y:0", shape)})


def warmed_up(folder):
    path = export()(folder)
    tb_modelview.open(path).write_warmup()
    return path


def rename_the_input(meta):
    inputs = meta.signature_def["serving_default"].inputs
    inputs["rows"].CopyFrom(inputs["x"])
    del inputs["x"]


CASES = [
    Case("not-a-saved-model", SERVING, model=graph(RELU), twin=export(RELU)),
    Case("no-serve-tag", SERVING, model=export(tags=["eval"]), twin=export(tags=["eval", "serve"])),
    Case(
        "no-default-signature",
        SERVING,
        model=export(signatures={"score": signature()}),
        twin=export(),
    ),
    Case("no-version-folder", SERVING, model=export(name="v7"), twin=export(name="007")),
    Case(
        "tables-not-initialized",
        SERVING,
        model=with_collections("table_initializer"),
        twin=with_collections("table_initializer", "saved_model_main_op"),
    ),
    Case(
        "pinned-device", SERVING, model=on_device("/device:GPU:0"), twin=on_device("/device:CPU:0")
    ),
    Case(
        "linked-op",
        SERVING,
        model=export(node("y", "CaseFoldUTF8", "x", _a={})),
        twin=export(node("y", "Addons>Gelu", "x")),
    ),
    Case(
        "xla-disabled", SERVING, model=calling(must_compile=True), twin=calling(must_compile=False)
    ),
    Case("composite-tensor", SERVING, model=from_zoo("ragged"), twin=from_zoo("logarithm")),
    Case("random-op", SERVING, model=with_noise("noise:0"), twin=with_noise("y:0")),
    Case("training-mode", SERVING, model=normalizing(True), twin=normalizing(False)),
    Case("batchable", SERVING, model=returning((-1, 4)), twin=returning((1, 4))),
    Case("not-batchable", SERVING, model=returning((1, 4)), twin=returning((-1, 4))),
    Case("batching-unknown", SERVING, model=export(node("y", "Where", "x")), twin=returning(None)),
    Case("warmup-valid", SERVING, model=warmed_up, twin=edited(warmed_up, rename_the_input)),
    Case("bad-warmup", SERVING, model=edited(warmed_up, rename_the_input), twin=warmed_up),
]
