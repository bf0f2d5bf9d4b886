"""Object stores and anything else that fsspec reaches, read by ranges."""

import contextlib
import posixpath
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import fsspec

from tb_modelview.errors import Changed, ModelViewError, StorageError
from tb_modelview.storage.location import Location, Stat
from tb_modelview.storage.remote_address import Address, address_of

BLOCK = 2**17
CACHED_BLOCKS = 256
DIRECT_READ = 16 * BLOCK
WHOLE_READ = CACHED_BLOCKS * BLOCK  # the largest file that can do without ranges
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_TAGS = ("ETag", "etag", "generation", "Content-MD5", "Digest", "sha")
_TIMES = ("LastModified", "last_modified", "mtime", "Last-Modified", "modify", "created")
_ABSENT = (401, 403, 404, 410)  # a bucket that may not be listed denies what it lacks


class _Version:
    """What a store says of a file's content. Its listing may say less than it does when asked."""

    def __init__(self, tag: str | None, time: Hashable) -> None:
        self._tag, self._time = tag, time

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Version):
            return NotImplemented
        if self._tag and other._tag:
            return self._tag == other._tag
        return None in (self._time, other._time) or self._time == other._time

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return repr(self._tag or self._time)


def _stat(info: dict[str, Any]) -> Stat:
    if info["type"] == "directory":
        return Stat(True)
    tag = next((str(info[key]).strip('"') for key in _TAGS if info.get(key)), None)
    time = next((info[key] for key in _TIMES if info.get(key)), None)
    time = time.timestamp() if isinstance(time, datetime) else time
    modified = time if isinstance(time, float) else None
    return Stat(False, info["size"] or 0, modified, _Version(tag, time))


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
    path = path.rstrip("/")
    return Location(backend=RemoteBackend(filesystem, address_of(url, path)), path=path)


class RemoteBackend:
    """Small reads go through a block cache, since each request costs a round trip."""

    remote = True

    def __init__(self, filesystem: Any, address: Address | None) -> None:
        self._filesystem = filesystem
        self._address = address
        self._is_web = "http" in filesystem.protocol
        self._honours_ranges = False  # until it is seen to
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
        with self._translated(path):
            try:
                info = self._filesystem.info(path)
            except FileNotFoundError as error:
                # Over HTTP, fsspec calls every failure "not found", a dead server too.
                cause = error.__cause__ if self._is_web else None
                if cause and getattr(cause, "status", None) not in _ABSENT:
                    raise cause from None
                return None
        if self._is_web and info["size"] is None:
            raise StorageError(f"The server does not tell the size of {self.describe(path)}.")
        return _stat(info)

    def children(self, path: str) -> dict[str, Stat]:
        if self._is_web:
            return {}  # the links of an index page are no listing: they have no sizes
        with self._translated(path), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            entries = {i["name"].rstrip("/"): i for i in self._filesystem.ls(path, detail=True)}
            entries.pop(path, None)  # a file lists itself, and so may a folder's marker object
            return {posixpath.basename(name): _stat(info) for name, info in entries.items()}
        return {}

    def _fetch(self, path: str, start: int, end: int, expected: Stat | None) -> tuple[int, bytes]:
        """The bytes and where they start, which is at 0 if the server sent the whole file."""
        if self._is_web and expected and expected.size > WHOLE_READ:
            self._require_ranges(path)
        with self._translated(path):
            try:
                data = bytes(self._filesystem.cat_file(path, start=start, end=end))
            except Exception:
                if self._is_as(path, expected):
                    raise
                data = b""  # the range lies outside the new file, or the file is gone
        if not self._is_as(path, expected):
            raise Changed(self.describe(path))
        if len(data) <= end - start:
            return start, data
        if len(data) > WHOLE_READ or (expected and len(data) != expected.size):
            raise self._without_ranges(path)
        return 0, data

    def _is_as(self, path: str, expected: Stat | None) -> bool:
        """Asked after the bytes came: they were of the version that is still there."""
        if expected is None:
            return True
        now = self.stat(path)
        return now is not None and (now.size, now.version) == (expected.size, expected.version)

    def _require_ranges(self, path: str) -> None:
        """Asks for one byte as a stream, so as not to be sent gigabytes in its place."""
        if self._honours_ranges:
            return
        request = {"block_size": 0, "headers": {"Range": "bytes=0-0"}}
        with self._translated(path), self._filesystem.open(path, "rb", **request) as stream:
            self._honours_ranges = len(stream.read(1) + stream.read(1)) == 1
        if not self._honours_ranges:
            raise self._without_ranges(path)

    def _without_ranges(self, path: str) -> StorageError:
        shown = self.describe(path)
        server = urlsplit(shown).netloc.rpartition("@")[2]
        cause = (
            f"The server {server} ignores Range requests, and {shown} is too large to take whole."
        )
        return StorageError(f"{cause} Download the model, or use another server.")

    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes:
        if size > DIRECT_READ or expected is None:
            start, data = self._fetch(path, offset, offset + size, expected)
            return data[offset - start :][:size]
        indices = range(offset // BLOCK, (offset + size - 1) // BLOCK + 1)
        with self._lock:
            blocks = {i: self._blocks.get((path, expected, i), b"") for i in indices}
        if missing := [i for i, block in blocks.items() if not block]:
            end = min((missing[-1] + 1) * BLOCK, expected.size)
            start, data = self._fetch(path, missing[0] * BLOCK, end, expected)
            if start + len(data) < end:
                raise StorageError(f"Cannot read {self.describe(path)}: too few bytes were sent.")
            fetched = {
                (start + at) // BLOCK: data[at : at + BLOCK] for at in range(0, len(data), BLOCK)
            }
            blocks = {i: block or fetched[i] for i, block in blocks.items()}
            with self._lock:
                self._blocks.update({(path, expected, i): block for i, block in fetched.items()})
                while len(self._blocks) > CACHED_BLOCKS:
                    self._blocks.popitem(last=False)
        return b"".join(blocks.values())[offset % BLOCK :][:size]

    def resolve(self, path: str) -> str:
        return path

    def local_path(self, path: str) -> None:
        return None

    def describe(self, path: str) -> str:
        if self._address:
            return self._address.shown(path)
        return str(self._filesystem.unstrip_protocol(path))

    def url(self, path: str) -> str | None:
        is_private = self._filesystem.protocol == "memory"  # to this process
        return self._address.url(path) if self._address and not is_private else None

    def holder(self, path: str) -> str | None:
        return self._address.local_file(path) if self._address else None
