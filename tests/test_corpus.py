import base64

import numpy as np
import pytest
from google.protobuf import text_format
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import tb_modelview
from benchmarks.accuracy.programs.walk import walked_ops
from tests.corpus import CASES, CORPUS, EXPECTED, MANIFEST, needs_corpus
from tests.graphs import call_in_session, call_signature, codes

pytestmark = needs_corpus
CLASSES = {"saved_model": SavedModel, "meta_graph": MetaGraphDef, "graph_def": GraphDef}


def only_keys_of(expected, found):
    """`found` without the keys that the corpus does not record."""
    if isinstance(expected, dict):
        return {key: only_keys_of(value, found[key]) for key, value in expected.items()}
    if isinstance(expected, list) and expected and isinstance(expected[0], dict):
        return [only_keys_of(*pair) for pair in zip(expected, found, strict=True)]
    return found


@pytest.mark.parametrize("path", EXPECTED)
def test_the_answers_are_tensorflows(path, cli):
    found = cli("inspect", CORPUS / path, "--json").json
    if "checkpoint" in EXPECTED[path]:
        found["checkpoint"] = {
            t["key"]: t for t in cli("weights", CORPUS / path, "--stats", "--json").json["tensors"]
        }
    assert only_keys_of(EXPECTED[path], found) == EXPECTED[path]
    for ours, theirs in zip(found["meta_graphs"], EXPECTED[path]["meta_graphs"], strict=True):
        assert (ours["op_counts"], set(ours["signatures"])) == (
            theirs["op_counts"],
            set(theirs["signatures"]),
        )


@pytest.mark.parametrize("path", [row["path"] for row in MANIFEST if row["kind"] == "not_a_model"])
def test_what_is_no_model_is_refused(path, cli):
    assert path in cli("inspect", CORPUS / path, status=2).err


@pytest.mark.parametrize(
    "path", [path for path in EXPECTED if "ckpt-" not in path or "ckpt-0" in path]
)
def test_text_and_back_is_equal_and_the_audit_is_calm(path, tmp_path):
    model, message_class = tb_modelview.open(CORPUS / path), CLASSES[EXPECTED[path]["kind"]]
    model.convert(tmp_path / "a.pb")
    model.convert(tmp_path / "a.pbtxt")
    tb_modelview.open(tmp_path / "a.pbtxt").convert(tmp_path / "b.pb")
    original = message_class.FromString((tmp_path / "a.pb").read_bytes())
    back = message_class.FromString((tmp_path / "b.pb").read_bytes())
    # Text shows Any payloads unpacked, where the order of a map's entries does not count.
    assert back == original or len({text_format.MessageToString(m) for m in (back, original)}) == 1
    assert (
        text_format.Parse((tmp_path / "a.pbtxt").read_text(), message_class()).ByteSize()
        == back.ByteSize()
    )
    assert [finding for finding in model.audit().findings if finding.severity == "high"] == []


def zero_the_constants(graph):
    for node in graph.node:
        if node.op == "Const":
            tensor = node.attr["value"].tensor
            tensor.tensor_content = bytes(len(tensor.tensor_content))


@pytest.mark.parametrize(
    "twin", ["split_standard/split-standard", "split_large_constant/split-large-constant"]
)
def test_chunked_files_equal_their_plain_twins(twin, tmp_path):
    tb_modelview.open(CORPUS / f"tensorflow-2023/{twin}.cpb").convert(tmp_path / "a.pb")
    plain = f"tensorflow-2023/{twin}.pb"
    message_class = CLASSES[EXPECTED[plain]["kind"]]
    ours = message_class.FromString((tmp_path / "a.pb").read_bytes())
    theirs = message_class.FromString((CORPUS / plain).read_bytes())
    if "large" in twin:  # each of these twins was filled with random values of its own
        zero_the_constants(ours)
        zero_the_constants(theirs)
    assert ours == theirs


@pytest.mark.parametrize(
    "path", [path for path in EXPECTED if EXPECTED[path]["kind"] == "saved_model"]
)
def test_a_request_made_of_examples_runs(path):
    model = tb_modelview.open(CORPUS / path)
    if model.check("tf:2.22", device="cpu").verdict == "blocked" or model.inspect().meta_graphs[
        0
    ].tags != ("serve",):
        pytest.skip("stock TensorFlow cannot serve it")
    for usage in (usage for usage in model.signatures().signatures if usage.examples):
        key, given = usage.signature.key, model.request(usage.signature.key).body["inputs"]
        inputs = {
            name: [base64.b64decode(item["b64"]) for item in items] for name, items in given.items()
        }
        assert set(call_in_session(CORPUS / path, key, **inputs)) == set(usage.signature.outputs)


@pytest.mark.parametrize("path", ["tfx/keras", "serving/tf2_cpu/00000123"])
def test_renaming_holds_in_exports_of_older_releases(path, tmp_path):
    model = tb_modelview.open(CORPUS / path)
    signature = model.signatures().signatures[0].signature
    (old_input,), (old_output,) = signature.inputs, signature.outputs
    value = model.request().body["inputs"][old_input]
    value = [base64.b64decode(value[0]["b64"])] if isinstance(value[0], dict) else value
    model.convert(
        tmp_path / "m", rename_inputs={old_input: "given"}, rename_outputs={old_output: "answer"}
    )
    expected = call_in_session(CORPUS / path, **{old_input: value})[old_output]
    np.testing.assert_array_equal(call_in_session(tmp_path / "m", given=value)["answer"], expected)
    if path != "tfx/keras":  # whose optimizer Python's loader cannot revive beside Keras 3
        np.testing.assert_array_equal(
            call_signature(tmp_path / "m", given=value)["answer"], expected
        )


def test_an_estimator_with_tables_inside_functions_freezes(tmp_path):
    export = next(CORPUS.glob("tfx/estimator_logdir/export/*/*"))
    assert tb_modelview.open(export).freeze(tmp_path / "a.pb").verified


def test_the_awkward_cases_read_as_intended():
    for name in ("keras3_export", "tf_keras_save"):
        assert tb_modelview.weights(CASES / "c06_keras_lstm" / name).parameter_count == 83
    assert (
        tb_modelview.open(CASES / "c12_odd_graphs/odd_nodes.pb").weight("half").tolist() == [1] * 4
    )
    assert codes(tb_modelview.open(CASES / "c11_incomplete/no_variables").inspect()) == {
        "missing-variables"
    }
    assert [
        meta.tags for meta in tb_modelview.open(CASES / "c10_tf1_tag_sets").inspect().meta_graphs
    ] == [("serve",), ("gpu", "serve"), ()]


def test_the_jax_export_is_opened():
    path = CORPUS / "jax" / "xla_call_module"
    model = tb_modelview.open(path)
    assert model.ops().stablehlo_op_counts == walked_ops(path)
    assert model.cost().complete
    assert "opaque-payload" not in codes(model.audit())
