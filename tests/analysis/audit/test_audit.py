"""The audit lowers a finding only on a proof. TensorFlow says which models reach a marker file."""

import pytest

import tb_modelview
from benchmarks.accuracy.audit_paths import outcome
from benchmarks.accuracy.path_tricks import CARRIERS, SINKS, TRICKS
from benchmarks.accuracy.path_variants import Variant, variants
from tb_modelview.formats import schema
from tests.graphs import (
    call_in_session,
    constant,
    edit_saved_model,
    function_node,
    node,
    write_graph,
)

STRING = {"type": 7}


def severities(path):
    return {finding.severity for finding in tb_modelview.open(path).audit().findings}


@pytest.mark.parametrize("trick", TRICKS)
def test_a_path_that_is_swapped_on_the_way_is_high(trick):
    moment = "signature" if trick.startswith("fed") else "init"
    assert outcome(Variant(steps=(trick,), moment=moment)) == (True, True)


@pytest.mark.parametrize("carrier", CARRIERS)
def test_an_asset_that_is_only_passed_on_is_not_high(carrier):
    assert outcome(Variant(steps=(carrier,), bad_default=True)) == (False, False)


@pytest.mark.parametrize("sink", SINKS)
def test_a_default_that_no_loader_feeds_over_is_high(sink):
    assert outcome(Variant(sink=sink, moment="signature", bad_default=True)) == (True, True)


@pytest.mark.parametrize(
    "variant",
    [
        Variant(moment="restore", bad_default=True),
        Variant(moment="signature", start_is_input=True),
        Variant(start="prefix", sink="restore", moment="init", bad_default=True),
        Variant(start="prefix", sink="restore", moment="signature", start_is_input=True),
        Variant(start="prefix", sink="save", moment="signature", bad_default=True),
        Variant("graph", sink="lines", moment="signature", bad_default=True),
        Variant("graph", sink="restore", moment="signature", bad_default=True),
        Variant("objects", edit="captures a constant"),
        Variant("objects", sink="table", edit="captures a constant"),
    ],
    ids=lambda variant: f"{variant.form}-{variant.start}-{variant.sink}-{variant.moment}",
)
def test_what_one_loader_leaves_open_is_high(variant):
    assert outcome(variant) == (True, True)


def test_generated_models_are_high_whenever_they_reach_the_marker():
    outcomes = {variant: outcome(variant) for variant in variants(seed=1, count=40)}
    assert [v for v, found in outcomes.items() if found.reaches_marker and not found.is_high] == []
    assert [v for v, found in outcomes.items() if v.is_ordinary and found.is_high] == []
    assert {found.reaches_marker for found in outcomes.values()} == {True, False}


def initializer(meta):
    return next(f for f in meta.graph_def.library.function if "initializer" in f.signature.name)


def reassign_in_the_signature(meta):
    meta.graph_def.node.extend(
        [
            node("twin", "VarHandleOp", dtype=STRING, shared_name={"s": b"Variable"}),
            node("copy", "Identity", "twin", T={"type": 20}),
            node("put", "AssignVariableOp", "copy", "serving_default_word", dtype=STRING),
        ]
    )
    next(n for n in meta.graph_def.node if "serving_default_word" in n.input).input.append("^put")


def write_by_a_parsed_handle(meta):
    meta.graph_def.node.extend(
        [
            node("forged", "ParseTensor", "serving_default_word", out_type={"type": 20}),
            node("put", "AssignVariableOp", "forged", "serving_default_word", dtype=STRING),
        ]
    )


def hand_the_variable_to_a_custom_op(meta):
    meta.graph_def.node.append(node("put", "Acme>Put", "Variable"))


def update_a_string_in_place(meta):
    meta.graph_def.node.append(node("put", "InplaceUpdate", "ReadVariableOp", T=STRING))


