"""A small model around each built-in Keras layer, with settings drawn from a seed.

`k` is `keras` or `tf_keras`. A recipe gives a layer, the inputs that it takes, and how to call it.
"""

import inspect
import random
import re
import tempfile

import numpy as np
import tensorflow as tf

# Abstract, or no layer. TorchModuleWrapper needs PyTorch, and DenseFeatures cannot be saved.
NOT_MADE = """
    Layer InputLayer InputSpec Wrapper AbstractRNNCell TorchModuleWrapper DenseFeatures
""".split()
WORDS = ["red", "green", "blue", "cyan"]


def classes(k):
    found = {kind.__name__: kind for kind in vars(k.layers).values() if inspect.isclass(kind)}
    return {name: kind for name, kind in sorted(found.items()) if name not in NOT_MADE}


def doubled(params, inputs):
    return inputs * params["factor"]


def factor_of_two(rng, inputs):
    return {"factor": np.full(inputs.shape[-1:], 2, "float32")}


class Recipes:
    def __init__(self, k, name, seed):
        self.k, self.name, self.kind = k, name, classes(k)[name]
        self.random = random.Random(f"{name} {seed}")
        self.rank = int(next(iter(re.findall(r"(\d)D", name)), 2))

    def pick(self, *choices):
        return self.random.choice(choices)

    def flip(self):
        return self.pick(False, True)

    def each_axis(self, *choices):
        return tuple(self.pick(*choices) for _ in range(self.rank))

    def floats(self, *shape):
        return self.k.Input(shape)

    def volume(self):
        return self.floats(*self.each_axis(6, 7, 9), self.pick(2, 4))

    def sequence(self):
        return self.floats(self.pick(4, 5), self.pick(4, 6))

    def image(self):
        return self.floats(self.pick(8, 12), self.pick(8, 16), 3)

    def activation(self):
        return self.pick(None, "relu", "sigmoid", "swish")

    def window(self):
        is_dilated = self.flip() and "Locally" not in self.name
        options = {"kernel_size": self.each_axis(1, 2, 3), "use_bias": self.flip()}
        if is_dilated:
            return options | {"dilation_rate": 2, "padding": self.pick("valid", "same")}
        padding = "valid" if "Locally" in self.name else self.pick("valid", "same")
        return options | {"strides": self.pick(1, 2), "padding": padding}

    def recurrent(self):
        names = ("return_sequences", "return_state", "go_backwards")
        return {name: self.flip() for name in names}

    def convolution(self):
        options = self.window() | {"activation": self.activation()}
        if "Transpose" in self.name:
            options.pop("dilation_rate", None)
        if self.name == "Conv1D" and self.flip():
            options["padding"] = "causal"
        if "Depthwise" in self.name or "Separable" in self.name:
            options["depth_multiplier"] = self.pick(1, 2)
        if "Depthwise" not in self.name:
            options["filters"] = self.pick(2, 4, 6)
        return self.kind(**options), self.volume()

    def margins(self):
        pairs = tuple((self.pick(0, 1, 2), self.pick(0, 1)) for _ in range(self.rank))
        return self.kind(self.pick(1, pairs[0] if self.rank == 1 else pairs)), self.volume()

    def merging(self):
        first = self.sequence()
        count = 2 if self.name == "Subtract" else self.pick(2, 3)
        return self.kind(), [first, *(self.floats(*first.shape[1:]) for _ in range(count - 1))]

    def cell(self):
        layers = self.k.layers
        stacked = [layers.LSTMCell(3), layers.GRUCell(2)]
        cell = self.kind(stacked if "Stacked" in self.name else self.pick(2, 3))
        return layers.RNN(cell, **self.recurrent()), self.sequence()

    def attention(self):
        query, scores = self.sequence(), {"return_attention_scores": self.flip()}
        value = self.floats(self.pick(3, 7), query.shape[-1])
        if self.name == "MultiHeadAttention":
            layer = self.kind(
                2, 3, self.pick(None, 2), use_bias=self.flip(), output_shape=self.pick(None, (5,))
            )
        elif self.name == "GroupedQueryAttention":
            layer = self.kind(3, 4, 2, use_bias=self.flip())
        else:
            layer = self.kind(use_scale=self.flip())
            return layer, [query, value], lambda pair: layer(pair, **scores)
        return layer, [query, value], lambda pair: layer(*pair, **scores)

    def encoding(self):
        mode = self.pick("int", "one_hot", "multi_hot", "count")
        width = 1 if mode == "one_hot" else self.pick(1, 3)
        ids = self.k.Input((width,), dtype="int32")
        words = self.k.Input((width,), dtype="string")
        pair = [self.k.Input((1,), dtype="int32") for _ in range(2)]
        length = {"output_sequence_length": 5} if mode == "int" else {}
        text_mode = mode.replace("one_", "multi_")
        return {
            "CategoryEncoding": lambda: (self.kind(5, "count" if mode == "int" else mode), ids),
            "Discretization": lambda: (self.kind([0.2, 0.5], output_mode=mode), self.floats(width)),
            "Hashing": lambda: (self.kind(7, output_mode=mode), ids),
            "HashedCrossing": lambda: (self.kind(6, self.pick("int", "one_hot")), pair),
            "IntegerLookup": lambda: (self.kind(vocabulary=[1, 5, 9], output_mode=mode), ids),
            "StringLookup": lambda: (self.kind(vocabulary=WORDS, output_mode=mode), words),
            "TextVectorization": lambda: (
                self.kind(vocabulary=WORDS, output_mode=text_mode, **length),
                self.k.Input((1,), dtype="string"),
            ),
        }[self.name]()

    def exported(self):
        folder = tempfile.mkdtemp()
        self.k.Sequential([self.floats(4), self.k.layers.Dense(3)]).export(folder, verbose=False)
        return self.kind(folder), self.floats(4)

    def spectral(self):
        """Keras 2 fails on the input specification that this sets, unless it is built first."""
        inner = self.k.layers.Dense(3)
        layer = self.kind(inner)
        if self.k.__name__ == "tf_keras":
            inner.build((None, 5))
            layer.kernel, layer.kernel_shape, layer.built = inner.kernel, [5, 3], True
            layer.vector_u = layer.add_weight("vector_u", (1, 3), trainable=False)
        return layer, self.floats(5)

    def equalization(self):
        """It says that it gives its very input, which a Functional model takes for a cycle."""
        layer = self.kind()
        layer.compute_output_spec = lambda x, **_: self.k.KerasTensor(x.shape, x.dtype)
        return layer, self.image()

    def flax(self):
        import flax.linen

        return self.kind(flax.linen.Dense(3)), self.floats(4)

    def table(self):
        """From a pattern for the names of classes to their recipe. The first that fits is taken."""
        kind, layers, pick = self.kind, self.k.layers, self.pick
        ids = lambda: self.k.Input((pick(3, 5),), dtype="int32")  # noqa: E731
        norm = {"center": self.flip(), "scale": self.flip()}
        return {
            "ConvLSTM.D": lambda: (
                kind(2, 2, padding=pick("valid", "same"), **self.recurrent()),
                self.floats(3, *self.each_axis(4, 5), 2),
            ),
            ".*Conv.D.*|LocallyConnected.D": self.convolution,
            "Global.*": lambda: (kind(keepdims=self.flip()), self.volume()),
            "Adaptive.*": lambda: (kind(pick(2, 3)), self.volume()),
            ".*Pooling.D": lambda: (
                kind(self.each_axis(2, 3), pick(None, 1, 2), pick("valid", "same")),
                self.volume(),
            ),
            "(Cropping|ZeroPadding).D": self.margins,
            "UpSampling.D": lambda: (kind(pick(2, 3)), self.volume()),
            "SpatialDropout.D": lambda: (kind(0.2), self.volume()),
            ".*Dropout|GaussianNoise": lambda: (kind(0.2), self.sequence()),
            "Add|Subtract|Multiply|Average|Maximum|Minimum|Concatenate": self.merging,
            "Dot": lambda: (
                kind(pick(1, 2, -1), self.flip()),
                [self.floats(4, 6), self.floats(4, 6)],
            ),
            ".*Cells?": self.cell,
            "RNN": lambda: (kind(layers.GRUCell(3), **self.recurrent()), self.sequence()),
            "SimpleRNN|GRU|LSTM": lambda: (
                kind(3, use_bias=self.flip(), **self.recurrent()),
                self.sequence(),
            ),
            "Bidirectional": lambda: (
                kind(
                    pick(layers.LSTM, layers.GRU)(3, **self.recurrent() | {"go_backwards": False}),
                    pick("concat", "sum", None),
                ),
                self.sequence(),
            ),
            "TimeDistributed": lambda: (
                kind(pick(layers.Dense(3), layers.Conv1D(2, 2))),
                self.image(),
            ),
            "SpectralNormalization": self.spectral,
            "Equalization": self.equalization,
            ".*Attention": self.attention,
            "Dense|TernaryDense": lambda: (
                kind(5, activation=self.activation(), use_bias=self.flip()),
                pick(self.sequence, self.image)(),
            ),
            "EinsumDense": lambda: pick(
                (kind("abc,cde->abde", (None, 2, 3), bias_axes="de"), self.sequence()),
                (kind("...x,xy->...y", 3), self.image()),
            ),
            ".*Embedding": lambda: (kind(9, 4), ids()),
            "(Batch|Layer)Normalization": lambda: (kind(**norm), self.image()),
            "GroupNormalization": lambda: (kind(2, **norm), self.volume()),
            "Normalization": lambda: (
                kind(**pick({}, {"mean": 0.5, "variance": 2.0})),
                self.sequence(),
            ),
            ".*(Encoding|Discretization|Hashing|Crossing|Lookup|Vectorization)": self.encoding,
            "Activation": lambda: (kind(pick("relu", "gelu", "softmax", "tanh")), self.sequence()),
            "Reshape": lambda: (kind(pick((-1,), (2, -1), (3, 8))), self.floats(4, 6)),
            "Permute": lambda: (kind(pick((2, 1, 3), (3, 1, 2))), self.image()),
            "RepeatVector": lambda: (kind(3), self.floats(4)),
            "Lambda": lambda: (kind(lambda x: x[:, :2], output_shape=(2,)), self.floats(4)),
            "Pipeline": lambda: (
                kind([layers.Rescaling(0.5), layers.CenterCrop(4, 6)]),
                self.image(),
            ),
            "Resizing|CenterCrop|RandomCrop": lambda: (kind(pick(4, 7), pick(5, 8)), self.image()),
            "MelSpectrogram": lambda: (
                kind(32, pick(8, 10), num_mel_bins=6),
                self.floats(pick(64, 69, 79)),
            ),
            "STFTSpectrogram": lambda: (
                kind(
                    pick("log", "stft", "psd"),
                    16,
                    pick(4, 6),
                    expand_dims=self.flip(),
                    padding=pick("valid", "same"),
                ),
                self.floats(pick(50, 64), pick(1, 2)),
            ),
            "MaxNumBoundingBoxes": lambda: (kind(3), self.image()),
            "TFSMLayer": self.exported,
            "JaxLayer": lambda: (kind(doubled, factor_of_two), self.floats(4)),
            "FlaxLayer": self.flax,
            "RandomTranslation": lambda: (kind(0.1, 0.1), self.image()),
            "RandomPosterization": lambda: (kind(4), self.image()),
            "Rescaling|Random(Brightness|ColorDeg.*|Contrast)": lambda: (kind(0.2), self.image()),
            "Random(Hue|Sharpness|Saturation)": lambda: (kind(0.2), self.image()),
            "Random(Height|Rotation|Width|Zoom)": lambda: (kind(0.2), self.image()),
            ".*": lambda: (kind(), self.image()),
        }


