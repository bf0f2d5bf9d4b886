"""The rows of JSON lines or a TFRecord, gathered into batches that fit a signature.

A row gives each input one entry of its first axis, or is the Example that an input takes. Nothing
is added to a row: a batch ends early where a row's sizes or a scalar input's value change.
"""

import difflib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tb_modelview.analysis.calling.features import ExampleSpec
from tb_modelview.analysis.calling.groups import InputGroup
from tb_modelview.errors import NotFound, Refused
from tb_modelview.formats.dtypes import Shape, compatible, element_count
from tb_modelview.formats.values import Array
from tb_modelview.operations.input_formats import Row, RowFile
from tb_modelview.operations.input_values import fitted
from tb_modelview.operations.intake import Intake
from tb_modelview.operations.typed_examples import (
    feature_values,
    flattened,
    is_base64,
    record_check,
    with_examples_serialized,
)
from tb_modelview.phrases import listed, shape_text
from tb_modelview.runtime.batches import Batch


class _Entry(NamedTuple):
    """A row, with its values under the names of the inputs."""

    number: int
    line: int | None
    values: dict[str, Any]


class RowReader:
    def __init__(self, rows: RowFile, intake: Intake) -> None:
        self._rows, self._intake = rows, intake
        parts = {key for group in intake.composites.values() for key in group.inputs.values()}
        self._dense = {key: spec for key, spec in intake.specs.items() if key not in parts}
        self._required = self._dense.keys() - intake.optional
        self._checks = {example.input: record_check(example) for example in intake.examples}
        self._keys: dict[str, str | None] = {}  # the input that each name in the file stands for
        self._misspelled: dict[str, list[str]] = {}
        self._is_used = False
        for name, group in intake.composites.items():
            if group.kind not in ("sparse", "ragged") or len(group.shape or ()) != 2:
                step = "Give its components in .npz or JSON."
                raise Refused(f'A file of rows cannot fill the {group.kind} input "{name}". {step}')
        first = self._entry(next(iter(rows))).values
        given = {key: spec.shape for key, spec in self._dense.items() if key in first}
        # Inputs with no axis for the rows. A call takes one value of each.
        self._shared = {key for key, shape in given.items() if _is_all_of(first[key], shape)}
        self._shared |= {key for key, spec in self._dense.items() if spec.shape == ()}
        batched = [shape for key, shape in given.items() if key not in self._shared]
        self._is_single = not batched and not intake.composites
        sizes = [shape[0] for shape in batched if shape and shape[0] > 0]
        # How many rows a call must have, if the signature says.
        self.fixed = 1 if self._is_single else max(sizes, default=None)

    def batches(self, size: int | None) -> Iterator[Batch]:
        """With no size, each is as long as the rows allow."""
        size = self.fixed or size
        for _, alike in itertools.groupby(map(self._entry, self._rows), self._kind):
            while entries := list(itertools.islice(alike, size)):
                yield self._batch(entries)
        if not self._is_used:  # every row would give the defaults, which any two models agree on
            wanted = listed(sorted(self._intake.features or self._intake.signature.inputs), 20)
            raise Refused(f"{self._rows.file} has none of what the model reads: {wanted}.")

    def _entry(self, row: Row) -> _Entry:
        try:
            values = self._of_line(row.value) if row.record is None else self._of_record(row)
            if missing := self._required - values.keys():
                has = listed(sorted(row.value), 20) if isinstance(row.value, Mapping) else ""
                step = f" The row has: {has}." if has else ""
                raise Refused(f"No value is given for the input {listed(sorted(missing))}.{step}")
        except (Refused, NotFound) as error:
            raise self._at(row, error) from error
        except RecursionError as error:
            raise self._at(row, "It is nested too deeply.") from error
        return _Entry(row.number, row.line, values)

    def _at(self, row: Row | _Entry, fault: object) -> Refused:
        return Refused(f"{self._rows.place(row.number, row.line)}: {fault}")

    def _key(self, name: str) -> str | None:
        if name not in self._keys:
            key = name if name in self._intake.composites else self._intake.key_of(name)
            is_feature = name in self._intake.features and key in self._checks
            is_input = key in self._dense or key in self._intake.composites
            self._keys[name] = key if is_input and not is_feature else None
        return self._keys[name]

    def _named(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """What no input asks for, such as a label, is left aside. An input's own key wins."""
        values: dict[str, Any] = {}
        for name in given:
            key = self._key(name)
            if key is not None and given[name] is not None and (key == name or key not in values):
                values[key] = given[name]
        return values

    def _of_record(self, row: Row) -> dict[str, Any]:
        values: dict[str, Any] = {}
        if len(self._checks) < len(self._intake.specs):
            for key, slot in self._named(row.value).items():
                if key not in self._checks and (items := feature_values(slot)) is not None:
                    values[key] = items[0] if len(items) == 1 else items[:]
                    self._is_used = True
        for key, check in self._checks.items():
            self._is_used |= check(row.value)
            values[key] = row.record
        return values

    def _of_line(self, given: Any) -> dict[str, Any]:
        if not isinstance(given, dict) or is_base64(given):
            if len(self._required) != 1:
                inputs = listed(self._intake.signature.inputs, 20)
                raise Refused(f"It must be an object, since the inputs are: {inputs}.")
            values, given = dict.fromkeys(self._required, given), {}
        else:
            values = self._named(given)
            self._require_no_typo(given)
        self._is_used |= bool(values)
        for example in self._intake.examples:
            if example.input not in values:
                values[example.input] = self._features(given, example)
            values[example.input] = with_examples_serialized(values[example.input], example)
        return values

    def _features(self, given: dict[str, Any], example: ExampleSpec) -> dict[str, Any]:
        found = {f.key: given[f.key] for f in example.features if given.get(f.key) is not None}
        self._is_used |= bool(found)
        return found

    def _require_no_typo(self, given: dict[str, Any]) -> None:
        """Or the default would silently stand in for what was misspelled."""
        intake = self._intake
        for name in given.keys() - intake.features - intake.foreign:
            if name not in self._misspelled:
                known = intake.features | intake.optional | intake.composites.keys()
                near = [] if self._key(name) else difflib.get_close_matches(name, known, 1, 0.8)
                self._misspelled[name] = near
            for meant in self._misspelled[name]:
                if meant not in given:
                    raise Refused(f'It has "{name}", but the model reads "{meant}".')

    def _kind(self, entry: _Entry) -> list[Any]:
        """Rows can share a batch if this is equal."""
        kind: list[Any] = []
        for key, spec in self._dense.items():
            value = entry.values.get(key)
            if value is None or key in self._shared:
                kind.append(value)
            elif spec.shape is None or -1 in spec.shape[1:]:
                kind.append(_sizes(value))
            else:
                kind.append(())
        return kind

    def _batch(self, entries: list[_Entry]) -> Batch:
        rows = len(entries)
        padding = (self.fixed or rows) - rows
        entries = entries + entries[-1:] * padding
        arrays, by_row = {}, []
        for key in (key for key in self._dense if key in entries[0].values):
            if key in self._shared:
                arrays[key] = self._column(key, entries[:1], self._stacked)[0, ...]
            else:
                arrays[key] = self._column(key, entries, self._stacked)
                by_row.append(key)
        for name, group in self._intake.composites.items():
            arrays |= self._components(name, group, entries)
        return Batch(
            arrays=arrays,
            rows=rows,
            padding=padding,
            by_row=() if self._intake.composites else tuple(by_row),
            is_bare_row=self._is_single,
        )

    def _column(
        self, key: str, entries: list[_Entry], convert: Callable[[str, list[Any]], Array]
    ) -> Array:
        """All at once for speed, and else row by row, to name the one at fault."""
        try:
            return convert(key, [entry.values.get(key, []) for entry in entries])
        except Refused:
            arrays = []
        for entry in entries:
            try:
                arrays.append(convert(key, [entry.values.get(key, [])]))
            except Refused as error:
                raise self._at(entry, error) from error
        return np.concatenate(arrays)

    def _stacked(self, key: str, values: list[Any]) -> Array:
        """An Example holds flat lists, so a flat list takes the shape of a row."""
        spec = self._dense[key]
        array = fitted(key, values, replace(spec, shape=None))
        wanted = spec.shape if key in self._shared or spec.shape is None else spec.shape[1:]
        given = array.shape[1:]
        if wanted is None or compatible(given, wanted):
            return array
        is_flat = len(given) < 2 or compatible(given, (1, *wanted))
        try:
            if is_flat:
                return array.reshape(len(values), *wanted)
        except ValueError:
            pass
        raise Refused(
            f'A row of the input "{key}" must be {shape_text(wanted)}, but is {shape_text(given)}.'
        )

    def _listed(self, name: str, values: list[Any]) -> Array:
        parts = self._intake.composites[name].inputs
        spec = self._intake.specs[parts.get("values") or parts["flat_values"]]
        return fitted(name, flattened(values), replace(spec, shape=None))

    def _components(self, name: str, group: InputGroup, entries: list[_Entry]) -> dict[str, Array]:
        """Each row is a list, as for a `VarLenFeature` or a `RaggedFeature`."""
        values = self._column(name, entries, self._listed)
        lengths = np.array([len(flattened(entry.values.get(name, []))) for entry in entries])
        splits = np.concatenate([[0], np.cumsum(lengths)])
        if group.kind == "ragged":
            parts = {"flat_values": values, "row_splits_0": splits}
        else:
            declared = (group.shape or (-1,))[-1]
            if 0 <= declared < lengths.max():
                fault = f'The input "{name}" takes at most {declared:,} values in a row.'
                raise self._at(entries[lengths.argmax()], fault)
            rows = np.repeat(np.arange(len(entries)), lengths)
            parts = {
                "values": values,
                "indices": np.stack([rows, np.arange(len(values)) - splits[rows]], 1),
                "dense_shape": np.array([len(entries), max(declared, lengths.max())]),
            }
        keys = group.inputs.items()
        return {key: fitted(key, parts[role], self._intake.specs[key]) for role, key in keys}


def _is_all_of(value: Any, shape: Shape) -> bool:
    """Whether one row fills the whole input, whose first axis is then no batch."""
    count = element_count(shape)
    return bool(shape and shape[0] > 1 and count and len(flattened(value)) == count)


def _sizes(value: Any) -> tuple[int, ...]:
    sizes = []
    while isinstance(value, list):
        sizes.append(len(value))
        value = value[0] if value else None
    return tuple(sizes)
