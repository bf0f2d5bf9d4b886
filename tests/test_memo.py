import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tb_modelview import memo


class Browsing:
    """Results that take the time they are told to, on a clock of its own."""

    def __init__(self, monkeypatch):
        self.now, self.computed, self.results = 0, Counter(), memo.Results()
        monkeypatch.setattr(memo.time, "thread_time", lambda: self.now)

    def ask(self, name, seconds, size):
        def compute():
            self.now += seconds
            self.computed[name] += 1
            return size

        return self.results.get((name,), compute, int)


@pytest.fixture
def browsing(monkeypatch):
    return Browsing(monkeypatch)


def test_a_costly_result_outlasts_many_cheap_ones(browsing):
    browsing.ask("shapes", 4, 2000)
    for view in range(1000):
        browsing.ask(view, 0.002, 1000)
    browsing.ask("shapes", 4, 2000)
    browsing.ask(0, 0.002, 1000)
    assert (browsing.computed["shapes"], browsing.computed[0]) == (1, 2)


def test_of_two_that_cost_the_same_the_larger_goes_first(browsing):
    browsing.ask("small", 1, 200)
    browsing.ask("large", 1, 3000)
    for view in range(24):
        browsing.ask(view, 1, 2000)
    browsing.ask("small", 1, 200)
    browsing.ask("large", 1, 3000)
    assert (browsing.computed["small"], browsing.computed["large"]) == (1, 2)


def test_what_is_in_use_stays_and_what_is_not_goes_in_the_end(browsing):
    browsing.ask("forgotten", 5, 1000)
    for view in range(1000):
        browsing.ask("in use", 1, 1000)
        browsing.ask(view, 1, 1000)
    browsing.ask("forgotten", 5, 1000)
    assert (browsing.computed["in use"], browsing.computed["forgotten"]) == (1, 2)


def test_threads_share_one_computation_and_only_its_result_is_kept():
    class Slow:
        runs = 0

        @memo.once
        def answer(self):
            Slow.runs += 1
            time.sleep(0.05)
            return object()

    slow = Slow()
    with ThreadPoolExecutor(8) as threads:
        answers = set(threads.map(lambda _: slow.answer, range(64)))
    assert (Slow.runs, len(answers), list(vars(slow))) == (1, 1, ["answer"])
