"""Numbers, shapes and lists, spelled for people."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence

# Controls, marks such as a right-to-left override, stray bytes, and line and paragraph separators.
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")


def listed(names: Iterable[object], most: int = 5) -> str:
    items = [str(name) for name in names]
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def natural_order(name: str) -> str:
    """A key for sorting by which `dense_2` comes before `dense_10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(8), name)


def byte_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def shape_text(shape: Sequence[int] | None) -> str:
    if shape is None:
        return "[*]"
    return "[" + ", ".join("?" if size < 0 else str(size) for size in shape) + "]"


def tensor_type(dtype: str | None, shape: Sequence[int] | None) -> str:
    """Such as `float32[?, 224, 224, 3]`; `[*]` is an unknown rank."""
    return f"{dtype or 'unknown'}{shape_text(shape)}"


def as_unicode(name: str) -> str:
    r"""A file's name with each byte that is not UTF-8 spelled out, as in `caf\xe9`."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def visible(text: str) -> str:
    """As one line that cannot move the cursor or reorder its neighbours: the rest is escaped."""
    if text.isprintable():
        return text
    return "".join(map(_visible_character, text))


def _visible_character(character: str) -> str:
    if unicodedata.category(character) not in _UNSEEN:
        return character
    is_stray_byte = "\udc80" <= character <= "\udcff"
    return as_unicode(character) if is_stray_byte else ascii(character)[1:-1]


def shell_line(words: Iterable[str]) -> str:
    r"""To paste. A word with unseen characters is spelled `$'a\x1b'`, as bash reads it."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if visible(word) == word:
        return shlex.quote(word)
    encoded = word.encode("utf-8", "surrogateescape")
    spelled = (chr(b) if 32 <= b < 127 and chr(b) not in "\\'" else f"\\x{b:02x}" for b in encoded)
    return f"$'{''.join(spelled)}'"
