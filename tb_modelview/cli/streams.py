"""Standard output and error, for when they are closed or full.

A reader that leaves, as `| head` does, must not end the command: a gate still has its verdict to
give as the exit status.
"""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

from tb_modelview.errors import StorageError


class _Guarded:
    """After a failure, all that is written is dropped."""

    def __init__(self, stream: TextIO, is_essential: bool) -> None:
        self._stream = stream
        self._is_essential = is_essential
        self.is_lost = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        encoding = self._stream.encoding or "utf-8"
        if not text.isascii():
            text = text.encode(encoding, "backslashreplace").decode(encoding)
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def writelines(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.write(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        if self.is_lost:
            return
        try:
            action()
        except OSError as error:
            self.is_lost = True
            # Python flushes the stream once more as it exits.
            with open(os.devnull, "wb") as nowhere, contextlib.suppress(OSError):
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self._is_essential and not isinstance(error, BrokenPipeError):
                raise StorageError(f"Cannot write the output: {error.strerror}.") from error


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    """Python has None for a stream that was closed before the start, as by `>&-`."""
    with open(os.devnull, "w") as nowhere:
        out: Any = _Guarded(sys.stdout or nowhere, is_essential=True)
        err: Any = _Guarded(sys.stderr or nowhere, is_essential=False)
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            yield


def has_no_reader() -> bool:
    return isinstance(sys.stdout, _Guarded) and sys.stdout.is_lost
