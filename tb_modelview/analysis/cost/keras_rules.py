"""Operations per Keras layer: what TensorFlow's ops for it would count, when it is not training."""

from collections.abc import Callable
from dataclasses import replace

from tb_modelview.analysis.cost.rules import elements
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model.keras import classes
from tb_modelview.model.keras.classes import in_ranks
from tb_modelview.model.keras.config import field_of
from tb_modelview.shapes.facts import Call, Dims, Fact, Undetermined, require
from tb_modelview.shapes.keras import operations, rules, spatial
from tb_modelview.shapes.keras.calls import Use, dims_of, use_of

_Rule = Callable[[Use, Dims], int]  # the call, and the shape of its first output
_ACTIVATIONS = {
    "linear": 0,
    **dict.fromkeys(("silu", "swish"), 2),
    **dict.fromkeys(("hard_sigmoid", "mish"), 3),
    **dict.fromkeys(("hard_silu", "hard_swish"), 4),
    **dict.fromkeys(("softmax", "log_softmax", "gelu"), 5),
}
_FOR_A_UNIT = {"LSTM": 17, "GRU": 17, "SimpleRNN": 3}  # its biases, gates and state
_GATES = {"LSTM": 4, "GRU": 3, "SimpleRNN": 1}


def _activation(use: Use) -> int:
    """For each element. A function of its author's is not known."""
    stated = use.config.get("activation") or "linear"
    if not isinstance(stated, str):
        if field_of(stated, "class_name", str) not in classes.BUILT_IN:
            raise Undetermined
        return 1
    return _ACTIVATIONS.get(stated, 1)


def _finish(use: Use, out: Dims) -> int:
    has_bias = any(name.endswith("bias") for name in use.weights)
    return (has_bias + _activation(use)) * elements(out)


def _window(use: Use) -> int:
    return elements(use.sizes("kernel_size", use.rank))


def _channels(use: Use) -> int:
    return elements(spatial.parts(use)[2:])


def _convolution(use: Use, out: Dims) -> int:
    groups = max(use.sizes("groups", 1, 1)[0], 1)
    return 2 * elements(out) * _window(use) * _channels(use) // groups + _finish(use, out)


def _transposed(use: Use, out: Dims) -> int:
    return 2 * elements(use.dims()) * _window(use) * use.size("filters") + _finish(use, out)


def _separable(use: Use, out: Dims) -> int:
    filters = max(use.size("filters"), 1)
    between = elements(out) // filters * _channels(use) * use.size("depth_multiplier")
    return 2 * between * (_window(use) + filters) + _finish(use, out)


def _einsum(use: Use, out: Dims) -> int:
    inputs, _, output = str(use.config.get("equation")).partition("->")
    own = inputs.partition(",")[0].replace("...", "").strip()
    dims = use.dims(least=len(own))
    summed = [
        size
        for letter, size in zip(own, dims[len(dims) - len(own) :], strict=True)
        if letter not in output
    ]
    return 2 * elements(out) * elements(tuple(summed)) + _finish(use, out)


def _recurrent(use: Use, out: Dims) -> int:
    rows, width, count = elements(use.dims(least=3)[:2]), elements(use.dims()[2:]), 0
    for cell in rules.cells(use):
        kind, units = cell.kind.removesuffix("Cell"), cell.size("units")
        require(kind in _GATES)
        count += rows * units * (2 * _GATES[kind] * (width + units) + _FOR_A_UNIT[kind])
        width = units
    return count


def _convolutional_lstm(use: Use, out: Dims) -> int:
    batch, steps, *rest = use.dims(least=3)
    step = replace(use, args=[Fact(shape=(batch, *rest))])
    units = elements((steps, *spatial.convolution(step)))
    return units * (
        8 * _window(use) * (_channels(step) + use.size("filters")) + _FOR_A_UNIT["LSTM"]
    )


def _multi_head(use: Use, out: Dims) -> int:
    query, value = rules.attended(use)
    if use.config.get("attention_axes") not in (None, list(range(1, len(query) - 1))):
        raise Undetermined
    heads = use.size("num_heads" if "num_heads" in use.config else "num_query_heads")
    key_size = use.size("key_dim" if "key_dim" in use.config else "head_dim")
    value_size = use.size("value_dim") if use.config.get("value_dim") else key_size
    queries, values = elements(query[:-1]), elements(value[:-1])
    count = (
        queries * heads * (elements(value[1:-1]) * (2 * key_size + 2 * value_size + 5) + key_size)
    )
    for name, weight in use.weights.items():
        rows = values if name.startswith(("key", "value")) else queries
        count += rows * elements(weight.shape) * (1 if name.endswith("bias") else 2)
    return count


def _attention(use: Use, out: Dims) -> int:
    query, value = rules.attended(use)
    is_additive = use.kind == "AdditiveAttention" or use.config.get("score_mode") == "concat"
    per_pair = (3 if is_additive else 2) * elements(query[-1:]) + 2 * elements(value[-1:]) + 5
    return elements((*query[:-1], value[-2])) * per_pair


