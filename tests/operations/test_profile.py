"""`profile`. No test rests on a time, but only on one layer doing thousands of times the work."""

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tests.graphs import save_function

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    for name in ("_WARM_UP", "_TIMED", "_TRACED"):
        monkeypatch.setattr(f"tb_modelview.runtime.profiling.{name}", (3, 3, 0))


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_a_fused_kernel_counts_for_its_convolution(tmp_path, cli, package):
    k = pytest.importorskip(package)
    layers = [k.layers.Conv2D(128, 7, name="dear"), k.layers.ReLU(name="relu")]
    layers += [k.layers.GlobalMaxPooling2D(), k.layers.Dense(2, name="cheap")]
    k.Sequential([k.Input((32, 32, 128), name="x"), *layers]).export(str(tmp_path / "a"))
    cli("ls", tmp_path)  # drops what Keras printed
    found = cli("profile", tmp_path / "a", "--json", "--threads", 1, "--runs", 4).json
    rows = {row["name"]: row for row in found["layers"]}
    assert (found["layers"][0]["name"], found["by_op"][0]["name"]) == ("dear", "Conv2D")
    assert (rows["relu"]["fused_into"], found["runs"], found["threads"]) == ("dear", 4, 1)
    summary = tb_modelview.open(tmp_path / "a").summary().layers
    assert {name: row["flops"] for name, row in rows.items()} == {r.name: r.flops for r in summary}
    attributed = sum(row["seconds"] for row in rows.values()) / found["kernel_seconds"]
    assert attributed == pytest.approx(1 - found["unattributed_share"])
    assert found["spread"]["fastest"] <= found["seconds"] <= found["spread"]["slowest"]


def test_two_calls_of_one_function_and_a_loop_have_their_own_times(tmp_path):
    square = tf.function(lambda x: x @ x, [tf.TensorSpec([None, None])], autograph=False)

    def body(x):
        with tf.name_scope("small"):
            corner = square(x[:2, :2])
        with tf.name_scope("looped"):
            y = tf.while_loop(lambda i, _: i < 8, lambda i, y: (i + 1, square(y)), (0, x))[1]
        return y[:2, :2] + corner

    model = tb_modelview.open(
        save_function(tmp_path / "a", body, tf.TensorSpec([None, None], name="x"))
    )
    found = model.profile({"x": np.zeros((512, 512))})
    assert found.layers[0].name.startswith("looped")
    assert (found.by_op[0].name, found.input_shapes) == ("MatMul", {"x": (512, 512)})
    assert found.layers[0].flops >= 8 * 512**3


def test_the_table_for_a_recurrent_model_names_its_layers(zoo, cli):
    shown = cli("profile", zoo / "recurrent").out
    assert all(row.name in shown for row in tb_modelview.open(zoo / "recurrent").summary().layers)


@pytest.mark.parametrize(
    ("name", "flags", "reason"),
    [
        ("file_writer", (), "pass --trust"),
        ("affine", ("--threads", 0), "from 1 to"),
        ("affine", ("--inputs", "{}", "--input-shape", "a=1,3"), "shapes of their own"),
    ],
)
def test_refusals(zoo, cli, name, flags, reason):
    assert reason in cli("profile", zoo / name, *flags, status=2).err
