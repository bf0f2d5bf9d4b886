"""Seeded networks, converted, with one op then damaged.

The damaged op is found by the numbers in its kernel, which are set for that. So the truth depends
neither on the product nor on the names in the file.
"""

import random
from dataclasses import dataclass

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from benchmarks.accuracy.stages import conversions
from benchmarks.accuracy.stages.layer_recipes import randomize

KINDS = ("noise", "scale", "zeroed", "bias", "coarse", "activation", "range")
_KERNEL_OPS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")
_TYPES = {0: "float32", 1: "float16", 2: "int32", 9: "int8"}


class Builder:
    """`groups` has each layer with a kernel, and the layers that a converter may fuse with it."""

    def __init__(self, k, seed):
        self.layers, self.random = k.layers, random.Random(seed)
        self.groups = {}

    def width(self):
        return self.random.choice([8, 12, 16])

    def block(self, layer, x, activation="any"):
        group = [layer]
        if self.random.random() < 0.6:
            group.append(self.layers.BatchNormalization())
        if activation == "any":
            activation = self.random.choice(["relu", "relu", "relu6", "swish", "tanh", None])
        if activation:
            group.append(
                self.layers.ReLU(6.0)
                if activation == "relu6"
                else self.layers.Activation(activation)
            )
        self.groups[layer] = [each.name for each in group]
        for each in group:
            x = each(x)
        return x

    def convolution(self, x, width=None, activation="any", **options):
        size, has_bias = self.random.choice([1, 3]), self.random.random() < 0.7
        layer = self.layers.Conv2D(
            width or self.width(), size, padding="same", use_bias=has_bias, **options
        )
        return self.block(layer, x, activation)

    def residual(self, x):
        inner = self.convolution(self.convolution(x), x.shape[-1], None)
        return self.layers.ReLU()(self.layers.Add()([x, inner]))

    def squeezed(self, x):
        gate = self.convolution(
            self.layers.GlobalAveragePooling2D(keepdims=True)(x), x.shape[-1], "sigmoid"
        )
        return self.layers.Multiply()([x, gate])

    def image_step(self, x):
        layers = self.layers
        steps = [
            self.convolution,
            self.residual,
            self.squeezed,
            lambda x: self.convolution(x, strides=2),
            lambda x: self.convolution(self.block(layers.DepthwiseConv2D(3, padding="same"), x)),
            lambda x: layers.Concatenate()([self.convolution(x), self.convolution(x)]),
            lambda x: self.convolution(layers.MaxPooling2D(padding="same")(x)),
            lambda x: self.convolution(layers.BatchNormalization()(layers.ZeroPadding2D()(x))),
            lambda x: self.block(layers.Conv2DTranspose(8, 2, 2), x) if x.shape[1] < 10 else x,
        ]
        return self.random.choice(steps)(x)

    def sequence_step(self, x):
        layers = self.layers
        steps = [
            lambda x: self.block(layers.Conv1D(self.width(), 3, padding="same"), x),
            lambda x: self.block(layers.Dense(self.width()), layers.LayerNormalization()(x)),
            lambda x: layers.Add()(
                [x, self.block(layers.Dense(x.shape[-1]), self.block(layers.Dense(24), x), None)]
            ),
            lambda x: layers.Add()([x, layers.MultiHeadAttention(2, 6)(x, x)]),
        ]
        return self.random.choice(steps)(x)


def network(k, seed):
    build = Builder(k, seed)
    k.utils.set_random_seed(seed)
    family = build.random.choice(["image", "image", "sequence", "table"])
    x = first = k.Input(
        {"image": (12, 12, 3), "sequence": (10, 6), "table": (20,)}[family], name="x0"
    )
    if family == "image":
        x = build.convolution(x)
    for _ in range(0 if family == "table" else build.random.randint(2, 5)):
        x = build.image_step(x) if family == "image" else build.sequence_step(x)
    if family != "table":
        pooling = (
            k.layers.GlobalAveragePooling2D if family == "image" else k.layers.GlobalMaxPooling1D
        )
        x = build.random.choice([pooling, k.layers.Flatten])()(x)
    for _ in range(build.random.randint(3, 6) if family == "table" else 1):
        x = k.layers.Dropout(0.1)(build.block(k.layers.Dense(build.width() * 2), x))
    model = k.Model(
        first, build.block(k.layers.Dense(6), x, build.random.choice(["softmax", None]))
    )
    randomize(model, seed)
    return model, build.groups


@dataclass
class Damaged:
    data: bytes
    kind: str
    layers: list[str]  # any of which is the right answer


