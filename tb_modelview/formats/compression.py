"""Decompression into a buffer of the declared size, so that lying about it gains nothing."""

from typing import Any

import cramjam

from tb_modelview.formats.wire import WireError

_CODECS: Any = cramjam
_DECOMPRESSORS = {
    "brotli": _CODECS.brotli.decompress_into,
    "zstd": _CODECS.zstd.decompress_into,
    "snappy": _CODECS.snappy.decompress_raw_into,
}


def decompress(codec: str, data: bytes, size: int) -> bytes:
    out = bytearray(size)
    try:
        written = _DECOMPRESSORS[codec](data, out)
    except (_CODECS.DecompressionError, OSError) as error:
        raise WireError(f"its compressed data is corrupt ({error})") from error
    if written != size:
        raise WireError("its compressed data has the wrong size")
    return bytes(out)
