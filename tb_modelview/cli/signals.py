"""Turning the signals that ask a process to end into an exception, so that it cleans up."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stopped(KeyboardInterrupt):
    """Libraries know to let a KeyboardInterrupt through."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    wanted = [s for s in _SIGNALS if is_main and signal.getsignal(s) not in (signal.SIG_IGN, None)]

    def stop(number: int, frame: object) -> None:
        for each in wanted:
            signal.signal(each, signal.SIG_DFL)  # a second one does not wait for the clean-up
        raise Stopped(number)

    before = {each: signal.signal(each, stop) for each in wanted}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
