"""Which files make up a checkpoint.

A bundle is `PREFIX.index` with `PREFIX.data-00000-of-00002` and so on. The older form has no
index: it is the file `PREFIX`, or shards `PREFIX-00000-of-00002` that each list their own tensors.
"""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from tb_modelview.errors import StorageError
from tb_modelview.formats import schema, wire
from tb_modelview.formats.checkpoint.table import read_table
from tb_modelview.storage.location import File, Location, Stat

_OLD_SHARD = re.compile(r"(.+)-(\d{5}|\?{5})-of-(\d{5})", re.DOTALL)
_DATA_SHARD = re.compile(r"\.data-\d+-of-\d+")
Siblings = Mapping[str, Stat]


@dataclass(frozen=True, kw_only=True)
class CheckpointFiles:
    prefix: Location
    pattern: str  # the name that TensorFlow's restore op is given
    tables: tuple[File, ...]  # the index, or the files of the older form
    data: tuple[File, ...] = ()
    missing: tuple[str, ...] = ()  # shards of the older form

    def by_name(self) -> dict[str, File]:
        return {file.location.name: file for file in (*self.tables, *self.data)}


def find_checkpoint(prefix: Location, siblings: Siblings | None = None) -> CheckpointFiles | None:
    """`siblings` is the listing of the prefix's folder, if the caller has it."""
    folder = _Folder(prefix.parent, siblings)
    if index := folder.file(f"{prefix.name}.index"):
        return _bundle(index, folder)
    if match := _OLD_SHARD.fullmatch(prefix.name):
        return _old_shards(match[1], int(match[3]), folder)
    if table := folder.file(prefix.name):
        return CheckpointFiles(prefix=prefix, pattern=prefix.name, tables=(table,))
    counts = {
        int(match[3]): folder.listing[name].modified or 0
        for name in folder.listing
        if name.startswith(prefix.name)
        and (match := _OLD_SHARD.fullmatch(name))
        and match[1] == prefix.name
    }
    return _old_shards(prefix.name, max(counts, key=counts.__getitem__, default=1), folder)


def checkpoint_with(table: File) -> CheckpointFiles:
    """The checkpoint that a file of tensors is the index or a shard of, whatever its name."""
    folder = _Folder(table.location.parent, None)
    match = _OLD_SHARD.fullmatch(table.location.name)
    shards = _old_shards(match[1], int(match[3]), folder) if match else None
    return shards or _bundle(table, folder)


class _Folder:
    """Where there is no listing, as on a web server, files are asked for by name."""

    def __init__(self, location: Location, listing: Siblings | None) -> None:
        self.location = location
        self.listing: Siblings = listing or {}
        if listing is None:
            with contextlib.suppress(StorageError):
                self.listing = location.children()

    def file(self, name: str) -> File | None:
        if not self.listing:
            return (self.location / name).file()
        stat = self.listing.get(name)
        if stat is None or stat.is_dir or stat.leads_outside:
            return None
        return File(self.location / name, stat)


def data_shard_name(prefix: str, shard: int, count: int) -> str:
    return f"{prefix}.data-{shard:05d}-of-{count:05d}"


def _bundle(index: File, folder: _Folder) -> CheckpointFiles:
    prefix = index.location.name.removesuffix(".index")
    if folder.listing:
        names = [
            name
            for name in folder.listing
            if name.startswith(prefix) and _DATA_SHARD.fullmatch(name, len(prefix))
        ]
        data = [file for name in names if (file := folder.file(name))]
    else:
        data, count = [], _shard_count(index)
        while len(data) < count and (
            file := folder.file(data_shard_name(prefix, len(data), count))
        ):
            data.append(file)
    return CheckpointFiles(
        prefix=folder.location / prefix, pattern=prefix, tables=(index,), data=tuple(data)
    )


def _shard_count(index: File) -> int:
    try:
        _, header = next(read_table(index), (b"", b""))
        return int(schema.BundleHeaderProto.FromString(header).num_shards)
    except (wire.WireError, DecodeError):
        return 0  # reading the checkpoint says what is wrong with it


def _old_shards(prefix: str, count: int, folder: _Folder) -> CheckpointFiles | None:
    found: list[File] = []
    missing: list[str] = []
    for name in (f"{prefix}-{shard:05d}-of-{count:05d}" for shard in range(count)):
        is_worth_asking = folder.listing or len(missing) < 8
        if file := folder.file(name) if is_worth_asking else None:
            found.append(file)
        else:
            missing.append(name)
    if not found:
        return None
    pattern = f"{prefix}-?????-of-{count:05d}"
    return CheckpointFiles(
        prefix=folder.location / prefix,
        pattern=pattern,
        tables=tuple(found),
        data=(),
        missing=tuple(missing),
    )
