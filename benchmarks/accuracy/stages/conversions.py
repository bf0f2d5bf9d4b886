"""Converting a model with TensorFlow's converter, and changing the result with LiteRT's schema."""

import contextlib
import io

import flatbuffers
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from benchmarks.accuracy.stages.layer_recipes import made_up

WAYS = ("float32", "float16", "dynamic", "int8", "int8 ends")


def export(model, folder, batch=None):
    specs = [
        tf.TensorSpec((batch, *t.shape[1:]), t.dtype, f"x{i}") for i, t in enumerate(model.inputs)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        if model.__module__.startswith("keras"):
            model.export(
                str(folder), input_signature=[specs] if len(specs) > 1 else specs, verbose=False
            )
        else:
            call = tf.function(lambda *given: model(list(given) if len(given) > 1 else given[0]))
            model.save(str(folder), signatures=call.get_concrete_function(*specs))
    return folder


def convert(model, folder, way, batch=None, **settings):
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder))
    if way == "flex":
        converter.target_spec.supported_ops.add(tf.lite.OpsSet.SELECT_TF_OPS)
    elif way != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if way == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if way.startswith("int8"):
        samples = (made_up(model, batch or 4, seed) for seed in range(32))
        rows = [{f"x{i}": array for i, array in enumerate(sample)} for sample in samples]
        converter.representative_dataset = lambda: iter(rows)
    if way == "int8 ends":
        converter.inference_input_type = converter.inference_output_type = tf.int8
    for name, value in settings.items():
        setattr(converter, name, value)
    return converter.convert()


def unpacked(data):
    return schema.ModelT.InitFromObj(schema.Model.GetRootAs(bytearray(data), 0))


def packed(model):
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def op_name(model, operator):
    code = model.operatorCodes[operator.opcodeIndex]
    names = {number: name for name, number in vars(schema.BuiltinOperator).items()}
    name = names[max(code.builtinCode, code.deprecatedBuiltinCode)]
    return code.customCode.decode() if name == "CUSTOM" else name
