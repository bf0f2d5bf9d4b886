"""What is read from a Keras file, beside what Keras has in memory and computes."""

import numpy as np
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.stages.layer_recipes import made_up

FORMS = ("keras", "h5", "weights.h5")
ROWS = 3


def save(model, path):
    """False if Keras cannot."""
    try:
        (model.save_weights if path.name.endswith(".weights.h5") else model.save)(str(path))
    except (ValueError, TypeError, NotImplementedError, AttributeError):
        return False
    return True


def answers(model, path):
    """For each question, True or False; None where the product says that it does not know."""
    opened = tb_modelview.open(path)
    listed = [w for w in opened.weights().tensors if w.role == "parameter"]
    weights = [w for w in model.weights if hasattr(w, "numpy")]
    count = sum(int(np.prod(w.shape)) for w in weights)
    ours = sorted(opened.weight(w.key).tobytes() for w in listed)
    found = {
        "parameters": opened.weights().parameter_count == count,
        "values": ours == sorted(np.asarray(w.numpy()).tobytes() for w in weights),
    }
    if path.name.endswith(".weights.h5"):
        return found
    by_values = {np.asarray(w.numpy()).tobytes(): w for w in weights}
    pairs = [(w, by_values.get(opened.weight(w.key).tobytes())) for w in listed]
    found["names of weights"] = _all(_is_named_alike(ours, theirs) for ours, theirs in pairs)
    found["trainable"] = _all(
        None if ours.trainable is None else ours.trainable == theirs.trainable
        for ours, theirs in pairs
        if theirs is not None
    )
    found["parameters"] &= opened.summary().parameter_count == count
    return found | _outputs(model, opened)


def forms_agree(a, b):
    """Two files that were saved from one model."""
    if not (a.exists() and b.exists()):
        return {}
    found = tb_modelview.diff(a, b)
    is_undecided = found.compared == "stages" and "changed" not in found.weight_counts
    return {".keras and .h5 are identical": None if is_undecided else found.identical}


def _all(verdicts):
    verdicts = list(verdicts)
    return False if False in verdicts else None if None in verdicts else True


def _is_named_alike(ours, theirs):
    own = ours.name.rpartition("/")[2]
    if theirs is None or own.isdecimal():
        return None if theirs is not None else False
    return own.endswith(theirs.name.rpartition("/")[2].removesuffix(":0"))


def _outputs(model, opened):
    """Against the tensors of a real call."""
    inputs = [tf.constant(array) for array in made_up(model, ROWS)]
    real = tf.nest.flatten(model(inputs if len(inputs) > 1 else inputs[0], training=False))
    specs = list(opened.signatures().signatures[0].signature.outputs.values())
    if len(specs) != len(real):
        return {"output shapes": False}
    # Keras 3 says that it crops, but only training does.
    if type(model.layers[-1]).__name__ == "RandomCrop":
        real = [tf.zeros((ROWS, *model.outputs[0].shape[1:]))]
    pairs = list(zip(specs, real, strict=True))
    return {
        "output shapes": _all(_has_shape(spec.shape, tensor.shape) for spec, tensor in pairs),
        "output types": _all(
            spec.dtype and spec.dtype == tensor.dtype.name for spec, tensor in pairs
        ),
    }


def _has_shape(ours, real):
    if ours is None or -1 in ours[1:]:
        is_possible = ours is None or all(a in (-1, b) for a, b in zip(ours, real, strict=False))
        return None if is_possible else False
    return ours == (-1, *real[1:])
