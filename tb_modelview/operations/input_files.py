"""A caller's inputs, keyed and fitted to a signature. Nothing is evaluated."""

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tb_modelview.analysis.calling.features import ExampleSpec
from tb_modelview.errors import NotFound, Refused, unknown
from tb_modelview.formats.values import Array
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.operations.input_formats import Inputs, RowFile, Whole, open_inputs
from tb_modelview.operations.input_rows import RowReader
from tb_modelview.operations.input_values import fitted
from tb_modelview.operations.intake import Intake
from tb_modelview.operations.typed_examples import is_base64, with_examples_serialized
from tb_modelview.phrases import listed

_Read = TypeVar("_Read")


def _unwrapped(given: Any, keys: list[str], takes_features: bool) -> Any:
    """A TF Serving REST body, in either of its forms, stands for the inputs in it."""
    if isinstance(given, list) and not takes_features and "instances" not in keys:
        given = {"instances": given}  # a bare list of rows, whose inputs may be named
    if (
        isinstance(given, dict)
        and isinstance(rows := given.get("instances"), list)
        and "instances" not in keys
    ):
        is_named = rows and all(isinstance(row, dict) and not is_base64(row) for row in rows)
        if is_named and (not takes_features or all(row.keys() == set(keys) for row in rows)):
            return {key: [row.get(key) for row in rows] for key in rows[0]}
        return rows
    if isinstance(given, dict) and "inputs" in given:
        is_named = isinstance(given["inputs"], dict) and not is_base64(given["inputs"])
        if is_named or "inputs" not in keys or "signature_name" in given:
            return given["inputs"]
    return given


def read_inputs(
    inputs: Inputs,
    signature: Signature,
    examples: Sequence[ExampleSpec],
    optional: frozenset[str] = frozenset(),
) -> dict[str, Array]:
    """For one call. `examples` describes the inputs that hold `tf.Example`s."""
    intake = Intake(signature=signature, examples=tuple(examples), optional=optional)
    return one_call(inputs, intake)


def one_call(inputs: Inputs, intake: Intake) -> dict[str, Array]:
    def of_whole(given: Whole) -> dict[str, Array]:
        keyed = keyed_inputs(given, intake)
        return {key: fitted(key, value, intake.specs[key]) for key, value in keyed.items()}

    def of_rows(given: RowFile) -> dict[str, Array]:
        first, *more = itertools.islice(RowReader(given, intake).batches(None), 2)
        if more:
            raise Refused(
                f"{given.place(first.rows or 0)} does not fit in one call with the rows before "
                "it, and only one call is made. Give only those rows."
            )
        return first.arrays

    return read_either(open_inputs(inputs), intake, of_whole, of_rows)


def read_either(
    given: Whole | RowFile,
    intake: Intake,
    of_whole: Callable[[Whole], _Read],
    of_rows: Callable[[RowFile], _Read],
) -> _Read:
    """A file of one line is JSON if that fits the signature, and else one row of JSON lines."""
    if isinstance(given, RowFile):
        return of_rows(given)
    try:
        return of_whole(given)
    except (Refused, NotFound) as error:
        if given.as_row is not None:
            with contextlib.suppress(Refused):
                list(RowReader(given.as_row, intake).batches(None))
                return of_rows(given.as_row)
        if given.file is None:
            raise
        raise type(error)(f"{given.file}: {error}") from error


def keyed_inputs(whole: Whole, intake: Intake) -> dict[str, Any]:
    """The value of each input, with typed features serialized."""
    specs, examples = intake.specs, intake.examples
    takes_features = len(examples) == 1 and specs.keys() - intake.optional <= {examples[0].input}
    given = (
        whole.value if whole.is_made_up else _unwrapped(whole.value, list(specs), takes_features)
    )
    if takes_features and _is_bare_features(given, intake):
        given = {examples[0].input: given}
    if not isinstance(given, Mapping):
        if len(specs) != 1:
            raise Refused(
                f"One array was given, but the inputs are: {listed(specs, 20)}. Key them by name."
            )
        given = dict.fromkeys(specs, given)
    keyed = _keyed(given, intake)
    if missing := sorted(specs.keys() - keyed.keys() - intake.optional):
        raise Refused(f"No value is given for the input {listed(missing, 20)}.")
    for example in (example for example in examples if example.input in keyed):
        value = _without_foreign(keyed[example.input], intake.foreign - intake.features)
        keyed[example.input] = _serialized(value, example, specs[example.input])
    return keyed


def _keyed(given: Mapping[str, Any], intake: Intake) -> dict[str, Any]:
    keyed = {}
    for name, value in given.items():
        key = intake.key_of(str(name))
        if name in intake.foreign and (key is None or (key != name and key in given)):
            continue  # it is for the other model
        if key is None:
            where = f'the signature "{intake.signature.key}"'
            raise unknown("input", str(name), where, intake.specs)
        if key in keyed:
            raise Refused(f'The input "{key}" is given twice.')
        keyed[key] = value
    return keyed


def _without_foreign(value: Any, foreign: frozenset[str]) -> Any:
    """One example or a list of them, less the features that only the other model reads."""

    def own(row: Any) -> Any:
        return {k: v for k, v in row.items() if k not in foreign} if isinstance(row, dict) else row

    return [own(row) for row in value] if isinstance(value, list) else own(value)


def _is_bare_features(given: Any, intake: Intake) -> bool:
    """Whether `given` is rows or features, rather than being keyed by the names of inputs."""
    if not isinstance(given, Mapping):
        return True
    if given.keys().isdisjoint({*intake.specs, *intake.aliases}):
        return True
    return any(key in given and key not in intake.specs for key in intake.features)


def _serialized(value: Any, example: ExampleSpec, spec: TensorSpec) -> Any:
    is_one_row = isinstance(value, Mapping) and not is_base64(value) and spec.shape != ()
    try:
        return with_examples_serialized([value] if is_one_row else value, example)
    except RecursionError as error:
        raise Refused(f'The input "{example.input}" is nested too deeply.') from error
