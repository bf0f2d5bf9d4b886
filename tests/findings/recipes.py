"""Models for the cases. Each function gives a recipe, so nothing is written until a test runs."""

import shutil

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import shape_proto
from tests import programs
from tests.conftest import ZOO
from tests.graphs import FLOAT, constant, edit_saved_model, node, source, write_graph

FLOATS = {"list": {"type": [1]}}
RELU = node("y", "Relu", "x")


def graph(*nodes, functions=()):
    """A GraphDef of these nodes, after an input `x` of float32[?, 4]."""
    return lambda folder: write_graph(folder / "graph.pb", source(), *nodes, functions=functions)


def program(make, *arguments, **options):
    """A GraphDef whose `y` is an XlaCallModule around what `make` gives."""
    return lambda folder: graph(programs.call(make(*arguments), **options))(folder)


def table(values):
    """The nodes of a lookup table from 0 and 1 to two values. The node `fill` initializes it."""
    int64 = {"type": 9}
    return [
        node("table", "HashTableV2", key_dtype=int64, value_dtype=FLOAT),
        constant("keys", [0, 1], "int64"),
        constant("values", values),
        node("fill", "LookupTableImportV2", "table", "keys", "values", Tin=int64, Tout=FLOAT),
    ]


def tensor(name, shape=(-1, 4)):
    return {"name": name, "dtype": 1, "tensor_shape": shape_proto(shape)}


def signature(inputs=None, outputs=None, method="predict"):
    return {
        "inputs": inputs or {"x": tensor("x:0")},
        "outputs": outputs or {"y": tensor("y:0")},
        "method_name": f"tensorflow/serving/{method}",
    }


def export(*nodes, signatures=None, tags=("serve",), ops=None, collections=None, name="1"):
    """A SavedModel that serves `y` from `x`, with one meta graph for each tag.

    With no arguments it is sound, and `y` is a Relu. `ops` is its stored op list.
    """
    if signatures is None:
        signatures = {"serving_default": signature()}

    def write(folder):
        saved = schema.SavedModel(saved_model_schema_version=1)
        for tag in tags:
            meta = saved.meta_graphs.add(
                meta_info_def={"tags": [tag]},
                graph_def={"node": [source(), *(nodes or [RELU])], "versions": {"producer": 27}},
                signature_def=signatures,
                collection_def=collections,
            )
            for op in ops or ():
                meta.meta_info_def.stripped_op_list.op.add(name=op)
        (folder / name).mkdir()
        (folder / name / "saved_model.pb").write_bytes(saved.SerializeToString())
        return folder / name

    return write


def serving(**parts):
    """The plain export, with another default signature."""
    return export(signatures={"serving_default": signature(**parts)})


def from_zoo(name):
    return lambda folder: shutil.copytree(ZOO / name, folder / "1")


def edited(recipe, change):
    """`change` is given the first MetaGraphDef."""
    return lambda folder: edit_saved_model(recipe(folder), change)


def with_file(recipe, name, content):
    def write(folder):
        model = recipe(folder)
        (model / name).parent.mkdir(exist_ok=True)
        (model / name).write_bytes(content)
        return model

    return write


def with_bytes_changed(recipe, name, change):
    def write(folder):
        model = recipe(folder)
        (model / name).write_bytes(change((model / name).read_bytes()))
        return model

    return write


def without(recipe, *names):
    def write(folder):
        model = recipe(folder)
        for name in names:
            (model / name).unlink()
        return model

    return write


AFFINE = from_zoo("affine")
VOCABULARY = from_zoo("vocabulary")
INDEX = "variables/variables.index"
SHARD = "variables/variables.data-00000-of-00001"
WORDS = "assets/vocabulary.txt"
