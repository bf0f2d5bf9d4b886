"""The calls of a Keras model in running order, with those of nested models in their place."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field

from tb_modelview import limits
from tb_modelview.formats.dtypes import Shape, most_specific
from tb_modelview.formats.wire import WireError
from tb_modelview.model.fresh import Names
from tb_modelview.model.keras import classes
from tb_modelview.model.keras.config import Arguments, LayerSpec, Ref, as_shape, refs_in
from tb_modelview.model.translation import StatedLayer, usable

Port = tuple["LayerCall", int]
_MOST_OUTPUTS = 10_000


@dataclass(eq=False, kw_only=True)
class LayerCall:
    layer: LayerSpec
    scope: str
    path: tuple[str, ...]  # the names of the nested models around it, and its own
    arguments: Arguments
    inputs: list[Port]  # in the order of `refs_in`
    is_training: bool = False  # a model around it is called so
    output_count: int = 1
    recorded: dict[int, tuple[str | None, Shape]] = field(default_factory=dict)  # by port
    node: str = ""
    weights: list[str] = field(default_factory=list)  # its further inputs, by name

    @property
    def roles(self) -> list[str]:
        data = [f"input_{place}" for place in range(len(self.inputs))]
        return data + [usable(name.rpartition("/")[2]) for name in self.weights]

    def record(self, port: int, dtype: str | None, shape: Shape) -> None:
        if not 0 <= port < _MOST_OUTPUTS:
            raise WireError(f'it refers to output {port:,} of the layer "{self.layer.name}"')
        self.output_count = max(self.output_count, port + 1)
        before = self.recorded.get(port, (None, None))
        self.recorded[port] = (before[0] or dtype, most_specific(before[1], shape))


class Wiring:
    def __init__(self, model: LayerSpec) -> None:
        self.calls: list[LayerCall] = []
        self.layers: dict[str, StatedLayer] = {}  # by scope
        self._scopes = Names(())
        self._steps = 0
        self.inputs = [(self._input(layer), 0) for layer in _input_layers(model)]
        if model.layers is None:
            given = Arguments([Ref("", 0, 0)] * len(self.inputs), {})
            self.outputs = self._apply(model, given, self.inputs, _Within("", (), False))
        else:
            self.outputs = self._body(model, self.inputs, _Within("", (), False))

    def _input(self, layer: LayerSpec) -> LayerCall:
        scope = self._scopes.fresh(usable(layer.name))
        call = LayerCall(
            layer=layer, scope=scope, path=(layer.name,), arguments=Arguments([], {}), inputs=[]
        )
        self.calls.append(call)
        return call

    def _apply(
        self, layer: LayerSpec, arguments: Arguments, inputs: list[Port], within: _Within
    ) -> list[Port]:
        self._steps += 1  # a model that is called twice, by one that is called twice, and so on
        limits.require(self._steps, limits.KERAS_CALLS, "Calls of layers")
        scope = self._scopes.fresh(within.scope + usable(layer.name)) + "/"
        is_model = layer.layers is not None
        self.layers[scope] = StatedLayer(label=layer.name, kind=layer.kind, is_container=is_model)
        path = (*within.path, layer.name)
        if is_model:
            is_training = within.is_training or arguments.kwargs.get("training") is True
            fed = inputs[: len(refs_in(arguments.args[:1])) or None]
            return self._body(
                layer, _in_its_order(layer, arguments, fed), _Within(scope, path, is_training)
            )
        call = LayerCall(
            layer=layer,
            scope=scope,
            path=path,
            arguments=arguments,
            inputs=inputs,
            is_training=within.is_training,
            output_count=classes.output_count(layer, arguments.kwargs),
        )
        self.calls.append(call)
        return [(call, port) for port in range(call.output_count)]

    def _body(self, model: LayerSpec, inputs: list[Port], within: _Within) -> list[Port]:
        if model.outputs is not None:
            return self._functional(model, inputs, within)
        for layer in (each for each in model.layers or () if each.kind != "InputLayer"):
            if len(inputs) == 1 and layer.shared_id is None and not within.path:
                inputs[0][0].record(inputs[0][1], None, layer.built_for)
            refs = [Ref("", 0, 0)] * len(inputs)
            inputs = self._apply(
                layer, Arguments([refs[0] if len(refs) == 1 else refs], {}), inputs, within
            )
        return inputs

    def _functional(self, model: LayerSpec, inputs: list[Port], within: _Within) -> list[Port]:
        ends, numbers = refs_in(model.inputs), _call_numbers(model)
        if len(ends) != len(inputs):
            raise WireError(f'"{model.name}" has {len(ends)} inputs, but is given {len(inputs)}')
        given = {(ref.layer, 0): [port] for ref, port in zip(ends, inputs, strict=True)}

        def port_of(ref: Ref) -> Port:
            ports = given.get((ref.layer, numbers.get(ref[:2], 0)))
            if not ports:
                raise WireError(f'its configuration refers to "{ref.layer}", which gives nothing')
            is_beyond = not 0 <= ref.port < len(ports)
            call, port = (ports[0][0], ref.port) if is_beyond else ports[ref.port]
            call.record(port, ref.dtype, ref.shape)
            return call, port

        for layer, number in _running_order(model, numbers):
            arguments = layer.calls[number]
            ports = [port_of(ref) for ref in refs_in(arguments)]
            if len(ports) == len(layer.calls) == 1 and layer.shared_id is None and not within.path:
                ports[0][0].record(ports[0][1], None, layer.built_for)
            given[layer.name, number] = self._apply(layer, arguments, ports, within)
        return [port_of(ref) for ref in refs_in(model.outputs)]


@dataclass(frozen=True)
class _Within:
    scope: str
    path: tuple[str, ...]
    is_training: bool


def _in_its_order(model: LayerSpec, arguments: Arguments, ports: list[Port]) -> list[Port]:
    """A model whose inputs are a list may be given a dict, by their names."""
    given, names = next(iter(arguments.args), None), [ref.layer for ref in refs_in(model.inputs)]
    if (
        isinstance(given, dict)
        and isinstance(model.inputs, list)
        and sorted(given) == sorted(names)
    ):
        by_name = dict(zip(sorted(given), ports, strict=False))
        return [by_name[name] for name in names if name in by_name]
    return ports


def _input_layers(model: LayerSpec) -> list[LayerSpec]:
    """Made up from the shape that it was built for, if the configuration has none."""
    layers = model.layers or []
    if model.outputs is not None:
        by_name = {layer.name: layer for layer in layers}
        if missing := [ref.layer for ref in refs_in(model.inputs) if ref.layer not in by_name]:
            raise WireError(f'its input "{missing[0]}" is no layer of its configuration')
        return [by_name[ref.layer] for ref in refs_in(model.inputs)]
    if layers and layers[0].kind == "InputLayer":
        return layers[:1]
    first = layers[0].config if layers else {}
    shape = as_shape(first.get("batch_input_shape") or model.config.get("build_input_shape"))
    if shape is None and model.built_for:  # by a first call, whose batch binds no other
        shape = (-1, *model.built_for[1:])
    config = {
        "batch_shape": shape and [None if size < 0 else size for size in shape],
        "dtype": first.get("dtype") if "batch_input_shape" in first else None,
    }
    return [
        LayerSpec(name="input", kind="InputLayer", module=None, is_registered=False, config=config)
    ]


def _call_numbers(model: LayerSpec) -> dict[tuple[str, int], int]:
    """From the number by which a call is referred to, to its place among the layer's calls.

    In most releases, a nested model's are one too high: to build it counted as a call.
    """
    used: dict[str, set[int]] = {}
    arguments = [list(call) for layer in model.layers or () for call in layer.calls]
    for ref in refs_in([model.outputs, arguments]):
        used.setdefault(ref.layer, set()).add(ref.call)
    numbers: dict[tuple[str, int], int] = {}
    for layer in model.layers or ():
        referred = sorted(used.get(layer.name, ()))
        if len(referred) == len(layer.calls):
            numbers |= {(layer.name, number): place for place, number in enumerate(referred)}
        elif layer.calls:
            excess = max(max(referred, default=0) + 1 - len(layer.calls), 0)
            numbers |= {(layer.name, number): number - excess for number in referred}
    return numbers


def _running_order(
    model: LayerSpec, numbers: dict[tuple[str, int], int]
) -> list[tuple[LayerSpec, int]]:
    """As the file lists them, but for calls that must wait."""
    calls = [(layer, number) for layer in model.layers or () for number in range(len(layer.calls))]
    places = {(layer.name, number): place for place, (layer, number) in enumerate(calls)}
    waiting, users = [], {place: list[int]() for place in range(len(calls))}
    for place, (layer, number) in enumerate(calls):
        keys = ((ref.layer, numbers.get(ref[:2], 0)) for ref in refs_in(layer.calls[number]))
        needed = {places[key] for key in keys if key in places}
        waiting.append(len(needed))
        for before in needed:
            users[before].append(place)
    ready, order = [place for place, count in enumerate(waiting) if not count], []
    while ready:
        order.append(place := heapq.heappop(ready))
        for user in users[place]:
            waiting[user] -= 1
            if not waiting[user]:
                heapq.heappush(ready, user)
    if len(order) < len(calls):
        raise WireError(f'the layers of "{model.name}" feed each other in a circle')
    return [calls[place] for place in order]
