"""Checkpoints of the form before the tensor bundle, in several shards."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tests.graphs import codes

v1 = tf.compat.v1
VALUES = {"w0": [1.0, 2.0], "w1": [3.0, 4.0, 5.0], "split": [6.0, 7.0, 8.0, 9.0]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """`w0` and `w1` are in a shard each, and `split` has a slice in both."""
    folder = tmp_path_factory.mktemp("shards")
    config = v1.ConfigProto(device_count={"CPU": 2})
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        held = []
        for shard, name in enumerate(["w0", "w1"]):
            with tf.device(f"/cpu:{shard}"):
                half = v1.Variable(VALUES["split"][2 * shard :][:2], name=f"split/part_{shard}")
                half._set_save_slice_info(tf.Variable.SaveSliceInfo("split", [4], [2 * shard], [2]))
                held += [v1.Variable(VALUES[name], name=name), half]
        tf.concat(held, 0, name="all")
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver(sharded=True, write_version=v1.train.SaverDef.V1)
        saver.save(session, str(folder / "model.ckpt"))
    return folder


@pytest.mark.parametrize(
    "name",
    ["model.ckpt-00000-of-00002", "model.ckpt-00001-of-00002", "model.ckpt.meta", "model.ckpt"],
)
def test_every_shard_is_read_whichever_file_is_named(saved, tmp_path, cli, name):
    found = tb_modelview.weights(saved / name)
    assert (found.parameter_count, found.findings) == (9, ())
    for key, expected in VALUES.items():
        cli("weights", saved / name, "--tensor", key, "--out", tmp_path / f"{key}.npy")
        assert np.load(tmp_path / f"{key}.npy").tolist() == expected


@pytest.mark.parametrize("name", ["model.ckpt-00001-of-00002", "model.ckpt.meta"])
def test_a_missing_shard_is_named_and_the_count_is_unknown(saved, tmp_path, name):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.ckpt-00000-of-00002").unlink()
    found = tb_modelview.weights(tmp_path / name)
    assert "missing-shard" in codes(found)
    assert any("model.ckpt-00000-of-00002" in finding.message for finding in found.findings)
    assert found.parameter_count is None


def test_such_a_checkpoint_runs(saved):
    found = tb_modelview.open(saved / "model.ckpt.meta").run()
    assert found.arrays["all"].tolist() == [1, 2, 6, 7, 3, 4, 5, 8, 9]
