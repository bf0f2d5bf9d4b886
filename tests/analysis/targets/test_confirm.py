"""`check --confirm`: the verdict is the real runtime's, and its error leads to our nodes."""

import importlib.util

import pytest

import tb_modelview
from tests.findings.recipes import export
from tests.graphs import FLOAT, codes, constant, edit_saved_model, function_node, node


def test_without_a_trial_the_answer_says_that_it_is_predicted(zoo, cli):
    assert cli("check", zoo / "affine", "--json").json["trial"] is None
    assert "(predicted from TensorFlow" in cli("check", zoo / "affine").out


def test_the_loader_runs_each_signature_and_the_warmup_file(copy_of, cli):
    folder = copy_of("vocabulary")
    tb_modelview.open(folder).write_warmup()
    found = cli("check", folder, "--target", "serving", "--confirm", "--json").json
    assert (found["trial"]["passed"], found["prediction"]) == (True, False)
    assert found["trial"]["message"] == "It loads, and runs 1 signature and 1 warmup request."
    assert found["trial"]["runtime"].startswith("the C++ loader of TensorFlow 2.22")


def test_a_failure_that_no_rule_foresees_blocks_and_names_its_node(tmp_path, cli):
    pick = node("y", "Gather", "x", "row", Tparams=FLOAT, Tindices={"type": 3})
    folder = export(constant("row", [5], "int32"), pick)(tmp_path)
    assert cli("check", folder, "--target", "serving", "--json").json["verdict"] == "ok"
    found = cli("check", folder, "--target", "serving", "--confirm", "--json", status=1).json
    first = found["findings"][0]
    assert (found["verdict"], first["code"], first["nodes"]) == ("blocked", "trial-failed", ["y"])
    assert "is not in [0, 2)" in found["trial"]["message"] and "--inputs" in first["next_step"]
    assert not found["trial"]["conclusive"]
    six_rows = {"x": [[0] * 4] * 6}
    assert tb_modelview.open(folder).check("serving", confirm=True, inputs=six_rows).verdict == "ok"


def test_an_error_inside_a_function_leads_there_through_its_calls(copy_of):
    def change(meta):
        function_node(meta, "Tanh").op = "Nonesuch"

    model = tb_modelview.open(edit_saved_model(copy_of("logarithm"), change))
    first = model.check("serving", confirm=True).findings[0]
    (odd,) = model.nodes(op="Nonesuch").nodes
    assert first.nodes == (f"{odd.name}@{odd.function}",)
    assert "@" not in first.calls[0] and "PartitionedCall" in first.calls[-1]


@pytest.mark.parametrize(
    ("target", "verdict", "code"),
    [("tflite", "warning", "needs-fallback"), ("onnx", "blocked", "trial-failed")],
)
def test_a_converter_names_the_node_that_it_lacks(tmp_path, target, verdict, code):
    found = tb_modelview.open(
        export(node("y", "Erf", "z"), node("z", "MatrixInverse", "x"))(tmp_path)
    ).check(target, confirm=True)
    assert (found.verdict, found.findings[0].code) == (verdict, code)
    assert "z" in found.findings[0].nodes


def test_pythons_loader_speaks_for_tf(zoo):
    """It restores what the C++ loader does not."""
    model = tb_modelview.open(zoo / "untracked")
    assert model.check("tf", confirm=True).trial.passed
    assert {"trial-failed", "variable-never-restored"} <= codes(
        model.check("serving", confirm=True)
    )


@pytest.mark.parametrize(
    ("target", "absent", "advice"),
    [
        ("serving:2.15", None, "pip install 'tensorflow==2.15.*'"),
        ("serving:2.15", "tensorflow", "pip install 'tensorflow==2.15.*'"),
        ("onnx", "tf2onnx", "pip install tf2onnx"),
        ("tfjs", None, "There is no trial for tfjs"),
    ],
)
def test_a_missing_runtime_is_refused_by_name(zoo, cli, monkeypatch, target, absent, advice):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: (name != absent and find(name)) or None
    )
    assert advice in cli("check", zoo / "affine", "--target", target, "--confirm", status=2).err


def test_a_model_with_a_high_finding_is_not_tried_unless_trusted(zoo, cli):
    assert "--trust" in cli("check", zoo / "file_writer", "--confirm", status=2).err


def test_no_release_is_said_to_load_a_broken_model(tmp_path, cli):
    broken = export(node("y", "Relu", "x", "x"))(tmp_path)
    assert "1.15, once its faults are mended" in cli("check", broken, status=1).out