def join_a_late_string(meta):
    function = initializer(meta)
    reader = function_node(meta, "InitializeTableFromTextFileV2")
    path, reader.input[1] = reader.input[1], "joined:output:0"
    endings = constant("endings", [b""] * 30 + [b"/../../elsewhere"], "string")
    function.node_def.extend(
        [endings, node("joined", "StringJoin", path, "endings:output:0", N={"i": 2})]
    )


def join_the_savers_suffix(meta):
    join_a_late_string(meta)
    initializer(meta).node_def[-2].CopyFrom(constant("endings", b"_temp/part", "string"))


def name_two_nodes_alike(meta):
    nodes = list(meta.graph_def.node)
    del meta.graph_def.node[:]
    meta.graph_def.node.extend([constant("ReadVariableOp", b"elsewhere", "string"), *nodes])


def name_two_functions_alike(meta):
    twin = schema.FunctionDef()
    twin.CopyFrom(initializer(meta))
    initializer(meta).node_def.append(node("read", "ReadFile", "text_file_init_asset_filepath"))
    meta.graph_def.library.function.append(twin)


def name_a_function_after_the_op(meta):
    meta.graph_def.library.function.add().signature.name = "InitializeTableFromTextFileV2"


def offer_the_initializer_as_an_implementation(meta):
    initializer(meta).attr["api_implements"].s = b"anything"


def add_a_reader_that_nothing_calls(meta):
    function = meta.graph_def.library.function.add()
    function.signature.name = "reader"
    function.signature.input_arg.add(name="path", type=7)
    function.node_def.append(node("read", "ReadFile", "path"))


def leave_the_initializers_path_to_its_python_caller(meta):
    del meta.object_graph_def.concrete_functions[initializer(meta).signature.name].bound_inputs[0]


def save_on_load(meta):
    meta.saver_def.restore_op_name = meta.saver_def.save_tensor_name


def feed_the_asset_in_a_hidden_signature(meta):
    signature = meta.signature_def["__saved_model_other"]
    signature.inputs["path"].name = meta.asset_file_def[0].tensor_info.name
    signature.outputs["done"].name = "NoOp"


@pytest.mark.parametrize(
    "change",
    [
        reassign_in_the_signature,
        write_by_a_parsed_handle,
        hand_the_variable_to_a_custom_op,
        update_a_string_in_place,
        join_a_late_string,
        join_the_savers_suffix,
        name_two_nodes_alike,
        name_two_functions_alike,
        name_a_function_after_the_op,
        offer_the_initializer_as_an_implementation,
        add_a_reader_that_nothing_calls,
        leave_the_initializers_path_to_its_python_caller,
        save_on_load,
        feed_the_asset_in_a_hidden_signature,
    ],
)
def test_an_export_whose_path_is_no_longer_proved_is_high(copy_of, change):
    assert "high" in severities(edit_saved_model(copy_of("vocabulary"), change))


def test_run_refuses_a_model_that_reassigns_the_path_of_its_asset(copy_of, cli):
    folder = edit_saved_model(copy_of("vocabulary"), reassign_in_the_signature)
    assert "--trust" in cli("run", folder, status=2).err


def test_a_write_to_another_variable_spoils_no_proof(copy_of):
    def change(meta):
        reassign_in_the_signature(meta)
        meta.graph_def.node[-3].attr["shared_name"].s = b"another"

    assert severities(edit_saved_model(copy_of("vocabulary"), change)) == set()


@pytest.mark.parametrize(
    ("op", "attributes", "expected"),
    [
        ("PrintV2", {"output_stream": {"s": b"log(info)"}}, set()),
        ("PrintV2", {"output_stream": {"s": b"file://notes"}}, {"high"}),
        ("PrintV2", {"output_stream": {"placeholder": "stream"}}, {"high"}),
        ("FixedUnigramCandidateSampler", {"unigrams": {"list": {"f": [1]}}}, set()),
        ("FixedUnigramCandidateSampler", {"vocab_file": {"s": b"notes"}}, {"high"}),
        ("DatasetFromGraph", {}, {"high"}),
    ],
)
def test_a_path_in_an_attribute_or_a_payload_counts(tmp_path, op, attributes, expected):
    nodes = constant("text", b"", "string"), node("user", op, "text", **attributes)
    assert severities(write_graph(tmp_path / "graph.pb", *nodes)) == expected


