"""How a difference is told: by layer, and without noise."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import tb_modelview
from tb_modelview.operations.pairing import paired_outputs
from tests.graphs import call_signature, codes, run_graph


class Network(tf.Module):
    """Residual blocks whose kernels follow from their names, and whose biases are all zero."""

    def __init__(self, blocks=(1, 2), units=8, seed=0, is_swapped=False):
        sizes = {f"block{number}_dense": (4, 4) for number in blocks}
        sizes |= {"dense_2": (4, units), "head": (units, 3), "side": (units, 3)}
        self.blocks, self.is_swapped, self.layers = blocks, is_swapped, {}
        for name, shape in sizes.items():
            kernel = np.random.default_rng([seed, *name.encode()]).random(shape, np.float32)
            bias = tf.Variable(tf.zeros(shape[1]), name=f"{name}/bias")
            self.layers[name] = [tf.Variable(kernel, name=f"{name}/kernel"), bias]
        self.serve = tf.function(self._call, [tf.TensorSpec([None, 4], name="x")], autograph=False)

    def _dense(self, name, x):
        with tf.name_scope(name):
            return tf.nn.relu(tf.nn.bias_add(x @ self.layers[name][0], self.layers[name][1]))

    def _call(self, x):
        for number in self.blocks:
            y = self._dense(f"block{number}_dense", x)
            with tf.name_scope(f"block{number}_add"):
                x = x + y
        x = self._dense("dense_2", x)
        ends = self._dense("head", x), self._dense("side", x)
        return dict(zip("qp" if self.is_swapped else "pq", ends, strict=True))

    def saved(self, folder):
        tf.saved_model.save(self, str(folder), signatures=self.serve)
        return folder


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return Network().saved(tmp_path_factory.mktemp("old"))


@pytest.mark.parametrize("blocks", [(1, 2, 3), (1, 3, 2), (3, 1, 2)])
def test_a_new_block_is_told_alone_wherever_it_stands(old, tmp_path, blocks):
    new = Network(blocks).saved(tmp_path)
    diff = tb_modelview.diff(old, new)
    assert (diff.summary, diff.findings) == (("block3 (2 layers) is new.",), ())
    assert {weight.name for weight in diff.weights} == {"block3_dense/kernel", "block3_dense/bias"}
    assert tb_modelview.diff(new, old).summary == ("block3 (2 layers) is gone.",)


def test_a_wider_layer_is_told_in_units(old, tmp_path):
    summary = tb_modelview.diff(old, Network(units=16).saved(tmp_path)).summary
    assert summary[0] == "dense_2 went from 8 to 16 units."
    assert set(summary[1:]) == {"head takes 16 inputs, not 8.", "side takes 16 inputs, not 8."}


def test_retraining_names_the_largest_move(old, tmp_path):
    network = Network()
    network.layers["head"][0].assign(network.layers["head"][0] * 1.5)
    network.layers["dense_2"][0].assign(network.layers["dense_2"][0] * 1.1)
    (sentence,) = tb_modelview.diff(old, network.saved(tmp_path)).summary
    assert sentence == "2 layers retrained, the largest move in head/kernel (50% of its norm)."


@pytest.mark.parametrize("seed", [0, 1], ids=["alone", "retrained"])
def test_swapped_outputs_are_told_as_that(old, tmp_path, seed):
    diff = tb_modelview.diff(old, Network(seed=seed, is_swapped=True).saved(tmp_path))
    assert (codes(diff), diff.breaking, diff.changed_layers) == ({"outputs-swapped"}, True, ())
    assert bool(diff.weights) == bool(seed)


def test_a_frozen_graph_shows_one_line_beside_its_source(old, tmp_path):
    network = Network()
    frozen = convert_variables_to_constants_v2(network.serve.get_concrete_function())
    (tmp_path / "frozen.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    diff = tb_modelview.diff(old, tmp_path / "frozen.pb")
    assert [f.message for f in diff.findings] == ["10 variables became constants of equal value."]
    assert (diff.nodes, diff.weights, diff.ops_added, diff.ops_removed) == ((), (), (), ())
    assert not diff.identical
    assert tb_modelview.diff(old, tmp_path / "frozen.pb", signature="serving_default") == diff


def test_a_frozen_embedding_and_scalar_are_no_noise_but_another_value_is_told(tmp_path):
    def version(name, scale):
        module = tf.Module()
        module.rows, module.scale = tf.Variable(np.eye(3, dtype="f")), tf.Variable(scale)
        call = tf.function(
            lambda x: tf.gather(module.rows, x) * module.scale, [tf.TensorSpec([None], tf.int32)]
        )
        tf.saved_model.save(module, str(tmp_path / name), signatures=call)
        frozen = convert_variables_to_constants_v2(call.get_concrete_function())
        (tmp_path / f"{name}.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
        return tmp_path / name, tmp_path / f"{name}.pb"

    (source, frozen), (_, other) = version("a", 2.0), version("b", 3.0)
    same, changed = tb_modelview.diff(source, frozen), tb_modelview.diff(source, other)
    assert (same.nodes, same.weights, codes(same)) == ((), (), {"frozen"})
    assert "[2.0] → float32[] [3.0]" in changed.nodes[0].details[0]
    assert "equal" not in changed.findings[0].message


@pytest.mark.parametrize(
    ("words", "severity", "told"),
    [
        ("dog cat", "warning", '2 known keys have other values ("cat" now reads the row of "dog")'),
        ("cat emu", "warning", '1 key is gone (such as "dog"); 1 key is new'),
        ("cat dog emu", "info", "1 key is new"),
    ],
)
@pytest.mark.parametrize("is_file", [False, True], ids=["constants", "asset"])
def test_a_vocabulary_says_how_many_ids_moved(tmp_path, words, severity, told, is_file):
    def version(name, keys):
        (tmp_path / "words.txt").write_text("\r\n".join(keys))
        entries = tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys)))
        if is_file:
            path = str(tmp_path / "words.txt")
            entries = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
        module = tf.Module()
        module.table = tf.lookup.StaticHashTable(entries, -1)
        call = tf.function(module.table.lookup).get_concrete_function(
            tf.TensorSpec([None], "string")
        )
        tf.saved_model.save(module, str(tmp_path / name), signatures=call)
        return tmp_path / name

    diff = tb_modelview.diff(version("old", ["cat", "dog"]), version("new", words.split()))
    (finding,) = diff.findings
    assert (finding.severity, finding.nodes) == (severity, ("hash_table",))
    assert told in finding.message


def test_a_checkpoint_tells_whether_an_export_came_from_it(old, tmp_path, cli):
    def checkpoint(name, network):
        return tf.train.Checkpoint(net=network).save(str(tmp_path / name / "step"))

    own, other = checkpoint("own", Network()), checkpoint("other", Network(seed=1))
    same = cli("diff", own, old, "--fail-on", "any", "--json").json
    assert (same["compared"], same["weight_counts"]) == ("weights", {"unchanged": 10})
    assert cli("diff", other, old, "--fail-on", "any", status=1).out.startswith("Different weights")
    grown = tb_modelview.diff(tmp_path / "own", checkpoint("grown", Network((1, 3, 2))))
    assert grown.weight_counts == {"new": 2, "unchanged": 11}
    assert "checkpoint" in cli("diff", own, old, "--run", status=2).err


def test_tensors_that_changed_places_in_a_checkpoint_are_changed(old, tmp_path):
    network = Network()
    head, side = network.layers["head"][0], network.layers["side"][0]
    values = head.numpy(), side.numpy()
    side.assign(values[0])
    head.assign(values[1])
    diff = tb_modelview.diff(tf.train.Checkpoint(net=network).save(str(tmp_path / "step")), old)
    assert {weight.name for weight in diff.weights} == {"head/kernel", "side/kernel"}


def test_nan_in_the_new_weights_fails_and_in_the_old_does_not(old, tmp_path, cli):
    network = Network()
    network.layers["head"][0][2, 1].assign(np.nan)
    new = network.saved(tmp_path)
    assert "nan-weights" in cli("diff", old, new, "--fail-on", "breaking", status=1).out
    cli("diff", new, old, "--fail-on", "breaking")
    cli("weights", new, "--stats")
    cli("weights", new, "--stats", "--fail-on", "error", status=1)
    cli("weights", old, "--stats", "--fail-on", "error")
    cli("weights", new, "--fail-on", "error", status=2)


def keras_heads(is_swapped):
    keras.utils.set_random_seed(0)
    x = keras.Input((3,), name="x")
    hidden = keras.layers.Dropout(0.5, seed=1 + is_swapped)(x)
    heads = [keras.layers.Dense(1)(hidden) for _ in range(2)]
    tf.random.set_seed(None)
    return keras.Model(x, dict(zip("qp" if is_swapped else "pq", heads, strict=True)))


def test_equal_keras_heads_that_changed_places_are_swapped_and_frozen_ones_are_not(tmp_path):
    old, new, frozen = tmp_path / "old", tmp_path / "new", tmp_path / "frozen.pb"
    keras_heads(False).export(str(old), verbose=False)
    keras_heads(True).export(str(new), verbose=False)
    before, after = (call_signature(side, x=np.ones((1, 3), "f")) for side in (old, new))
    assert before["p"] == after["q"] != after["p"]
    diff = tb_modelview.diff(old, new)
    assert (codes(diff), diff.weights) == ({"outputs-swapped"}, ())
    loaded = tf.saved_model.load(str(new))
    graph = convert_variables_to_constants_v2(loaded.signatures["serving_default"]).graph
    frozen.write_bytes(graph.as_graph_def().SerializeToString())
    diff = tb_modelview.diff(new, frozen)
    assert (codes(diff), diff.nodes, diff.weights) == ({"frozen"}, (), ())
    metas = tuple(tb_modelview.open(side)._meta for side in (new, frozen))
    for key, name in paired_outputs(metas, *(meta.signature() for meta in metas)).items():
        assert run_graph(frozen.read_bytes(), f"{name}:0", {"x:0": np.ones((1, 3))}) == after[key]


def test_a_seed_that_nothing_draws_from_is_no_difference(tmp_path):
    for seed in (1, 2):
        model = keras.Sequential(
            [keras.Input((3,), name="x"), keras.layers.Dropout(0.5, seed=seed)]
        )
        model.export(str(tmp_path / str(seed)), verbose=False)
    assert tb_modelview.diff(tmp_path / "1", tmp_path / "2").identical


def test_the_ends_of_paths_pair_tensors_and_a_counter_is_left_aside(tmp_path):
    def module(scale, shift):
        made = tf.Module()
        made.scale, made.shift = tf.Variable([scale]), tf.Variable([shift])
        return made

    state = tf.train.Checkpoint(model=module(1.0, 2.0))
    prefix = tf.train.Checkpoint(state=state, step=tf.Variable(3)).save(str(tmp_path / "step"))
    tf.saved_model.save(module(1.0, 2.0), str(tmp_path / "own"))
    tf.saved_model.save(module(2.0, 1.0), str(tmp_path / "swapped"))
    assert tb_modelview.diff(prefix, tmp_path / "own").identical
    assert tb_modelview.diff(prefix, tmp_path / "swapped").weight_counts == {"changed": 2}
    # Callers read these by their names, since no function holds them.
    assert not tb_modelview.diff(tmp_path / "own", tmp_path / "swapped").identical


def test_a_slice_that_is_saved_alone_is_compared(tmp_path):
    def version(name, values):
        prefix = str(tmp_path / name)
        slices = ["4 2,2"]
        tf.raw_ops.SaveV2(
            prefix=prefix, tensor_names=["slot"], shape_and_slices=slices, tensors=[values]
        )
        return prefix

    first = version("a", [1.0, 2.0])
    assert tb_modelview.diff(first, version("b", [1.0, 2.0])).identical
    changed = tb_modelview.diff(first, version("c", [1.0, np.nan]))
    assert (changed.weight_counts, codes(changed)) == ({"changed": 1}, {"nan-weights"})
