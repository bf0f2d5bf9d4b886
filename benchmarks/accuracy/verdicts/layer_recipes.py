"""Keras layers for generated models. Each takes a Keras tensor, `layers` and a `Choices`."""

_ACTIVATIONS = """
    relu relu sigmoid tanh softmax gelu gelu swish elu selu softplus softsign exponential
    hard_sigmoid mish linear
"""


def _activation(g):
    return g.pick(*_ACTIVATIONS.split())


def _of_rank(x, layers, pattern):
    """Such as `Conv2D` for an image."""
    return getattr(layers, pattern.format(len(x.shape) - 2))


def _convolution(pattern):
    def apply(x, layers, g):
        strides, dilation = g.pick((1, 1), (1, 1), (2, 1), (1, 2))
        sizes = (3,) if "Depthwise" in pattern else (4, 3)
        return _of_rank(x, layers, pattern)(
            *sizes,
            strides=strides,
            dilation_rate=dilation,
            padding=g.pick("same", "valid"),
            activation=_activation(g),
        )(x)

    return apply


def _recurrent(name):
    def apply(x, layers, g):
        layer = getattr(layers, name)(
            4,
            return_sequences=g.pick(True, False),
            go_backwards=g.pick(False, False, True),
            unroll=g.pick(False, False, False, True),
        )
        return (layers.Bidirectional(layer) if g.pick(False, False, True) else layer)(x)

    return apply


def _plain(name, *arguments):
    return lambda x, layers, g: getattr(layers, name)(*arguments)(x)


def _ranked(pattern, *arguments):
    return lambda x, layers, g: _of_rank(x, layers, pattern)(*arguments)(x)


def _merged(x, layers, g):
    name = g.pick("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")
    return getattr(layers, name)()([x, layers.Dense(x.shape[-1])(x)])


def _attended(x, layers, g):
    return layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=g.pick(True, False))


_CONVOLUTIONS = ("Conv{}D", "SeparableConv{}D", "DepthwiseConv{}D", "Conv{}DTranspose")
_SPATIAL = """
    MaxPooling{}D AveragePooling{}D GlobalMaxPooling{}D GlobalAveragePooling{}D UpSampling{}D
    ZeroPadding{}D
"""
_PLAIN = """
    BatchNormalization LayerNormalization UnitNormalization Flatten ReLU LeakyReLU PReLU ELU Softmax
    Masking RandomFlip
"""

# For a tensor of floats.
LAYERS = {
    **{pattern: _convolution(pattern) for pattern in _CONVOLUTIONS},
    **{name: _recurrent(name) for name in ("LSTM", "GRU", "SimpleRNN")},
    **{name: _plain(name) for name in _PLAIN.split()},
    **{pattern: _ranked(pattern) for pattern in _SPATIAL.split() if "Pooling" not in pattern},
    **{pattern: _ranked(pattern, 2) for pattern in _SPATIAL.split()[:2]},
    **{pattern: _ranked(pattern) for pattern in _SPATIAL.split()[2:4]},
    "convolution": _convolution("Conv{}D"),
    "dense": lambda x, layers, g: layers.Dense(4, _activation(g))(x),
    "activation": lambda x, layers, g: layers.Activation(_activation(g))(x),
    "causal": lambda x, layers, g: layers.Conv1D(4, 2, padding="causal", dilation_rate=2)(x),
    "grouped": lambda x, layers, g: _of_rank(x, layers, "Conv{}D")(4, 1, groups=2)(x),
    "conv_lstm": lambda x, layers, g: layers.ConvLSTM1D(2, 2)(x),
    "cropping": _ranked("Cropping{}D", 1),
    "bilinear": lambda x, layers, g: layers.UpSampling2D(interpolation="bilinear")(x),
    "group_norm": _plain("GroupNormalization", 2),
    "normalization": lambda x, layers, g: layers.Normalization(mean=0.5, variance=2.0)(x),
    "dropout": _plain("Dropout", 0.5),
    "noise": _plain("GaussianNoise", 0.5),
    "rescaling": _plain("Rescaling", 0.5),
    "resizing": _plain("Resizing", 6, 6),
    "center_crop": _plain("CenterCrop", 4, 4),
    "reshape": _plain("Reshape", (-1, 2)),
    "permute": lambda x, layers, g: layers.Permute(range(len(x.shape) - 1, 0, -1))(x),
    "repeat": _plain("RepeatVector", 3),
    "einsum": lambda x, layers, g: layers.EinsumDense("abc,cd->abd", (None, 4), bias_axes="d")(x),
    "distributed": lambda x, layers, g: layers.TimeDistributed(layers.Dense(4))(x),
    "merged": _merged,
    "dot": lambda x, layers, g: layers.Dot(-1, normalize=g.pick(True, False))([x, x]),
    "multi_head": _attended,
    "attention": lambda x, layers, g: g.pick(layers.Attention, layers.AdditiveAttention)()([x, x]),
    "discretization": lambda x, layers, g: layers.Embedding(4, 4)(
        layers.Discretization([0.3, 0.6])(x)
    ),
}

# The first layer, for an input of another dtype.
ENTRANCES = {
    "int32": (
        lambda x, layers, g: layers.Embedding(8, 4, mask_zero=g.pick(True, False))(x),
        lambda x, layers, g: layers.CategoryEncoding(8, g.pick("multi_hot", "count"))(x),
    ),
    "int64": (
        lambda x, layers, g: layers.Embedding(8, 4)(x),
        lambda x, layers, g: layers.Embedding(8, 4)(layers.IntegerLookup(vocabulary=[1, 3])(x)),
        lambda x, layers, g: layers.Embedding(8, 4)(layers.Hashing(8)(x)),
    ),
    "string": (
        lambda x, layers, g: layers.Embedding(8, 4)(layers.StringLookup(vocabulary=["1", "b"])(x)),
        lambda x, layers, g: layers.Embedding(8, 4)(layers.Hashing(8)(x)),
    ),
}
