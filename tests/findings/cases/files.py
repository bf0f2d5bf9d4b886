import tb_modelview
from tests.findings.case import Case, inspect
from tests.findings.recipes import (
    AFFINE,
    INDEX,
    SHARD,
    VOCABULARY,
    WORDS,
    export,
    from_zoo,
    with_bytes_changed,
    with_file,
    without,
)
from tests.graphs import dense_graph


def binary_named(name):
    return lambda folder: dense_graph(folder / name)


def convert_to_a_graph(path):
    return tb_modelview.open(path).convert(path.parent / "out.pb", to="graph_def")


def convert_into_its_folder(path):
    return tb_modelview.open(path).convert(path / "saved_model.pbtxt")


CASES = [
    Case("misleading-name", inspect, model=binary_named("a.pbtxt"), twin=binary_named("a.pb")),
    Case(
        "several-graph-files",
        inspect,
        model=with_file(export(), "saved_model.pbtxt", b"meta_graphs {}"),
        twin=with_file(export(), "notes.pbtxt", b"meta_graphs {}"),
    ),
    Case(
        "missing-variables",
        inspect,
        model=without(AFFINE, INDEX, SHARD),
        twin=without(from_zoo("logarithm"), INDEX, SHARD),
    ),
    Case("missing-shard", inspect, model=without(AFFINE, SHARD), twin=AFFINE),
    Case(
        "truncated-shard",
        inspect,
        model=with_bytes_changed(AFFINE, SHARD, lambda data: data[:-1]),
        twin=with_bytes_changed(AFFINE, SHARD, lambda data: data + b"\0"),
    ),
    Case(
        "unreadable-checkpoint",
        inspect,
        model=with_bytes_changed(AFFINE, INDEX, lambda data: data[:-1]),
        twin=AFFINE,
    ),
    Case(
        "missing-asset",
        inspect,
        model=without(VOCABULARY, WORDS),
        twin=with_file(VOCABULARY, WORDS, b""),
    ),
    Case("state-left-behind", convert_to_a_graph, model=AFFINE, twin=from_zoo("logarithm")),
    Case(
        "stale-fingerprint",
        convert_into_its_folder,
        model=AFFINE,
        twin=without(AFFINE, "fingerprint.pb"),
    ),
]
