import numpy as np

import tb_modelview
from tests.findings.case import Case, check
from tests.graphs import (
    FLOAT,
    constant,
    node,
    save_function,
    source,
    write_graph,
)

OPENCV = check("opencv")
ALPHA = {"f": 0.2}


def graph(*nodes, name="a.pb"):
    return lambda folder: write_graph(folder / name, source(shape=(1, 4)), *nodes)


def subtracting(*operands):
    return graph(constant("one", 1), node("y", "Sub", *operands))


def as_text(folder):
    binary = graph(node("y", "Relu", "x"))(folder)
    return tb_modelview.open(binary).convert(folder / "a.pbtxt").path


def adding(noise):
    def write(folder):
        import tensorflow as tf

        return save_function(folder / "a", lambda x: x + noise(tf), tf.TensorSpec([4]))

    return write


def doubling(is_compiled):
    def write(folder):
        import tensorflow as tf

        double = tf.function(lambda x: x * 2, jit_compile=is_compiled, autograph=False)
        return save_function(folder / "a", double, tf.TensorSpec([4]))

    return write


def branching(is_taken):
    def write(folder):
        import tensorflow as tf

        def body(x):
            return tf.cond((tf.size(x) > 0) == is_taken, lambda: tf.abs(x, "inner"), lambda: x)

        return save_function(folder / "a", body, tf.TensorSpec([None], name="x"))

    return write


def freeze(path, **options):
    return tb_modelview.open(path).freeze(path.parent / "frozen.pb", verify=False, **options)


CASES = [
    Case("not-frozen", OPENCV, model=as_text, twin=graph(node("y", "Relu", "x"))),
    Case(
        "opencv-refuses",
        OPENCV,
        model=graph(node("y", "LeakyRelu", "x")),
        twin=graph(node("y", "LeakyRelu", "x", T=FLOAT, alpha=ALPHA)),
    ),
    Case("opencv-misreads", OPENCV, model=subtracting("one", "x"), twin=subtracting("x", "one")),
    Case(
        "opencv-differs",
        lambda path: tb_modelview.open(path).check("opencv", confirm=True),
        model=subtracting("one", "x"),
        twin=subtracting("x", "one"),
    ),
    Case(
        "sizes-changed",
        lambda path: freeze(path, input_shapes={"x": [1, 8]}),
        model=graph(node("y", "Relu", "x")),
        twin=lambda folder: write_graph(
            folder / "a.pb", source(shape=(4, 8)), node("y", "Relu", "x")
        ),
    ),
    Case(
        "random-ops-remain",
        freeze,
        model=adding(lambda tf: tf.random.normal([4])),
        twin=adding(lambda tf: tf.ones([4])),
    ),
    Case(
        "fetch-did-not-run",
        lambda path: tb_modelview.open(path).run({"x": np.ones(2)}, fetch=["cond/then/inner"]),
        model=branching(False),
        twin=branching(True),
    ),
    Case(
        "compiled-by-xla",
        lambda path: tb_modelview.open(path).profile(runs=1),
        model=doubling(True),
        twin=doubling(False),
    ),
]