@pytest.mark.parametrize(("path", "expected"), [(b"", set()), (b"notes", {"high"})])
def test_a_cache_is_high_unless_it_is_in_memory(tmp_path, path, expected):
    nodes = constant("path", path, "string"), node("cache", "CacheDataset", "data", "path")
    assert severities(write_graph(tmp_path / "graph.pb", *nodes)) == expected


def training_graph(path, pattern):
    step = node("global_step", "VariableV2", dtype={"type": 9})
    other = [constant("one", 1.0), node("y", "Relu", "one")]
    return write_graph(path, step, pattern, node("files", "MatchingFiles", "pattern"), *other)


def test_a_training_graphs_reader_is_medium_only_if_nothing_is_fed(tmp_path):
    fixed = training_graph(tmp_path / "a.pb", constant("pattern", b"data/*", "string"))
    fed = training_graph(tmp_path / "b.pb", node("pattern", "Placeholder", dtype=STRING))
    assert (severities(fixed), severities(fed)) == ({"medium"}, {"high"})


@pytest.mark.parametrize("words", ["run {}", "freeze {} {}.pb --outputs files"])
def test_a_call_that_would_run_a_training_graphs_reader_is_refused(tmp_path, cli, words):
    path = training_graph(tmp_path / "a.pb", constant("pattern", b"data/*", "string"))
    assert "--trust" in cli(*words.replace("{}", str(path)).split(), status=2).err


def test_fetching_a_reader_that_no_signature_runs_is_refused(zoo, cli):
    assert (
        "--trust" in cli("run", zoo / "classic/export", "--fetch", "save/RestoreV2", status=2).err
    )


def test_a_call_that_leaves_a_training_graphs_reader_alone_is_not(tmp_path, cli):
    path = training_graph(tmp_path / "a.pb", constant("pattern", b"data/*", "string"))
    said = cli("freeze", path, tmp_path / "b.pb", "--outputs", "y", "--timeout", "0", status=2).err
    assert "time limit" in said


def test_a_lambda_layer_is_found_behind_json_escapes(copy_of):
    file = copy_of("affine") / "keras_metadata.pb"
    file.write_bytes(rb'{"class_name": "\u004cambda", "config": {"name": "shift"}}')
    assert severities(file.parent) == {"high"}


@pytest.mark.parametrize("op", ["_Arg", "_DeviceArg"])
def test_a_node_that_takes_an_arguments_place_spoils_the_proof(tmp_path, op):
    import tensorflow as tf

    v1, folder = tf.compat.v1, tmp_path / "model"
    for name in ("asset", "marker"):
        (tmp_path / name).write_text(name)
    with tf.Graph().as_default(), v1.Session() as session:
        asset = tf.constant(str(tmp_path / "asset"))
        v1.add_to_collection("asset_filepaths", asset)
        path = v1.Variable(asset, collections=[], use_resource=True)
        session.run(v1.get_variable("w", [1]).initializer)
        x = v1.placeholder(tf.string, [])
        read = tf.function(lambda p, q: (tf.io.read_file(p), tf.identity(q)), autograph=False)
        outputs = dict(zip("yz", read(path.read_value(), x), strict=True))
        v1.saved_model.simple_save(session, str(folder), {"x": x}, outputs, path.initializer)
    assert severities(folder) == {"low"}

    def displace(meta):
        (function,) = meta.graph_def.library.function
        for identity in (n for n in function.node_def if n.op == "Identity"):
            identity.input.append("^twin")
        function.node_def.append(node("twin", op, T=STRING, index={"i": 0}))

    edit_saved_model(folder, displace)
    assert call_in_session(folder, x=str(tmp_path / "marker"))["y"] == b"marker"
    assert severities(folder) == {"high"}
