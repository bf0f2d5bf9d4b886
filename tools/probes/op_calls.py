"""Runs inside TensorFlow; finds arguments with which an op can stand alone in a graph."""

import itertools
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library


class Fed(NamedTuple):
    """An argument that is an input of the graph. Any other is a constant or an attribute."""

    shape: tuple


IMAGE, VOLUME, MATRIX = Fed((2, 4, 4, 4)), Fed((2, 4, 4, 4, 4)), Fed((4, 4))
VECTOR, SCALAR, SEED = Fed((4,)), Fed(()), Fed((2,))
_ONES = [1] * 4
_DIAGONAL = {"k": 0, "padding_value": 0}

# The ops that the search below does not get right, for a first input of a given shape.
_BY_SHAPE = {
    "Transpose": lambda s: {"x": Fed(s), "perm": [*range(len(s))][::-1]},
    "Tile": lambda s: {"input": Fed(s), "multiples": [2] * len(s)},
    "Slice": lambda s: {"input": Fed(s), "begin": [1] * len(s), "size": [1] * len(s)},
    "StridedSlice": lambda s: {
        "input": Fed(s),
        "begin": [0] * len(s),
        "end": [3] * len(s),
        "strides": [2] * len(s),
    },
    "Pad": lambda s: {"input": Fed(s), "paddings": [[1, 1]] * len(s)},
    "PadV2": lambda s: {**_BY_SHAPE["Pad"](s), "constant_values": SCALAR},
    "MirrorPad": lambda s: {**_BY_SHAPE["Pad"](s), "mode": "REFLECT"},
    "BroadcastTo": lambda s: {"input": Fed(s), "shape": [2, *s]},
    "SplitV": lambda s: {"value": Fed(s), "size_splits": [1, 3], "split_dim": -1, "num_split": 2},
    "ReverseV2": lambda s: {"tensor": Fed(s), "axis": [-1]},
    "Squeeze": lambda s: {"input": Fed((*s[:-1], 1)), "squeeze_dims": [-1]},
    "Reshape": lambda s: {"tensor": Fed(s), "shape": [-1, 2]},
    "Unpack": lambda s: {"value": Fed(s), "num": 4, "axis": -1},
    "Cast": lambda s: {"x": Fed(s), "DstT": tf.int16},
    "Bitcast": lambda s: {"input": Fed(s), "type": tf.uint8},
    "GatherV2": lambda s: {"params": Fed(s), "indices": VECTOR, "axis": 0},
    "BiasAdd": lambda s: {"value": Fed(s), "bias": VECTOR},
    "MatrixBandPart": lambda s: {"input": Fed(s), "num_lower": -1, "num_upper": 0},
    "FakeQuantWithMinMaxVars": lambda s: {"inputs": Fed(s), "min": -1, "max": 1},
    "QuantizeAndDequantizeV4": lambda s: {
        "input": Fed(s),
        "input_min": -1,
        "input_max": 1,
        "range_given": True,
    },
    "Roll": lambda s: {"input": Fed(s), "shift": 1, "axis": 1},
    "Where": lambda s: {"input": Fed(s)},
}
_BY_HAND = {
    "BatchToSpaceND": {"input": Fed((4, 4, 4, 4)), "block_shape": [2, 2], "crops": [[0, 0]] * 2},
    "BatchToSpace": {"input": Fed((4, 4, 4, 4)), "crops": [[0, 0]] * 2, "block_size": 2},
    "SpaceToBatch": {"input": IMAGE, "paddings": [[0, 0]] * 2, "block_size": 2},
    "DepthToSpace": {"input": IMAGE, "block_size": 2},
    "Conv3DBackpropInputV2": {
        "input_sizes": VOLUME.shape,
        "filter": Fed((1, 1, 1, 4, 4)),
        "out_backprop": VOLUME,
        "strides": [1] * 5,
        "padding": "SAME",
    },
    "Dilation2D": {
        "input": IMAGE,
        "filter": Fed((2, 2, 4)),
        "strides": _ONES,
        "rates": _ONES,
        "padding": "SAME",
    },
    "MaxPoolV2": {"input": IMAGE, "ksize": [1, 2, 2, 1], "strides": _ONES, "padding": "SAME"},
    "CropAndResize": {"image": IMAGE, "boxes": MATRIX, "box_ind": VECTOR, "crop_size": [2, 2]},
    "CombinedNonMaxSuppression": {
        "boxes": Fed((1, 4, 1, 4)),
        "scores": Fed((1, 4, 2)),
        "max_output_size_per_class": 2,
        "max_total_size": 2,
        "iou_threshold": 0.5,
        "score_threshold": 0,
    },
    "DynamicPartition": {"data": MATRIX, "partitions": VECTOR, "num_partitions": 2},
    "DynamicStitch": {"indices": [[0, 1, 2, 3], [4, 5, 6, 7]], "data": MATRIX},
    "FakeQuantWithMinMaxVarsPerChannel": {"inputs": MATRIX, "min": [-1] * 4, "max": _ONES},
    "RGBToHSV": {"images": Fed((4, 4, 3))},
    "HSVToRGB": {"images": Fed((4, 4, 3))},
    "InTopKV2": {"predictions": MATRIX, "targets": VECTOR, "k": 2},
    "MatrixSetDiag": {"input": MATRIX, "diagonal": VECTOR},
    "MatrixSetDiagV2": {"input": MATRIX, "diagonal": VECTOR, "k": 0},
    "MatrixSetDiagV3": {"input": MATRIX, "diagonal": VECTOR, "k": 0},
    "MatrixDiagV2": {"diagonal": MATRIX, "num_rows": -1, "num_cols": -1, **_DIAGONAL},
    "MatrixDiagV3": {"diagonal": MATRIX, "num_rows": -1, "num_cols": -1, **_DIAGONAL},
    "MatrixDiagPartV3": {"input": MATRIX, **_DIAGONAL},
    "SparseSoftmaxCrossEntropyWithLogits": {"features": MATRIX, "labels": VECTOR},
    "SparseTensorDenseMatMul": {
        "a_indices": Fed((4, 2)),
        "a_values": VECTOR,
        "a_shape": [4, 4],
        "b": MATRIX,
    },
    "SparseFillEmptyRows": {
        "indices": Fed((4, 2)),
        "values": VECTOR,
        "dense_shape": SEED,
        "default_value": SCALAR,
    },
    "SparseReshape": {"input_indices": Fed((4, 2)), "input_shape": SEED, "new_shape": SEED},
    "SparseReorder": {"input_indices": Fed((4, 2)), "input_values": VECTOR, "input_shape": SEED},
    "StatelessRandomGetKeyCounter": {"seed": SEED},
    "StatelessRandomUniform": {"shape": SEED, "seed": SEED},
    "StatelessRandomNormal": {"shape": SEED, "seed": SEED},
    "StatelessMultinomial": {"logits": MATRIX, "num_samples": 2, "seed": SEED},
    **{
        name: {"shape": SEED, "key": Fed((1,)), "counter": SEED, "alg": 1}
        for name in (
            "StatelessRandomUniformV2",
            "StatelessRandomNormalV2",
            "StatelessTruncatedNormalV2",
        )
    },
    "RandomUniformInt": {"shape": SEED, "minval": SCALAR, "maxval": SCALAR},
    "StaticRegexReplace": {"input": VECTOR, "pattern": "a", "rewrite": "b"},
    "StaticRegexFullMatch": {"input": VECTOR, "pattern": "a"},
    "StringToHashBucketStrong": {"input": VECTOR, "num_buckets": 2, "key": [1, 2]},
    "DecodeRaw": {"bytes": VECTOR, "out_type": tf.uint8},
    "UnicodeDecode": {"input": VECTOR, "input_encoding": "UTF-8"},
    "AudioSpectrogram": {"input": Fed((16, 1)), "window_size": 4, "stride": 2},
    "Mfcc": {"spectrogram": Fed((1, 4, 4)), "sample_rate": SCALAR},
    "BatchMatMulV3": {"x": IMAGE, "y": IMAGE, "Tout": tf.float32},
    "CTCGreedyDecoder": {"inputs": Fed((4, 4, 4)), "sequence_length": VECTOR},
    "CTCBeamSearchDecoder": {
        "inputs": Fed((4, 4, 4)),
        "sequence_length": VECTOR,
        "beam_width": 2,
        "top_paths": 1,
    },
    "Cross": {"a": Fed((4, 3)), "b": Fed((4, 3))},
    "DenseToDenseSetOperation": {"set1": MATRIX, "set2": MATRIX, "set_operation": "a-b"},
    "EncodeJpeg": {"image": Fed((4, 4, 3))},
    "ExtractGlimpseV2": {"input": IMAGE, "size": [2, 2], "offsets": Fed((2, 2))},
    "FractionalAvgPool": {"value": IMAGE, "pooling_ratio": [1, 1.5, 1.5, 1]},
    "FractionalMaxPool": {"value": IMAGE, "pooling_ratio": [1, 1.5, 1.5, 1]},
    "HistogramFixedWidth": {"values": VECTOR, "value_range": [0, 1], "nbins": 4},
    "InTopK": {"predictions": MATRIX, "targets": VECTOR, "k": 2},
    "ImageProjectiveTransformV2": {
        "images": IMAGE,
        "transforms": Fed((2, 8)),
        "output_shape": [4, 4],
        "interpolation": "NEAREST",
    },
    "RaggedGather": {
        "params_nested_splits": VECTOR,
        "params_dense_values": VECTOR,
        "indices": VECTOR,
        "OUTPUT_RAGGED_RANK": 2,
    },
    "RaggedTensorToTensor": {
        "shape": -1,
        "values": VECTOR,
        "default_value": SCALAR,
        "row_partition_tensors": VECTOR,
        "row_partition_types": ["ROW_SPLITS"] * 2,
    },
    "SampleDistortedBoundingBoxV2": {
        "image_size": Fed((3,)),
        "bounding_boxes": Fed((1, 1, 4)),
        "min_object_covered": 0.1,
    },
    "SparseConcat": {"indices": Fed((4, 2)), "values": VECTOR, "shapes": SEED, "concat_dim": 0},
    "SparseSoftmax": {"sp_indices": Fed((4, 2)), "sp_values": VECTOR, "sp_shape": SEED},
    "StatelessRandomUniformIntV2": {
        "shape": SEED,
        "key": Fed((1,)),
        "counter": SEED,
        "alg": 1,
        "minval": SCALAR,
        "maxval": SCALAR,
    },
    "StringNGrams": {
        "data": VECTOR,
        "data_splits": VECTOR,
        "separator": " ",
        "ngram_widths": [2],
        "left_pad": "",
        "right_pad": "",
        "pad_width": 0,
        "preserve_short_sequences": False,
    },
    "UnicodeDecodeWithOffsets": {"input": VECTOR, "input_encoding": "UTF-8"},
    "UnicodeEncode": {"input_values": VECTOR, "input_splits": VECTOR, "output_encoding": "UTF-8"},
    "UnicodeTranscode": {"input": VECTOR, "input_encoding": "UTF-8", "output_encoding": "UTF-8"},
    "Reverse": {"tensor": MATRIX, "dims": [True, False]},
    "Range": {"start": SCALAR, "limit": SCALAR, "delta": SCALAR},
    "ImageProjectiveTransformV3": {
        "images": IMAGE,
        "transforms": Fed((2, 8)),
        "output_shape": [4, 4],
        "fill_value": 0,
        "interpolation": "NEAREST",
    },
}

