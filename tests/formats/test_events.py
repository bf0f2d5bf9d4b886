import random

import pytest
import tensorflow as tf
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.plugins.graph.graph_util import merge_graph_defs

import tb_modelview
from tb_modelview.formats import schema
from tb_modelview.formats.events import records as events
from tb_modelview.storage.locate import locate
from tests.graphs import constant, node, source
from tests.work import calls_made


def write_events(path, records):
    path.write_bytes(b"".join(events.event_records(records)))
    return path


def scalar(step, tag="loss"):
    return schema.Event(step=step, summary={"value": [{"tag": tag, "simple_value": 1}]})


def graph(*names):
    return schema.GraphDef(node=[source(), *(node(name, "Relu", "x") for name in names)])


def trace(tag, *graphs, step=0, plugin="graph_run_metadata_graph", version=b"1"):
    run = schema.RunMetadata(function_graphs=[{"pre_optimization_graph": g} for g in graphs])
    tensor = {"dtype": "DT_STRING", "string_val": [run.SerializeToString()]}
    metadata = {"plugin_data": {"plugin_name": plugin, "content": version}}
    value = {"tag": tag, "tensor": tensor, "metadata": metadata}
    return schema.Event(step=step, summary={"value": [value]})


def labels(path):
    return [meta.label for meta in tb_modelview.open(path).inspect().meta_graphs]


def test_a_trace_is_the_graph_that_the_graphs_tab_shows(tmp_path):
    rows = tf.ones([2, 3])
    inner = tf.function(lambda x: tf.nn.relu(x), autograph=False)
    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        tf.summary.trace_on(graph=True)
        tf.function(lambda x: inner(x) + 1, autograph=False)(rows)
        tf.function(lambda x: tf.tanh(x), autograph=False)(rows)
        tf.summary.trace_export("forward", step=7)
    (file,) = tmp_path.iterdir()
    *_, event = tf.compat.v1.train.summary_iterator(str(file))
    run = RunMetadata.FromString(event.summary.value[0].tensor.string_val[0])
    shown = merge_graph_defs([entry.pre_optimization_graph for entry in run.function_graphs])

    model = tb_modelview.open(file)
    ours = [(row.name, row.op) for row in model.nodes().nodes if row.function is None]
    assert ours == [(proto.name, proto.op) for proto in shown.node]
    (meta,) = model.inspect().meta_graphs
    assert (meta.label, model.inspect().findings) == ("forward at step 7", ())
    assert {"Relu", "Tanh"} <= set(meta.used_ops)
    assert list(meta.inferred_signature.inputs)[:2] == ["graph_1/x", "graph_2/x"]
    assert [found.kind for found in tb_modelview.ls(tmp_path).models] == ["event_file"]


def test_only_what_the_graphs_tab_takes_for_a_graph_is_one(tmp_path):
    records = [
        trace("profiled", graph("a"), plugin="graph_run_metadata"),
        trace("profile alone", plugin="graph_run_metadata"),
        trace("newer", graph("a"), version=b"2"),
        trace("graph_run_metadata", graph("a"), plugin="text"),
    ]
    assert labels(write_events(tmp_path / "events", records)) == ["profiled at step 0"]


def test_merged_graphs_keep_their_control_edges_and_large_weights(tmp_path):
    weights = constant("w", range(300_000))
    first = schema.GraphDef(node=[source(), weights, node("y", "Relu", "x", "^w")])
    path = write_events(tmp_path / "events", [trace("both", first, graph("y"))])
    model = tb_modelview.open(path)
    assert model.inspect().findings == ()
    assert model.weight("graph_1/w")[-1] == 299_999
    model.convert(tmp_path / "graph.pb", to="graph_def")
    assert tb_modelview.open(tmp_path / "graph.pb").weight("graph_1/w")[-1] == 299_999


def test_the_runs_own_graph_stays_the_default_beside_traces(zoo, tmp_path):
    (name,) = tb_modelview.open(zoo / "affine").to_events(tmp_path).files
    assert "GraphDef at step 0" in repr(tb_modelview.open(tmp_path / name))
    assert labels(tmp_path / name) == [
        "MetaGraphDef at step 0",
        "GraphDef at step 0",
        "serve: serving_default at step 0",
        "serve: (whole graph) at step 0",
    ]


@pytest.mark.parametrize("window", [64, 1000, 2**20])
def test_every_graph_is_found_wherever_the_reads_end(tmp_path, monkeypatch, window):
    monkeypatch.setattr(events, "_WINDOW", window)
    chance, records, expected = random.Random(0), [], []
    small = graph().SerializeToString()
    for _ in range(600):
        step, kind = chance.choice([0, 5, 300, 2**40]), chance.randrange(12)
        # Some scalars take as many bytes as a graph, and so have the same header.
        choices = [schema.Event(step=step, graph_def=small), trace("t", graph("a"), step=step)]
        tag = "x" * chance.randrange(len(small))
        records.append(choices[kind] if kind < 2 else scalar(step, tag))
        if kind < 2:
            expected.append(step)
    path = write_events(tmp_path / "events", records)
    data, whole = path.read_bytes(), events.scan_events(locate(path).open())
    assert ([found.step for found in whole.graphs], whole.scanned) == (expected, len(data))
    path.write_bytes(data[: len(data) // 2])
    earlier = events.scan_events(locate(path).open())
    path.write_bytes(data)
    assert events.scan_events(locate(path).open(), earlier) == whole


def test_a_scan_stops_at_a_damaged_record(tmp_path):
    path = write_events(tmp_path / "events", [scalar(1)] * 50)
    sound = path.read_bytes()
    after = write_events(path, [schema.Event(graph_def=graph().SerializeToString())]).read_bytes()
    path.write_bytes(sound + b"\1" + after[1:])
    assert events.scan_events(locate(path).open()) == ((), len(sound))


def test_listing_makes_no_call_for_each_scalar(tmp_path):
    write_events(tmp_path / "events", map(scalar, range(20_000)))
    tb_modelview.ls(tmp_path)
    assert calls_made(lambda: tb_modelview.ls(tmp_path)) < 2_000
