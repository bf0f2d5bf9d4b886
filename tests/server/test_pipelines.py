"""Keras and TFLite files behind the routes."""

import pytest

import tb_modelview

MODELS = [
    *("keras3/model.keras", "keras3/unzipped", "keras2/model.h5", "keras3/shards.weights.json"),
    *("custom/subclassed.keras", "pipeline/int8.tflite", "tflite/several.tflite"),
]


@pytest.fixture(scope="module")
def routes(format_zoo, routes_of):
    return routes_of(format_zoo)


@pytest.mark.parametrize("model", MODELS)
def test_each_route_answers_or_says_why_not(format_zoo, routes, model):
    weights = routes("weights", model=model)
    assert weights == tb_modelview.to_json(tb_modelview.weights(format_zoo / model))
    key = weights["tensors"][0]["key"]
    query = {"model": model, "base": "pipeline/saved", "key": key, "node": key, "search": "e"}
    for route in routes.plugin.get_plugin_apps():
        response = routes.response(route.lstrip("/"), query)
        assert response.status_code < 500, (route, response.text)


def test_the_search_for_an_op_finds_them(routes):
    assert "pipeline/int8.tflite" in routes.response("op_search", {"op": "CONV_2D"}).text
