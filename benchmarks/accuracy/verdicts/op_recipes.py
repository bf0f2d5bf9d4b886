"""Steps for generated models. Each takes a tensor and a `Choices`, and may refuse the tensor."""

from functools import partial

import numpy as np
import tensorflow as tf

_UNARY = """
    abs negative sign square sqrt rsqrt exp expm1 log log1p sin cos tan asin acos atan sinh cosh
    tanh asinh acosh atanh sigmoid softplus softsign log_sigmoid erf erfc erfinv lgamma digamma
    floor ceil round rint reciprocal reciprocal_no_nan is_nan is_inf is_finite logical_not real imag
    conj angle l2_normalize zero_fraction bessel_i0e
"""
_ACTIVATIONS = "relu relu6 elu selu silu leaky_relu softmax log_softmax gelu crelu l2_loss"
_BINARY = """
    add subtract multiply divide floordiv floormod pow maximum minimum squared_difference atan2
    divide_no_nan multiply_no_nan xlogy xdivy equal not_equal less less_equal greater greater_equal
    logical_and logical_or logical_xor
"""
_REDUCTIONS = "sum mean max min prod all any logsumexp std variance euclidean_norm"
_DTYPES = "float32 float32 float16 float64 int8 int16 int32 int64 uint8 uint32 bool complex64"


def _unary(function, x, g):
    return function(x)


def _binary(function, x, g):
    return function(x, g.operand(x))


def _reduce(function, x, g):
    return function(x, axis=g.pick(None, g.axis(x), g.axis(x), -1), keepdims=g.pick(True, False))


def _strides(g):
    return g.pick(1, 1, 2)


def _padding(g):
    return g.pick("SAME", "VALID")


def _filter(x, g, rank, out=4):
    return g.weight([g.pick(1, 2, 3)] * rank + [x.shape[-1], out], x.dtype)


def _conv2d(x, g):
    strides, dilations = g.pick((1, 1), (2, 1), (1, 2))
    padding = g.pick("SAME", "VALID", [[0, 0], [1, 2], [1, 1], [0, 0]])
    kernel = _filter(x, g, 2)
    if g.pick(True, False, False, False):
        kernel = kernel * tf.reduce_max(x)
    return tf.nn.conv2d(x, kernel, strides, padding, dilations=dilations)


