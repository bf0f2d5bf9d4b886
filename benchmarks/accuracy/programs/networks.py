"""A CNN, a transformer and a scanned RNN, in Flax and in Keras, with their FLOPs by hand.

A count by hand has only the convolutions and matrix products of one example.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import keras
import tensorflow as tf
from flax import nnx
from keras import layers

from benchmarks.accuracy.programs.exporting import export, parameter_count


class Sizes(NamedTuple):
    width: int = 64
    depth: int = 3
    length: int = 16  # of a sequence, or of an image's side
    classes: int = 10

    @classmethod
    def drawn(cls, seed: int) -> "Sizes":
        pick = random.Random(seed).choice
        return cls(pick((64, 96, 128)), pick((1, 2, 3)), pick((16, 24, 32)), pick((2, 10, 37)))


WORDS, HEADS = 100, 4


class CNN(nn.Module):
    sizes: Sizes

    @nn.compact
    def __call__(self, x):
        for _ in range(self.sizes.depth):
            x = nn.Conv(self.sizes.width, (3, 3))(x)
            x = nn.BatchNorm(use_running_average=True)(x)
            x = nn.max_pool(nn.relu(x), (2, 2), (2, 2))
        x = nn.relu(nn.Dense(self.sizes.width)(x.reshape(x.shape[0], -1)))
        return nn.softmax(nn.Dense(self.sizes.classes, name="head")(x))


def keras_cnn(sizes: Sizes) -> keras.Model:
    x = given = keras.Input((sizes.length, sizes.length, 3))
    for _ in range(sizes.depth):
        x = layers.BatchNormalization()(layers.Conv2D(sizes.width, 3, padding="same")(x))
        x = layers.MaxPooling2D()(layers.ReLU()(x))
    x = layers.Dense(sizes.width, activation="relu")(layers.Flatten()(x))
    return keras.Model(given, layers.Dense(sizes.classes, activation="softmax", name="head")(x))


def cnn_flops(sizes: Sizes) -> int:
    side, channels, total = sizes.length, 3, 0
    for _ in range(sizes.depth):
        total += side * side * 9 * channels * sizes.width
        side, channels = side // 2, sizes.width
    return 2 * (total + side * side * channels * sizes.width + sizes.width * sizes.classes)


class Block(nn.Module):
    @nn.compact
    def __call__(self, x, _=None):
        x = x + nn.MultiHeadDotProductAttention(HEADS)(nn.LayerNorm()(x))
        y = nn.gelu(nn.Dense(4 * x.shape[-1], name="up")(nn.LayerNorm()(x)))
        return x + nn.Dense(x.shape[-1], name="down")(y), None


class Transformer(nn.Module):
    sizes: Sizes
    is_scanned: bool = False

    @nn.compact
    def __call__(self, words):
        x = nn.Embed(WORDS, self.sizes.width)(words)
        if self.is_scanned:
            stacked = {"variable_axes": {"params": 0}, "split_rngs": {"params": True}}
            x, _ = nn.scan(Block, length=self.sizes.depth, **stacked)(name="blocks")(x, None)
        for _ in range(0 if self.is_scanned else self.sizes.depth):
            x, _ = Block()(x)
        return nn.Dense(self.sizes.classes, name="head")(x.mean(1))


class NnxBlock(nnx.Module):
    def __init__(self, width: int, rngs: nnx.Rngs):
        self.first_norm = nnx.LayerNorm(width, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(HEADS, width, decode=False, rngs=rngs)
        self.second_norm = nnx.LayerNorm(width, rngs=rngs)
        self.up = nnx.Linear(width, 4 * width, rngs=rngs)
        self.down = nnx.Linear(4 * width, width, rngs=rngs)

    def __call__(self, x):
        x = x + self.attention(self.first_norm(x))
        return x + self.down(nnx.gelu(self.up(self.second_norm(x))))


class NnxTransformer(nnx.Module):
    def __init__(self, sizes: Sizes, rngs: nnx.Rngs):
        self.embed = nnx.Embed(WORDS, sizes.width, rngs=rngs)
        self.blocks = nnx.List([NnxBlock(sizes.width, rngs) for _ in range(sizes.depth)])
        self.head = nnx.Linear(sizes.width, sizes.classes, rngs=rngs)

    def __call__(self, words):
        x = self.embed(words)
        for block in self.blocks:
            x = block(x)
        return self.head(x.mean(1))


def keras_transformer(sizes: Sizes) -> keras.Model:
    given = keras.Input((sizes.length,), dtype="int32")
    x = layers.Embedding(WORDS, sizes.width)(given)
    for _ in range(sizes.depth):
        y = layers.LayerNormalization()(x)
        x = layers.Add()([x, layers.MultiHeadAttention(HEADS, sizes.width // HEADS)(y, y)])
        y = layers.Dense(4 * sizes.width, activation="gelu")(layers.LayerNormalization()(x))
        x = layers.Add()([x, layers.Dense(sizes.width)(y)])
    x = layers.GlobalAveragePooling1D()(x)
    return keras.Model(given, layers.Dense(sizes.classes, name="head")(x))


def transformer_flops(sizes: Sizes) -> int:
    width, length = sizes.width, sizes.length
    block = length * 12 * width * width + 2 * length * length * width
    return 2 * (sizes.depth * block + width * sizes.classes)


class RNN(nn.Module):
    sizes: Sizes

    @nn.compact
    def __call__(self, x):
        for _ in range(self.sizes.depth):
            x = nn.RNN(nn.LSTMCell(self.sizes.width))(x)
        return nn.Dense(self.sizes.classes, name="head")(x[:, -1])


def keras_rnn(sizes: Sizes) -> keras.Model:
    x = given = keras.Input((sizes.length, sizes.width))
    for left in reversed(range(sizes.depth)):
        x = layers.LSTM(sizes.width, return_sequences=left > 0)(x)
    return keras.Model(given, layers.Dense(sizes.classes, name="head")(x))


def rnn_flops(sizes: Sizes) -> int:
    step = 4 * 2 * sizes.width * sizes.width
    return 2 * (sizes.depth * sizes.length * step + sizes.width * sizes.classes)


class Truth(NamedTuple):
    parameters: int
    flops: int


def _input(network: str, sizes: Sizes) -> tuple[Sequence[int], str]:
    if network == "cnn":
        return (sizes.length, sizes.length, 3), "float32"
    return (
        ((sizes.length, sizes.width), "float32") if network == "rnn" else ((sizes.length,), "int32")
    )


NETWORKS = {
    "cnn": (CNN, keras_cnn, cnn_flops),
    "transformer": (Transformer, keras_transformer, transformer_flops),
    "rnn": (RNN, keras_rnn, rnn_flops),
}
# How each is written and exported. Only the transformer is also scanned, or written in NNX.
WAYS = ("variables", "baked", "fixed", "keras", "scanned", "nnx")


def write(path: Path, network: str, way: str, sizes: Sizes, seed: int = 0) -> Truth:
    module, in_keras, by_hand = NETWORKS[network]
    shape, dtype = _input(network, sizes)
    spec = tf.TensorSpec((1 if way == "fixed" else None, *shape), dtype)
    if way == "keras":
        keras.utils.clear_session()
        model = in_keras(sizes)
        model.export(str(path), verbose=False)
        return Truth(model.count_params(), by_hand(sizes))
    if way == "nnx":
        structure, state = nnx.split(NnxTransformer(sizes, nnx.Rngs(seed)))
        weights = nnx.to_pure_dict(state)
        export(path, lambda held, x: nnx.merge(structure, held)(x), spec, weights)
        return Truth(parameter_count(weights), by_hand(sizes))
    model = module(sizes, is_scanned=True) if way == "scanned" else module(sizes)
    weights = jax.jit(model.init)(jax.random.key(seed), jnp.zeros((1, *shape), dtype))
    if way == "baked":
        export(path, lambda x: model.apply(weights, x), spec)
    else:
        export(path, model.apply, spec, weights, gradient=way == "fixed")
    return Truth(parameter_count(weights), by_hand(sizes))


def combinations() -> list[tuple[str, str]]:
    return [(n, way) for n in NETWORKS for way in (WAYS if n == "transformer" else WAYS[:4])]
