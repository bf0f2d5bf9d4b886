"""TensorFlow's C++ loader, which TF Serving uses, through the C API in the wheel's library."""

import ctypes
import importlib.util
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tb_modelview.errors import Refused
from tb_modelview.model.refs import parse_tensor

_Pointer = ctypes.c_void_p
_FLOAT = 1


class RuntimeFailure(Exception):
    """With TensorFlow's own words."""


class _Output(ctypes.Structure):
    _fields_ = (("operation", _Pointer), ("index", ctypes.c_int))


class Library:
    """It takes a fraction of the time of `import tensorflow`."""

    def __init__(self) -> None:
        spec = importlib.util.find_spec("tensorflow")
        folder = Path(spec.origin).parent if spec and spec.origin else Path()
        path = next(folder.glob("libtensorflow_cc.*"), None)
        if path is None:
            step = "Install tensorflow 2.15 or later, on Linux or macOS."
            raise Refused(f"This TensorFlow has no C++ library to load the model with. {step}")
        self._library = ctypes.CDLL(str(path))
        self._status = self.call("TF_NewStatus")
        self.version = ctypes.string_at(self.call("TF_Version")).decode()

    def call(self, name: str, *arguments: Any) -> _Pointer:
        function = self._library[name]
        function.restype = _Pointer
        return _Pointer(function(*arguments))

    def checked(self, name: str, *arguments: Any) -> _Pointer:
        """Of a function that takes a status last."""
        result = self.call(name, *arguments, self._status)
        if self._library.TF_GetCode(self._status):
            message = ctypes.string_at(self.call("TF_Message", self._status))
            raise RuntimeFailure(message.decode(errors="backslashreplace"))
        return result

    def switch_off_xla(self) -> None:
        """As the stock server does: `tensorflow::DisableXlaCompilation()`."""
        self.call("_ZN10tensorflow21DisableXlaCompilationEv")


class Session:
    def __init__(self, library: Library, folder: str, tags: Sequence[str]) -> None:
        self._library = library
        self._graph = library.call("TF_NewGraph")
        names = _array(ctypes.c_char_p, [tag.encode() for tag in tags])
        options = library.call("TF_NewSessionOptions")
        self._session = library.checked(
            "TF_LoadSessionFromSavedModel",
            *(options, None, os.fsencode(folder), names, len(tags), self._graph, None),
        )

    def run(self, feeds: Iterable[tuple[str, bytes]], fetches: Sequence[str]) -> None:
        """Each feed is a tensor's name and a serialized TensorProto."""
        feeds = list(feeds)
        inputs = _array(_Output, [self._output(name) for name, _ in feeds])
        values = _array(_Pointer, [self._tensor(data) for _, data in feeds])
        outputs = _array(_Output, [self._output(name) for name in fetches])
        results = _array(_Pointer, [None] * len(fetches))
        self._library.checked(
            "TF_SessionRun",
            *(self._session, None, inputs, values, len(feeds)),
            *(outputs, results, len(fetches), None, 0, None),
        )
        for tensor in (*values, *results):
            self._library.call("TF_DeleteTensor", _Pointer(tensor))

    def _output(self, tensor: str) -> _Output:
        name, port = parse_tensor(tensor)
        operation = self._library.call("TF_GraphOperationByName", self._graph, name.encode())
        if not operation:
            raise RuntimeFailure(f"Tensor {tensor} was not found in the Graph")
        return _Output(operation, port)

    def _tensor(self, data: bytes) -> _Pointer:
        library = self._library
        tensor = library.call("TF_AllocateTensor", _FLOAT, None, 0, ctypes.c_size_t(4))
        buffer = library.call("TF_NewBufferFromString", data, ctypes.c_size_t(len(data)))
        library.checked("TF_TensorFromProto", buffer, tensor)
        library.call("TF_DeleteBuffer", buffer)
        return tensor


def _array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)
