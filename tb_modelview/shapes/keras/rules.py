"""The shape rule of each Keras layer. To add a layer, add its class to a row, or add a row."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import reduce
from typing import Any

from tb_modelview.formats.dtypes import Shape, most_specific
from tb_modelview.model.keras import classes
from tb_modelview.model.keras.classes import in_ranks
from tb_modelview.model.keras.config import as_dtype, as_shape, compute_dtype, field_of
from tb_modelview.shapes.facts import (
    Call,
    Dims,
    Fact,
    Undetermined,
    axis_within,
    broadcast,
    merge_size,
    product,
    replaced,
    require,
)
from tb_modelview.shapes.keras import operations, spatial
from tb_modelview.shapes.keras.calls import Rule, Use, dims_of, signed, use_of, whole

_EQUATION = re.compile(r"(\.\.\.)?([a-zA-Z]+),[a-zA-Z]+->(\.\.\.)?([a-zA-Z]+)")


def _dense(use: Use) -> Dims:
    dims, kernel = use.dims(least=1), use.weights.get("kernel")
    if kernel and kernel.shape and "float" in (kernel.dtype or ""):
        merge_size(dims[-1], kernel.shape[0])
    return (*dims[:-1], use.size("units"))


def _einsum_dense(use: Use) -> Dims:
    """`output_shape` has the last sizes of the output, of which some may be left to the input."""
    match = _EQUATION.fullmatch(str(use.config.get("equation")).replace(" ", ""))
    stated = use.config.get("output_shape")
    tail = as_shape(stated if isinstance(stated, list) else [stated])
    if match is None or tail is None:
        raise Undetermined
    dims = use.dims(least=len(match[2]))
    start = len(dims) - len(match[2])
    sizes = dict(zip(match[2], dims[start:], strict=True))
    found = (*dims[:start], *(sizes.get(letter, -1) for letter in match[4]))
    require(len(tail) <= len(found))
    return most_specific(found, (-1,) * (len(found) - len(tail)) + tail) or ()


def _embedding(use: Use) -> Dims:
    if use.argument(1, "reverse"):
        return (*use.dims(least=1)[:-1], use.size("input_dim"))
    return (*use.dims(), use.size("output_dim"))


def _merged(use: Use) -> Shape:
    """A tensor of a lower rank gets further axes just after its batch."""
    shapes = [dims_of(tensor, 1) for tensor in use.tensors]
    require(shapes)
    rank = max(map(len, shapes))
    widened: list[Shape] = [(s[0], *(1,) * (rank - len(s)), *s[1:]) for s in shapes]
    return reduce(broadcast, widened)


def dot_axes(use: Use) -> list[tuple[Dims, int]]:
    require(len(use.tensors) == 2)
    stated = use.config.get("axes")
    axes = stated if isinstance(stated, list) else [stated] * 2
    require(len(axes) == 2)
    shapes = [dims_of(tensor, 2) for tensor in use.tensors]
    return [(s, axis_within(signed(a), len(s))) for s, a in zip(shapes, axes, strict=True)]


def _dot(use: Use) -> Dims:
    a, b = (replaced(dims, axis) for dims, axis in dot_axes(use))
    return (*a, *b[1:]) if len(a) + len(b) > 2 else (*a, 1)


def _permute(use: Use) -> Dims:
    dims = use.dims(least=1)
    order = use.sizes("dims", len(dims) - 1)
    return (dims[0], *(dims[axis_within(axis, len(dims))] for axis in order))


def cells(use: Use) -> list[Use]:
    if "cell" not in use.config:
        return [use]
    cell = use.inner("cell")
    stacked = field_of(cell.config, "cells", list) or ()
    return [replace(cell, config={"cell": each}).inner("cell") for each in stacked] or [cell]


def _recurrent(use: Use) -> list[Dims]:
    batch, steps, *rest = use.dims(least=3)
    if use.config.get("time_major"):
        batch, steps = steps, batch
    if use.kind.startswith("Conv"):
        states = [spatial.convolution(replace(use, args=[Fact(shape=(batch, *rest))]))] * 2
    else:
        states = [
            (batch, c.size("units")) for c in cells(use) for _ in range(1 + ("LSTM" in c.kind))
        ]
    output = states[-1]
    if use.config.get("return_sequences"):
        lead = (steps, batch) if use.config.get("time_major") else (batch, steps)
        output = (*lead, *output[1:])
    return [output, *states] if use.config.get("return_state") else [output]


def directions(use: Use) -> list[Use]:
    has_own = classes.wrapped(use.config, "backward_layer")
    found = [use.inner("layer"), use.inner("backward_layer" if has_own else "layer")]
    require(all(each.kind in classes.RECURRENT for each in found))
    return found


def _bidirectional(use: Use) -> list[Dims]:
    (forward, *states), (backward, *others) = map(_recurrent, directions(use))
    mode = use.config.get("merge_mode", "concat")
    if mode == "concat":
        forward = (*forward[:-1], forward[-1] + backward[-1])
    return [forward, *([] if mode else [backward]), *states, *others]


def each_step(use: Use) -> Use:
    batch, steps, *rest = use.dims(least=3)
    return use.inner("layer", (product([batch, steps]), *rest))


def _time_distributed(use: Use) -> Dims:
    return (*use.dims(least=3)[:2], *first_shape(each_step(use))[1:])


def attended(use: Use) -> tuple[Dims, Dims]:
    """The query and the value."""
    if use.kind in classes.ATTENTION:
        return dims_of(use.argument(0, "query"), 3), dims_of(use.argument(1, "value"), 3)
    require(len(use.tensors) >= 2)
    return dims_of(use.tensors[0], 2), dims_of(use.tensors[1], 2)


def _attention(use: Use) -> list[Shape]:
    query, value = attended(use)
    if use.kind not in classes.ATTENTION:
        return [(*query[:-1], value[-1]), (*query[:-1], value[-2])]
    stated = use.config.get("output_shape")
    last = (
        query[-1:] if stated is None else as_shape(stated if isinstance(stated, list) else [stated])
    )
    heads = use.size("num_heads" if "num_heads" in use.config else "num_query_heads")
    scores = (query[0], heads, query[1], value[1]) if len(query) == 3 else None
    return [last and (*query[:-1], *last), scores]


def _depth(use: Use) -> int:
    config = use.config
    if bounds := field_of(config, "bin_boundaries", list):
        return len(bounds) + 1
    size = (
        config.get("max_tokens")
        if config.get("pad_to_max_tokens")
        else config.get("vocabulary_size")
    )
    size = size or config.get("num_tokens") or config.get("num_bins")
    return whole(size) if size else -1


def _encoded(use: Use) -> Fact:
    dims, mode = use.dims(), use.config.get("output_mode", "int")
    if mode == "int":
        is_text = use.kind == "StringLookup" and use.config.get("invert")
        return Fact("string" if is_text else _whole_dtype(use), dims)
    keeps_last = mode == "one_hot" and (len(dims) < 2 or dims[-1] != 1)
    dtype = compute_dtype(use.config)
    is_certain = use.kind == "CategoryEncoding"  # the others differ from release to release
    return Fact(dtype if is_certain else None, (*(dims if keeps_last else dims[:-1]), _depth(use)))


def _whole_dtype(use: Use) -> str | None:
    return None if use.kind == "Discretization" else "int64"


def _text(use: Use) -> Fact:
    batch = use.dims(least=1)[0]
    if use.config.get("output_mode") != "int":
        return Fact(None, (batch, _depth(use)))
    if not use.config.get("split"):
        raise Undetermined
    length = use.config.get("output_sequence_length")
    return Fact("int64", (batch, whole(length) if length else -1))


def _lambda(use: Use) -> Fact:
    """Only a shape that its author stated. A function for it is never called."""
    stated = as_shape(use.config.get("output_shape"))
    if stated is None or use.config.get("output_shape_type", "raw") != "raw":
        raise Undetermined
    return Fact(None, (use.dims(least=1)[0], *stated))


_KEEPING_SHAPE = classes.IDLE - {"RandomHeight", "RandomWidth"} | in_ranks("""
    Activation ReLU LeakyReLU PReLU ELU ThresholdedReLU Softmax Masking Rescaling Normalization
    BatchNormalization SyncBatchNormalization LayerNormalization GroupNormalization RMSNormalization
    UnitNormalization AutoContrast Equalization Solarization RandomHeight RandomWidth
    ContrastLimitedAdaptiveHistogramEqualization
