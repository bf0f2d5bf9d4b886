"""The ways to write one name, and what is said of a name that cannot be used."""

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tb_modelview import ModelViewError
from tests.graphs import call_in_session, constant, node, run_graph, source, write_graph
from tests.server.conftest import Routes
from tests.zoo import export

ROWS = np.array([[1.0, -2.0, 3.0, 0.5]], "float32")


class Network(tf.Module):
    def __init__(self):
        self.gain = tf.Variable([1.0, 2.0, 3.0, 4.0], name="gain")

    @tf.function(autograph=False)
    def twice(self, value):
        return tf.math.tanh(value, name="squashed")

    def main(self, x):
        with tf.name_scope("model"):
            with tf.name_scope("dense"):
                hidden = tf.nn.relu(x * self.gain)
            with tf.name_scope("halves"):
                left, right = tf.split(self.twice(self.twice(hidden)), 2, axis=1)
            with tf.name_scope("head"):
                chosen = tf.cond(tf.reduce_sum(left) > 0, lambda: tf.sin(right), lambda: right)
                return {"probs": tf.nn.softmax(chosen)}

    def side(self, z):
        return {"y": tf.exp(tf.negative(z, name="negated"))}


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder, network = tmp_path_factory.mktemp("spellings"), Network()
    spec = tf.TensorSpec([None, 4], tf.float32)
    functions = {"serving_default": network.main, "side": network.side}
    signatures = {
        key: tf.function(function, autograph=False).get_concrete_function(spec)
        for key, function in functions.items()
    }
    tf.saved_model.save(network, str(folder / "net"), signatures)
    write_graph(
        folder / "plain.pb",
        source(),
        constant("axis", 1, "int32"),
        node("split", "Split", "axis", "x", T={"type": 1}, num_split={"i": 2}),
        node("logits", "Relu", "split:1"),
        node("probs", "Identity", "logits"),
    )
    return folder


@pytest.fixture(scope="module")
def model(logdir):
    return tb_modelview.open(logdir / "net")


def function_of(model, name):
    return next(row.function for row in model.nodes("serving_default").nodes if row.name == name)


def test_all_spellings_fetch_one_value(model):
    function = function_of(model, "model/dense/Relu")
    spellings = ["model/dense/Relu", "model/dense/Relu:0", "^model/dense/Relu", "dense/Relu"]
    spellings += ["dense", "model/dense/", f"model/dense/Relu@{function}:0"]
    spellings += [f"model/dense/Relu{port}@{function}" for port in ("", ":0", ":activations:0")]
    arrays = model.run({"serving_default_x:0": ROWS}, fetch=[*spellings, "x:0", "probs:0"]).arrays
    for name in spellings:
        np.testing.assert_array_equal(arrays[name], [[1, 0, 9, 2]], name)
    np.testing.assert_array_equal(arrays["x:0"], ROWS)
    np.testing.assert_array_equal(arrays["probs:0"], arrays["probs"])


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("halves", "Name one of: model/halves/split:0, model/halves/split:1"),
        ("squashed", "several tensors"),
        ("negated", 'is in the signature "side"'),
        ("model/halves/split:2", "Split has 2 output"),
        ("model/dense/Relu:wrong:0", "Relu has 1 output"),
        ("Relu", 'No node "Relu"'),
        ("", 'No node ""'),
        ("x@absent", 'No function "absent"'),
        ("gain", "no value to fetch"),
    ],
)
def test_a_name_that_cannot_be_fetched_is_refused_with_its_reason(model, name, said):
    with pytest.raises(ModelViewError, match=said):
        model.run(fetch=[name])


def test_a_node_in_a_branch_cannot_be_an_end(model, tmp_path):
    with pytest.raises(ModelViewError, match="in the body of an If or While"):
        model.extract(tmp_path / "a.pb", outputs=["model/head/cond/then/Sin"])


def test_a_name_of_another_signature_picks_that_signature(model, tmp_path):
    model.extract(tmp_path / "side.pb", outputs=["negated"])
    found = run_graph((tmp_path / "side.pb").read_bytes(), "negated:0", {"side_z:0": ROWS})
    np.testing.assert_array_equal(found, -ROWS)
    with pytest.raises(ModelViewError, match='is in the signature "side"'):
        model.extract(tmp_path / "no.pb", signature="serving_default", outputs=["negated"])


def test_the_names_that_extract_prints_are_in_the_file_that_it_writes(logdir, tmp_path, cli):
    said = cli("extract", logdir / "plain.pb", tmp_path / "tail.pb", "--inputs", "split:1").out
    assert "from split:1 (now split_1) to probs" in said
    found = run_graph((tmp_path / "tail.pb").read_bytes(), "probs:0", {"split_1:0": ROWS[:, :2]})
    np.testing.assert_array_equal(found, [[1, 0]])


def test_convert_makes_a_signature_of_an_inner_tensor(model, tmp_path):
    model.extract(tmp_path / "calls.pb", signature="side")
    tb_modelview.open(tmp_path / "calls.pb").convert(tmp_path / "wrapped", outputs=["negated"])
    found = call_in_session(tmp_path / "wrapped", side_z=ROWS)
    np.testing.assert_array_equal(found["negated"], -ROWS)


def test_an_input_s_shape_can_be_set_by_any_of_its_names(model):
    argument = f"x@{function_of(model, 'model/dense/Relu')}"
    for name in ("x", "x:0", "serving_default_x", "serving_default_x:0", argument):
        assert model.cost(input_shapes={name: [7, 4]}).input_shapes == {"x": (7, 4)}


