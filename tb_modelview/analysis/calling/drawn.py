"""A made-up array that is drawn only as far as it is used, and its form in a REST request."""

import base64
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_modelview.formats.values import Array, plain


@dataclass(frozen=True, kw_only=True)
class Drawn:
    """Each element is one of `choices`. `picks` says which, in pieces and in row-major order."""

    shape: tuple[int, ...]
    choices: Array
    picks: Callable[[], Iterator[Array]]

    @classmethod
    def of(cls, array: Array) -> "Drawn":
        return cls(
            shape=array.shape,
            choices=array.reshape(-1),
            picks=lambda: iter([np.arange(array.size)]),
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def first(self) -> Any:
        return self.choices[next(self.picks())[0]]

    def array(self) -> Array:
        return self._filled(self.choices)

    def _filled(self, choices: Array) -> Array:
        flat, start = np.empty(self.size, choices.dtype), 0
        for picks in self.picks():
            flat[start : start + len(picks)] = choices[picks]
            start += len(picks)
        return flat.reshape(self.shape)

    def json_values(self, binary: bool = False) -> Any:
        """Nested lists. Bytes are `{"b64": ...}` where they are binary or not UTF-8."""
        if self.size < len(self.choices):
            return Drawn.of(self.array()).json_values(binary)
        return self._filled(_objects(_json_items(self.choices, binary))).tolist()

    def json_pieces(self, binary: bool = False) -> Iterator[str]:
        """The text of `json_values`, without ever holding them all."""
        if self.size <= len(self.choices):
            yield json.dumps(self.json_values(binary))
            return
        rank = len(self.shape)
        texts = _objects([json.dumps(item) for item in _json_items(self.choices, binary)])
        # What follows an element, by the number of lists that end with it.
        endings = _objects([*("]" * n + ", " + "[" * n for n in range(rank)), "]" * rank])
        lengths = [math.prod(self.shape[axis:]) for axis in range(rank)]
        yield "[" * rank
        start = 0
        for picks in self.picks():
            ended = np.zeros(len(picks), np.intp)
            for length in lengths:
                ended[(-start - 1) % length :: length] += 1
            parts = np.empty(2 * len(picks), object)
            parts[0::2], parts[1::2] = texts[picks], endings[ended]
            yield "".join(parts.tolist())
            start += len(picks)


def _objects(items: list[Any]) -> Array:
    array = np.empty(len(items), object)
    array[:] = items
    return array


def json_string(item: bytes, binary: bool = False) -> Any:
    decoded = item.decode("utf-8", "replace")
    is_text = not binary and decoded.encode() == item and "\0" not in decoded
    return decoded if is_text else {"b64": base64.b64encode(item).decode()}


def _json_items(flat: Array, binary: bool) -> list[Any]:
    return [json_string(item, binary) for item in flat] if flat.dtype == object else plain(flat)
