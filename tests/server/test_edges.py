"""A scene's edges, against the inputs that the file gives each node."""

import random

import pytest
import tensorflow as tf

from tests.graphs import constant, node, source, write_graph
from tests.zoo import ROW, export


def opened_at_random(routes, choose, **view):
    toggled = []
    for _ in range(choose.randint(0, 6)):
        items = routes("graph", toggled="\n".join(toggled), **view)["items"]
        groups = [item["id"] for item in items if item["kind"] == "group"]
        toggled = sorted({*toggled} ^ {choose.choice(groups)})
    return routes("graph", toggled="\n".join(toggled), **view)


@pytest.mark.parametrize("seed", range(12))
def test_each_use_of_a_tensor_is_an_edge_between_closed_cards(tmp_path, routes_of, seed):
    choose, names, nodes = random.Random(seed), ["x"], []
    for index in range(40):
        scope = "".join(f"{choose.choice('abc')}/" for _ in range(choose.randint(0, 3)))
        nodes.append(node(f"{scope}n{index}", "Sub", *choose.choices(names[-6:], k=2)))
        names.append(nodes[-1].name)
    write_graph(tmp_path / "a.pb", source(), *nodes)
    scene = opened_at_random(routes_of(tmp_path), choose, model="a.pb")
    closed = [item["id"] for item in scene["items"] if not item["open"]]

    def card(name):
        (found,) = (c for c in closed if c == name or (c.endswith("/") and name.startswith(c)))
        return found

    uses = {(card(name), card(user.name)) for user in nodes for name in user.input}
    drawn = {(e["source"], e["target"]) for e in scene["edges"] if "output:" not in e["target"]}
    assert drawn == {(giver, user) for giver, user in uses if giver != user}


def operands(scene, target):
    return {edge["source"]: edge["operand"] for edge in scene["edges"] if edge["target"] == target}


def test_an_operand_has_its_number_where_that_matters(tmp_path, routes_of):
    write_graph(
        tmp_path / "a.pb",
        source(),
        constant("one", 1),
        node("relu", "Relu", "x"),
        node("gap", "Sub", "relu", "x"),
        node("rest", "Sub", "one", "gap"),
    )
    scene = routes_of(tmp_path)("graph", model="a.pb")
    assert operands(scene, "relu") == {"x": ""}
    assert operands(scene, "gap") == {"relu": "0", "x": "1"}
    assert operands(scene, "rest") == {"gap": "1"}


@pytest.fixture(scope="module")
def two_lanes(tmp_path_factory, routes_of):
    """`a` and `b` go through one loop and one branch, and never meet."""

    def call(a, b, flag):
        _, a, b = tf.while_loop(
            lambda i, *_: i < 3, lambda i, a, b: (i + 1, tf.sin(a), tf.cos(b)), (0, a, b)
        )
        a, b = tf.cond(flag, lambda: (tf.exp(a), tf.tanh(b)), lambda: (a, b))
        return {"from_a": a, "from_b": b}

    folder = tmp_path_factory.mktemp("lanes")
    export(folder / "m", call, a=ROW, b=ROW, flag=tf.TensorSpec([], tf.bool))
    return routes_of(folder)


@pytest.mark.parametrize(
    ("start", "direction", "ends"),
    [
        ("serving_default_a", "down", {"a", "from_a"}),
        ("serving_default_flag", "down", {"flag", "from_a", "from_b"}),
        ("output:from_b", "up", {"b", "flag", "from_b"}),
    ],
)
def test_a_trace_follows_each_value_through_a_loop_and_a_branch(two_lanes, start, direction, ends):
    reached = two_lanes("graph_trace", model="m", node=start, direction=direction)["values"]
    items = two_lanes("graph", model="m")["items"]
    keys = {item["id"]: item["label"] for item in items if item["kind"] in ("input", "output")}
    assert {key for box, key in keys.items() if box in reached} == ends


def test_a_loop_s_body_has_arguments_results_and_back_edges(two_lanes):
    scene = two_lanes("graph", model="m", reveal="while/body/Sin")
    cards = {item["id"]: item for item in scene["items"]}
    (argument,) = operands(scene, "while/body/Sin")
    (result,) = (edge["target"] for edge in scene["edges"] if edge["source"] == "while/body/Sin")
    assert (cards[argument]["kind"], cards[result]["kind"]) == ("argument", "result")
    into = {edge["source"]: edge["back"] for edge in scene["edges"] if edge["target"] == argument}
    assert into == {"serving_default_a": False, result: True}
