"""How much memory this process holds, and giving back what it no longer needs."""

import ctypes
import gc
import sys

import psutil

_M_ARENA_MAX = -8


def resident_bytes() -> int:
    return int(psutil.Process().memory_info().rss)


def use_one_heap() -> None:
    """glibc gives threads heaps of their own, each request has a new thread, and the gaps in those
    heaps add up to more than a small budget. Python runs one thread at a time anyway."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def give_back() -> None:
    gc.collect()  # a model and its meta graphs refer to one another
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
