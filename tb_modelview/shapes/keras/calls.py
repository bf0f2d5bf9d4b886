"""One call of a layer, as a rule sees it. A setting of the wrong type is `Malformed`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from tb_modelview.model.keras import classes
from tb_modelview.model.keras.config import mapped
from tb_modelview.model.keras.wiring import LayerCall
from tb_modelview.shapes.facts import Call, Dims, Fact, Malformed, Undetermined, require

_LARGEST = 2**40


@dataclass(frozen=True, kw_only=True)
class Use:
    kind: str
    config: dict[str, Any]
    args: list[Any]  # with a Fact for each tensor
    kwargs: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, Fact] = field(default_factory=dict)

    def argument(self, place: int, *names: str) -> Any:
        """An op keeps some of its arguments among its settings."""
        if place < len(self.args):
            return self.args[place]
        stated = {**self.config, **self.kwargs}
        return next((stated[name] for name in names if name in stated), None)

    @property
    def tensors(self) -> list[Fact]:
        """Those of its first argument."""
        first = self.args[0] if self.args else next(iter(self.kwargs.values()), None)
        items = list(first.values()) if isinstance(first, dict) else first
        return [f for f in (items if isinstance(items, list) else [items]) if isinstance(f, Fact)]

    def dims(self, least: int = 0, rank: int | None = None) -> Dims:
        require(self.tensors)
        return dims_of(self.tensors[0], least, rank)

    def size(self, key: str) -> int:
        return whole(self.config.get(key))

    def sizes(self, key: str, count: int, default: int | None = None) -> Dims:
        value = self.config.get(key, default)
        values = value if isinstance(value, list) else [value] * count
        require(len(values) == count)
        return tuple(map(whole, values))

    @property
    def rank(self) -> int:
        """The 2 of Conv2D."""
        return int(next(character for character in self.kind if character.isdigit()))

    @property
    def is_channels_first(self) -> bool:
        return self.config.get("data_format") == "channels_first"

    def inner(self, key: str, dims: Dims | None = None) -> Use:
        """The layer or cell that it holds."""
        found = classes.wrapped(self.config, key)
        if found is None or found[0] not in classes.BUILT_IN:
            raise Undetermined
        args = self.args if dims is None else [Fact(shape=dims)]
        return replace(self, kind=found[0], config=found[1], args=args)


Rule = Callable[[Use], Any]  # gives a shape or a Fact, or a list of them


def whole(value: Any, least: int = 0) -> int:
    if type(value) is not int or not least <= value < _LARGEST:
        raise Malformed
    return value


def signed(value: Any) -> int:
    return whole(value, -_LARGEST)


def dims_of(value: Any, least: int = 0, rank: int | None = None) -> Dims:
    if not isinstance(value, Fact) or value.shape is None:
        raise Undetermined
    require(len(value.shape) >= least and rank in (None, len(value.shape)))
    return value.shape


def use_of(c: Call) -> Use | None:
    """None for a class from outside Keras, whatever it is called."""
    assert c.graph.translation is not None
    call: LayerCall = c.graph.translation.records[c.node.origin]
    if not classes.is_built_in(call.layer):
        return None
    require(len(c.inputs) == len(call.inputs) + len(call.weights))
    facts = iter(c.inputs)
    args, kwargs = mapped(list(call.arguments), lambda _: next(facts))
    weights = dict(zip(call.weights, facts, strict=True))
    kind = call.layer.kind
    if call.layer.is_operation or kind in classes.TF_OPS:
        kind = _op_name(str(call.layer.config.get("function") or kind))
    return Use(kind=kind, config=call.layer.config, args=args, kwargs=kwargs, weights=weights)


def _op_name(name: str) -> str:
    """`ExpandDims` of Keras 3, and `tf.expand_dims` within Keras 2, are `expanddims()`."""
    return name.rpartition(".")[2].replace("_", "").lower().removeprefix("reduce") + "()"