def layer_model(k, name, seed):
    """The model, and the layer that it is about."""
    recipes = Recipes(k, name, seed)
    recipe = next(make for names, make in recipes.table().items() if re.fullmatch(names, name))
    layer, inputs, *call = recipe()
    model = k.Model(inputs, (call[0] if call else layer)(inputs))
    randomize(model, seed)
    return model, layer


def randomize(model, seed):
    """So that no two tensors are equal, and no normalization leaves its input as it is."""
    draw = np.random.default_rng(seed)
    for weight in model.weights:
        name = getattr(weight, "path", weight.name)
        if "float" in str(weight.dtype) and "_kernel" not in name.replace("recurrent_", "").replace(
            "wise_", ""
        ):
            noise = draw.normal(0, 0.1, weight.shape)
            is_positive = "variance" in name or "gamma" in name
            moved = (
                np.array(weight) * np.exp(2 * noise)
                if is_positive
                else np.array(weight) + noise * (len(weight.shape) < 2)
            )
            weight.assign(moved)


def made_up(model, rows, seed=0):
    draw, arrays = np.random.default_rng(seed), []
    for tensor in model.inputs:
        shape, dtype = (rows, *tensor.shape[1:]), tf.as_dtype(tensor.dtype).name
        if dtype == "string":
            arrays.append(draw.choice(WORDS, shape).astype(object))
        else:
            arrays.append(
                (draw.integers(0, 4, shape) if "int" in dtype else draw.normal(size=shape)).astype(
                    dtype
                )
            )
    return arrays