def _grouped_conv(x, g):
    return tf.nn.conv2d(x, g.weight([3, 3, x.shape[-1] // 2, 4], x.dtype), 1, "SAME")


def _transposed_conv(x, g):
    shape = [tf.shape(x)[0], *(size * 2 for size in x.shape[1:-1]), 2]
    kernel = g.weight([3] * (x.shape.rank - 2) + [2, x.shape[-1]], x.dtype)
    return (tf.nn.conv2d_transpose if x.shape.rank == 4 else tf.nn.conv3d_transpose)(
        x, kernel, shape, 2, "SAME"
    )


def _batch_norm(x, g):
    scale, offset, mean, variance = (g.weight([x.shape[-1]], tf.float32) for _ in range(4))
    fused = tf.compat.v1.nn.fused_batch_norm
    if g.pick(True, False, False):
        return fused(x, scale, offset)[0]
    return fused(x, scale, offset, mean, variance, is_training=False)[0]


def _paddings(x):
    return [[0, 0]] * (x.shape.rank - 1) + [[1, 2]]


def _indices(x, g, most):
    """That depend on the data."""
    return tf.cast(tf.argmax(tf.cast(x, tf.float32), -1) % most, g.pick(tf.int32, tf.int64))


def _loop(x, g):
    most = g.pick(3, tf.shape(x)[-1])
    return tf.while_loop(lambda i, y: i < most, lambda i, y: (i + 1, y + x), (0, x))[1]


def _positive(x):
    return tf.reduce_sum(tf.cast(x, tf.float32)) > 0


def _boxes(x):
    return tf.reshape(x, [-1, 4])


def _suppressed(x, g):
    boxes = _boxes(x)
    if g.pick(True, False):
        return tf.image.non_max_suppression(boxes, boxes[:, 0], 3)
    return tf.image.non_max_suppression_with_scores(boxes, boxes[:, 0], 3, soft_nms_sigma=0.5)[1]


def _segments(x, g):
    rows = tf.reshape(x, [-1, x.shape[-1]])
    ids = tf.range(tf.shape(rows)[0]) // 2
    kind = g.pick("sum", "mean", "max", "min", "prod")
    if g.pick(True, False):
        return getattr(tf.math, f"segment_{kind}")(rows, ids)
    return getattr(tf.math, f"unsorted_segment_{kind}")(rows, ids % 2, 2)


def _scattered(x, g):
    update = g.pick(tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add, tf.tensor_scatter_nd_max)
    return update(x, [[0]], x[:1])


def _square(x):
    rows = tf.reshape(x, [-1, x.shape[-1]])
    return tf.matmul(rows, rows, transpose_a=True) + tf.eye(x.shape[-1], dtype=x.dtype)


def _checked(x, g):
    with tf.control_dependencies([tf.debugging.assert_less(tf.size(x), 10**6)]):
        return tf.identity(x)


def _looked_up(x, g):
    if x.dtype == tf.string:
        return g.table(["1", "2"], np.int64([1, 2]), -1).lookup(x)
    values, default = g.pick((["a", "b"], "?"), (np.int64([3, 4]), -1), (np.float32([3, 4]), 0))
    return g.table(np.int64([0, 1]), values, default).lookup(tf.cast(x, tf.int64))


def _counted(x, g):
    return x + g.variable([], x.dtype).assign_add(tf.ones([], x.dtype))


_RESIZES = ("bilinear", "nearest", "nearest", "bilinear", "bicubic", "area", "lanczos3")
_EQUATIONS = {2: "ab,bc->ac", 3: "abc,cd->abd", 4: "abcd,de->abce", 5: "...d,de->...e"}

RECIPES = {
    **{name: partial(_unary, getattr(tf.math, name)) for name in _UNARY.split()},
    **{name: partial(_unary, getattr(tf.nn, name)) for name in _ACTIVATIONS.split()},
    **{name: partial(_binary, getattr(tf.math, name)) for name in _BINARY.split()},
    **{name: partial(_reduce, getattr(tf.math, f"reduce_{name}")) for name in _REDUCTIONS.split()},
    "gelu_approximate": lambda x, g: tf.nn.gelu(x, approximate=True),
    "bitwise": lambda x, g: g.pick(
        tf.bitwise.bitwise_and,
        tf.bitwise.bitwise_xor,
        tf.bitwise.left_shift,
        tf.bitwise.right_shift,
    )(x, g.operand(x)),
    "truncated": lambda x, g: g.pick(tf.truncatediv, tf.truncatemod)(x, g.operand(x)),
    "add_n": lambda x, g: tf.add_n([x, x * x, tf.identity(x)]),
    "cast": lambda x, g: tf.cast(x, g.pick(*_DTYPES.split())),
    "bitcast": lambda x, g: tf.bitcast(x, g.pick(tf.int32, tf.uint8, tf.uint32)),
    "clip": lambda x, g: tf.clip_by_value(x, tf.zeros([], x.dtype), tf.ones([], x.dtype)),
    "clip_by_norm": lambda x, g: tf.clip_by_norm(x, 1.0),
    "norm": lambda x, g: tf.norm(x, g.pick(1, 2), axis=-1),
    "moments": lambda x, g: tf.nn.moments(x, [g.axis(x)])[1],
    "count_nonzero": lambda x, g: tf.math.count_nonzero(x, -1),
    "extreme": lambda x, g: g.pick(tf.argmax, tf.argmin)(x, g.axis(x), g.pick(tf.int32, tf.int64)),
    "cumulative": lambda x, g: g.pick(tf.cumsum, tf.cumsum, tf.math.cumprod)(
        x, g.axis(x), g.pick(True, False), g.pick(True, False)
    ),
    "top_k": lambda x, g: tf.math.top_k(x, 2)[g.pick(0, 1)],
    "sort": lambda x, g: g.pick(tf.sort, tf.argsort)(x, g.axis(x)),
    "unique": lambda x, g: g.pick(tf.unique, tf.unique_with_counts)(tf.reshape(x, [-1]))[0],
    "searchsorted": lambda x, g: tf.searchsorted(x, x, g.pick("left", "right")),
    "bincount": lambda x, g: tf.math.bincount(tf.cast(x, tf.int32)),
    "bucketize": lambda x, g: tf.raw_ops.Bucketize(input=x, boundaries=[0.2, 0.6]),
    "segments": _segments,
    "matmul": lambda x, g: x @ g.weight([x.shape[-1], 4], x.dtype),
    "matmul_self": lambda x, g: tf.matmul(x, x, **{g.pick("transpose_a", "adjoint_b"): True}),
    "tensordot": lambda x, g: tf.tensordot(x, g.weight([x.shape[-1], 4], x.dtype), 1),
    "einsum": lambda x, g: tf.einsum(
        _EQUATIONS[x.shape.rank], x, g.weight([x.shape[-1], 4], x.dtype)
    ),
    "einsum_self": lambda x, g: tf.einsum(
        g.pick("...ab,...cb->...ac", "abc,adc->abd", "abcd,aecd->acbe", "ab,ab->a"), x, x
    ),
    "einsum_one": lambda x, g: tf.einsum(g.pick("...ab->...ba", "...a->..."), x),
    "bias_add": lambda x, g: tf.nn.bias_add(x, g.weight([x.shape[-1]], x.dtype)),
    "linear_algebra": lambda x, g: g.pick(
        tf.linalg.inv, tf.linalg.det, tf.linalg.cholesky, tf.linalg.trace, tf.linalg.diag_part
    )(_square(x)),
    "band_part": lambda x, g: tf.linalg.band_part(x, -1, 0),
    "diag": lambda x, g: tf.linalg.diag(x),
    "set_diag": lambda x, g: tf.linalg.set_diag(_square(x), tf.zeros([x.shape[-1]], x.dtype)),
    "conv1d": lambda x, g: tf.nn.conv1d(x, _filter(x, g, 1), _strides(g), _padding(g)),
    "conv2d": _conv2d,
    "conv2d_again": _conv2d,
    "conv3d": lambda x, g: tf.nn.conv3d(x, _filter(x, g, 3), [1] * 5, _padding(g)),
    "grouped_conv": _grouped_conv,
    "transposed_conv": _transposed_conv,
    "atrous_conv": lambda x, g: tf.nn.atrous_conv2d(x, _filter(x, g, 2), 2, "SAME"),
    "depthwise": lambda x, g: tf.nn.depthwise_conv2d(
        x, _filter(x, g, 2, g.pick(1, 2)), [1] * 4, _padding(g), dilations=g.pick(None, [2, 2])
    ),
    "dilation": lambda x, g: tf.nn.dilation2d(
        x, g.weight([2, 2, x.shape[-1]], x.dtype), [1] * 4, "SAME", "NHWC", [1] * 4
    ),
    "pool": lambda x, g: g.pick(tf.nn.max_pool, tf.nn.avg_pool)(x, 2, _strides(g), _padding(g)),
    "channel_pool": lambda x, g: tf.nn.max_pool2d(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
    "pool_with_argmax": lambda x, g: tf.nn.max_pool_with_argmax(x, 2, 2, "SAME")[g.pick(0, 1)],
    "batch_norm": _batch_norm,
    "local_norm": lambda x, g: tf.nn.local_response_normalization(x),
    "dropout": lambda x, g: tf.nn.dropout(x, 0.5),
    "cross_entropy": lambda x, g: g.pick(
        tf.nn.softmax_cross_entropy_with_logits, tf.nn.sigmoid_cross_entropy_with_logits
    )(labels=tf.ones_like(x), logits=x),
    "space_to_depth": lambda x, g: g.pick(tf.nn.space_to_depth, tf.nn.depth_to_space)(x, 2),
    "space_to_batch": lambda x, g: tf.space_to_batch(
        x, [2] * (x.shape.rank - 2), [[0, 0]] * (x.shape.rank - 2)
    ),
    "batch_to_space": lambda x, g: tf.batch_to_space(tf.concat([x, x], 0), [2], [[0, 0]]),
    "resize": lambda x, g: tf.image.resize(x, [8, 12], g.pick(*_RESIZES)),
    "resize_aligned": lambda x, g: tf.compat.v1.image.resize_bilinear(
        x, tf.shape(x)[1:3] * 2, True
    ),
    "patches": lambda x, g: tf.image.extract_patches(x, [1, 2, 2, 1], [1] * 4, [1] * 4, "VALID"),
    "crop_and_resize": lambda x, g: tf.image.crop_and_resize(x, [[0, 0, 1.0, 1]], [0], [4, 4]),
    "flip": lambda x, g: g.pick(tf.image.flip_left_right, tf.image.rot90)(x),
    "standardize": lambda x, g: tf.image.per_image_standardization(x),
    "colors": lambda x, g: g.pick(tf.image.rgb_to_grayscale, tf.image.rgb_to_hsv)(x[..., :3]),
    "contrast": lambda x, g: g.pick(tf.image.adjust_contrast, tf.image.adjust_brightness)(x, 0.5),
    "crop_or_pad": lambda x, g: tf.image.resize_with_crop_or_pad(x, 4, 10),
    "suppress": _suppressed,
    "reshape": lambda x, g: tf.reshape(x, g.pick([-1, x.shape[-1]], [tf.shape(x)[0], -1])),
    "transpose": lambda x, g: tf.transpose(x, g.permutation(x)),
    "expand": lambda x, g: tf.expand_dims(x, g.axis(x)),
    "squeeze": lambda x, g: tf.squeeze(x[..., :1], -1),
    "concat": lambda x, g: tf.concat([x, x], g.axis(x)),
    "stack": lambda x, g: tf.stack([x, x], g.axis(x)),
    "unstack": lambda x, g: tf.unstack(x, axis=-1)[1],
    "split": lambda x, g: tf.split(x, g.pick(2, [1, -1]), -1)[1],
    "tile": lambda x, g: tf.tile(x, [1] * (x.shape.rank - 1) + [2]),
    "repeat": lambda x, g: tf.repeat(x, 2, g.axis(x)),
    "broadcast": lambda x, g: tf.broadcast_to(x, tf.concat([[2], tf.shape(x)], 0)),
    "pad": lambda x, g: tf.pad(x, _paddings(x), g.pick("CONSTANT", "REFLECT", "SYMMETRIC")),
    "pad_with": lambda x, g: tf.pad(x, _paddings(x), constant_values=g.constant([], x.dtype)),
    "slice": lambda x, g: tf.slice(x, [0] * x.shape.rank, [-1] * (x.shape.rank - 1) + [2]),
    "index": lambda x, g: x[
        g.pick(np.s_[..., ::2], np.s_[:, 1], np.s_[..., None], np.s_[:, None, 1:], np.s_[::-1], 0)
    ],
    "reverse": lambda x, g: tf.reverse(x, g.pick([-1], [0], [0, -1])),
    "reverse_sequence": lambda x, g: tf.reverse_sequence(x, tf.fill(tf.shape(x)[:1], 2), 1),
    "roll": lambda x, g: tf.roll(x, 1, g.axis(x)),
    "gather": lambda x, g: tf.gather(x, [1, 0], axis=-1),
    "gather_rows": lambda x, g: tf.gather(x, _indices(x, g, 2), axis=-1, batch_dims=1),
    "gather_nd": lambda x, g: tf.gather_nd(x, [[0, 1]]),
    "embedding": lambda x, g: tf.gather(g.weight([4, 4], tf.float32), _indices(x, g, 4)),
    "labels": lambda x, g: tf.gather(["no", "yes"], _indices(x, g, 2)),
    "one_hot": lambda x, g: tf.one_hot(_indices(x, g, 4), 4, dtype=g.pick(tf.float32, tf.int32)),
    "scatter": lambda x, g: tf.scatter_nd([[1]], x[:1], [4, *x.shape[1:]]),
    "scatter_into": _scattered,
    "select": lambda x, g: tf.where(tf.equal(x, g.operand(x)), x, g.operand(x)),
    "where": lambda x, g: tf.where(g.pick(x, tf.equal(x, x))),
    "mask": lambda x, g: tf.boolean_mask(x, tf.equal(x, g.operand(x))),
    "sequence_mask": lambda x, g: tf.sequence_mask(_indices(x, g, 4), g.pick(None, 4)),
    "partition": lambda x, g: tf.dynamic_partition(x, tf.cast(_indices(x, g, 2), tf.int32), 2)[0],
    "sparse": lambda x, g: tf.sparse.to_dense(tf.sparse.from_dense(x)),
    "ragged": lambda x, g: tf.RaggedTensor.from_tensor(x).to_tensor(),
    "like": lambda x, g: g.pick(tf.zeros_like, tf.ones_like)(x) + x,
    "fill": lambda x, g: tf.fill(tf.shape(x), tf.reshape(x, [-1])[0]),
    "measure": lambda x, g: g.pick(tf.shape, tf.size, tf.rank)(x),
    "range": lambda x, g: tf.range(tf.reduce_max(x)),
    "linspace": lambda x, g: tf.linspace(tf.reduce_min(x), tf.reduce_max(x), 4),
    "noise": lambda x, g: (
        x
        + g.pick(tf.random.normal, tf.random.uniform, tf.random.truncated_normal)(
            tf.shape(x), dtype=x.dtype
        )
    ),
    "seeded_noise": lambda x, g: x + tf.random.stateless_uniform(tf.shape(x), [1, 2]),
    "sample": lambda x, g: tf.random.categorical(x, 2),
    "shuffle": lambda x, g: tf.random.shuffle(x),
    "fake_quant": lambda x, g: tf.quantization.fake_quant_with_min_max_vars(x, -1.0, 1.0),
    "fake_quant_args": lambda x, g: tf.quantization.fake_quant_with_min_max_args(x),
    "quantize_and_back": lambda x, g: tf.quantization.quantize_and_dequantize_v2(x, -1.0, 1.0),
    "rfft": lambda x, g: g.pick(tf.identity, tf.abs)(g.pick(tf.signal.rfft, tf.signal.rfft2d)(x)),
    "fft": lambda x, g: tf.abs(tf.signal.fft(tf.cast(x, tf.complex64))),
    "stft": lambda x, g: tf.abs(tf.signal.stft(x, 4, 2)),
    "complex": lambda x, g: tf.complex(x, x),
    "cond": lambda x, g: tf.cond(_positive(x), lambda: x + x, lambda: x),
    "case": lambda x, g: tf.switch_case(tf.cast(_positive(x), tf.int32), [lambda: x, lambda: -x]),
    "loop": _loop,
    "map": lambda x, g: tf.map_fn(lambda row: row + row, x),
    "scan": lambda x, g: tf.scan(lambda total, row: total + row, x),
    "call": lambda x, g: tf.function(lambda y: y * y, autograph=False)(x),
    "guards": lambda x, g: g.pick(
        tf.stop_gradient,
        lambda y: tf.debugging.check_numerics(y, "odd"),
        lambda y: tf.ensure_shape(y, y.shape),
    )(x),
    "checked": _checked,
    "lookup": _looked_up,
    "vocabulary": lambda x, g: g.vocabulary().lookup(x),
    "counter": _counted,
    "to_text": lambda x, g: tf.strings.as_string(x),
    "text": lambda x, g: g.pick(
        tf.strings.lower, tf.strings.length, tf.strings.to_number, tf.strings.strip
    )(x),
    "hash": lambda x, g: tf.strings.to_hash_bucket_fast(x, 8),
    "join": lambda x, g: g.pick(tf.strings.join, tf.add_n)([x, x]),
    "words": lambda x, g: tf.strings.split(x).to_tensor(),
    "replace": lambda x, g: tf.strings.regex_replace(x, "1", "2"),
}