_SHAPES = ((2, 4, 4, 4), (4, 4), (4,), (), (2, 4, 4, 4, 4))
# Arguments that real graphs give as constants, with values to try.
_CONSTANTS = {
    **dict.fromkeys(
        ("axis", "dimension", "split_dim", "concat_dim", "reduction_indices", "dim"), (1, 0, [0])
    ),
    **dict.fromkeys(("k", "depth", "num_segments", "max_output_size", "num_samples", "num"), (2,)),
    **dict.fromkeys(("shape", "dims", "output_shape", "multiples", "size"), ([4, 4], [2, 2], 4)),
    "perm": ([1, 0],),
    "begin": ([0, 0],),
    "end": ([2, 2],),
    "strides": ([1, 1],),
    "block_shape": ([2, 2],),
    "input_sizes": ([2, 4, 4, 4],),
    "fft_length": ([4], [4, 4], [4, 4, 4]),
    **dict.fromkeys(("paddings", "crops"), ([[0, 0], [1, 1]], [[1, 1], [1, 1]])),
}
# Arguments whose shape is not that of the first one.
_ARGUMENT_SHAPES = {
    "filter": ((1, 1, 4, 4), (1, 1, 1, 4, 4)),
    **dict.fromkeys(("bias", "scale", "offset", "mean", "variance"), ((4,),)),
    **dict.fromkeys(("on_value", "off_value", "default_value", "constant_values"), ((),)),
    **dict.fromkeys(("min", "max", "iou_threshold", "score_threshold", "soft_nms_sigma"), ((),)),
    **dict.fromkeys(("indices", "sparse_indices"), ((4, 2), (4,))),
    **dict.fromkeys(("segment_ids", "scores", "seq_lengths", "sparse_values"), ((4,),)),
    "updates": ((4,),),
}
_ATTRIBUTES = {
    **dict.fromkeys(("strides", "rates"), (_ONES, [1] * 5)),
    **dict.fromkeys(("ksize", "ksizes"), ([1, 2, 2, 1], [1, 2, 2, 2, 1])),
    **dict.fromkeys(("num_split", "block_size", "num_buckets"), (2,)),
    "num": (4,),
    "padding": ("SAME",),
    "mode": ("REFLECT",),
    "equation": ("ab,bc->ac",),
    "boundaries": ([0.0, 1.0],),
    "seq_dim": (1,),
    "is_training": (False,),
    "message": ("",),
    "shape": ([None, 4],),
    "dtype": (tf.float32,),
}


