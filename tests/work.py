"""How much work something takes, counted and never timed."""

import sys
import tracemalloc


def _traced(work, events):
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in events
        return note

    before = sys.gettrace()
    sys.settrace(note)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


def calls_made(work):
    """Of Python functions, on this thread."""
    return _traced(work, ("call",))


def lines_run(work):
    """Each round of a loop or comprehension counts again."""
    return _traced(work, ("line",))


def peak_bytes(work):
    """Of Python's objects and NumPy's arrays."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