""")
_ROWS: list[tuple[frozenset[str], Rule]] = [
    (_KEEPING_SHAPE, lambda use: [tensor.shape for tensor in use.tensors]),
    (in_ranks("Dense TernaryDense"), _dense),
    (in_ranks("EinsumDense"), _einsum_dense),
    (in_ranks("Embedding ReversibleEmbedding"), _embedding),
    (
        in_ranks("Conv{}D DepthwiseConv{}D SeparableConv{}D LocallyConnected{}D"),
        spatial.convolution,
    ),
    (in_ranks("Conv{}DTranspose"), spatial.transposed_convolution),
    (in_ranks("MaxPooling{}D AveragePooling{}D"), spatial.pooling),
    (in_ranks("GlobalMaxPooling{}D GlobalAveragePooling{}D"), spatial.global_pooling),
    (in_ranks("AdaptiveMaxPooling{}D AdaptiveAveragePooling{}D"), spatial.adaptive_pooling),
    (in_ranks("ZeroPadding{}D"), spatial.padding),
    (in_ranks("Cropping{}D"), spatial.cropping),
    (in_ranks("UpSampling{}D"), spatial.upsampling),
    (in_ranks("Resizing CenterCrop RandomCrop"), spatial.to_size),
    (in_ranks("MelSpectrogram"), spatial.mel_spectrogram),
    (in_ranks("STFTSpectrogram"), spatial.stft),
    (in_ranks("Flatten"), lambda use: (use.dims(least=1)[0], product(use.dims()[1:]))),
    (
        in_ranks("Reshape"),
        lambda use: (
            use.dims(least=1)[0],
            *operations.reshaped(product(use.dims()[1:]), use.config.get("target_shape")),
        ),
    ),
    (in_ranks("Permute"), _permute),
    (in_ranks("RepeatVector"), lambda use: (use.dims(rank=2)[0], use.size("n"), use.dims()[1])),
    (classes.MERGING, _merged),
    (
        in_ranks("Concatenate"),
        lambda use: operations.concatenated(use.tensors, use.config.get("axis", -1)),
    ),
    (in_ranks("Dot"), _dot),
    (classes.RECURRENT, _recurrent),
    (in_ranks("Bidirectional"), _bidirectional),
    (in_ranks("TimeDistributed"), _time_distributed),
    (in_ranks("SpectralNormalization"), lambda use: first_shape(use.inner("layer"))),
    (classes.ATTENTION | in_ranks("Attention AdditiveAttention"), _attention),
    (classes.ENCODING, _encoded),
    (in_ranks("TextVectorization"), _text),
    (in_ranks("Lambda"), _lambda),
    *operations.ROWS,
]
_RULES = {kind: rule for kinds, rule in _ROWS for kind in kinds}


def _outputs(use: Use) -> list[Fact]:
    if use.kind not in _RULES:
        raise Undetermined
    found = _RULES[use.kind](use)
    results = found if isinstance(found, list) else [found]
    return [each if isinstance(each, Fact) else Fact(_dtype(use), each) for each in results]


def first_shape(use: Use) -> Dims:
    return dims_of(next(iter(_outputs(use)), None))


def _dtype(use: Use) -> str | None:
    """A layer casts floats to its own type. What only moves values keeps any other type."""
    given = {tensor.dtype for tensor in use.tensors}
    dtype = as_dtype(given.pop()) if len(given) == 1 else None
    if use.kind.endswith("()"):
        return dtype if use.kind in operations.MOVING or "float" in (dtype or "") else None
    is_cast = (
        use.weights
        or "float" in (dtype or "")
        or use.kind in classes.ATTENTION
        or use.kind == "Rescaling"
    )
    if is_cast:
        return compute_dtype(use.config) or compute_dtype(
            (classes.wrapped(use.config, "layer") or ("", {}))[1]
        )
    return (
        dtype if use.kind in ("Flatten", "Reshape", "Permute", "Concatenate", "Identity") else None
    )


def keras_rule(c: Call) -> Any:
    try:
        if use := use_of(c):
            return _outputs(use)
    except Undetermined:
        pass
    # Where the file records what it gives, an open batch there is that of its input.
    batch = (c.inputs[0].shape or (-1,))[0] if c.inputs else -1
    recorded = c.graph.recorded_shapes(c.node)
    return [(batch, *s[1:]) if s and s[0] < 0 and batch == 1 else s for s in recorded]
