"""What the tab's tables and forms ask of the routes."""

import json
import shlex

import numpy as np
import pytest

import tb_modelview
from tb_modelview.analysis.calling.features import example_specs
from tb_modelview.analysis.calling.sample_inputs import sample_inputs
from tb_modelview.cli.main import parser
from tb_modelview.operations.input_files import read_inputs
from tb_modelview.shapes.inputs import overrides
from tests.graphs import constant, node, source, write_graph


def test_op_counts_are_searched_and_sorted(routes):
    found = routes("ops", model="affine", search=" /^(mul|addv2)$/ ", sort="op")
    assert list(found["op_counts"]) == ["AddV2", "Mul"]
    counts = list(routes("ops", model="affine", sort="-count")["op_counts"].values())
    assert counts == sorted(counts, reverse=True)


def test_models_are_found_by_path_kind_or_signature(routes):
    assert routes("model_search", search="/^score$/")["keys"] == ["classic/export"]
    assert routes("model_search", search="/^network.[12]$/")["keys"] == ["network/1", "network/2"]
    assert "affine" in routes("model_search", search="savedmodel")["keys"]


def test_the_timeline_is_paged_from_the_newest_version(routes):
    found = routes("timeline", group="network", offset=1, limit=2)
    assert (found["total"], [point["version"] for point in found["versions"]]) == (5, [3, 4])


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("int64", -(2**63), 2**63 - 1), ("uint64", 2**64 - 3, 2**64 - 1), ("int8", -128, 127)],
)
def test_the_extremes_of_whole_numbers_are_exact(routes_of, tmp_path, dtype, low, high):
    write_graph(tmp_path / "ids.pb", constant("ids", [low, high] * 8, dtype))
    found = routes_of(tmp_path)("tensor", model="ids.pb", tensor="ids", stats=1)
    assert json.dumps([found["statistics"][end] for end in ("min", "max")]) == f"[{low}, {high}]"
    assert sum(found["histogram"]["counts"]) == 16


def test_a_string_that_is_cut_says_so(routes_of, tmp_path):
    write_graph(tmp_path / "words.pb", constant("words", ["a" * 200, "a" * 201] * 8, "string"))
    found = routes_of(tmp_path)("tensor", model="words.pb", tensor="words", limit=2)
    assert found["values"] == ["a" * 200, "a" * 200 + "…"]


@pytest.mark.parametrize("shapes", [{}, {"records": [3]}], ids=["one example", "three"])
def test_sample_features_give_the_examples_of_the_request(routes, zoo, shapes):
    text = routes("sample_inputs", model="examples", shapes="records=3" if shapes else "")["text"]
    assert "b64" not in text
    meta = tb_modelview.open(zoo / "examples")._meta
    signature = meta.signature()
    typed = read_inputs(text, signature, example_specs(meta, signature))
    made = sample_inputs(meta, signature, batch=1, shapes=overrides(shapes))
    np.testing.assert_array_equal(typed["records"], made["records"])


@pytest.mark.parametrize("name", ["run", "freeze", "request", "cost", "check", "audit"])
def test_a_command_names_the_chosen_meta_graph(routes, zoo, name):
    query = {"model": "classic/export", "tags": "serve", "shapes": "x=2,3;", "fetch": "hidden"}
    query["target"] = "serving"
    parsed = parser().parse_args(shlex.split(routes("command", name=name, **query)["command"])[1:])
    assert (parsed.model, parsed.tags) == (str(zoo / "classic/export"), "serve")
    assert getattr(parsed, "input_shape", ["x=2,3"]) == ["x=2,3"]


def test_a_page_of_costs_is_sorted_over_all_rows(tmp_path, routes_of):
    chain = [node(f"s{i}/neg", "Neg", f"s{i - 1}/neg") for i in range(1, 5200)]
    last = [constant("last/w", np.ones((4, 9))), node("last/y", "MatMul", "s5199/neg", "last/w")]
    write_graph(tmp_path / "a.pb", source("s0/neg"), *chain, *last)
    routes = routes_of(tmp_path)
    for by, name in (("layer", "last"), ("node", "last/y")):
        page = routes("cost_page", model="a.pb", by=by, sort="-Parameters", limit=2)
        assert (page["row_count"], page["rows"][0]["name"], len(page["rows"])) == (5200, name, 2)
