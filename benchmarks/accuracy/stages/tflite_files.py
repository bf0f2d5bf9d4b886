"""What is read from a TFLite file, beside what LiteRT's schema and interpreter say."""

from collections import Counter

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import tb_modelview
from benchmarks.accuracy.stages.conversions import op_name, unpacked
from benchmarks.accuracy.stages.layer_recipes import made_up
from tb_modelview.model.refs import parse_tensor


def answers(model, path, rows):
    """For each question, True or False; None where the product says that it does not know."""
    opened, real = tb_modelview.open(path), unpacked(path.read_bytes())
    counts = Counter(op_name(real, op) for each in real.subgraphs for op in each.operators or ())
    found = {"op counts": opened.ops().op_counts == counts}
    interpreter = Interpreter(str(path), experimental_preserve_all_tensors=True)
    try:
        runner = interpreter.get_signature_runner()
        arrays = {f"x{i}": array for i, array in enumerate(made_up(model, rows))}
        details = runner.get_input_details()
        runner(**{key: arrays[key].astype(each["dtype"]) for key, each in details.items()})
    except (RuntimeError, ValueError):
        return found  # it needs the Flex delegate
    signature = opened.signatures().signatures[0].signature
    sides = (signature.inputs, details), (signature.outputs, runner.get_output_details())
    found["signature"] = all(
        {key: spec.dtype for key, spec in ours.items()}
        == {key: _dtype(d) for key, d in theirs.items()}
        for ours, theirs in sides
    )
    del runner
    shapes = {key: arrays[key].shape for key in details}
    return found | _tensors(opened, interpreter, shapes)


def _dtype(detail):
    return np.dtype(detail["dtype"]).name.replace("bytes", "string").replace("object", "string")


def _tensors(opened, interpreter, shapes):
    """Each tensor of the first subgraph, after a call. Only its index comes from the product."""
    real = {each["index"]: each for each in interpreter.get_tensor_details()}
    places = opened._meta.graph.translation.places
    weights = {weight.key for weight in opened.weights().tensors}
    verdicts = {"tensor shapes": [], "quantization": [], "values": []}
    for row in opened.tensors(input_shapes=shapes).tensors:
        place = places.get(parse_tensor(row.name))
        if row.function or not place or place[0] or row.dtype in ("resource", "variant"):
            continue
        detail = real[place[1]]
        is_known = row.shape is not None and -1 not in row.shape
        verdicts["tensor shapes"].append(row.shape == tuple(detail["shape"]) if is_known else None)
        theirs, ours = detail["quantization_parameters"], row.quantization
        verdicts["quantization"].append(
            (ours.scale if ours else ()) == tuple(theirs["scales"].tolist())
            and (ours.zero_point if ours else ()) == tuple(theirs["zero_points"].tolist())
            and (
                not ours
                or (ours.axis or 0) == theirs["quantized_dimension"]
                or len(ours.scale) == 1
            )
        )
        if (key := row.name.removesuffix(":0")) in weights and row.dtype != "string":
            verdicts["values"].append(
                np.array_equal(opened.weight(key), interpreter.get_tensor(place[1]), equal_nan=True)
            )
    return {
        name: False if False in each else None if None in each else True
        for name, each in verdicts.items()
    }
