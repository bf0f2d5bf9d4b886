"""`run --first-nan`, and `--fetch` within loops and branches."""

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy import not_finite
from tests.graphs import save_function

pytestmark = pytest.mark.usefixtures("in_process")
ROWS = {"x": np.array([[1, 2, 3, 4]], "float32")}


def model_of(folder, body):
    return tb_modelview.open(save_function(folder / "a", body, tf.TensorSpec([None, 4], name="x")))


def masked(x, count=2):
    return tf.where(tf.sequence_mask(count, 4), x, -np.inf, name="mask")


def stored(x):
    values = tf.TensorArray(tf.float32, 2).write(0, x).write(1, tf.sqrt(-x, "culprit"))
    return tf.reduce_sum(values.stack(), 0)


@pytest.mark.parametrize(
    ("body", "blamed"),
    [
        (lambda x: tf.math.log(tf.nn.softmax(masked(x)) - 2, "culprit"), "culprit"),
        (lambda x: tf.nn.softmax(masked(x)), None),
        (lambda x: tf.nn.softmax(masked(x, 0)), "mask"),
        (lambda x: masked(x) * 2, "mask"),
        (lambda x: tf.nn.softmax(masked(x) + tf.exp(x * [99, 0, 0, 0], "culprit")), "culprit"),
        (lambda x: tf.sqrt(tf.abs(masked(x)) - 9, "culprit"), "culprit"),
        (lambda x: tf.sqrt(tf.cast(-x, tf.bfloat16), "culprit"), "culprit"),
        (stored, "culprit"),
        (lambda x: tf.nn.softmax(masked(-tf.exp(x * 99, "culprit"))[:, ::-1]), "culprit"),
        (lambda x: masked(tf.math.log(4 - x[:, ::-1], "culprit"))[:, ::-1], "culprit"),
        (lambda x: tf.debugging.check_numerics(tf.sqrt(-x, "culprit"), "checked"), "culprit"),
    ],
)
def test_only_what_an_output_descends_from_is_blamed(tmp_path, body, blamed):
    assert model_of(tmp_path, body).run(ROWS, first_nan=True).first_nan == blamed


def test_a_nan_in_a_later_call_comes_before_a_mask(tmp_path):
    model = model_of(tmp_path, lambda x: masked(tf.sqrt(x, "culprit")))
    run = model.run({"x": [[1] * 4, [-1] * 4]}, first_nan=True, batch_size=1)
    assert run.first_nan == "culprit"


@pytest.mark.parametrize(
    ("stored", "write", "blamed"),
    [
        (1, lambda w, bad: w.assign_add(bad), ("culprit", None)),
        (1, lambda w, bad: w.scatter_nd_update([[0]], bad[:1]), ("culprit", None)),
        (np.nan, lambda w, bad: None, ("mul/ReadVariableOp", "w")),
    ],
)
def test_the_way_back_leads_through_a_variable_or_ends_at_it(tmp_path, stored, write, blamed):
    module = tf.Module()
    module.w = tf.Variable(np.full(4, stored, "float32"), name="w")

    @tf.function(input_signature=[tf.TensorSpec([1, 4], name="x")], autograph=False)
    def call(x):
        write(module.w, tf.sqrt(-x[0], "culprit"))
        return {"y": x * module.w}

    tf.saved_model.save(module, str(tmp_path), call)
    run = tb_modelview.open(tmp_path).run(ROWS, first_nan=True)
    assert (run.first_nan, run.first_nan_weight) == blamed


def test_an_input_with_a_nan_is_blamed(tmp_path):
    run = model_of(tmp_path, tf.tanh).run({"x": [[0, np.nan, 0, 0]]}, first_nan=True)
    assert run.first_nan == "serving_default_x"


@pytest.mark.parametrize("seed", range(16))
def test_a_planted_fault_is_found_with_its_iteration_and_its_values(tmp_path, seed):
    assert not_finite.outcome(seed, tmp_path) in ("found", "clean")


def growing(x):
    def step(index, y):
        return index + 1, tf.concat([y, tf.sqrt(y[:, :1] - tf.cast(index, "float32"), "root")], 1)

    shapes = (tf.TensorShape([]), tf.TensorShape([None, None]))
    return tf.while_loop(lambda index, _: index < 3, step, (0, x), shapes)[1]


def test_the_command_tells_the_iteration_and_fetches_each(tmp_path, cli):
    model_of(tmp_path, growing)
    flags = "--inputs", '{"x": [[1, 2, 3, 4]]}', "--fetch", "while/body/root,while/body/concat"
    shown = cli("run", tmp_path / "a", *flags, "--first-nan", "--out", tmp_path / "a.npz").out
    assert "while/body/root, in iteration 2 of while" in shown
    saved = np.load(tmp_path / "a.npz")
    np.testing.assert_array_equal(saved["while/body/root"], [[[1]], [[0]], [[np.nan]]])
    assert [saved[f"while/body/concat[{index}]"].shape[1] for index in range(3)] == [5, 6, 7]


def test_a_tensor_of_a_loop_is_not_joined_across_calls(tmp_path):
    with pytest.raises(tb_modelview.ModelViewError, match=r"one call|--batch-size"):
        rows = {"x": np.ones((4, 4)) * 9}
        model_of(tmp_path, growing).run(rows, fetch=["while/body/root"], batch_size=2)


def test_a_keras_file_blames_the_layer_that_an_output_descends_from(tmp_path):
    import keras

    x = keras.Input((4,), name="x")
    harmless = keras.layers.Activation("tanh")(keras.layers.Rescaling(1e38, name="huge")(x))
    grown = keras.layers.Activation("exponential", name="culprit")(
        keras.layers.Rescaling(99)(harmless)
    )
    keras.Model(x, keras.layers.Dense(2)(grown)).save(tmp_path / "a.keras")
    assert (
        tb_modelview.open(tmp_path / "a.keras").run(ROWS, first_nan=True).first_nan
        == "culprit/Activation"
    )
