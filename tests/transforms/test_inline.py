import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tb_modelview.formats import schema
from tb_modelview.model.graph import Graph
from tb_modelview.transforms.for_graphs_tab import graphs_tab_graph
from tests.graphs import call_signature, function, node, run_graph, source, write_graph

ROWS = np.array([[0.1, 0.2, 0.3]], "float32")


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("affine", {"a": ROWS, "b": ROWS * 2}),
        ("branching", {"x": ROWS}),
        ("counter", {"x": ROWS}),
        ("recurrent", {"ids": [[1, 2, 3, 4, 5]]}),
    ],
)
def test_the_inlined_graph_computes_what_the_signature_does(zoo, name, inputs):
    model = tb_modelview.open(zoo / name)
    graph = graphs_tab_graph(model._meta.graph, model._meta.signature())
    assert not any("PartitionedCall" in n.op for n in graph.node)
    expected = call_signature(zoo / name, **inputs)
    values = {n: model.weight(t.key) for t in model.weights().tensors for n in t.nodes if t.served}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(graph.SerializeToString()), name="")
        for variable in (op for op in session.graph.get_operations() if op.type == "VarHandleOp"):
            session.run(
                tf.raw_ops.AssignVariableOp(
                    resource=variable.outputs[0], value=values[variable.name]
                )
            )
        found = session.run(
            {key: f"{key}:0" for key in expected},
            {f"{key}:0": value for key, value in inputs.items()},
        )
    for key, value in expected.items():
        np.testing.assert_allclose(found[key], value, rtol=1e-5, atol=1e-6)


def doubling_library(depth):
    """Each function calls the one before it twice."""
    calls = [
        function(f"f{i + 1}", node("a", f"f{i}", "x"), node("b", f"f{i}", "a:y:0"), returns="b:y:0")
        for i in range(depth)
    ]
    return [function("f0", node("a", "Tanh", "x"), returns="a:y:0"), *calls]


def test_a_function_called_many_times_gets_nodes_of_its_own_each_time(tmp_path):
    data = write_graph(
        tmp_path / "a.pb",
        source(),
        node("call", "f3", "x"),
        node("y", "Neg", "call"),
        functions=doubling_library(3),
    ).read_bytes()
    inlined = graphs_tab_graph(Graph(schema.GraphDef.FromString(data)), None)
    assert sum(n.op == "Tanh" for n in inlined.node) == 8
    feeds = {"x:0": [[1, 2, 3, 4]]}
    np.testing.assert_allclose(
        run_graph(inlined.SerializeToString(), "y:0", feeds), run_graph(data, "y:0", feeds)
    )


def test_inlining_that_would_explode_is_refused_before_it_starts(tmp_path):
    model = tb_modelview.open(
        write_graph(
            tmp_path / "a.pb", source(), node("y", "f50", "x"), functions=doubling_library(50)
        )
    )
    assert model.tensors().tensors[1].shape == (-1, 4)
    with pytest.raises(tb_modelview.ModelViewError, match="Nodes once inlined"):
        model.cost()


def test_event_files_hold_each_meta_graph_for_a_plain_tensorboard(zoo, tmp_path, cli):
    cli("to-events", zoo / "classic/export", tmp_path / "events")
    assert sorted(path.name for path in (tmp_path / "events").iterdir()) == ["cpu_eval", "serve"]
    events = list(
        tf.compat.v1.train.summary_iterator(str(next((tmp_path / "events/serve").iterdir())))
    )
    assert list(tf.compat.v1.MetaGraphDef.FromString(events[1].meta_graph_def).signature_def) == [
        "score"
    ]
    assert "MatMul" in {n.op for n in tf.compat.v1.GraphDef.FromString(events[2].graph_def).node}
    assert events[3].summary.value[0].tag == "serve: score"