def type_attributes(op):
    """Those of its inputs come first, and of them the one that it computes with."""
    used = {arg.type_attr for arg in op.input_arg}
    indexing = ("Tindices", "Tidx", "TI", "Tlen", "Tshape")
    attrs = [attr for attr in op.attr if attr.type == "type"]
    return sorted(attrs, key=lambda attr: (attr.name not in used, attr.name in indexing))


def _dtype(op, arg, types):
    if not arg.type_attr:
        return tf.as_dtype(arg.type)
    if arg.type_attr in types:
        return tf.as_dtype(types[arg.type_attr])
    attr = next(attr for attr in op.attr if attr.name == arg.type_attr)
    allowed = attr.allowed_values.list.type
    if attr.default_value.type and attr.name != "Tlen":  # whose default no Python code leaves
        return tf.as_dtype(attr.default_value.type)
    is_index = tf.int32.as_datatype_enum in allowed and tf.float32.as_datatype_enum not in allowed
    return tf.int32 if is_index else tf.float32


def _candidates(op, shapes):
    if op.name in _BY_SHAPE:
        yield from map(_BY_SHAPE[op.name], shapes)
        return
    if op.name in _BY_HAND:
        yield from [_BY_HAND[op.name]] if shapes is _SHAPES else ()
        return
    needed = [a.name for a in op.attr if not a.HasField("default_value") or a.name == "is_training"]
    inferred = {arg.type_attr for arg in op.input_arg}
    named = [name for name in needed if name in _ATTRIBUTES and name not in inferred]
    for shape in shapes:
        options = {name: _ATTRIBUTES[name] for name in named}
        for arg in op.input_arg:
            fed = map(Fed, _ARGUMENT_SHAPES.get(arg.name, (shape, ())))
            options[arg.name] = _CONSTANTS.get(arg.name) or [*fed]
        for setting in itertools.islice(itertools.product(*options.values()), 12):
            yield dict(zip(options, setting, strict=True))


