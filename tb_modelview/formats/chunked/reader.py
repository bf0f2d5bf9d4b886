"""A chunked file as a model. It does not name its kind, which shows only once it is merged."""

from functools import partial

from tb_modelview.formats.source import Identity, ParsedSource, Source, explaining_damage
from tb_modelview.storage.location import File

_RIEGELI = bytes.fromhex("83af70d10d884a3f")


def recognize(file: File, head: bytes) -> Identity | None:
    if not head.startswith(_RIEGELI):
        return None
    return Identity(kind=None, encoding="chunked", read=partial(_read, file), is_read_whole=True)


def _read(file: File) -> Source:
    from tb_modelview.formats.chunked.merging import read_chunked

    with explaining_damage(file, "unknown"):
        kind, message = read_chunked(file)
    return ParsedSource(file, kind, "chunked", message)
