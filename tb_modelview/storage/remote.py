"""Object stores and anything else that fsspec reaches, read by ranges."""

import contextlib
import posixpath
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from datetime import datetime
from typing import Any

import fsspec

from tb_modelview.errors import ModelViewError, StorageError
from tb_modelview.storage.location import Location, Stat

BLOCK = 2**17
CACHED_BLOCKS = 256
DIRECT_READ = 16 * BLOCK
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}


def _stat(info: dict[str, Any]) -> Stat:
    if info["type"] == "directory":
        return Stat(True)
    time = next((info[key] for key in ("LastModified", "mtime", "created") if key in info), None)
    seconds = time.timestamp() if isinstance(time, datetime) else time
    modified = seconds if isinstance(seconds, float) else None
    return Stat(False, info["size"] or 0, modified, info.get("ETag") or info.get("etag") or time)


def locate_url(url: str) -> Location:
    scheme = url.partition("://")[0]
    try:
        filesystem, path = fsspec.core.url_to_fs(url, use_listings_cache=False)
    except ImportError as error:
        extra = _EXTRAS.get(scheme)
        step = f"Install tb-modelview's [{extra}] extra." if extra else f"{error}."
        raise StorageError(f"Reading {scheme}:// needs another package. {step}") from error
    except Exception as error:  # each file system has exceptions of its own
        raise StorageError(f"Cannot open {url}: {error}.") from error
    return Location(RemoteBackend(filesystem), path.rstrip("/"))


class RemoteBackend:
    """Small reads go through a block cache, since each request costs a round trip."""

    remote = True

    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem
        self._blocks: OrderedDict[Hashable, bytes] = OrderedDict()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def _translated(self, path: str) -> Iterator[None]:
        try:
            yield
        except ModelViewError:
            raise
        except PermissionError as error:
            message = (
                f"Access to {self.describe(path)} was denied ({error}). Check the credentials."
            )
            raise StorageError(message) from error
        except Exception as error:  # each file system has exceptions of its own
            cause = str(error) or type(error).__name__
            raise StorageError(f"Cannot read {self.describe(path)}: {cause}") from error

    def stat(self, path: str) -> Stat | None:
        with self._translated(path), contextlib.suppress(FileNotFoundError):
            return _stat(self._filesystem.info(path))
        return None

    def children(self, path: str) -> dict[str, Stat]:
        with self._translated(path), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            entries = {i["name"].rstrip("/"): i for i in self._filesystem.ls(path, detail=True)}
            entries.pop(path, None)  # a file lists itself, and so may a folder's marker object
            return {posixpath.basename(name): _stat(info) for name, info in entries.items()}
        return {}

    def _fetch(self, path: str, start: int, end: int) -> bytes:
        with self._translated(path):
            return bytes(self._filesystem.cat_file(path, start=start, end=end))

    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes:
        if size > DIRECT_READ or expected is None:
            return self._fetch(path, offset, offset + size)
        indices = range(offset // BLOCK, (offset + size - 1) // BLOCK + 1)
        with self._lock:
            blocks = {i: self._blocks.get((path, expected, i), b"") for i in indices}
        if missing := [i for i, block in blocks.items() if not block]:
            first, last = missing[0], missing[-1]
            data = self._fetch(path, first * BLOCK, min((last + 1) * BLOCK, expected.size))
            with self._lock:
                for i in range(first, last + 1):
                    block = data[(i - first) * BLOCK : (i - first + 1) * BLOCK]
                    blocks[i] = self._blocks[path, expected, i] = block
                while len(self._blocks) > CACHED_BLOCKS:
                    self._blocks.popitem(last=False)
        return b"".join(blocks.values())[offset % BLOCK :][:size]

    def resolve(self, path: str) -> str:
        return path

    def local_path(self, path: str) -> None:
        return None

    def describe(self, path: str) -> str:
        return str(self._filesystem.unstrip_protocol(path))
