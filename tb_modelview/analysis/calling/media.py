"""The smallest real files that TensorFlow's decoders take, each of one flat gray or of silence."""

import io
import math
import struct
import wave
import zlib

MARKS = {"jpeg": b"\xff\xd8\xff", "png": b"\x89PNG\r\n\x1a\n", "gif": b"GIF8", "bmp": b"BM"}
_GRAY = b"\x80"


def jpeg(height: int, width: int) -> bytes:
    """Every block is all zeros, which one bit for its mean and one for its end can say."""

    def segment(marker: int, data: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data

    components = (1, 2, 3)
    frame = struct.pack(">BHHB", 8, height, width, len(components))
    one_code = bytes([1, *[0] * 15, 0])
    bits = 2 * len(components) * math.ceil(height / 8) * math.ceil(width / 8)
    return b"".join(
        [
            b"\xff\xd8",
            segment(0xDB, b"\0" + b"\1" * 64),
            segment(0xC0, frame + b"".join(bytes([c, 0x11, 0]) for c in components)),
            segment(0xC4, b"\x00" + one_code + b"\x10" + one_code),
            segment(0xDA, b"\3" + b"".join(bytes([c, 0]) for c in components) + b"\0\x3f\0"),
            bytes(math.ceil(bits / 8)),
            b"\xff\xd9",
        ]
    )


def png(height: int, width: int) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = zlib.compress((b"\0" + _GRAY * 3 * width) * height, 9)
    return MARKS["png"] + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def bmp(height: int, width: int) -> bytes:
    rows = _GRAY * 4 * math.ceil(3 * width / 4) * height
    header = struct.pack("<IiiHHIIiiII", 40, width, height, 1, 24, 0, len(rows), 0, 0, 0, 0)
    return MARKS["bmp"] + struct.pack("<III", 54 + len(rows), 0, 54) + header + rows


def gif(height: int, width: int) -> bytes:
    """The table is cleared before every second pixel, so that each code stays three bits wide."""
    clear, end = "100", "101"
    pairs, odd = divmod(height * width, 2)
    bits = end + ("000" + clear) * odd + ("000000" + clear) * pairs  # the last code comes first
    data = int(bits, 2).to_bytes(math.ceil(len(bits) / 8), "little")
    blocks = (data[start : start + 255] for start in range(0, len(data), 255))
    screen = struct.pack("<HHBBB", width, height, 0x80, 0, 0) + _GRAY * 6
    frame = b"," + struct.pack("<HHHHBB", 0, 0, width, height, 0, 2)
    return b"GIF89a" + screen + frame + b"".join(bytes([len(b)]) + b for b in blocks) + b"\0;"


def wav() -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 1024))
    return file.getvalue()


IMAGES = {"jpeg": jpeg, "png": png, "bmp": bmp, "gif": gif}
