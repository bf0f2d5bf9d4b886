"""Runs inside TensorFlow; asks the TFLite converter about each op, alone in a graph.

TFLite publishes no list of what it has built in. So each op is converted with each dtype and, if
one is built in, with one change at a time: another dtype for an index or result, a higher rank, an
open size, or an input in place of a constant. Answers are appended to a file, so that a run that
crashes the converter can go on.

Usage: python -m tools.probes.tflite FILE
"""

import ctypes
import json
import signal
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from tools.probes.op_calls import Fed, arguments_for, traced, type_attributes

DTYPES = """
    float32 int32 complex64 string bool int64 float16 float64 uint8 int8 int16 uint32 bfloat16
""".split()
RANKS = (5, 6, 7)
_MOST_SECONDS = 10
_ENOUGH_REFUSALS = 3  # an op that is built in at all is so for one of its first dtypes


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


def is_built_in(function):
    """None if the graph could not be made, or fails for another reason than its op."""
    if function is None:
        return None
    try:
        tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    except Exception as error:
        signs = ("ERROR_NEEDS_", "neither a custom op nor a flex op")
        return False if any(sign in str(error) for sign in signs) else None
    return True


def can_probe(op):
    handles = (tf.resource.as_datatype_enum, tf.variant.as_datatype_enum)
    args = [*op.input_arg, *op.output_arg]
    is_plain = not any(arg.type in handles or arg.is_ref or arg.type_list_attr for arg in args)
    return is_plain and op.input_arg and op.output_arg and len(op.input_arg) < 7


def allowed_dtypes(attr):
    allowed = [tf.as_dtype(number).name for number in attr.allowed_values.list.type]
    return [dtype for dtype in DTYPES if dtype in allowed or not allowed]


class Probe:
    def __init__(self, path):
        rows = map(json.loads, path.read_text().splitlines()[1:])
        self._answers = {(row["op"], row["case"]): row["built_in"] for row in rows}
        self._log = path.open("a", buffering=1)

    def _ask(self, op, case, types, arguments=None, rank=None):
        if (op.name, case) not in self._answers:
            self._note(op, case, None)  # stands if the converter crashes
            signal.alarm(_MOST_SECONDS)  # or hangs
            arguments = arguments or arguments_for(op, types, rank)
            self._note(op, case, is_built_in(arguments and traced(op, arguments, types)))
        return self._answers[op.name, case]

    def _note(self, op, case, answer):
        self._answers[op.name, case] = answer
        print(json.dumps({"op": op.name, "case": case, "built_in": answer}), file=self._log)

    def run(self, op):
        main, *others = type_attributes(op) or [None]
        if main is None:
            if self._ask(op, "", {}):
                self._vary(op, {}, [])
            return
        taken = []
        for index, dtype in enumerate(allowed_dtypes(main)):
            if index == _ENOUGH_REFUSALS and not taken:
                return
            if self._ask(op, f"{main.name}={dtype}", {main.name: dtype}):
                taken.append({main.name: dtype})
        if taken:
            self._vary(op, taken[0], others)

    def _vary(self, op, types, others):
        for attr in others:
            for dtype in allowed_dtypes(attr):
                self._ask(op, f"{attr.name}={dtype}", types | {attr.name: dtype})
        for rank in RANKS:
            self._ask(op, f"rank {rank}", types, rank=rank)
        arguments = arguments_for(op, types)
        inputs = {arg.name: arguments[arg.name] for arg in op.input_arg}
        first = max((v for v in inputs.values() if isinstance(v, Fed)), key=_rank, default=None)
        if first and first.shape:
            same = [name for name, given in inputs.items() if given == first]
            self._ask(op, "open", types, arguments | dict.fromkeys(same, _opened(first)))
        for name, given in inputs.items():
            if not isinstance(given, Fed):
                self._ask(op, f"fed {name}", types, arguments | {name: Fed(np.shape(given))})


def _rank(fed):
    return len(fed.shape)


def _opened(fed):
    return Fed((None, *fed.shape[1:]))


def main(path):
    names = [name for name in dir(tf.raw_ops) if op_def_registry.get(name)]
    if not path.exists():
        path.write_text(json.dumps({"version": tf.__version__, "flex": flex_ops(names)}) + "\n")
    probe = Probe(path)
    for op in filter(can_probe, map(op_def_registry.get, names)):
        probe.run(op)


main(Path(sys.argv[1]))
