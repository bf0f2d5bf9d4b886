"""The process in which h5py runs. On a damaged file, the HDF5 library may crash or never return.

It opens no path. It asks its parent for each block of the file, so any storage will do, and a link
to another file leads nowhere. A request is JSON; an answer is JSON and then any values.
"""

import io
import json
import math
import signal
import sys
from typing import Any

import h5py
import numpy as np

from tb_modelview import limits
from tb_modelview.children import read_piece, write_piece

_BLOCK = 2**14
_ATTRIBUTES = ("keras_version", "backend", "model_config", "name", "layer_names", "weight_names")
# h5py turns the library's complaints into any of these.
_COMPLAINTS = (
    *(OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError, MemoryError),
    *(AttributeError, IndexError, SystemError),
)


def _send(*pieces: bytes) -> None:
    for piece in pieces:
        write_piece(sys.stdout.buffer, piece)
    sys.stdout.buffer.flush()


class _ParentsFile(io.RawIOBase):
    def __init__(self, size: int) -> None:
        self._size, self._position = size, 0
        self._blocks: dict[int, bytes] = {}

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def _fetch(self, start: int, size: int) -> bytes:
        _send(json.dumps({"read": [start, size]}).encode())
        return read_piece(sys.stdin.buffer) or b""

    def readinto(self, buffer: Any) -> int:
        size = max(min(len(buffer), self._size - self._position), 0)
        block, within = divmod(self._position, _BLOCK)
        if within + size > _BLOCK:
            data = self._fetch(self._position, size)
        else:
            if block not in self._blocks:
                self._blocks[block] = self._fetch(block * _BLOCK, _BLOCK)
            data = self._blocks[block][within : within + size]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _text(value: Any) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _attributes(item: Any) -> dict[str, Any]:
    """A long list of names is split over `weight_names0`, `weight_names1` and so on."""
    wanted = (key for key in item.attrs if _text(key).rstrip("0123456789") in _ATTRIBUTES)
    found = {key: item.attrs[key] for key in wanted}
    return {
        key: [*map(_text, value.flat)] if isinstance(value, np.ndarray) else _text(value)
        for key, value in found.items()
    }


def _dataset(dataset: Any) -> dict[str, Any]:
    kind, layout = dataset.dtype, dataset.id.get_create_plist()
    name = "string" if h5py.check_string_dtype(kind) else kind.name
    if kind.kind == "V" and kind.itemsize == 2 and "dtype" in dataset.attrs:
        name = _text(dataset.attrs["dtype"])  # how Keras writes bfloat16
    is_elsewhere = layout.get_external_count() > 0 or layout.get_layout() == h5py.h5d.VIRTUAL
    is_plain = name != "string" and kind.byteorder != ">" and not is_elsewhere
    return {
        "dtype": name,
        "shape": dataset.shape or (),
        "offset": dataset.id.get_offset() if is_plain else None,
        "size": 0 if is_elsewhere else dataset.id.get_storage_size(),
        "is_elsewhere": is_elsewhere,
    }


def _index(root: Any) -> dict[str, Any]:
    groups, datasets, links = {}, {}, []
    pending, seen = [("", root.id)], {h5py.h5o.get_info(root.id).addr}
    for path, group in pending:
        groups[path] = _attributes(h5py.Group(group)) if h5py.h5a.get_num_attrs(group) else {}
        for name in group:
            inner, link = f"{path}/{_text(name)}".lstrip("/"), group.links.get_info(name)
            if link.type != h5py.h5l.TYPE_HARD:
                links.append(inner)
                continue
            item = h5py.h5o.open(group, name)
            if isinstance(item, h5py.h5d.DatasetID):
                datasets[inner] = _dataset(h5py.Dataset(item, readonly=True))
            elif isinstance(item, h5py.h5g.GroupID) and link.u not in seen:
                seen.add(link.u)
                pending.append((inner, item))
        if len(pending) + len(datasets) > limits.HDF5_OBJECTS:
            raise ValueError(f"it has over {limits.HDF5_OBJECTS:,} objects, the limit")
    return {"groups": groups, "datasets": datasets, "links": links}


def _answer(request: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    with h5py.File(_ParentsFile(request["size"]), "r") as root:
        if request["task"] == "top":
            names = [_text(name) for name, _ in zip(root.id, range(1000), strict=False)]
            return {"attributes": _attributes(root), "names": names}, b""
        if request["task"] == "index":
            return _index(root["/"]), b""
        array = np.asarray(root[request["path"]][()])
        if array.dtype.kind not in "OS":
            return {}, array.astype(array.dtype.newbyteorder("<")).tobytes()
        return {"lengths": [len(item) for item in array.flat]}, b"".join(array.flat)


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with open("/proc/self/statm") as sizes:
            most = int(sizes.read().split()[0]) * resource.getpagesize() + limits.HDF5_MEMORY_BYTES
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (min(most, hard if hard > 0 else math.inf), hard))  # type: ignore[arg-type]


def main() -> None:
    _limit_memory()
    while piece := read_piece(sys.stdin.buffer):
        request = json.loads(piece)
        if hasattr(signal, "setitimer"):  # its default action ends native code too
            signal.setitimer(signal.ITIMER_PROF, request["seconds"])
        try:
            answer, values = _answer(request)
        except _COMPLAINTS as error:
            answer, values = {"error": str(error).strip("'\"")[:200] or type(error).__name__}, b""
        _send(json.dumps(answer).encode(), values)
