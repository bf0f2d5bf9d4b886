"""Calling a Keras model, which is loaded in safe mode unless it is trusted."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tb_modelview.formats.dtypes import is_float
from tb_modelview.formats.values import Array
from tb_modelview.model.keras.wiring import LayerCall
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.runtime.exchange import Job, report
from tb_modelview.runtime.feeding import RUNNING, Arrays
from tb_modelview.runtime.foreign import ForeignCaller
from tb_modelview.runtime.session import as_array


class KerasCaller(ForeignCaller):
    def __init__(self, meta: MetaGraph, job: Job) -> None:
        super().__init__(meta, job)
        self._signature = meta.signatures[job.key]
        self._model: Any = None

    def start_over(self) -> None:
        self._blamed = None
        self._model = None

    def _loaded(self) -> Any:
        if self._model is None:
            report("loading the model")
            keras = importlib.import_module(self._job.options["keras"])
            with self._explained("loading the model"):
                is_safe = not self._job.options["trust"]
                self._model = keras.models.load_model(
                    self._job.python_folder, compile=False, safe_mode=is_safe
                )
            report(RUNNING)
        return self._model

    def _outputs(self, inputs: Arrays) -> Arrays:
        model = self._loaded()
        for layer in model._flatten_layers():
            if getattr(layer, "stateful", False) and hasattr(layer, "states"):
                layer.reset_states()
        values = [tf.constant(inputs[key]) for key in self._signature.inputs]
        results = tf.nest.flatten(model(_as_it_takes(model, values), training=False))
        keys = list(self._signature.outputs)
        if len(keys) != len(results):  # its graph is not in the file
            keys = [f"output_{place}" for place in range(len(results))]
        return {key: _as_array(value) for key, value in zip(keys, results, strict=True)}

    def inner_values(
        self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]
    ) -> Arrays:
        with self._explained("running it layer by layer"):
            found = self._tensors(inputs, wanted, given)
        return {name: value for name, value in found.items() if is_float(value.dtype.name)}

    def _tensors(self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]) -> Arrays:
        calls = (
            call for call in self._translation.records.values() if call.layer.kind != "InputLayer"
        )
        watch = _Watch(set(wanted), given)
        watch.attach(self._loaded(), list(calls))
        try:
            self._outputs(inputs)
        finally:
            watch.detach()
        fed = {spec.name: inputs[key] for key, spec in self._signature.inputs.items()}
        return watch.values | {name: fed[name] for name in wanted if name in fed}


class _Watch:
    """Stands in for the `call` of each layer, to see what it gives and to give something else."""

    def __init__(self, wanted: set[str], given: Mapping[str, Array]) -> None:
        self._wanted, self._given = wanted, given
        self.values: Arrays = {}
        self._originals: list[tuple[Any, Any]] = []
        # By id, each tensor and the node that gave it.
        self._sources: dict[int, tuple[Any, str]] = {}
        self._done: set[str] = set()

    def attach(self, model: Any, calls: list[LayerCall]) -> None:
        by_layer: dict[int, tuple[Any, list[LayerCall]]] = {}
        for call in calls:
            if (layer := _layer_at(model, call.path)) is not None:
                by_layer.setdefault(id(layer), (layer, []))[1].append(call)
        for layer, own in by_layer.values():
            self._originals.append((layer, vars(layer).get("call")))
            vars(layer)["call"] = self._watching(layer.call, own)

    def detach(self) -> None:
        for layer, original in self._originals:
            del vars(layer)["call"]
            if original is not None:
                vars(layer)["call"] = original

    def _watching(self, original: Callable[..., Any], calls: list[LayerCall]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            result, ours = original(*args, **kwargs), self._which(calls, args)
            if ours is None or not tf.executing_eagerly():
                return result
            self._done.add(ours.node)
            outputs = tf.nest.flatten(result)
            for port, value in enumerate(outputs):
                name = f"{ours.node}:{port}"
                if name in self._wanted and value is not None:
                    self.values[name] = _as_array(value)
                if name in self._given:
                    outputs[port] = tf.cast(self._given[name], value.dtype)
                self._sources[id(outputs[port])] = (outputs[port], ours.node)
            return tf.nest.pack_sequence_as(result, outputs)

        return call

    def _which(self, calls: list[LayerCall], args: tuple[Any, ...]) -> LayerCall | None:
        """A shared layer's call is told by what feeds it. Calls on the inputs come in order."""
        left = [call for call in calls if call.node not in self._done]
        if len(left) < 2:
            return next(iter(left), None)
        first = next(iter(tf.nest.flatten(args)), None)
        source = self._sources.get(id(first), (None, None))[1]
        feeders = {call: call.inputs[0][0] for call in left if call.inputs}
        if source is None:
            return next((c for c, f in feeders.items() if f.layer.kind == "InputLayer"), None)
        return next((call for call, feeder in feeders.items() if feeder.node == source), None)


def _as_it_takes(model: Any, values: list[Any]) -> Any:
    """One tensor, or the list or dict that it was built with. Keras 3 and 2 note that apart."""
    structure = getattr(model, "_inputs_struct", getattr(model, "_nested_inputs", None))
    if len(values) == 1 and not isinstance(structure, Mapping):
        return values[0]
    return values if structure is None else tf.nest.pack_sequence_as(structure, values)


def _layer_at(model: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        inner = getattr(model, "operations", None) or getattr(model, "layers", ())
        model = next((layer for layer in inner if layer.name == name), None)
    return model


def _as_array(value: Any) -> Array:
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(value)
    if isinstance(value, tf.RaggedTensor):
        value = value.to_tensor()
    return as_array(value.numpy() if hasattr(value, "numpy") else np.asarray(value))
