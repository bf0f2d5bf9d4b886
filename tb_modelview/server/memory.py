"""How much memory this process holds, and giving back what it no longer needs."""

import ctypes
import gc
import sys

import psutil


def resident_bytes() -> int:
    return int(psutil.Process().memory_info().rss)


def give_back() -> None:
    gc.collect()  # a model and its meta graphs refer to one another
    # glibc keeps freed memory for the thread that freed it, and each request has a new thread.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
