"""Numbers, shapes and lists, spelled for people."""

from collections.abc import Iterable, Sequence


def listed(names: Iterable[object], most: int = 5) -> str:
    items = [str(name) for name in names]
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def byte_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def shape_text(shape: Sequence[int] | None) -> str:
    if shape is None:
        return "[*]"
    return "[" + ", ".join("?" if size < 0 else str(size) for size in shape) + "]"


def tensor_type(dtype: str | None, shape: Sequence[int] | None) -> str:
    """Such as `float32[?, 224, 224, 3]`; `[*]` is an unknown rank."""
    return f"{dtype or 'unknown'}{shape_text(shape)}"
