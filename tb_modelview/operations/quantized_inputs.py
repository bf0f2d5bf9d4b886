"""What a quantized input takes: whole numbers as they are stored, or real ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tb_modelview.errors import ModelViewError
from tb_modelview.formats.arrays import StoredArray
from tb_modelview.formats.dequantizing import real_array
from tb_modelview.formats.values import Array
from tb_modelview.model.signatures import TensorSpec
from tb_modelview.operations.input_files import keyed_inputs
from tb_modelview.operations.input_formats import RowFile, Whole
from tb_modelview.operations.intake import Intake

_DEVIATIONS = 8  # in the range of a made-up input, as calibration on normal data gives


def quantized_keys(intake: Intake) -> list[str]:
    specs = intake.signature.inputs.items()
    return [
        key
        for key, s in specs
        if s.quantization and s.quantization.is_usable and "int" in (s.dtype or "")
    ]


def taking_reals(intake: Intake, keys: Sequence[str]) -> Intake:
    inputs = intake.signature.inputs
    real = {key: replace(inputs[key], dtype="float32", quantization=None) for key in keys}
    return replace(intake, signature=replace(intake.signature, inputs=inputs | real))


def as_given(intake: Intake, given: Whole | RowFile) -> Intake:
    """An array of floats holds real numbers. So does a file of rows, whose types may vary."""
    keys = quantized_keys(intake)
    if not keys or isinstance(given, RowFile):
        return taking_reals(intake, keys)
    try:
        values = keyed_inputs(given, intake)
    except ModelViewError:  # it may be rows; if not, reading it says what is wrong
        return taking_reals(intake, keys)
    return taking_reals(intake, [key for key in keys if _has_floats(values.get(key))])


def _has_floats(value: object) -> bool:
    if isinstance(value, StoredArray):
        return "float" in value.dtype_name
    try:
        return np.asarray(value).dtype.kind == "f"
    except ValueError:
        return False


def within_ranges(
    made: Mapping[str, Array], specs: Mapping[str, TensorSpec], seed: int
) -> dict[str, Array]:
    """Made-up real numbers, in the range that each input was quantized for, and exact there."""
    random, found = np.random.default_rng(seed), dict(made)
    for key, spec in specs.items():
        if key in made:
            bounds = np.iinfo(spec.dtype or "")
            spread = (bounds.max - bounds.min) / _DEVIATIONS
            drawn = random.normal((bounds.max + bounds.min) / 2, spread, made[key].shape)
            stored = np.asarray(np.clip(np.rint(drawn), bounds.min, bounds.max), np.int64)
            found[key] = real_array(stored, spec.quantization)
    return found
