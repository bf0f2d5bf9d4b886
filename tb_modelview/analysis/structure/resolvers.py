"""The C++ that registers a TFLite model's ops, and no others."""

import json
import re
from collections.abc import Mapping, Sequence

from tb_modelview.model.op_groups import ops
from tb_modelview.model.tflite.ops import camel_case
from tb_modelview.model.tflite.options import is_flex

Versions = Mapping[str, Sequence[int]]  # by op
# What MicroMutableOpResolver has a method for.
_IN_MICRO = ops("""
    ABS ADD ADD_N ARG_MAX ARG_MIN ASSIGN_VARIABLE AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND
    BROADCAST_ARGS BROADCAST_TO CALL_ONCE CAST CEIL CONCATENATION CONV_2D COS CUMSUM DEPTH_TO_SPACE
    DEPTHWISE_CONV_2D DEQUANTIZE DIV ELU EMBEDDING_LOOKUP EQUAL EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV
    FLOOR_MOD FULLY_CONNECTED GATHER GATHER_ND GREATER GREATER_EQUAL HARD_SWISH IF L2_NORMALIZATION
    L2_POOL_2D LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC
    LOG_SOFTMAX MAXIMUM MAX_POOL_2D MEAN MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PADV2 PRELU
    QUANTIZE READ_VARIABLE REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND RSQRT SELECT_V2 SHAPE SIN SLICE SOFTMAX
    SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE
    STRIDED_SLICE SUB SUM SVDF TANH TRANSPOSE TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK
    VAR_HANDLE WHILE ZEROS_LIKE
""")
_SPELLED_OTHERWISE = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
}
_SIGNAL_OPS = """
    Delay Energy FftAutoScale FilterBank FilterBankLog FilterBankSpectralSubtraction
    FilterBankSquareRoot Framer Irfft OverlapAdd PCAN Rfft Stacker Window
"""
_CUSTOM_IN_MICRO = {f"Signal{name}": name for name in _SIGNAL_OPS.split()} | {
    "CIRCULAR_BUFFER": "CircularBuffer",
    "TFLite_Detection_PostProcess": "DetectionPostprocess",
    "ethos-u": "EthosU",
}


def micro_method(op: str, is_custom: bool) -> str | None:
    if is_custom:
        return _CUSTOM_IN_MICRO.get(op)
    return _SPELLED_OTHERWISE.get(op, camel_case(op)) if op in _IN_MICRO else None


def _registering(op: str) -> str:
    """A custom op's name comes from the file, so it stays a literal or becomes an identifier."""
    return f"{json.dumps(op)}, Register_{re.sub('[^A-Za-z0-9]', '_', op).upper()}()"


def micro_resolver(built_in: Versions, custom: Versions) -> str:
    lines = [f"static tflite::MicroMutableOpResolver<{len(built_in) + len(custom)}> resolver;"]
    for op, is_custom in [*((op, False) for op in built_in), *((op, True) for op in custom)]:
        if method := micro_method(op, is_custom):
            lines.append(f"resolver.Add{method}();")
        elif is_custom and not is_flex(op):
            lines.append(f"resolver.AddCustom({_registering(op)});")
        else:
            lines.append(
                f"#error {json.dumps(f'No kernel for microcontrollers is known for {op}')}"
            )
    return "\n".join(lines)


def selective_resolver(built_in: Versions, custom: Versions) -> str:
    lines = ["tflite::MutableOpResolver resolver;"]
    for op, versions in built_in.items():
        kernel = f"tflite::BuiltinOperator_{op}, tflite::ops::builtin::Register_{op}()"
        lines.append(f"resolver.AddBuiltin({kernel}, {min(versions)}, {max(versions)});")
    for op, versions in custom.items():
        if is_flex(op):
            lines.append(f"// {json.dumps(op)} comes with the Flex delegate.")
        else:
            lines.append(
                f"resolver.AddCustom({_registering(op)}, {min(versions)}, {max(versions)});"
            )
    return "\n".join(lines)