def test_a_weight_is_found_by_its_node_and_a_node_by_its_weight(model):
    key = model.weights().tensors[0].key
    np.testing.assert_array_equal(model.weight("gain:0"), [1, 2, 3, 4])
    assert 'op: "VarHandleOp"' in model.text(key)
    with pytest.raises(ModelViewError, match="It uses: gain"):
        model.weight("dense/mul")


@pytest.mark.parametrize(
    ("path", "name", "box"),
    [
        ("net", "probs:0", "output:probs"),
        ("net", "dense/Relu:0", "model/dense/Relu"),
        ("net", "serving_default_x:0", "serving_default_x"),
        ("net", "gain/.ATTRIBUTES/VARIABLE_VALUE", "model/dense/mul"),
        ("plain.pb", "probs:0", "probs"),
        ("plain.pb", "split:1", "split"),
    ],
)
def test_the_explorer_finds_a_tensor(logdir, path, name, box):
    routes = Routes(logdir)
    assert routes("graph_search", model=path, search=name)["hits"][0]["id"] == box
    assert routes("graph", model=path, reveal=name)["revealed"] == box
    assert routes("graph_node", model=path, node=name)["id"] == box
    assert routes("graph_locate", model=path, node=name)["box"] == box


def test_a_fetched_node_does_not_replace_the_output_of_the_same_name(tmp_path):
    def ranked(x):
        return {"top": tf.math.top_k(x, 2, name="top").indices}

    export(tmp_path / "m", ranked, x=tf.TensorSpec([None, 4]))
    result = tb_modelview.open(tmp_path / "m").run({"x": ROWS}, fetch=["top"])
    values, indices = tf.math.top_k(ROWS, 2)
    np.testing.assert_array_equal(result.arrays["top"], indices)
    np.testing.assert_array_equal(result.arrays["top:0"], values)
    assert not result.findings


def test_the_handle_of_a_variable_is_no_output_to_freeze(model, tmp_path):
    with pytest.raises(ModelViewError, match="handle of a variable"):
        model.freeze(tmp_path / "frozen.pb", outputs=["gain"])


def test_an_output_key_of_another_signature_picks_that_signature(tmp_path):
    rows, module = tf.TensorSpec([None, 4]), tf.Module()
    module.first = tf.function(lambda x: {"a": tf.sin(x)}, input_signature=[rows])
    module.second = tf.function(lambda x: {"b": tf.cos(x)}, input_signature=[rows])
    signatures = {"serving_default": module.first, "other": module.second}
    tf.saved_model.save(module, str(tmp_path / "m"), signatures)
    model = tb_modelview.open(tmp_path / "m")
    frozen = model.freeze(tmp_path / "f.pb", outputs=["b"], bind={"x": ROWS}, verify=False)
    assert frozen.inputs == {}
    found = run_graph((tmp_path / "f.pb").read_bytes(), frozen.outputs["b"], {})
    np.testing.assert_allclose(found, np.cos(ROWS), rtol=1e-6)


def test_a_scope_that_holds_only_another_stands_for_that_group(tmp_path):
    inner = [node("norm/inner/a", "Relu", "x"), node("norm/inner/b", "Tanh", "norm/inner/a")]
    write_graph(tmp_path / "g.pb", source(), *inner, node("y", "Relu", "norm/inner/b"))
    assert Routes(tmp_path)("graph_locate", model="g.pb", node="norm/")["box"] == "norm/inner/"


def test_a_partitioned_weight_is_never_taken_for_one_of_its_parts(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        table = v1.get_variable("table", [6, 2], partitioner=v1.fixed_size_partitioner(2))
        ids = v1.placeholder(tf.int32, [None])
        rows = v1.nn.embedding_lookup(table, ids)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(tmp_path / "m"), {"ids": ids}, {"rows": rows})
    model = tb_modelview.open(tmp_path / "m")
    with pytest.raises(ModelViewError, match="table/part_0:0, table/part_1:0"):
        model.extract(tmp_path / "g.pb", outputs=["table"])
    with pytest.raises(ModelViewError, match="Name the whole: table"):
        model.weight("table/part_1")
    assert model.weight("table").shape == (6, 2)


def test_a_graph_frozen_from_an_inner_tensor_has_no_idle_input(tmp_path):
    table = tf.Variable(np.eye(4, dtype="float32"))

    def call(ids):
        return {"y": tf.exp(tf.tanh(tf.gather(table, ids), name="hidden"))}

    export(tmp_path / "m", call, [table], ids=tf.TensorSpec([None], tf.int32))
    frozen = tb_modelview.open(tmp_path / "m").freeze(tmp_path / "f.pb", inputs=["hidden"])
    assert (list(frozen.inputs), frozen.verified) == (["hidden"], True)


def test_a_function_that_also_runs_in_a_loop_is_refused_with_the_usable_choices(tmp_path):
    inner = tf.function(lambda x: tf.tanh(x, name="squashed"))

    def call(x):
        looped = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, inner(y)), (0, x))[1]
        return {"y": inner(looped)}

    export(tmp_path / "m", call)
    model = tb_modelview.open(tmp_path / "m")
    (stored,) = model.nodes(op="Tanh").nodes
    with pytest.raises(ModelViewError, match=r"several tensors. Name one of: squashed:0\.$"):
        model.extract(tmp_path / "g.pb", outputs=[f"squashed@{stored.function}"])
