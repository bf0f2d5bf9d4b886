"""Seeded chains of JAX's functions, each step in a scope of its own, and what JAX says of them."""

import math
import random
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import ClosedJaxpr, Jaxpr

CHANNELS = 8
# Each takes and gives [batch, length, CHANNELS]. `w` is a square matrix, and `k` is 1 or 2.
STEPS: dict[str, Callable] = {
    "dense": lambda x, w, k: jnp.tanh(x @ w + k * w[0]),
    "convolve": lambda x, w, k: lax.conv_general_dilated(
        x, jnp.stack([w, w.T, w]), (1,), "SAME", None, (k,), ("NWC", "WIO", "NWC")
    ),
    "stride": lambda x, w, k: lax.conv_general_dilated(
        x, jnp.stack([w, w.T]), (k + 1,), "SAME", dimension_numbers=("NWC", "WIO", "NWC")
    ),
    "depthwise": lambda x, w, k: lax.conv_general_dilated(
        x, w[: k + 1, None], (1,), "SAME", None, None, ("NWC", "WIO", "NWC"), CHANNELS
    ),
    "attend": lambda x, w, k: jax.nn.softmax(jnp.einsum("bqc,bkc->bqk", x @ w, x) / k) @ x,
    "pool": lambda x, w, k: lax.reduce_window(x, 0.0, lax.add, (1, k + 1, 1), (1, 2, 1), "SAME"),
    "pad": lambda x, w, k: jnp.pad(x, ((0, 0), (k, 3 - k), (0, 0))),
    "twice": lambda x, w, k: jnp.concatenate([x, -x][:: 1 if k == 1 else -1], 1),
    "repeat": lambda x, w, k: jnp.repeat(x, k + 1, axis=1),
    "roll": lambda x, w, k: jnp.roll(x, k, 2),
    "reverse": lambda x, w, k: jnp.flip(x, k),
    "accumulate": lambda x, w, k: jnp.cumsum(x, k) / 4,
    "sort": lambda x, w, k: jnp.sort(x, k),
    "top": lambda x, w, k: x - lax.top_k(x, k + 1)[0][..., -1:],
    "look_up": lambda x, w, k: x + jnp.asarray(w)[jnp.argmax(x, -1) // k],
    "overwrite": lambda x, w, k: x.at[:, 0].set(w[k]),
    "normalize": lambda x, w, k: jax.nn.standardize(x, k),
    "gelu": lambda x, w, k: jax.nn.gelu(x, approximate=k == 1),
    "spectrum": lambda x, w, k: jnp.fft.irfft(jnp.fft.rfft(x) * (k + 1j)),
    "mask": lambda x, w, k: x * (jnp.arange(x.shape[1]) % (k + 1) == 0)[:, None],
    "fold": lambda x, w, k: (x.reshape(-1, CHANNELS) @ w).reshape(x.shape) - k,
    "swap": lambda x, w, k: x - x @ w if k == 1 else x @ w - x,
    "halve": lambda x, w, k: (x.astype(jnp.bfloat16) @ jnp.asarray(w * k, jnp.bfloat16)).astype(
        x.dtype
    ),
    "scan": lambda x, w, k: lax.scan(
        lambda state, row: (jnp.tanh(state @ w + row),) * 2,
        x[:, 0],
        x.swapaxes(0, 1),
        reverse=k == 2,
    )[1].swapaxes(0, 1),
    "loop": lambda x, w, k: lax.fori_loop(0, k + 1, lambda _, y: jnp.sin(y @ w), x),
    "branch": lambda x, w, k: lax.cond(x[0, 0, 0] > -1e9, lambda y: y @ w * k, jnp.cos, x),
    "inner": lambda x, w, k: jax.jit(lambda y: jax.nn.silu(y @ w) + k)(x),
}


def chain(seed: int, changed: int | None = None) -> tuple[Callable, list[str]]:
    """With the names of its steps. Step number `changed` has its other `k`."""
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    kinds = chance.choices(list(STEPS), k=chance.randint(3, 6))
    names = [f"{kind}{place}" for place, kind in enumerate(kinds)]
    ks = [chance.choice((1, 2)) for _ in kinds]
    weights = [numbers.normal(0, 0.3, (CHANNELS, CHANNELS)).astype("float32") for _ in kinds]
    if changed is not None:
        ks[changed] = 3 - ks[changed]

    def function(x):
        for name, kind, w, k in zip(names, kinds, weights, ks, strict=True):
            with jax.named_scope(name):
                x = STEPS[kind](x, w, k)
        return x

    return function, names


def product_flops(jaxpr: Jaxpr) -> int:
    """Of the convolutions and matrix products in JAX's own trace."""
    total = 0
    for equation in jaxpr.eqns:
        name, params = equation.primitive.name, equation.params
        if name == "dot_general":
            summed = (equation.invars[0].aval.shape[a] for a in params["dimension_numbers"][0][0])
            total += 2 * equation.outvars[0].aval.size * math.prod(summed)
        elif name == "conv_general_dilated":
            kernel = equation.invars[1].aval
            features = kernel.shape[params["dimension_numbers"].rhs_spec[0]]
            total += 2 * equation.outvars[0].aval.size * kernel.size // features
        else:
            inner = [*params.get("branches", ()), *params.values()]
            counts = [
                product_flops(getattr(j, "jaxpr", j))
                for j in inner
                if isinstance(j, ClosedJaxpr | Jaxpr)
            ]
            total += max(counts, default=0) * params.get("length", 1)
    return total
