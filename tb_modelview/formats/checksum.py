"""The masked CRC32C of TensorFlow's records and checkpoints."""

import google_crc32c


def extend(crc: int, data: bytes) -> int:
    return int(google_crc32c.extend(crc, data))


def mask(crc: int) -> int:
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def masked_crc(data: bytes) -> int:
    return mask(extend(0, data))
