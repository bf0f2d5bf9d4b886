import shutil

import pytest

import tb_modelview
from tests.graphs import (
    FLOAT,
    codes,
    constant,
    dense_graph,
    edit_saved_model,
    function_node,
    node,
    source,
    write_graph,
)


def test_a_new_export_is_blocked_on_an_old_release_until_repaired(zoo, tmp_path, cli):
    found = cli("check", zoo / "affine", "--target", "tf:1.15", "--json", status=1).json
    assert {f["code"] for f in found["findings"]} == {
        "unknown-attribute-at-default",
        "missing-hint-op",
    }
    assert (found["oldest_tensorflow"]["release"], found["oldest_tensorflow"]["with_repairs"]) == (
        "2.10",
        "1.15",
    )
    cli("convert", zoo / "affine", tmp_path / "old", "--for", "tf:1.15")
    assert cli("check", tmp_path / "old", "--target", "tf:1.15", "--json").json["verdict"] == "ok"


def test_an_attribute_from_the_future_blocks_only_strict_releases(copy_of):
    def change(meta):
        function_node(meta, "Tanh").attr["quick"].b = True

    model = tb_modelview.open(edit_saved_model(copy_of("logarithm"), change))
    severities = [
        next(f.severity for f in model.check(t).findings if f.code == "unknown-attribute")
        for t in ("tf:1.15", "tf:2.22")
    ]
    assert severities == ["blocker", "warning"]


@pytest.mark.parametrize(
    ("odd", "code"),
    [
        (node("y", "Sin", "x", T={"type": 7}), "disallowed-dtype"),
        (node("y", "BatchFFT", "x", _a={}), "removed-op"),
        (node("y", "Cast", "x", SrcT=FLOAT), "missing-attribute"),
        (node("y", "Nonesuch", "x"), "missing-op"),
    ],
)
def test_blockers_are_what_tensorflow_refuses(tmp_path, odd, code):
    from tests.graphs import run_graph

    path = write_graph(tmp_path / "a.pb", source(), odd)
    assert code in codes(tb_modelview.open(path).check("tf:2.22"))
    with pytest.raises(Exception, match=odd.op):
        run_graph(path.read_bytes(), "y:0", {"x:0": [[1] * 4]})


def test_a_gpu_only_op_loads_but_does_not_run_on_a_cpu(tmp_path):
    rnn = node("y", "CudnnRNN", "x", "x", "x", "weights")
    inputs = (source(shape=(2, 2, 4)), source("weights", (-1,)))
    model = tb_modelview.open(write_graph(tmp_path / "a.pb", *inputs, rnn))
    assert (model.check("tf:2.22").verdict, codes(model.check("tf:2.22", device="cpu"))) == (
        "ok",
        {"no-cpu-kernel"},
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("affine", {"no-version-folder", "batchable"}),
        ("flagged", {"no-version-folder", "not-batchable", "random-op"}),
        ("untracked", {"no-version-folder", "variable-never-restored"}),
    ],
)
def test_serving_says_what_it_needs(zoo, name, expected):
    check = tb_modelview.open(zoo / name).check("serving:2.22")
    assert (codes(check), check.prediction) == (expected, True)


def test_a_warmup_file_for_another_model_blocks_serving(copy_of):
    own, other = copy_of("affine"), copy_of("branching")
    tb_modelview.open(own).write_warmup()
    shutil.copytree(own / "assets.extra", other / "assets.extra")
    assert "warmup-valid" in codes(tb_modelview.open(own).check("serving:2.22"))
    assert "bad-warmup" in codes(tb_modelview.open(other).check("serving:2.22"))


@pytest.mark.parametrize(("name", "verdict"), [("network/5", "ok"), ("examples", "warning")])
def test_the_tflite_prediction_agrees_with_the_converter(zoo, name, verdict):
    import tensorflow as tf

    assert tb_modelview.open(zoo / name).check("tflite").verdict == verdict
    converter = tf.lite.TFLiteConverter.from_saved_model(str(zoo / name), ["serving_default"])
    if verdict == "ok":
        assert converter.convert()
    else:
        with pytest.raises(Exception, match="TF Select ops"):
            converter.convert()


@pytest.mark.parametrize("target", ["onnx", "tfjs"])
def test_converters_name_the_op_they_lack(zoo, target):
    assert tb_modelview.open(zoo / "network/5").check(target).verdict == "ok"
    assert (
        "ParseExampleV2"
        in tb_modelview.open(zoo / "examples").check(target).signatures[0].ops["unsupported"]
    )


def test_a_custom_runtime_is_a_list_of_names_or_an_op_list(tmp_path):
    model = tb_modelview.open(dense_graph(tmp_path / "a.pb"))
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbf# ours\r\nConst\r\nMatMul, Placeholder\r\n")
    (tmp_path / "ops").write_bytes(model.op_list_bytes())
    assert [f.nodes for f in model.check(f"oplist:{tmp_path}/names").findings] == [("y",)]
    assert model.check(f"oplist:{tmp_path}/ops").verdict == "ok"


def test_the_audit_finds_a_hidden_write_with_its_moment_and_path(zoo, cli):
    (finding,) = cli("audit", zoo / "file_writer", "--json", status=1).json["findings"]
    assert finding["code"] == "writes-files"
    assert 'in the signature "serving_default"' in finding["message"]
    assert "audit-example.txt" in finding["message"]


@pytest.mark.parametrize(
    "name",
    ["affine", "vocabulary", "recurrent", "classic/export", "classic/train/model.ckpt-3.meta"],
)
def test_an_ordinary_saver_or_table_is_no_finding(zoo, name):
    assert tb_modelview.open(zoo / name).audit().findings == ()


def test_the_audit_finds_a_saver_with_a_path_of_its_own(copy_of):
    def change(meta):
        saver = next(
            f for f in meta.graph_def.library.function if "traced_restore" in f.signature.name
        )
        saver.node_def.append(constant("elsewhere", b"other/place", "string"))
        function_node(meta, "RestoreV2").input[0] = "elsewhere:output:0"

    (finding,) = tb_modelview.open(edit_saved_model(copy_of("affine"), change)).audit().findings
    assert (finding.severity, "on load" in finding.message, "other/place" in finding.message) == (
        "high",
        True,
        True,
    )


def test_the_audit_finds_lambda_layers_and_assets_that_lead_outside(zoo, copy_of):
    assert "shift" in tb_modelview.open(zoo / "lambda_layer").audit().findings[0].message
    folder = edit_saved_model(
        copy_of("vocabulary"),
        lambda meta: setattr(meta.asset_file_def[0], "filename", "../../secret"),
    )
    (folder.parent / "secret").write_text("hidden\n")
    model = tb_modelview.open(folder)
    assert (codes(model.audit()), model.weights().lookup_tables[0].entries) == (
        {"asset-outside-model"},
        (),
    )
