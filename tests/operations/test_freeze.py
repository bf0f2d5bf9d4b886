import numpy as np
import pytest

import tb_modelview
from tb_modelview.runtime import launcher
from tests.graphs import call_signature, run_graph

ROWS = np.array([[0.1, 0.2, 0.3]], "float32")


def ops_of(path):
    return tb_modelview.open(path).ops().op_counts


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("affine", {"a": ROWS, "b": ROWS}),
        ("recurrent", {"ids": [[1, 2, 3, 4, 6]]}),
        ("vocabulary", {"word": ["blue", "pink"]}),
    ],
)
def test_the_frozen_graph_alone_gives_what_the_signature_gives(zoo, tmp_path, cli, name, inputs):
    found = cli("freeze", zoo / name, tmp_path / "a.pb", "--json").json
    expected = call_signature(zoo / name, **inputs)
    assert (found["verified"], found["outputs"]) == (True, {key: f"{key}:0" for key in expected})
    values = run_graph(
        (tmp_path / "a.pb").read_bytes(),
        found["outputs"],
        {f"{key}:0": v for key, v in inputs.items()},
    )
    for key, value in expected.items():
        np.testing.assert_allclose(values[key], value, rtol=1e-5, atol=1e-6)
    ops = ops_of(tmp_path / "a.pb")
    assert (ops["Placeholder"], "VarHandleOp" in ops, "ReadVariableOp" in ops) == (
        len(inputs),
        False,
        False,
    )


def test_binding_a_flag_prunes_the_dead_branch_and_leaves_a_clean_graph(zoo, tmp_path, cli):
    cli(
        "freeze",
        zoo / "flagged",
        tmp_path / "a.pb",
        "--bind",
        "training=False",
        "--input-shape",
        "x=1,3",
    )
    assert ops_of(tmp_path / "a.pb") == {"Const": 1, "Identity": 1, "Mul": 1, "Placeholder": 1}
    assert tb_modelview.open(tmp_path / "a.pb").tensors().tensors[-1].shape == (1, 3)


def test_a_checkpoint_freezes_with_its_loop_and_without_its_decided_branch(zoo, tmp_path):
    model = tb_modelview.open(zoo / "classic/train/model.ckpt-3.meta")
    assert model.freeze(tmp_path / "a.pb", outputs=["y"], bind={"doubled": True}).verified
    assert run_graph((tmp_path / "a.pb").read_bytes(), "y:0", {"x:0": [[1, 0, 0]]}).tolist() == [
        [0, 0.5, 1, 1.5]
    ]
    assert not tb_modelview.open(tmp_path / "a.pb").nodes(search="/^cond.*Switch/").nodes


def test_a_random_model_is_not_called_verified(zoo, tmp_path):
    frozen = tb_modelview.open(zoo / "flagged").freeze(
        tmp_path / "a.pb", sample={"x": np.ones((50, 3)), "training": True}
    )
    assert (frozen.verified, "each run" in frozen.reason) == (False, True)


def test_a_mismatch_fails_and_writes_nothing(zoo, tmp_path, cli, monkeypatch):
    answer = {
        "inputs": {},
        "outputs": {},
        "node_count": 1,
        "differences": [{"key": "y0", "largest": 2, "matches": False}],
    }
    monkeypatch.setattr("tb_modelview.operations.staging.launch", lambda *_: answer)
    assert '"y0" differs' in cli("freeze", zoo / "affine", tmp_path / "a.pb", status=1).err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "flags", "reason"),
    [
        ("counter", (), 'writes the variable "seen"'),
        ("untracked", (), "never restores"),
        ("file_writer", (), "pass --trust"),
        ("affine", ("--signature", "serve"), "It has: serving_default."),
        ("affine", ("--input-shape", "c=1,3"), "It has: a, b."),
        ("affine", ("--input-shape", "a=1"), "it cannot be [1]"),
        ("affine", ("--outputs", "scael"), "scale"),
        ("classic/export", ("--tags", "train"), '"serve", "cpu,eval"'),
        ("affine", (), "pip install tensorflow"),
    ],
)
def test_refusals_come_before_tensorflow_starts(
    zoo, tmp_path, cli, monkeypatch, name, flags, reason
):
    monkeypatch.setattr(launcher, "has_tensorflow", lambda: False)
    assert reason in cli("freeze", zoo / name, tmp_path / "a.pb", *flags, status=2).err
