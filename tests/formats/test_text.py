import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.protobuf import text_format

import tb_modelview
from tb_modelview.formats import schema
from tests.graphs import dense_graph


def test_reading_text_leaves_the_warning_filters_alone(tmp_path, monkeypatch):
    path = tmp_path / "a.pbtxt"
    tb_modelview.open(dense_graph(tmp_path / "a.pb", 500)).convert(path)
    for name in ("catch_warnings", "simplefilter", "filterwarnings"):
        monkeypatch.setattr(warnings, name, lambda *_, **__: pytest.fail("it is not thread-safe"))
    with ThreadPoolExecutor(4) as threads:
        counts = list(threads.map(lambda _: tb_modelview.weights(path).parameter_count, range(8)))
    monkeypatch.undo()
    assert counts == [2000] * 8


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "escape", r"\q \\q \\\u00e9 \\\\u00e9 \x41 \x4_ \47 \134 \\ \" \\\"".split()
)
def test_each_escape_in_a_long_tensor_means_what_it_does_to_protobuf(tmp_path, escape):
    tensor = f'tensor {{ tensor_content: "{"a" * 300}{escape}" }}'
    text = f'node {{ name: "w" op: "Const" attr {{ key: "value" value {{ {tensor} }} }} }}'
    (tmp_path / "a.pbtxt").write_text(text)
    tb_modelview.open(tmp_path / "a.pbtxt").convert(tmp_path / "a.pb")
    found = schema.GraphDef.FromString((tmp_path / "a.pb").read_bytes())
    assert found == text_format.Parse(text, schema.GraphDef())
