import tb_modelview
from tb_modelview.analysis.targets.check import check as checked
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import locate
from tests.findings.case import Case, check, inspect
from tests.findings.recipes import (
    AFFINE,
    INDEX,
    RELU,
    SHARD,
    VOCABULARY,
    WORDS,
    export,
    from_zoo,
    with_bytes_changed,
    with_file,
    without,
)
from tests.graphs import constant, dense_graph, node

SERVING = check("serving:2.22")
DEBUG = "debug/saved_model_debug_info.pb"


def binary_named(name):
    return lambda folder: dense_graph(folder / name)


def convert_to_a_graph(path):
    return tb_modelview.open(path).convert(path.parent / "out.pb", to="graph_def")


def convert_into_its_folder(path):
    return tb_modelview.open(path).convert(path / "saved_model.pbtxt")


def as_text_named(name):
    def write(folder):
        path = export()(folder)
        tb_modelview.open(path).convert(folder / "text.pbtxt")
        (path / "saved_model.pb").unlink()
        return (folder / "text.pbtxt").rename(path / name).parent

    return write


def reading_a_path(init_op):
    nodes = [RELU, constant("path", "words.txt", "string"), node("read", "ReadFile", "path", _a={})]
    return export(*nodes, collections={"saved_model_main_op": {"node_list": {"value": [init_op]}}})


def check_quickly(path):
    return checked(open_model(locate(path)).select(), "tf:2.22", checksums=False)


def within(name):
    return lambda folder: AFFINE(folder / name)


CASES = [
    Case("pattern-in-path", SERVING, model=within("model[v2]"), twin=within("model(v2)")),
    Case(
        "wrong-graph-file",
        SERVING,
        model=as_text_named("saved_model.pb"),
        twin=as_text_named("saved_model.pbtxt"),
    ),
    Case(
        "bad-debug-file",
        SERVING,
        model=with_file(export(), DEBUG, b"\xff"),
        twin=with_file(export(), DEBUG, b""),
    ),
    Case(
        "bad-vocabulary",
        SERVING,
        model=with_file(VOCABULARY, WORDS, b"a\nb\na\n"),
        twin=with_file(VOCABULARY, WORDS, b"a\r\nb\r\nc"),
    ),
    Case("path-outside-export", SERVING, model=reading_a_path("read"), twin=reading_a_path("path")),
    Case("checksums-skipped", check_quickly, model=AFFINE, twin=export()),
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
