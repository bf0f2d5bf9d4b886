"""Each model is the new side of a diff. Most twins make the opposite change, or a nearby one."""

import tb_modelview
from tests.conftest import ZOO
from tests.findings.case import Case
from tests.findings.recipes import (
    RELU,
    WORDS,
    edited,
    export,
    from_zoo,
    serving,
    signature,
    table,
    tensor,
    with_file,
)
from tests.graphs import constant, node

X, Y = tensor("x:0"), tensor("y:0")
INT64, FLOAT32 = 9, 1


def since(old):
    def ask(path):
        folder = path.parent / "old"
        folder.mkdir()
        return tb_modelview.diff(old(folder), path)

    return ask


def with_signatures(*keys):
    return export(signatures=dict.fromkeys(keys, signature()))


def with_inputs(*keys):
    return serving(inputs=dict.fromkeys(keys, X))


def with_outputs(*keys):
    return serving(outputs=dict.fromkeys(keys, Y))


def parsing(**dtypes):
    """A model that reads these sparse features from `tf.Example` records."""
    keys = [constant(f"key_{key}", key.encode(), "string") for key in dtypes]
    parser = node(
        "y",
        "ParseExample",
        "records",
        "names",
        *(key.name for key in keys),
        Nsparse={"i": len(keys)},
        Ndense={"i": 0},
        sparse_types={"list": {"type": list(dtypes.values())}},
        Tdense={"list": {}},
        dense_shapes={"list": {}},
    )
    records = node("records", "Placeholder", dtype={"type": 7})
    served = signature(inputs={"records": {"name": "records:0", "dtype": 7}})
    return export(
        records,
        constant("names", [], "string"),
        *keys,
        parser,
        signatures={"serving_default": served},
    )


def with_table(values):
    main_op = {"saved_model_main_op": {"node_list": {"value": ["fill"]}}}
    return export(RELU, *table(values), collections=main_op)


def heads(first, second):
    served = signature(outputs={"a": tensor(f"{first}:0"), "b": tensor(f"{second}:0")})
    return export(RELU, node("z", "Tanh", "x"), signatures={"serving_default": served})


def frozen_affine(folder):
    tb_modelview.open(ZOO / "affine").freeze(folder / "frozen.pb", verify=False)
    return folder / "frozen.pb"


def with_function(name):
    def add(meta):
        objects = meta.object_graph_def.nodes
        objects.add().children.add(node_id=1, local_name=name)
        objects.add().function.SetInParent()

    return edited(export(), add)


def with_spare(value):
    return export(RELU, constant("spare", value))


def with_weights(stored_bytes):
    weights = constant("w", [1, 2, 3, 4])
    weights.attr["value"].tensor.tensor_content = bytes(stored_bytes)
    return export(weights, node("y", "Mul", "x", "w"))


def with_words(content):
    return with_file(export(), WORDS, content)


WIDER_INPUT = serving(inputs={"x": tensor("x:0", (-1, -1))})
WIDER_OUTPUT = serving(outputs={"y": tensor("y:0", (-1, -1))})
TWO_FEATURES = parsing(age=INT64, clicks=INT64)

CASES = [
    Case(
        "signature-added",
        since(with_signatures("a", "b")),
        model=with_signatures("a", "b", "c"),
        twin=with_signatures("a"),
    ),
    Case(
        "signature-removed",
        since(with_signatures("a", "b")),
        model=with_signatures("a"),
        twin=with_signatures("a", "b", "c"),
    ),
    Case(
        "method-changed",
        since(serving(method="regress")),
        model=serving(method="predict"),
        twin=serving(method="regress"),
    ),
    Case(
        "tag-set-added",
        since(export(tags=["serve", "eval"])),
        model=export(tags=["serve", "eval", "train"]),
        twin=export(tags=["serve"]),
    ),
    Case(
        "tag-set-removed",
        since(export(tags=["serve", "eval"])),
        model=export(tags=["serve"]),
        twin=export(tags=["serve", "eval", "train"]),
    ),
    Case(
        "input-added",
        since(with_inputs("a", "b")),
        model=with_inputs("a", "b", "c"),
        twin=with_inputs("a"),
    ),
    Case(
        "input-removed",
        since(with_inputs("a", "b")),
        model=with_inputs("a"),
        twin=with_inputs("a", "b", "c"),
    ),
    Case("input-changed", since(export()), model=WIDER_INPUT, twin=WIDER_OUTPUT),
    Case(
        "output-added",
        since(with_outputs("a", "b")),
        model=with_outputs("a", "b", "c"),
        twin=with_outputs("a"),
    ),
    Case(
        "output-removed",
        since(with_outputs("a", "b")),
        model=with_outputs("a"),
        twin=with_outputs("a", "b", "c"),
    ),
    Case("output-changed", since(export()), model=WIDER_OUTPUT, twin=WIDER_INPUT),
    Case(
        "feature-added",
        since(TWO_FEATURES),
        model=parsing(age=INT64, clicks=INT64, views=INT64),
        twin=parsing(age=INT64),
    ),
    Case(
        "feature-removed",
        since(TWO_FEATURES),
        model=parsing(age=INT64),
        twin=parsing(age=INT64, clicks=INT64, views=INT64),
    ),
    Case(
        "feature-changed",
        since(TWO_FEATURES),
        model=parsing(age=FLOAT32, clicks=INT64),
        twin=parsing(clicks=INT64, age=INT64),
    ),
    Case(
        "asset-added",
        since(export()),
        model=with_words(b"red"),
        twin=with_file(export(), "vocabulary.txt", b"red"),
    ),
    Case("asset-removed", since(with_words(b"red")), model=export(), twin=with_words(b"")),
    Case(
        "asset-changed",
        since(with_words(b"red")),
        model=with_words(b"tan"),
        twin=with_words(b"red"),
    ),
    Case(
        "table-changed",
        since(with_table([1, 2])),
        model=with_table([1, 3]),
        twin=with_table([1, 2]),
    ),
    Case("outputs-swapped", since(heads("y", "z")), model=heads("z", "y"), twin=heads("y", "y")),
    Case("frozen", since(from_zoo("affine")), model=frozen_affine, twin=from_zoo("affine")),
    Case(
        "function-removed",
        since(with_function("encode")),
        model=with_function("embed"),
        twin=with_function("encode"),
    ),
    Case("graph-changed", since(with_spare(1)), model=with_spare(2), twin=with_spare(1)),
    Case("unread-values", since(with_weights(16)), model=with_weights(12), twin=with_weights(16)),
]
