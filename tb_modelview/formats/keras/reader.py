"""Telling the files of Keras. Nothing in one is imported or evaluated."""

from collections.abc import Callable

from tb_modelview.formats.keras import files
from tb_modelview.formats.source import Identity, Source
from tb_modelview.storage.location import File

_HDF5 = b"\x89HDF\r\n\x1a\n"
_ZIP = b"PK\x03\x04"
_NAME_IN_A_ZIP = 30
_MEMBERS = tuple(name.encode() for name in (files.METADATA, files.CONFIG, files.WEIGHTS))


def recognize(file: File, head: bytes) -> Identity | None:
    name = file.location.name
    if head.startswith(_HDF5):
        return _identity(file, None, "hdf5", "open_hdf5")
    if head.startswith(_ZIP) and _is_model_zip(file, head):
        return _identity(file, "keras", "zip", "open_zip")
    if name == files.CONFIG and files.is_folder(file.location.parent.children()):
        return _identity(file, "keras", "folder", "open_folder")
    if name.endswith(".json") and b'"weight_map"' in head[:256] and b'.weights.h5"' in head:
        return _identity(file, "keras_weights", "sharded", "open_shards")
    return None


def _is_model_zip(file: File, head: bytes) -> bool:
    """One that has the model in a folder is an archive like any other, in which that is found."""
    if not head.startswith(_MEMBERS, _NAME_IN_A_ZIP):
        return False
    return b"keras_version" in head or file.location.name.endswith(".keras")


def _identity(file: File, kind: str | None, encoding: str, opener: str) -> Identity:
    def read() -> Source:
        from tb_modelview.formats.keras import opening

        open_it: Callable[[File], Source] = getattr(opening, opener)
        return open_it(file)

    return Identity(kind=kind, encoding=encoding, read=read, is_read_whole=True)
