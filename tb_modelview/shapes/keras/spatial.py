"""Layers that work along the axes of a sequence, an image or a volume."""

from collections.abc import Sequence

from tb_modelview.shapes.facts import Conflict, Dims, Undetermined, product, require, total
from tb_modelview.shapes.keras.calls import Use, whole


def parts(use: Use, rank: int | None = None) -> tuple[int, Dims, int]:
    """Batch, space and channels."""
    batch, *rest = use.dims(rank=(rank or use.rank) + 2)
    if use.is_channels_first:
        return batch, tuple(rest[1:]), rest[0]
    return batch, tuple(rest[:-1]), rest[-1]


def joined(use: Use, batch: int, space: Sequence[int], channels: int) -> Dims:
    return (batch, channels, *space) if use.is_channels_first else (batch, *space, channels)


def slid(size: int, window: int, stride: int, padding: object) -> int:
    require(stride > 0 and window > 0)
    reach = window if padding == "valid" else 1
    if 0 <= size < reach - stride:
        raise Conflict(f"a window of {reach} does not fit in size {size}")
    return -1 if size < 0 else (size - reach) // stride + 1


def _windows(use: Use) -> list[tuple[int, int]]:
    """The reach and the stride along each axis."""
    names = ("kernel_size", "strides", "dilation_rate")
    kernels, strides, dilations = (use.sizes(name, use.rank, 1) for name in names)
    return [((k - 1) * d + 1, s) for k, s, d in zip(kernels, strides, dilations, strict=True)]


def convolution(use: Use) -> Dims:
    batch, space, channels = parts(use)
    padding = use.config.get("padding")
    after = [
        slid(size, *window, padding) for size, window in zip(space, _windows(use), strict=True)
    ]
    if use.kind.startswith("Depthwise"):
        return joined(use, batch, after, product([channels, use.size("depth_multiplier")]))
    return joined(use, batch, after, use.size("filters"))


def transposed_convolution(use: Use) -> Dims:
    batch, space, _ = parts(use)
    is_stated = use.config.get("output_padding") is not None
    extras = use.sizes("output_padding", use.rank) if is_stated else [None] * use.rank
    after = []
    for size, (reach, stride), extra in zip(space, _windows(use), extras, strict=True):
        if use.config.get("padding") == "valid":
            end = max(reach, stride) if extra is None else reach + extra
        else:
            end = stride if extra is None else reach % 2 + extra
        after.append(-1 if size < 0 else (size - 1) * stride + end)
    return joined(use, batch, after, use.size("filters"))


def pooling(use: Use) -> Dims:
    batch, space, channels = parts(use)
    windows = use.sizes("pool_size", use.rank)
    strides = use.sizes("strides", use.rank) if use.config.get("strides") else windows
    axes = zip(space, windows, strides, strict=True)
    return joined(use, batch, [slid(*axis, use.config.get("padding")) for axis in axes], channels)


def global_pooling(use: Use) -> Dims:
    batch, _, channels = parts(use)
    return joined(use, batch, (1,) * use.rank * bool(use.config.get("keepdims")), channels)


def adaptive_pooling(use: Use) -> Dims:
    batch, _, channels = parts(use)
    return joined(use, batch, use.sizes("output_size", use.rank), channels)


def _margins(use: Use, key: str) -> list[int]:
    """Of both ends of each axis together."""
    stated = use.config.get(key)
    if use.rank == 1 or not isinstance(stated, list):
        stated = [stated] * use.rank
    require(len(stated) == use.rank)
    return [sum(map(whole, each)) if isinstance(each, list) else 2 * whole(each) for each in stated]


def padding(use: Use) -> Dims:
    batch, space, channels = parts(use)
    return joined(use, batch, [*map(total, space, _margins(use, "padding"))], channels)


def cropping(use: Use) -> Dims:
    batch, space, channels = parts(use)
    cuts = zip(space, _margins(use, "cropping"), strict=True)
    return joined(
        use, batch, [-1 if size < 0 else max(size - cut, 0) for size, cut in cuts], channels
    )


def upsampling(use: Use) -> Dims:
    batch, space, channels = parts(use)
    factors = zip(space, use.sizes("size", use.rank), strict=True)
    return joined(use, batch, [product(pair) for pair in factors], channels)


def to_size(use: Use) -> Dims:
    dims, size = use.dims(least=3), (use.size("height"), use.size("width"))
    return (*dims[:-2], *size) if use.is_channels_first else (*dims[:-3], *size, dims[-1])


def mel_spectrogram(use: Use) -> Dims:
    *batch, length = use.dims(least=1)
    padded = total(length, use.size("fft_length") // 2 * 2)
    frames = slid(padded, use.size("fft_length"), use.size("sequence_stride"), "valid")
    return (*batch, use.size("num_mel_bins"), frames)


def stft(use: Use) -> Dims:
    batch, (length,), channels = parts(use, 1)
    window = use.size("frame_length")
    step = whole(use.config.get("frame_step") or window // 2)
    bins = whole(use.config.get("fft_length") or 1 << (window - 1).bit_length()) // 2 + 1
    bins *= 2 if use.config.get("mode") == "stft" else 1
    frames = slid(length, window, step, use.config.get("padding"))
    if channels < 0:
        raise Undetermined
    if use.config.get("expand_dims"):
        return joined(use, batch, (frames, bins), channels)
    return joined(use, batch, (frames,), bins * channels)
