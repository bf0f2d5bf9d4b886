"""Calling a TFLite model, with LiteRT's interpreter or TensorFlow's."""

import copy
import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np

from tb_modelview import limits
from tb_modelview.findings import Finding
from tb_modelview.formats.dequantizing import quantized_array, real_array
from tb_modelview.formats.quantization import Quantization
from tb_modelview.formats.values import Array, strings_array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.tflite.ends import contents_of
from tb_modelview.runtime.exchange import Job, report
from tb_modelview.runtime.feeding import RUNNING, Arrays
from tb_modelview.runtime.foreign import ForeignCaller

_PACKAGES = {"LiteRT": "ai_edge_litert", "TensorFlow": "tensorflow.lite.python"}
_OWN_KEY = "modelview"
_CLIPPED_SHARE = 0.01


class TfliteCaller(ForeignCaller):
    def __init__(self, meta: MetaGraph, job: Job) -> None:
        super().__init__(meta, job)
        self._module = importlib.import_module(f"{_PACKAGES[job.runtime]}.interpreter")
        self._contents = contents_of(meta.model.source)
        self._signature = meta.signatures[job.key]
        self._interpreter: Any = None
        self._tapped: dict[object, Any] = {}

    def start_over(self) -> None:
        self._blamed = None
        self._interpreter = None

    def _index(self, name: str | None) -> int:
        return self._translation.places[parse_tensor(name or "")][1]

    def _stored(self, name: str | None, value: Array) -> Array:
        """Real numbers are quantized for a tensor that is."""
        subgraph, index = self._translation.places[parse_tensor(name or "")]
        tensor = self._contents.subgraphs[subgraph].tensors[index]
        if tensor.dtype == "string":
            return value
        if value.dtype.kind == "f" and tensor.quantization and tensor.quantization.is_usable:
            return quantized_array(value, tensor.quantization, tensor.dtype or "")
        return np.asarray(value, tensor.dtype, order="C")

    def _real(self, name: str | None, value: Array) -> Array:
        subgraph, index = self._translation.places[parse_tensor(name or "")]
        return real_array(value, self._contents.subgraphs[subgraph].tensors[index].quantization)

    def _fed(self, inputs: Arrays) -> Arrays:
        fed = {}
        for key, value in inputs.items():
            spec = self._signature.inputs[key]
            fed[key] = self._stored(spec.name, value)
            if _is_clipped(value, fed[key], spec.quantization):
                message = f'Values of "{key}" lie outside its quantized range, and were clipped.'
                step = "Give inputs like those that it was calibrated on."
                self._findings.append(Finding("inputs-clipped", "warning", message, next_step=step))
        return fed

    def _outputs(self, inputs: Arrays) -> Arrays:
        fed = self._fed(inputs)
        found = self._invoke(fed) if self._interpreter else self._load_and_invoke(fed)
        if not self._job.options["real_outputs"]:
            return found
        return {key: self._real(self._signature.outputs[key].name, found[key]) for key in found}

    def _load_and_invoke(self, fed: Arrays) -> Arrays:
        report("loading the model")
        try:
            self._interpreter = self._module.Interpreter(model_path=self._job.model_file)
            report(RUNNING)
            return self._invoke(fed)
        except (ValueError, RuntimeError) as error:
            is_old = "quantized_dimension" in str(error)
            if not is_old and "xnnpack" not in str(error).lower():
                raise
            self._interpreter = self._plain_interpreter(self._editable())
            outputs = self._invoke(fed)
            way = "with the axes of its scales mended" if is_old else "without the XNNPACK delegate"
            message = (
                f"It ran only {way}. As it is, the interpreter says: {str(error)[:300].strip()}"
            )
            self._findings.append(
                Finding("loaders-disagree", "warning", message, next_step="Convert it again.")
            )
            return outputs

    def _invoke(self, fed: Arrays) -> Arrays:
        interpreter = self._interpreter
        if self._contents.signatures:
            return _called(interpreter, self._job.key, fed)
        indices = {key: self._index(spec.name) for key, spec in self._signature.inputs.items()}
        for key, value in fed.items():
            interpreter.resize_tensor_input(indices[key], np.array(value.shape, np.int32))
        interpreter.allocate_tensors()
        interpreter.reset_all_variables()
        for key, value in fed.items():
            interpreter.set_tensor(indices[key], value)
        interpreter.invoke()
        outputs = self._signature.outputs.items()
        return {key: _plain(interpreter.get_tensor(self._index(s.name))) for key, s in outputs}

    def inner_values(
        self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]
    ) -> Arrays:
        with self._explained("running it layer by layer"):
            return {n: self._real(n, v) for n, v in self._tensors(inputs, wanted, given).items()}

    def _tensors(self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]) -> Arrays:
        key = (*wanted, None, *given)
        if key not in self._tapped:
            self._tapped = dict(list(self._tapped.items())[-1:])
            self._tapped[key] = self._plain_interpreter(self._with_taps(wanted, list(given)))
        fed = {f"input {key}": value for key, value in self._fed(inputs).items()}
        fed |= {name: self._stored(name, value) for name, value in given.items()}
        return _called(self._tapped[key], _OWN_KEY, fed)

    def _editable(self) -> Any:
        """With all of its data within it, and with each list of scales on the axis that it fits."""
        limits.require(
            self._meta.model.file.size,
            limits.PROTO_BYTES,
            "Bytes of a model whose inner tensors are read",
        )
        data = Path(self._job.model_file).read_bytes()
        model = self._schema.ModelT.InitFromObj(self._schema.Model.GetRootAs(data, 0))
        for buffer in (each for each in model.buffers or () if each.offset > 1):
            buffer.data = np.frombuffer(data, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
        for subgraph, read in zip(model.subgraphs, self._contents.subgraphs, strict=True):
            for tensor, ours in zip(subgraph.tensors or (), read.tensors, strict=True):
                if ours.quantization and ours.quantization.scale:
                    tensor.quantization.quantizedDimension = ours.quantization.axis or 0
            for operator, known in zip(subgraph.operators or (), read.operators, strict=True):
                if getattr(operator, "largeCustomOptionsOffset", 0) > 1:
                    operator.customOptions = np.frombuffer(
                        data[known.custom_options.start : known.custom_options.stop], np.uint8
                    )
                    operator.largeCustomOptionsOffset = operator.largeCustomOptionsSize = 0
        model.metadata = [each for each in model.metadata or () if each.name != b"buffer_location"]
        return model

    @property
    def _schema(self) -> Any:
        return importlib.import_module(f"{_PACKAGES[self._job.runtime]}.schema_py_generated")

    def _with_taps(self, wanted: Sequence[str], given: list[str]) -> Any:
        """With one signature, which gives the wanted tensors and takes a twin of each given one."""
        model, ends = self._editable(), {**self._signature.inputs, **self._signature.outputs}
        number = self._translation.places[parse_tensor(next(iter(ends.values())).name or "")][0]
        subgraph = model.subgraphs[number]
        inputs = {f"input {key}": self._index(s.name) for key, s in self._signature.inputs.items()}
        twins = {
            self._index(name): len(subgraph.tensors) + place for place, name in enumerate(given)
        }
        subgraph.tensors += [copy.copy(subgraph.tensors[index]) for index in twins]
        inputs |= {name: twins[self._index(name)] for name in given}
        outputs = {name: self._index(name) for name in wanted}
        for operator in subgraph.operators or ():
            if operator.inputs is not None:
                operator.inputs = [twins.get(int(index), int(index)) for index in operator.inputs]
        subgraph.inputs = list(dict.fromkeys(inputs.values()))
        subgraph.outputs = list(dict.fromkeys(outputs.values()))
        signature = self._schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = _OWN_KEY, number
        signature.inputs, signature.outputs = self._maps(inputs), self._maps(outputs)
        model.signatureDefs = [signature]
        return model

    def _maps(self, indices: dict[str, int]) -> list[Any]:
        maps = []
        for name, index in indices.items():
            maps.append(self._schema.TensorMapT())
            maps[-1].name, maps[-1].tensorIndex = name, index
        return maps

    def _plain_interpreter(self, model: Any) -> Any:
        builder = flatbuffers.Builder(min(self._meta.model.file.size + 2**20, limits.PROTO_BYTES))
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return self._module.Interpreter(
            model_content=bytes(builder.Output()),
            experimental_op_resolver_type=self._module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )


def _is_clipped(given: Array, stored: Array, quantization: Quantization | None) -> bool:
    if not (quantization and quantization.is_usable and given.dtype.kind == "f" and given.size):
        return False
    is_lost = np.abs(real_array(stored, quantization) - given) > quantization.scale[0]
    return bool(is_lost.mean() > _CLIPPED_SHARE)


def _called(interpreter: Any, key: str, fed: Arrays) -> Arrays:
    """A fused LSTM keeps its state from one call to the next, unless that is reset."""
    outputs = interpreter.get_signature_runner(key)(**fed)
    interpreter.reset_all_variables()
    return {name: _plain(value) for name, value in outputs.items()}


def _plain(value: Any) -> Array:
    array = np.asarray(value)
    return (
        strings_array(list(array.flat)).reshape(array.shape) if array.dtype.kind in "OS" else array
    )