def _constant(model, index):
    """The stored tensor behind an input, and its values, which can be written to."""
    graph = model.subgraphs[0]
    for operator in graph.operators:
        if index in operator.outputs and conversions.op_name(model, operator) == "DEQUANTIZE":
            index = operator.inputs[0]
    tensor = graph.tensors[index]
    data = model.buffers[tensor.buffer].data if index >= 0 else None
    if data is None or sum(t.buffer == tensor.buffer for t in graph.tensors) > 1:
        return None
    if sum(index in operator.inputs for operator in graph.operators) > 1:
        return None
    return np.frombuffer(data, _TYPES[tensor.type]).reshape(tensor.shape)


def _op_of(model, layer):
    """The one op whose kernel has the signs of the layer's. Folding and rounding keep them."""
    kernel = layer.get_weights()[0]
    name = type(layer).__name__
    kernel = (
        kernel if "Depthwise" in name else np.moveaxis(kernel, -2 if "Transpose" in name else -1, 0)
    )
    for operator in model.subgraphs[0].operators:
        if conversions.op_name(model, operator) in _KERNEL_OPS:
            values = _constant(model, operator.inputs[1])
            if (
                values is not None
                and values.size == kernel.size
                and (values.ravel() * kernel.ravel() >= 0).all()
            ):
                return operator
    return None


def _apply(kind, model, operator, draw):
    """False if this op cannot be damaged so."""
    kernel, graph = _constant(model, operator.inputs[1]), model.subgraphs[0]
    bias = _constant(model, operator.inputs[-1]) if len(operator.inputs) > 2 else None
    real, output = kernel.astype(np.float64), graph.tensors[operator.outputs[0]].quantization
    if kind == "activation":
        options, none = operator.builtinOptions, schema.ActivationFunctionType.NONE
        is_changed = (
            output is None or output.scale is None or options.fusedActivationFunction == none
        )
        options.fusedActivationFunction = (
            int(options.fusedActivationFunction == none)
            if is_changed
            else options.fusedActivationFunction
        )
        return is_changed
    if kind == "range":
        if output is None or output.scale is None or not _may_requantize(model, operator):
            return False
        output.scale = output.scale * np.float32(draw.choice([0.15, 30]))
        return _rescale_biases(model, operator)
    if kind == "bias":
        if bias is None or bias.ndim != 1 or not bias.any():
            return False
        bias[:] = bias + draw.normal(0, 5 * np.abs(bias).mean(), bias.shape)
        return True
    step = np.abs(real).max() / 1.5
    changed = {
        "noise": lambda: real + draw.normal(0, draw.uniform(0.2, 1) * real.std(), real.shape),
        "scale": lambda: real * draw.choice([0.3, 0.6, -1]),
        "zeroed": lambda: real * (draw.random(real.shape) < 0.7),
        "coarse": lambda: np.round(real / step) * step,
    }[kind]()
    kernel[:] = np.clip(np.round(changed), -127, 127) if kernel.dtype == np.int8 else changed
    return True


def _users(model, operator):
    return [each for each in model.subgraphs[0].operators if operator.outputs[0] in each.inputs]


def _may_requantize(model, operator):
    """Other ops must have the very scale of their input."""
    users = [conversions.op_name(model, each) for each in _users(model, operator)]
    return bool(users) and set(users) <= {*_KERNEL_OPS, "ADD", "MUL", "LOGISTIC", "TANH"}


def _rescale_biases(model, operator):
    """A bias has the scale of its op's input times that of the kernel."""
    tensors = model.subgraphs[0].tensors
    for user in _users(model, operator):
        name = conversions.op_name(model, user)
        if (
            name in _KERNEL_OPS
            and len(user.inputs) > 2 + (name == "TRANSPOSE_CONV")
            and user.inputs[-1] >= 0
        ):
            if (bias := _constant(model, user.inputs[-1])) is None:
                return False
            noted = tensors[user.inputs[-1]].quantization
            scale = (
                tensors[operator.outputs[0]].quantization.scale
                * tensors[user.inputs[1]].quantization.scale
            )
            bias[:], noted.scale = np.round(bias * noted.scale / scale), scale
    return True


def damaged(data, groups, seed):
    choose, draw = random.Random(seed), np.random.default_rng(seed)
    for _ in range(100):
        model, layer, kind = (
            conversions.unpacked(data),
            choose.choice(list(groups)),
            choose.choice(KINDS),
        )
        operator = _op_of(model, layer)
        if operator is not None and _apply(kind, model, operator, draw):
            if choose.random() < 0.2:
                for tensor in model.subgraphs[0].tensors:
                    tensor.name = None
            return Damaged(conversions.packed(model), kind, groups[layer])
    raise RuntimeError("No op of the model can be damaged.")
