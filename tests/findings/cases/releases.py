import tb_modelview
from tb_modelview.formats import schema
from tests.chunking import chunked
from tests.findings.case import Case, check
from tests.findings.recipes import (
    FLOATS,
    RELU,
    edited,
    export,
    from_zoo,
    graph,
)
from tests.graphs import FLOAT, constant, dense_graph, node

OLDEST = check("tf:1.15")
NEWEST = check("tf:2.22")
ON_A_CPU = check("tf:2.22", device="cpu")
HANDLE = node("v", "VarHandleOp", dtype=FLOAT, shape={"shape": {}})


def run(path):
    return tb_modelview.open(path).run()


def versioned(recipe, **versions):
    def change(meta):
        meta.graph_def.versions.CopyFrom(schema.GraphDef(versions=versions).versions)

    return edited(recipe, change)


def pooling(padding=b"SAME", layout=b"NHWC"):
    window = {"list": {"i": [1, 1, 1, 1]}}
    return graph(
        node(
            "y",
            "AvgPool",
            "x",
            T=FLOAT,
            ksize=window,
            strides=window,
            padding={"s": padding},
            data_format={"s": layout},
        )
    )


def product(**attributes):
    return graph(node("y", "MatMul", "x", "x", T=FLOAT, **attributes))


def xla_module(version=5, platforms=(b"CPU",)):
    return graph(
        node(
            "y",
            "XlaCallModule",
            "x",
            version={"i": version},
            module={"s": b""},
            platforms={"list": {"s": platforms}},
            Sout={"list": {"shape": [{}]}},
            Tin=FLOATS,
            Tout=FLOATS,
        )
    )


def in_chunks(folder):
    plain = dense_graph(folder / "plain.pb", 64)
    (folder / "graph.cpb").write_bytes(chunked(schema.GraphDef.FromString(plain.read_bytes())))
    return folder / "graph.cpb"


# TensorFlow removed this op in version 15 of the GraphDef.
OLD_FFT = export(node("y", "BatchFFT", "x", _unused={}))

CASES = [
    Case(
        "missing-op",
        OLDEST,
        model=graph(node("y", "Xlog1py", "x", "x")),
        twin=graph(node("y", "Xlogy", "x", "x")),
    ),
    Case(
        "removed-op",
        NEWEST,
        model=versioned(OLD_FFT, producer=15),
        twin=versioned(OLD_FFT, producer=14),
    ),
    Case(
        "missing-attribute",
        NEWEST,
        model=graph(node("y", "Cast", "x", SrcT=FLOAT)),
        twin=graph(node("y", "Cast", "x", SrcT=FLOAT, DstT=FLOAT)),
    ),
    Case(
        "disallowed-dtype",
        NEWEST,
        model=graph(constant("c", "a", "string"), node("y", "Sin", "c", T={"type": 7})),
        twin=graph(constant("c", 1), node("y", "Sin", "c")),
    ),
    Case(
        "disallowed-value", NEWEST, model=pooling(padding=b"FULL"), twin=pooling(padding=b"VALID")
    ),
    # TensorFlow 1.15 is version 134.
    Case(
        "graph-version",
        OLDEST,
        model=versioned(export(), producer=200, min_consumer=135),
        twin=versioned(export(), producer=200, min_consumer=134),
    ),
    Case(
        "unknown-attribute",
        OLDEST,
        model=product(grad_a={"b": True}),
        twin=product(grad_a={"b": False}),
    ),
    Case(
        "unknown-attribute-at-default",
        OLDEST,
        model=product(grad_a={"b": False}),
        twin=product(transpose_a={"b": False}),
    ),
    Case(
        "missing-hint-op",
        OLDEST,
        model=graph(HANDLE, node("y", "DisableCopyOnRead", "v", _unused={})),
        twin=graph(HANDLE, node("y", "VarIsInitializedOp", "v", _unused={})),
    ),
    Case("xla-version", check("tf:2.15"), model=xla_module(version=9), twin=xla_module(version=8)),
    Case("xla-version-unknown", check("tf:2.13"), model=xla_module(), twin=graph(RELU)),
    Case(
        "xla-platform",
        ON_A_CPU,
        model=xla_module(platforms=[b"TPU"]),
        twin=xla_module(platforms=[b"TPU", b"CPU"]),
    ),
    Case(
        "no-cpu-kernel",
        ON_A_CPU,
        model=graph(constant("c", 1, "int32"), node("y", "Inv", "c", T={"type": 3})),
        twin=graph(constant("c", 1), node("y", "Inv", "c")),
    ),
    Case("channels-first", ON_A_CPU, model=pooling(layout=b"NCHW"), twin=pooling(layout=b"NHWC")),
    Case(
        "python-callback",
        NEWEST,
        model=graph(node("y", "PyFunc", "x", token={"s": b"f"}, Tin=FLOATS, Tout=FLOATS)),
        twin=graph(node("y", "IdentityN", "x", T=FLOATS)),
    ),
    Case(
        "chunked-model",
        NEWEST,
        model=in_chunks,
        twin=lambda folder: dense_graph(folder / "graph.pb", 64),
    ),
    Case("loaders-disagree", run, model=from_zoo("untracked"), twin=from_zoo("network/5")),
]
