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
    program,
    signature,
    tensor,
)
from tests.graphs import FLOAT, constant, dense_graph, node
from tests.programs import calling, payload

OLDEST = check("tf:1.15")
NEWEST = check("tf:2.22")
ON_A_CPU = check("tf:2.22", device="cpu")
HANDLE = node("v", "VarHandleOp", dtype=FLOAT, shape={"shape": {}})


def run(path):
    return tb_modelview.open(path).run()


def confirm(path):
    return tb_modelview.open(path).check("serving:2.22", confirm=True)


def taking(dtype):
    """It also has an input of this dtype; 21 is a variant."""
    other = {"x": tensor("x:0"), "other": {**tensor("other:0"), "dtype": dtype}}
    placeholder = node("other", "Placeholder", dtype={"type": dtype})
    return export(RELU, placeholder, signatures={"serving_default": signature(inputs=other)})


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


def xla_module(stablehlo="0.9.0", **options):
    return program(lambda: payload(version=stablehlo), **options)


def in_chunks(folder):
    plain = dense_graph(folder / "plain.pb", 64)
    (folder / "graph.cpb").write_bytes(chunked(schema.GraphDef.FromString(plain.read_bytes())))
    return folder / "graph.cpb"


# TensorFlow removed this op in version 15 of the GraphDef.
OLD_FFT = export(node("y", "BatchFFT", "x", _unused={}))


def written_by(version):
    return edited(export(), lambda meta: setattr(meta.meta_info_def, "tensorflow_version", version))


def returning(type_name):
    def change(meta):
        function = next(iter(meta.object_graph_def.concrete_functions.values()))
        spec = function.output_signature.type_spec_value
        spec.type_spec_class, spec.type_spec_class_name = spec.REGISTERED_TYPE_SPEC, type_name

    return edited(from_zoo("affine"), change)


def with_slots_of(identifier):
    def change(meta):
        owner = meta.object_graph_def.nodes.add(user_object={"identifier": identifier})
        owner.slot_variables.add(slot_name="momentum")

    return edited(from_zoo("affine"), change)


def assigning(*after):
    variable = node("v", "VariableV2", dtype=FLOAT, shape={"shape": {"unknown_rank": True}})
    return export(variable, node("set" if after else "y", "Assign", "v", "x"), *after)


CASES = [
    Case("needs-tf-keras", NEWEST, model=with_slots_of("optimizer"), twin=with_slots_of("other")),
    Case(
        "reference-output", NEWEST, model=assigning(), twin=assigning(node("y", "Identity", "set"))
    ),
    Case("bad-version-text", NEWEST, model=written_by("0.12.head"), twin=written_by("1.0.0-rc1")),
    Case("missing-type", NEWEST, model=returning("tfp.Normal"), twin=returning("tf.TensorSpec")),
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
    Case(
        "xla-version-unknown",
        check("tf:2.20"),
        model=xla_module(stablehlo="1.13.0"),
        twin=xla_module(stablehlo="1.9.0"),
    ),
    Case(
        "xla-platform",
        ON_A_CPU,
        model=xla_module(platforms=[b"TPU"]),
        twin=xla_module(platforms=[b"TPU", b"CPU"]),
    ),
    Case(
        "missing-custom-call",
        NEWEST,
        model=program(calling, "lapack_sgeqrf_ffi"),
        twin=program(calling, "Sharding"),
    ),
    Case(
        "platform-kernel",
        NEWEST,
        model=program(calling, "cusolver_geqrf_ffi", platforms=[b"CUDA"]),
        twin=program(calling, "Sharding", platforms=[b"CUDA"]),
    ),
    Case("payload-unread", NEWEST, model=program(lambda: payload()[:-9]), twin=program(payload)),
    Case(
        "no-cpu-kernel",
        ON_A_CPU,
        model=graph(constant("c", 1, "int32"), node("y", "Inv", "c", T={"type": 3})),
        twin=graph(constant("c", 1), node("y", "Inv", "c")),
    ),
    Case(
        "no-kernel",
        NEWEST,
        model=graph(constant("c", 1, "int8"), node("y", "Inv", "c", T={"type": 6})),
        twin=graph(node("y", "CudnnRNN", "x", "x", "x", "x")),
    ),
    Case("trial-failed", confirm, model=export(node("y", "Relu", "x", "x")), twin=export()),
    Case("signature-not-tried", confirm, model=taking(21), twin=taking(1)),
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
