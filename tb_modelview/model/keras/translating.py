"""A Keras model as a graph. A call of the layer `dense` is `dense/Dense`, with `dense/kernel`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.keras.opening import KerasSource
from tb_modelview.formats.source import Source, explaining_damage
from tb_modelview.model import op_groups as groups
from tb_modelview.model.fresh import Names
from tb_modelview.model.keras import classes, config, sharing
from tb_modelview.model.keras.attributes import call_text, settings
from tb_modelview.model.keras.config import LayerSpec
from tb_modelview.model.keras.weights import Named, place_weights
from tb_modelview.model.keras.wiring import LayerCall, Port, Wiring
from tb_modelview.model.refs import input_name
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.model.translation import (
    StoredTensor,
    Translation,
    custom_op,
    set_attributes,
    set_outputs,
    set_placeholder,
    usable,
)
from tb_modelview.phrases import listed

# TensorFlow's ops of these names do what the layers do, so they need not be told apart.
_AS_IN_TENSORFLOW = ("Reshape", "ExpandDims", "Squeeze")
_NEEDS_WEIGHTS = re.compile("Dense$|Conv|Depthwise|Separable|Embedding|BatchNorm|LSTM|GRU")


def translate(source: Source) -> Translation:
    assert isinstance(source, KerasSource)
    with explaining_damage(source.file, source.kind):
        return _Translator(source).run()


def model_spec(source: KerasSource) -> LayerSpec | None:
    return None if source.config is None else config.layer_spec(config.plain(source.config))


def op_name(layer: LayerSpec) -> str:
    if not classes.is_built_in(layer) and layer.kind in classes.BUILT_IN:
        return f"custom {layer.kind}"
    is_kept = classes.is_built_in(layer) and layer.kind in (*_AS_IN_TENSORFLOW, "Identity", "Stack")
    return layer.kind if is_kept else custom_op(layer.kind)


class _Translator:
    def __init__(self, source: KerasSource) -> None:
        self._source = source
        self._result = Translation(kind="keras")
        self._model = model_spec(source)
        self._placed = place_weights(self._model, source.index)
        self._names = Names(())
        self._weight_nodes: dict[LayerSpec, list[str]] = {}
        self._shared: dict[LayerSpec, LayerSpec] = {}
        self._copies: dict[LayerSpec, LayerSpec] = {}  # shared, but stored once more

    def run(self) -> Translation:
        if self._model is not None:
            if self._source.encoding == "hdf5":
                self._copies = sharing.by_values(self._model, self._placed)
            self._shared = sharing.by_id(self._model, self._placed) | self._copies
            self._write(self._model, Wiring(self._model))
        for layer, weights in self._placed.of_layer.items():
            for weight in weights if layer not in self._weight_nodes else ():
                role = "duplicate" if layer in self._copies else weight.role
                self._store(Named(f"{layer.name}/{weight.name}", weight.dataset, role), None, None)
        for weight in self._placed.apart:
            self._store(weight, None, None)
        self._result.weight_order = self._placed.own_order
        self._result.findings += self._findings()
        return self._result

    def _write(self, model: LayerSpec, wiring: Wiring) -> None:
        inputs = {call for call, _ in wiring.inputs}
        for call in wiring.calls:
            if call in inputs:
                self._write_input(call)
            else:
                self._write_call(call)
        self._result.layers = wiring.layers
        is_lone = len(wiring.inputs) == 1 and not _has_keys(model.inputs)
        self._result.by_position = {"input": is_lone, "output": not _has_keys(model.outputs)}
        self._result.signatures[config.SIGNATURE_KEY] = Signature(
            key=config.SIGNATURE_KEY,
            method_name=None,
            inputs=_specs(model.inputs, wiring.inputs),
            outputs=_specs(model.outputs, wiring.outputs),
        )
        signature = self._result.signatures[config.SIGNATURE_KEY]
        self._result.rest = ascii([[*signature.inputs], [*signature.outputs]]).encode()  # in order

    def _write_input(self, call: LayerCall) -> None:
        stated = call.layer.config
        call.node = self._names.fresh(call.scope)
        shape = config.as_shape(stated.get("batch_shape") or stated.get("batch_input_shape"))
        call.recorded[0] = (config.compute_dtype(stated), shape)
        node = self._result.graph.node.add(name=call.node)
        set_placeholder(node, *call.recorded[0])
        set_attributes(
            node, {key: True for key in ("sparse", "ragged", "optional") if stated.get(key)}
        )
        self._result.records[call.node] = call

    def _write_call(self, call: LayerCall) -> None:
        layer, result = call.layer, self._result
        holder, op = self._shared.get(layer, layer), op_name(layer)
        weights = self._placed.of_layer.get(holder, [])
        if holder not in self._weight_nodes:
            self._weight_nodes[holder] = [self._write_weight(call, weight) for weight in weights]
        call.node = self._names.fresh(call.scope + usable(layer.kind))
        call.weights = [weight.name for weight in weights]
        node = result.graph.node.add(name=call.node, op=op)
        node.input.extend(input_name((source.node, port)) for source, port in call.inputs)
        node.input.extend(self._weight_nodes[holder])
        refs = config.refs_in(call.arguments)
        set_attributes(node, settings(layer.config))
        own = {
            "call": call_text(call.arguments, refs),
            "called_in_training": call.is_training or None,
        }
        set_attributes(node, own | {"module": None if layer.is_from_keras else layer.module})
        set_outputs(
            node, [call.recorded.get(port, (None, None)) for port in range(call.output_count)]
        )
        result.records[call.node] = call
        result.count(op)
        if not classes.is_built_in(layer):
            result.custom_ops.add(op)

    def _write_weight(self, call: LayerCall, weight: Named) -> str:
        dataset = weight.dataset
        name = self._names.fresh(call.scope + "/".join(map(usable, weight.name.split("/")[-8:])))
        op = groups.STORED_WEIGHT if weight.role == "parameter" else groups.STORED_CONSTANT
        node: schema.NodeDef = self._result.graph.node.add(name=name, op=op)
        set_outputs(node, [(dataset.dtype, dataset.shape)])
        held = self._source.hold(dataset.dtype, dataset.shape, dataset.size, dataset.values)
        node.attr["value"].tensor.CopyFrom(held)
        full_name = "/".join([*call.path, weight.name])
        self._store(Named(full_name, dataset, weight.role), name, _is_trainable(call.layer, weight))
        return name

    def _store(self, weight: Named, node: str | None, trainable: bool | None) -> None:
        dataset = weight.dataset
        self._result.stored.append(
            StoredTensor(
                key=node or self._names.fresh(dataset.path),
                name=weight.name,
                stored_name=dataset.path,
                role=weight.role,
                dtype=dataset.dtype,
                shape=dataset.shape,
                stored_bytes=dataset.size,
                values=dataset.values,
                trainable=trainable if weight.role == "parameter" else False,
                has_node=node is not None,
            )
        )

    def _findings(self) -> Iterator[Finding]:
        index, model = self._source.index, self._model
        elsewhere = [*index.links, *(d.path for d in index.datasets.values() if d.is_elsewhere)]
        if elsewhere:
            message = (
                f"HDF5 links, which may lead to other files, are not followed: {listed(elsewhere)}."
            )
            yield Finding("hdf5-link", "high", message, next_step="Ask who made the file why.")
        if missing := [*self._placed.missing, *self._bare_layers()]:
            message = f"The file lacks the weights of {listed(missing)}."
            yield Finding(
                "missing-weights", "error", message, next_step="Build the model, and save it again."
            )
        if self._source.is_lone_shard:
            message = "The file is one shard, and the .weights.json that lists them is missing."
            yield Finding(
                "missing-shard", "error", message, next_step="Copy all of the shards and their map."
            )
        if model is not None and model.layers is None:
            message = f"{model.kind} is written in Python, so the file has weights but no graph."
            yield Finding(
                "graph-not-stored", "info", message, next_step="Export a SavedModel to see it."
            )
        if self._copies:
            names = listed(layer.name for layer in self._copies)
            message = (
                f"Layers that are stored twice with equal values count once, as shared: {names}. "
                "Keras loads each copy as a layer of its own."
            )
            yield Finding(
                "shared-layers-copied",
                "info",
                message,
                next_step="Save as .keras to keep them shared.",
            )

    def _bare_layers(self) -> list[str]:
        """Those that cannot work without weights."""
        is_unplaced = any(weight.role == "parameter" for weight in self._placed.apart)
        return [
            layer.name
            for layer, nodes in self._weight_nodes.items()
            if not (nodes or is_unplaced)
            and classes.is_built_in(layer)
            and not layer.is_operation
            and _NEEDS_WEIGHTS.match(layer.kind)
        ]


def _is_trainable(layer: LayerSpec, weight: Named) -> bool | None:
    if layer.config.get("trainable") is False:
        return False
    own = weight.name.rpartition("/")[2]
    if not classes.is_built_in(layer) or own.isdecimal():
        return None
    inner = classes.wrapped(layer.config, "layer")
    return own not in classes.UNTRAINED and not (inner and inner[1].get("trainable") is False)


def _has_keys(structure: object) -> bool:
    return any(path for path, _ in config.keyed_refs(structure))


def _specs(structure: object, ports: list[Port]) -> dict[str, TensorSpec]:
    """By the keys of a dict, or else by the names of the layers."""
    stated = [("/".join(path), ref.layer) for path, ref in config.keyed_refs(structure)]
    names, specs = Names(()), {}
    for place, (call, port) in enumerate(ports):
        key, layer = stated[place] if place < len(stated) else ("", call.path[0])
        dtype, shape = call.recorded.get(port, (None, None))
        key = names.fresh((key or layer).encode(errors="backslashreplace").decode())
        specs[key] = TensorSpec(name=f"{call.node}:{port}", dtype=dtype, shape=shape)
    return specs
