"""One network as a Keras file, a SavedModel and TFLite files."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import tb_modelview
from tests.graphs import codes
from tests.pipelines import edits


@pytest.fixture
def stages(format_zoo):
    return format_zoo / "pipeline"


def with_noise_in(op, stages, folder, place=0):
    def change(model):
        tensor = model.subgraphs[0].tensors[edits.operators(model, op)[place].inputs[1]]
        model.buffers[tensor.buffer].data.view(np.int8)[::3] //= 3

    return edits.tflite(stages / "int8.tflite", folder / "damaged.tflite", change)


def interpreted(path, rows):
    """As real numbers."""
    runner = Interpreter(str(path)).get_signature_runner()
    scale, zero_point = runner.get_input_details()["x0"]["quantization"]
    stored = np.clip(np.round(rows / scale) + zero_point, -128, 127).astype("int8")
    return stored, runner(x0=stored)["output_0"]


@pytest.mark.parametrize("old", ["model.keras", "model.h5", "saved"])
@pytest.mark.parametrize(
    ("new", "status"),
    [("float.tflite", "unchanged"), ("half.tflite", "rounded"), ("int8.tflite", "rounded")],
)
def test_conversion_explains_every_weight_in_either_direction(stages, old, new, status):
    for pair in ((old, new), (new, old)):
        found = tb_modelview.diff(*(stages / name for name in pair))
        assert (found.compared, found.weight_counts) == ("stages", {status: 8})
        assert found.complete and not (found.identical or found.breaking)
        assert all(match.old and match.new for match in found.matched_layers)


def test_a_changed_kernel_is_told_from_rounding(stages, tmp_path):
    found = tb_modelview.diff(stages / "model.keras", with_noise_in("CONV_2D", stages, tmp_path, 1))
    changed = [weight.old_name for weight in found.weights if weight.status == "changed"]
    assert (changed, found.verdict) == (["project/kernel"], "Different weights")


@pytest.mark.parametrize(
    "pair", [("model.keras", "saved"), ("model.keras", "model.tflite"), ("saved", "model.tflite")]
)
def test_what_is_folded_into_the_next_kernel_is_no_change(format_zoo, pair):
    found = tb_modelview.diff(*(format_zoo / "refolded" / name for name in pair))
    assert (set(found.weight_counts), found.complete) == ({"unchanged"}, True)


def test_two_layers_with_each_others_weights_are_not_the_same(format_zoo):
    found = tb_modelview.diff(format_zoo / "refolded/swapped.keras", format_zoo / "refolded/saved")
    moved = {weight.layer for weight in found.weights if weight.status == "moved"}
    assert (moved, found.verdict) == ({"one", "two"}, "Different weights")


def test_each_kernel_has_a_row_whatever_was_folded_or_shuffled_after_it(format_zoo):
    pair = (format_zoo / "refolded" / name for name in ("model.keras", "model.tflite"))
    found = tb_modelview.diff(*pair, run=True, layers=True)
    assert found.culprit is None
    assert {"plain", "dilated", "linear", "one", "two", "last"} <= {
        row.name for row in found.layers
    }


def test_what_has_no_counterpart_is_said(stages, format_zoo):
    found = tb_modelview.diff(stages / "model.keras", format_zoo / "tflite/island.tflite")
    assert not found.complete and set(found.weight_counts) == {"unmatched"}


def test_other_types_at_the_ends_break_callers_of_the_same_format_only(stages):
    assert tb_modelview.diff(stages / "float.tflite", stages / "int8.tflite").breaking
    assert not tb_modelview.diff(stages / "saved", stages / "int8.tflite").breaking


def test_a_tflite_file_takes_real_or_stored_numbers(stages):
    rows, model = np.load(stages / "rows.npz")["x0"], tb_modelview.open(stages / "int8.tflite")
    stored, expected = interpreted(stages / "int8.tflite", rows)
    for given in (rows, stored):
        assert np.array_equal(model.run({"x0": given}).arrays["output_0"], expected)


def test_a_keras_2_file_gives_kerass_outputs(format_zoo):
    folder = format_zoo / "keras2"
    ran = tb_modelview.open(folder / "model.h5").run(folder / "rows.npz", fetch=["step_0"])
    for key, expected in np.load(folder / "outputs.npz").items():
        np.testing.assert_allclose(ran.arrays[key], expected, atol=1e-5)
    assert ran.arrays["step_0"].shape == (3, 6, 13)


def test_code_in_a_keras_file_is_not_run_without_trust(format_zoo, cli):
    assert "--trust" in cli("run", format_zoo / "custom/lambda.h5", status=2).err


@pytest.mark.parametrize("old", ["saved", "model.keras", "float.tflite"])
def test_the_culprit_is_the_damaged_layer(stages, tmp_path, cli, old):
    damaged = with_noise_in("DEPTHWISE_CONV_2D", stages, tmp_path)
    options = ["--run", "--layers", "--inputs", stages / "rows.npz", "--json"]
    found = cli("diff", stages / old, damaged, *options).json
    rows = {row["name"]: row for row in found["layers"]}
    assert found["culprit"] == "depthwise"
    assert rows["stem"]["error"] < 0.03 and rows["project"]["added"] < 0.03
    assert rows["project"]["error"] > 0.1

    theirs = (interpreted(damaged, np.load(stages / "rows.npz")["x0"])[1] + 128.0) / 256
    ours = np.load(stages / "outputs.npy")
    error = np.linalg.norm(theirs - ours) / np.linalg.norm(ours)
    assert found["layers"][-1]["error"] == pytest.approx(error, abs=0.02)


def test_a_model_that_keeps_state_has_no_layer_to_blame(format_zoo):
    path = format_zoo / "tflite/counting.tflite"
    with pytest.raises(tb_modelview.ModelViewError, match="keeps state"):
        tb_modelview.diff(path, path, run=True, layers=True)


def test_two_versions_differ_from_the_layer_that_was_retrained(zoo):
    found = tb_modelview.diff(zoo / "network/1", zoo / "network/3", run=True, layers=True)
    (retrained,) = {weight.layer for weight in found.weights}
    (adding,) = (row for row in found.layers if row.added > 1e-5)
    assert (adding.name, adding.other) == (found.culprit, retrained)


def test_two_copies_have_no_culprit(stages):
    path = stages / "int8.tflite"
    found = tb_modelview.diff(path, path, run=True, layers=True)
    assert found.culprit is None and {row.error for row in found.layers} == {0}
    assert not codes(found)


def test_layers_needs_run(stages, cli):
    assert (
        "--run" in cli("diff", stages / "saved", stages / "int8.tflite", "--layers", status=2).err
    )