def _dot(use: Use, out: Dims) -> int:
    dims, axis = rules.dot_axes(use)[0]
    scaling = sum(3 * elements(t.shape) for t in use.tensors) if use.config.get("normalize") else 0
    return 2 * elements((*out, dims[axis])) + scaling


def _mat_mul(use: Use, out: Dims) -> int:
    is_flipped = use.kwargs.get("transpose_a") or use.kwargs.get("adjoint_a")
    return 2 * elements((*out, dims_of(use.argument(0, "a"), 2)[-2 if is_flipped else -1]))


def _resizing(use: Use, out: Dims) -> int:
    each = {"nearest": 0, "bilinear": 9, "bicubic": 35}.get(
        str(use.config.get("interpolation", "nearest"))
    )
    if each is None:
        raise Undetermined
    return each * elements(out)


def _embedding(use: Use, out: Dims) -> int:
    return 2 * elements(out) * use.size("output_dim") if use.argument(1, "reverse") else 0


def _per_output(times: int) -> _Rule:
    return lambda use, out: times * elements(out)


def _of_inner(use: Use) -> int:
    return _cost(use, rules.first_shape(use))


_ROWS: list[tuple[frozenset[str], _Rule]] = [
    (
        in_ranks("Dense TernaryDense"),
        lambda use, out: 2 * elements((*out, use.dims(least=1)[-1])) + _finish(use, out),
    ),
    (in_ranks("EinsumDense"), _einsum),
    (in_ranks("Conv{}D LocallyConnected{}D"), _convolution),
    (in_ranks("Conv{}DTranspose"), _transposed),
    (
        in_ranks("DepthwiseConv{}D"),
        lambda use, out: 2 * elements(out) * _window(use) + _finish(use, out),
    ),
    (in_ranks("SeparableConv{}D"), _separable),
    (
        in_ranks("MaxPooling{}D AveragePooling{}D"),
        lambda use, out: elements(out) * elements(use.sizes("pool_size", use.rank)),
    ),
    (
        in_ranks(
            """GlobalMaxPooling{}D GlobalAveragePooling{}D AdaptiveMaxPooling{}D
            AdaptiveAveragePooling{}D"""
        )
        | operations.REDUCING - operations.MOVING,
        lambda use, out: elements(use.dims()),
    ),
    (in_ranks("Activation"), lambda use, out: _activation(use) * elements(out)),
    (in_ranks("ReLU LeakyReLU ELU ThresholdedReLU"), _per_output(1)),
    (
        in_ranks("BatchNormalization SyncBatchNormalization Normalization Rescaling Masking"),
        _per_output(2),
    ),
    (in_ranks("UnitNormalization"), _per_output(3)),
    (in_ranks("RMSNormalization"), _per_output(4)),
    (in_ranks("Softmax PReLU") | operations.named("softmax logsoftmax gelu"), _per_output(5)),
    (in_ranks("LayerNormalization GroupNormalization"), _per_output(9)),
    (
        classes.MERGING,
        lambda use, out: (len(use.tensors) - (use.kind != "Average")) * elements(out),
    ),
    (in_ranks("Dot"), _dot),
    (operations.named("matmul"), _mat_mul),
    (in_ranks("RNN SimpleRNN GRU LSTM"), _recurrent),
    (in_ranks("ConvLSTM{}D"), _convolutional_lstm),
    (in_ranks("Bidirectional"), lambda use, out: sum(map(_of_inner, rules.directions(use)))),
    (in_ranks("TimeDistributed"), lambda use, out: _of_inner(rules.each_step(use))),
    (in_ranks("SpectralNormalization"), lambda use, out: _of_inner(use.inner("layer"))),
    (classes.ATTENTION, _multi_head),
    (in_ranks("Attention AdditiveAttention"), _attention),
    (in_ranks("Resizing UpSampling{}D"), _resizing),
    (in_ranks("Embedding ReversibleEmbedding"), _embedding),
]
_RULES = dict.fromkeys(operations.UNARY | operations.BINARY | operations.COMPARING, _per_output(1))
_RULES |= {kind: rule for kinds, rule in _ROWS for kind in kinds}
_FREE = classes.IDLE.union(classes.ENCODING, operations.MOVING) | in_ranks("""
    Flatten Reshape Permute RepeatVector Concatenate ZeroPadding{}D Cropping{}D CenterCrop
    RandomCrop TextVectorization
""")


def _cost(use: Use, out: Shape) -> int:
    if use.kind in _FREE:
        return 0
    if use.kind not in _RULES or out is None:
        raise Undetermined
    return _RULES[use.kind](use, out)


def keras_cost(c: Call, out: Shape) -> int:
    use = use_of(c)
    if use is None:
        raise Undetermined
    return _cost(use, out)
