"""The server's memory budget."""

import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tb_modelview
from benchmarks.processes import peak_megabytes
from tb_modelview.errors import Busy
from tb_modelview.formats.source import Source
from tb_modelview.server import budget, memory
from tests.graphs import constant, dense_graph, node, source, write_graph
from tests.servers import serve, wait_for


@pytest.fixture
def parses(monkeypatch):
    """How often each file was opened as a model."""
    counts, parse = Counter(), Source.__init__

    def counted(self, file, *rest):
        counts[str(file)] += 1
        parse(self, file, *rest)

    monkeypatch.setattr(Source, "__init__", counted)
    return counts


def test_simultaneous_requests_share_one_parse(zoo, routes_of, parses):
    routes = routes_of(zoo / "recurrent", "--modelview_cache_mb=1")
    parses.clear()
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda _: routes("graph"), range(16)))
    assert list(parses.values()) == [1]


def test_text_that_the_listing_parsed_is_not_parsed_again(tmp_path, routes_of, parses):
    tb_modelview.open(dense_graph(tmp_path / "a.pb")).convert(tmp_path / "a.pbtxt")
    routes = routes_of(tmp_path / "a.pbtxt")
    routes("graph", model="a.pbtxt")
    wait_for(lambda: routes("op_search", op="Relu")["matches"])
    assert parses[str(tmp_path / "a.pbtxt")] == 1


class Process:
    """Stands in for the operating system: memory is held by what the budget still refers to."""

    def __init__(self, monkeypatch, limit):
        self.tenants = {}
        monkeypatch.setattr(memory, "resident_bytes", self.resident)
        monkeypatch.setattr(memory, "give_back", lambda: None)
        monkeypatch.setattr(budget, "WAIT_SECONDS", 0.05)
        self.budget = budget.Budget(limit)

    def resident(self):
        return sum(tenant.content or 0 for tenant in self.tenants.values())

    def use(self, key, size, claim=1):
        with self.budget.admitted({key: claim}, True) as (tenant,):
            self.tenants[key], tenant.content = tenant, size

    def held(self):
        return "".join(sorted(key for key, tenant in self.tenants.items() if tenant.content))


def test_models_are_closed_by_their_measured_size_and_the_least_recent_first(monkeypatch):
    process = Process(monkeypatch, 115)  # of which 100 are for models
    for key in "abca":
        process.use(key, 40)
    assert process.held() == "abc"
    process.use("d", 40)
    assert process.held() == "acd"
    process.use("e", 500)
    assert process.held() == "ade"
    process.use("f", 1)
    assert process.held() == "f"


def test_a_large_model_waits_for_another_and_a_small_one_does_not(monkeypatch):
    process = Process(monkeypatch, 100)
    with process.budget.admitted({"a": 400}, True):
        process.use("small", 5, claim=5)
        with pytest.raises(Busy, match="modelview_cache_mb"):
            process.use("b", 400, claim=400)
        monkeypatch.setattr(budget, "WAIT_SECONDS", 60)
        waiting = threading.Thread(target=process.use, args=("b", 400, 400))
        waiting.start()
    waiting.join()
    assert "b" in process.held()


def test_two_diffs_in_opposite_directions_both_finish(zoo, routes_of):
    routes = routes_of(zoo / "network", "--modelview_cache_mb=0")
    pairs = [("1", "3"), ("3", "1"), ("4", "1"), ("1", "1")] * 2
    with ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda pair: routes("diff", base=pair[0], model=pair[1]), pairs)
        assert [diff["identical"] for diff in found] == [False, False, False, True] * 2


def test_four_clients_on_large_models_stay_within_the_budget_and_one_model(tmp_path):
    nodes = [source()]
    for index in range(20_000):
        weights = constant(f"block{index // 100}/w{index}", np.ones((4, 4)))
        product = node(f"block{index // 100}/y{index}", "MatMul", nodes[-1].name, weights.name)
        nodes += [weights, product]
    write_graph(tmp_path / "0.pb", *nodes)
    for copy in range(1, 5):
        shutil.copy(tmp_path / "0.pb", tmp_path / f"{copy}.pb")
    dense_graph(tmp_path / "small.pb")
    with serve(tmp_path, "--modelview_cache_mb=32") as server:

        def draw(name):
            return server.get(f"data/plugin/modelview/graph?model={name}.pb")

        draw("small")
        idle = peak_megabytes(server.process)
        draw(0)
        largest = peak_megabytes(server.process) - idle
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(draw, range(1, 5)))
        assert largest > 32
        assert peak_megabytes(server.process) <= idle + 32 + largest
