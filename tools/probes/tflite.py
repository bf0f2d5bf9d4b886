"""Runs inside TensorFlow; asks the TFLite converter about each op, one dtype at a time.

TFLite publishes no list of the ops that it has built in, so each op is put in a graph of its own
and converted. Answers are appended to a file, so a run that crashes the converter can go on.
"""

import ctypes
import itertools
import json
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

DTYPES = ("float32", "int32", "int64", "bool", "string", "float64", "uint8")
SHAPES = ((1, 4, 4, 2), (4, 4), (4,), (), (1, 4, 4, 4, 2))
# Arguments that real graphs give as constants, with values to try.
CONSTANTS = {
    **dict.fromkeys(
        ("axis", "dimension", "split_dim", "concat_dim", "reduction_indices"), (0, [0])
    ),
    **dict.fromkeys(("k", "depth", "num_segments", "max_output_size", "num_samples", "num"), (2,)),
    **dict.fromkeys(("shape", "dims", "output_shape", "multiples", "size"), ([4, 4], [2, 2], 4)),
    "perm": ([1, 0],),
    "begin": ([0, 0],),
    "end": ([2, 2],),
    "strides": ([1, 1],),
    "size_splits": ([2, 2],),
    "block_shape": ([2, 2],),
    "input_sizes": ([1, 4, 4, 2],),
    "fft_length": ([4], [4, 4]),
    **dict.fromkeys(("paddings", "crops"), ([[0, 0], [1, 1]], [[1, 1], [1, 1]])),
}
# Arguments whose shape is not that of the first one.
ARGUMENT_SHAPES = {
    "filter": ((1, 1, 2, 2), (1, 1, 1, 2, 2)),
    **dict.fromkeys(("bias", "scale", "offset", "mean", "variance"), ((2,),)),
    **dict.fromkeys(("on_value", "off_value", "default_value", "constant_values"), ((),)),
    **dict.fromkeys(("min", "max", "iou_threshold", "score_threshold", "soft_nms_sigma"), ((),)),
    **dict.fromkeys(("indices", "sparse_indices"), ((4, 2), (4,))),
    **dict.fromkeys(("segment_ids", "scores", "seq_lengths", "sparse_values"), ((4,),)),
    "updates": ((4,),),
}
ATTRIBUTES = {
    **dict.fromkeys(("strides", "ksize", "ksizes", "rates"), ([1] * 4, [1] * 5)),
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
    "DstT": (tf.float32, tf.int32),
    "dtype": (tf.float32,),
}


def flex_ops(names):
    """TensorFlow's own list, from a C++ function that takes a std::string."""
    folder = Path(tf.__file__).parent
    library = ctypes.CDLL(str(folder / "libtensorflow_cc.so.2"))
    std_string = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    symbol = f"_ZN6tflite4flex19IsAllowlistedFlexOpERK{std_string}"
    is_allowed = getattr(library, symbol)
    is_allowed.restype = ctypes.c_bool

    class String(ctypes.Structure):
        _fields_ = [
            ("data", ctypes.c_char_p),
            ("size", ctypes.c_size_t),
            ("rest", ctypes.c_char * 16),
        ]

    return [name for name in names if is_allowed(ctypes.byref(String(name.encode(), len(name))))]


def main_type(op):
    return next(
        (attr for attr in op.attr if attr.type == "type" and not is_output_only(op, attr)), None
    )


def is_output_only(op, attr):
    return all(arg.type_attr != attr.name for arg in op.input_arg)


def argument_type(op, arg, dtype):
    if not arg.type_attr:
        return tf.as_dtype(arg.type)
    if arg.type_attr == main_type(op).name:
        return tf.as_dtype(dtype)
    attr = next(attr for attr in op.attr if attr.name == arg.type_attr)
    allowed = attr.allowed_values.list.type
    if attr.default_value.type:
        return tf.as_dtype(attr.default_value.type)
    is_index = tf.int32.as_datatype_enum in allowed and tf.float32.as_datatype_enum not in allowed
    return tf.int32 if is_index else tf.float32


def traced(op, dtype):
    """The first graph of this op that TensorFlow accepts, or None."""
    named = [attr.name for attr in op.attr if not attr.HasField("default_value")]
    named = [name for name in (*named, "is_training") if name in ATTRIBUTES]
    named = [name for name in named if any(attr.name == name for attr in op.attr)]
    named = [name for name in named if all(arg.type_attr != name for arg in op.input_arg)]
    for shape in SHAPES:
        options = [
            CONSTANTS.get(arg.name) or ARGUMENT_SHAPES.get(arg.name) or (shape, ())
            for arg in op.input_arg
        ]
        settings = itertools.product(*options, *(ATTRIBUTES[name] for name in named))
        for setting in itertools.islice(settings, 12):
            try:
                return trace(op, dtype, setting, dict(zip(named, setting[len(options) :])))
            except (ValueError, TypeError, NotImplementedError):
                continue
    return None


def trace(op, dtype, setting, attributes):
    specs, constants = {}, {}
    for arg, choice in zip(op.input_arg, setting):
        kind = argument_type(op, arg, dtype)
        if arg.name in CONSTANTS:
            constants[arg.name] = (choice, kind)
        else:
            spec = tf.TensorSpec(choice, kind)
            specs[arg.name] = [spec, spec] if arg.number_attr else spec

    optional = [attr for attr in op.attr if attr.HasField("default_value")]
    defaults = {attr.name: None for attr in optional if is_output_only(op, attr)}

    def run(inputs, unused):
        fixed = {name: tf.constant(*constant) for name, constant in constants.items()}
        given = {**defaults, **inputs, **fixed, **attributes}
        outputs = tf.nest.flatten(op_def_library.apply_op(op.name, **given))
        return outputs[:1] if "BatchNorm" in op.name else outputs  # the others are for training

    return tf.function(run, autograph=False).get_concrete_function(specs, tf.TensorSpec([]))


def is_built_in(op, dtype):
    function = traced(op, dtype)
    if function is None:
        return None
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    try:
        converter.convert()
    except Exception as error:
        is_about_op = "ERROR_NEEDS_" in str(error) or "neither a custom op nor a flex op" in str(
            error
        )
        return False if is_about_op else None
    return True


def can_probe(op):
    handles = (tf.resource.as_datatype_enum, tf.variant.as_datatype_enum)
    args = [*op.input_arg, *op.output_arg]
    is_plain = not any(arg.type in handles or arg.is_ref or arg.type_list_attr for arg in args)
    return is_plain and op.input_arg and op.output_arg and len(op.input_arg) < 7


def main(out):
    names = [name for name in dir(tf.raw_ops) if op_def_registry.get(name)]
    done = [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []
    tried = {(row.get("op"), row.get("dtype")) for row in done}
    with out.open("a", buffering=1) as log:
        if not done:
            print(json.dumps({"version": tf.__version__, "flex": flex_ops(names)}), file=log)
        for op in filter(can_probe, map(op_def_registry.get, names)):
            attr = main_type(op)
            allowed = [tf.as_dtype(t).name for t in attr.allowed_values.list.type] if attr else []
            for dtype in [d for d in DTYPES if d in allowed or not allowed] if attr else [""]:
                if (op.name, dtype) not in tried:
                    row = {"op": op.name, "dtype": dtype}
                    print(json.dumps(row), file=log)  # stands as "unknown" if the converter crashes
                    print(json.dumps({**row, "built_in": is_built_in(op, dtype)}), file=log)


main(Path(sys.argv[1]))
