"""Image networks from both generations of Keras, each exported with what Keras itself gives.

Usage: python -m benchmarks.accuracy.deploying.networks FOLDER applications
       python -m benchmarks.accuracy.deploying.networks FOLDER FIRST_SEED COUNT
"""

import contextlib
import importlib
import random
import sys
from pathlib import Path

import numpy as np

from benchmarks.accuracy.verdicts.layer_recipes import LAYERS

APPLICATIONS = ("ResNet50", "MobileNetV2", "EfficientNetB0", "VGG16", "DenseNet121")
PACKAGES = ("keras", "tf_keras")
ANSWERS, BY_TENSORFLOW = "answers.npz", "by_tensorflow.pb"


class _Choices(random.Random):
    def pick(self, *options):
        return self.choice(options)


def _activation(x, layers, g):
    return layers.Activation(g.pick("relu", "relu", "swish", "sigmoid", "tanh", "elu"))(x)


def _convolution(x, layers, g, filters=None):
    settings = {"padding": "same", "use_bias": g.pick(True, False)}
    return layers.Conv2D(filters or g.pick(4, 8), g.pick(1, 3), **settings)(x)


def _normalized(x, layers, g):
    return layers.BatchNormalization(scale=g.pick(True, True, False))(x)


def _block(x, layers, g):
    return _activation(_normalized(_convolution(x, layers, g), layers, g), layers, g)


def _residual(x, layers, g):
    return layers.Add()([x, _normalized(_convolution(x, layers, g, x.shape[-1]), layers, g)])


def _dense_block(x, layers, g):
    y = _convolution(_activation(_normalized(x, layers, g), layers, g), layers, g)
    return layers.Concatenate()([x, y])


def _depthwise(x, layers, g):
    x = layers.ZeroPadding2D(g.pick(1, ((0, 1), (0, 1))))(x)
    x = layers.DepthwiseConv2D(3, g.pick(1, 2), depth_multiplier=g.pick(1, 2), use_bias=False)(x)
    return layers.ReLU(6.0)(_normalized(x, layers, g))


def _excited(x, layers, g):
    width, pooled = x.shape[-1], layers.GlobalAveragePooling2D()(x)
    if g.pick(True, False):
        gate = layers.Conv2D(width, 1, activation="sigmoid")(layers.Reshape((1, 1, width))(pooled))
    else:
        gate = layers.Reshape((1, 1, width))(layers.Dense(width, "sigmoid")(pooled))
    return layers.Multiply()([x, gate])


def _head(x, layers, g):
    x = g.pick(layers.Flatten, layers.GlobalAveragePooling2D, layers.GlobalMaxPooling2D)()(x)
    return layers.Dense(3, g.pick("softmax", "sigmoid", None))(x)


_BLOCKS = (_block, _convolution, _residual, _dense_block, _depthwise, _excited)


def generated(k, seed):
    """The usual blocks of image networks, mixed with layers of any kind."""
    g = _Choices(seed)
    shape = g.pick((16, 16, 3), (16, 16, 3), (12, 20, 3), (15, 15, 1), (12, 4), (10,))
    x = image = k.Input(shape, name="image")
    steps = g.randint(2, 5)
    while steps:
        step = g.choice(_BLOCKS if g.random() < 0.55 else list(LAYERS.values()))
        with contextlib.suppress(Exception):  # the layer does not take such a tensor
            y = step(x, k.layers, g)
            if all(y.shape[1:]):
                x, steps = y, steps - 1
    if len(x.shape) == 4 and g.pick(True, False):
        x = _head(x, k.layers, g)
    return k.Model(image, x)


def _freeze_as_tensorflow_does(model, out: Path) -> None:
    """By the recipe that is passed around for OpenCV."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    spec = tf.TensorSpec([1, *model.input_shape[1:]])
    with contextlib.suppress(ValueError):  # the model writes a variable
        call = tf.function(lambda image: model(image)).get_concrete_function(spec)
        graph = convert_variables_to_constants_v2(call).graph
        out.write_bytes(graph.as_graph_def().SerializeToString())


def export(model, folder: Path, seed: int, largest_pixel=1.0, is_frozen_too=False) -> None:
    """Batch norm gets the statistics of real activations, so that no depth drowns the input."""
    chance = np.random.default_rng(seed)
    for weight in model.weights:
        if len(weight.shape) == 1 and "float" in str(weight.dtype):
            is_scale = "gamma" in weight.name or "variance" in weight.name
            weight.assign(chance.uniform(*(0.5, 1.5) if is_scale else (-0.3, 0.3), weight.shape))
    images = chance.uniform(0, largest_pixel, (4, *model.input_shape[1:])).astype("float32")
    for layer in model.layers:
        if hasattr(layer, "momentum"):
            layer.momentum = 0.0
    model(images, training=True)
    outputs = np.asarray(model(images[:2], training=False))
    if model.__module__.startswith("keras"):
        model.export(str(folder), verbose=False)
    else:
        model.export(str(folder))
    if is_frozen_too:
        _freeze_as_tensorflow_does(model, folder / BY_TENSORFLOW)
    np.savez(folder / ANSWERS, images=images[:2], outputs=outputs)


def main(root: Path, *arguments: str) -> None:
    if arguments == ("applications",):
        for package in PACKAGES:
            k = importlib.import_module(package)
            for name in APPLICATIONS:
                if not (folder := root / f"{name}-{package}").exists():
                    k.utils.set_random_seed(0)
                    export(getattr(k.applications, name)(weights=None), folder, 0, 255.0)
        return
    first, count = map(int, arguments)
    for seed in range(first, first + count):
        k = importlib.import_module(PACKAGES[seed % 2])
        if not (folder := root / str(seed)).exists():
            k.backend.clear_session()
            k.utils.set_random_seed(seed)
            with contextlib.suppress(Exception):  # Keras cannot run or export it
                export(generated(k, seed), folder, seed, is_frozen_too=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