def traced(op, arguments, types):
    """None if TensorFlow refuses these. `types` gives some of the op's type attributes."""
    specs, constants, attributes = {}, {}, dict(arguments)
    for arg in op.input_arg:
        given, dtype = attributes.pop(arg.name), _dtype(op, arg, types)
        if isinstance(given, Fed):
            spec = tf.TensorSpec(given.shape, dtype)
            specs[arg.name] = [spec, spec] if arg.number_attr else spec
        else:
            constants[arg.name] = np.array(given).astype(dtype.as_numpy_dtype)
    inferred = {name for arg in op.input_arg for name in (arg.type_attr, arg.number_attr)}
    for attr in op.attr:
        if attr.name not in inferred:  # None stands for the default
            attributes[attr.name] = types.get(attr.name, attributes.get(attr.name))

    def run(inputs, unused):
        lists = {arg.name for arg in op.input_arg if arg.number_attr}
        fixed = {name: list(value) if name in lists else value for name, value in constants.items()}
        outputs = tf.nest.flatten(op_def_library.apply_op(op.name, **inputs, **fixed, **attributes))
        return outputs[:1] if "BatchNorm" in op.name else outputs  # the others are for training

    try:
        return tf.function(run, autograph=False).get_concrete_function(specs, tf.TensorSpec([]))
    except (ValueError, TypeError, NotImplementedError):
        return None


def arguments_for(op, types, rank=None):
    """The first that TensorFlow accepts, or None."""
    shapes = _SHAPES if rank is None else [(*[2] * (rank - 1), 4)]
    for arguments in _candidates(op, shapes):
        has_rank = rank is None or any(
            isinstance(given, Fed) and len(given.shape) == rank for given in arguments.values()
        )
        if has_rank and traced(op, arguments, types):
            return arguments
    return None
