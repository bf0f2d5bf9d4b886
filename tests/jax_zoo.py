"""The JAX exports that the tests share, and in `truth.json` what JAX, Flax and Keras say of them.

Usage: KERAS_BACKEND=jax python -m tests.jax_zoo FOLDER
"""

import json
import sys
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import tensorflow as tf
from jax import lax
from jax.experimental import jax2tf

from benchmarks.accuracy.programs import networks
from benchmarks.accuracy.programs.chains import CHANNELS, STEPS, product_flops
from benchmarks.accuracy.programs.exporting import export

SQUARE = tf.TensorSpec((4, 4))
LIKE_SQUARE = jax.ShapeDtypeStruct((4, 4), jnp.float32)
W = np.random.default_rng(0).normal(size=(4, 4)).astype("float32")
NETWORKS = {
    "cnn": ("variables", "baked", "fixed", "keras"),
    "transformer": ("variables", "baked", "scanned", "nnx", "keras"),
    "rnn": ("variables", "keras"),
}


def write_networks(folder):
    sizes = networks.Sizes(depth=2)
    return {
        f"{network}_{way}": networks.write(
            folder / f"{network}_{way}", network, way, sizes
        )._asdict()
        for network, ways in NETWORKS.items()
        for way in ways
    }


def write_every_step(folder):
    """With an open batch and length. Gives each step's shape for an input of [2, 9]."""
    numbers, shapes = np.random.default_rng(0), {}
    weights = {name: numbers.normal(size=(CHANNELS, CHANNELS)).astype("float32") for name in STEPS}

    def function(x):
        for name, step in STEPS.items():
            with jax.named_scope(name):
                x = step(x, weights[name], 2)
            shapes[name] = x.shape
        return x

    export(folder / "every_step", function, tf.TensorSpec((None, None, CHANNELS)))
    traced = jax.make_jaxpr(function)(np.zeros((2, 9, CHANNELS), "float32"))
    return {"shapes": shapes, "flops": product_flops(traced.jaxpr)}


def write_versions(folder):
    """The same lines, compiled as if they stood in another file and further down."""
    source = """
class Net(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.relu(nn.Conv(4, (3,), kernel_dilation=1, name="stem")(x))
        return nn.Dense(2, name="head")(x.mean(1))
"""
    for name, place, text in (
        ("first", "/home/a/net.py", source),
        ("moved", "/ci/build/model.py", "\n" * 40 + source),
        ("dilated", "/home/a/net.py", source.replace("dilation=1", "dilation=2")),
        ("deeper", "/home/a/net.py", source.replace("x.mean(1)", "nn.Dense(4)(x.mean(1))")),
        ("renamed", "/home/a/net.py", source.replace('"stem"', '"first"')),
    ):
        names = {"nn": nn, "__name__": __name__}
        exec(compile(text, place, "exec"), names)
        model = names["Net"]()
        weights = model.init(jax.random.key(0), jnp.zeros((1, 8, 3)))
        export(folder / name, model.apply, tf.TensorSpec((None, 8, 3)), weights)


def write_custom_calls(folder):
    def as_text_and_back(x):
        return tf.strings.to_number(tf.strings.as_string(x))

    def qr(x):
        return jnp.linalg.qr(x)[0]

    def by_platform(x):
        return lax.platform_dependent(x, cpu=lambda y: y @ W, default=qr)

    export(folder / "lapack", qr, SQUARE)
    export(folder / "cusolver", qr, SQUARE, native_serialization_platforms=["cuda"])
    export(folder / "either", by_platform, SQUARE, native_serialization_platforms=["cpu", "cuda"])
    export(folder / "both", qr, SQUARE, native_serialization_platforms=["cuda", "cpu"])
    export(
        folder / "own_kernel",
        lambda x: jax.ffi.ffi_call("my_kernel", LIKE_SQUARE)(x),
        SQUARE,
        native_serialization_disabled_checks=[jax2tf.DisabledSafetyCheck.custom_call("my_kernel")],
    )
    called = jax2tf.call_tf(as_text_and_back, call_tf_graph=True, output_shape_dtype=LIKE_SQUARE)
    export(folder / "calls_back", lambda x: called(x @ W), SQUARE)
    mesh = jax.make_mesh((1,), ("data",), axis_types=(jax.sharding.AxisType.Auto,))
    sharding = jax.NamedSharding(mesh, jax.P("data"))
    export(folder / "sharded", lambda x: lax.with_sharding_constraint(x @ W, sharding), SQUARE)


def write_constants(folder):
    """One matrix in each dtype, and models whose constants are not finite."""
    dtypes = (jnp.float16, jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.int8, jnp.int4)
    values = {np.dtype(dtype).name: (W * 3).astype(dtype) for dtype in dtypes}

    def products(x):
        for value in values.values():
            x = x @ lax.optimization_barrier(jnp.asarray(value)).astype(x.dtype)
        return x

    def polynomials(x):
        return jax.scipy.special.digamma(jax.nn.gelu(x @ W, approximate=False))

    export(folder / "dtypes", products, SQUARE)
    export(folder / "looks_up", lambda x: jnp.take(x @ W, jnp.argmax(x, 0), axis=0), SQUARE)
    export(folder / "nan_matrix", lambda x: x @ np.where(W > 1, np.nan, W), SQUARE)
    export(folder / "nan_scale", lambda x: x @ W * np.float32("nan"), SQUARE)
    export(folder / "polynomials", polynomials, SQUARE)
    export(folder / "adapted", lambda adapter, x: x @ W + x * adapter, SQUARE, W[0])
    return {name: value.astype("float32").tolist() for name, value in values.items()}


def write_batches(folder):
    module = tf.Module()
    converted = jax2tf.convert(lambda x: jnp.tanh(x @ W), with_gradient=False)
    module.call = tf.function(converted, autograph=False)
    specs = {f"batch_{size}": tf.TensorSpec((size, 4), name="x") for size in (1, 8)}
    signatures = {key: module.call.get_concrete_function(spec) for key, spec in specs.items()}
    tf.saved_model.save(module, str(folder / "two_batches"), signatures=signatures)
    pairs = tf.TensorSpec((None, 4))
    export(folder / "pairs", lambda x: x.reshape(-1, 8) @ np.vstack([W, W]), pairs, sizes="2*b, _")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    write_versions(root)
    write_custom_calls(root)
    write_batches(root)
    truth = {
        "networks": write_networks(root),
        "every_step": write_every_step(root),
        "dtypes": write_constants(root),
    }
    (root / "truth.json").write_text(json.dumps(truth))
