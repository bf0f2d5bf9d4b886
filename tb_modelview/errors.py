"""Expected failures. Each message names the thing, the cause and the way out."""

import difflib
from collections.abc import Iterable

from tb_modelview.phrases import listed


class ModelViewError(Exception):
    """Bad input or a refusal: anything that deserves a sentence and not a traceback."""

    def lines(self) -> list[str]:
        """The message. A line break within one of these comes from a name, not from us."""
        return [str(self)]


class NotFound(ModelViewError):
    """A path, tag set, signature, node or tensor that does not exist."""


class Unreadable(ModelViewError):
    """A file that is no model or is damaged. `kind` is what it seems to be, if anything."""

    def __init__(self, message: str, kind: str | None = None, excerpt: Iterable[str] = ()) -> None:
        self._lines = [message, *(f"  {line}" for line in excerpt)]
        super().__init__("\n".join(self._lines))
        self.kind = kind

    def lines(self) -> list[str]:
        return self._lines


class StorageError(ModelViewError):
    """The file system said no."""


class Changed(StorageError):
    """A file is no longer as it was when its model was opened. No answer may swallow this."""

    def __init__(self, name: object) -> None:
        super().__init__(str(name))

    def __str__(self) -> str:
        return f"{self.args[0]} changed while it was being read. Open it again."


class Refused(ModelViewError):
    """A request that would lose data, give a wrong result, or pass a stated limit."""


class Busy(ModelViewError):
    """There is no room for the request now. It may be made again."""


def unknown(what: str, name: str, where: str, valid: Iterable[str]) -> NotFound:
    """An error for a wrong name that lists the valid ones, or the nearest if there are many."""
    names = sorted(valid)
    if not names:
        hint = "It has none."
    elif len(names) <= 20:
        hint = f"It has: {listed(names, 20)}."
    else:
        tail = name.rsplit("/", 1)[-1].lower()
        containing = [other for other in names if tail in other.lower()]
        near = difflib.get_close_matches(name, (containing or names)[:20_000], 5, 0.3)
        hint = f"Nearest: {listed(near or containing or names, 5)}."
    return NotFound(f'No {what} "{name}" in {where}. {hint}')
