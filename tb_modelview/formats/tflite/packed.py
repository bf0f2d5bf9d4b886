"""What is packed with a TFLite model: files in a zip at its end, and a description of it."""

import struct
import zipfile

from flatbuffers.table import Table

from tb_modelview.storage.location import File

_ZIP_END = b"PK\x05\x06"
_LONGEST_ZIP_END = 22 + 2**16
_LARGEST_DESCRIPTION = 2**22
# The text fields of the TFLite Support Library's ModelMetadata, by slot.
_DESCRIBED = {"name": 4, "description": 6, "version": 8, "author": 12, "license": 14}


def packed_files(file: File) -> list[zipfile.ZipInfo]:
    if _ZIP_END not in file.read(max(file.size - _LONGEST_ZIP_END, 0)):
        return []
    try:
        return zipfile.ZipFile(file.stream()).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError):
        return []  # weights may hold those four bytes by chance


def model_description(file: File, span: range) -> dict[str, str]:
    data = file.read(span.start, min(len(span), _LARGEST_DESCRIPTION))
    if data[4:8] != b"M001":
        return {}
    table = Table(data, int.from_bytes(data[:4], "little"))
    try:
        offsets = {name: table.Offset(slot) for name, slot in _DESCRIBED.items()}
        texts = {name: table.String(table.Pos + at) for name, at in offsets.items() if at}
    except (struct.error, TypeError):
        return {}
    return {name: text.decode(errors="backslashreplace") for name, text in texts.items()}
