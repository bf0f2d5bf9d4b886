"""Single edits of a SavedModel. Most break it, and the loader says which.

An edit raises LookupError if the model has nothing for it to change.
"""

import random
import re
import shutil
from pathlib import Path

from tensorflow.core.framework import types_pb2 as types
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

_DTYPES = (types.DT_FLOAT, types.DT_DOUBLE, types.DT_INT32, types.DT_INT64, types.DT_STRING)
_DEVICES = """
    /device:GPU:0 /gpu:0 /cpu:0 /device:CPU:1 /job:worker/task:0 /job:localhost/replica:0/task:0
    /device:TPU:0 /job:localhost/task:1 /device:CPU:* somewhere
"""
_SWAPS = "Relu Sin Neg Sqrt Erf LogicalNot Invert StringLower Rint AddV2 Nonesuch"
MUTATIONS = {}


def mutation(edit):
    MUTATIONS[edit.__name__] = edit
    return edit


class Export:
    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.folder, self.chance = folder, chance
        self.saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
        self.meta = self.saved.meta_graphs[0]
        self.signature = self.meta.signature_def["serving_default"]
        self.functions = self.meta.graph_def.library.function
        # Their order, like the numbers in their names, depends on what the process traced before.
        self.functions.sort(key=lambda f: (re.sub(r"\d+", "", f.signature.name), len(f.node_def)))
        self.nodes = self.pick([self.meta.graph_def.node, *(f.node_def for f in self.functions)])

    def pick(self, options):
        return self.chance.choice(list(options))

    def node(self, fits=lambda node: True):
        return self.pick(filter(fits, self.nodes))

    def fed_node(self):
        return self.node(lambda node: node.input and not node.input[0].startswith("^"))

    def tensor(self) -> str:
        """Spelled as this body spells it."""
        return self.pick(t for node in self.nodes for t in node.input if not t.startswith("^"))

    def attribute(self, kind: str | None = None):
        pairs = [(n, name) for n in self.nodes for name in sorted(n.attr) if name[0] != "_"]
        return self.pick(p for p in pairs if kind is None or p[0].attr[p[1]].HasField(kind))

    def constant(self):
        return self.node(lambda node: node.op == "Const").attr["value"].tensor

    def file(self, pattern: str) -> Path:
        return self.pick(sorted(self.folder.glob(pattern)))


@mutation
def remove_node(m):
    m.nodes.remove(m.node())


@mutation
def repeat_node(m):
    m.nodes.append(m.node())


@mutation
def rename_node(m):
    m.node().name += m.pick(["_renamed", " copy"])


@mutation
def swap_op(m):
    m.node(lambda node: len(node.input) == 1 and "T" in node.attr).op = m.pick(_SWAPS.split())


@mutation
def remove_input(m):
    del m.fed_node().input[0]


@mutation
def add_input(m):
    m.node().input.insert(0, m.tensor())


@mutation
def rewire(m):
    m.fed_node().input[0] = m.tensor()


@mutation
def take_a_later_output(m):
    node = m.fed_node()
    head, _, port = node.input[0].rpartition(":")
    node.input[0] = f"{head if port.isdecimal() else node.input[0]}:{m.pick([1, 9])}"


@mutation
def wait_for_another(m):
    node = m.node()
    node.input.insert(m.pick([0, len(node.input)]), f"^{m.node().name}")


@mutation
def change_dtype(m):
    node, name = m.attribute("type")
    node.attr[name].type = m.pick(_DTYPES)


@mutation
def change_attribute_type(m):
    node, name = m.attribute()
    setattr(node.attr[name], *m.pick([("s", b"true"), ("i", 1), ("f", 1.0)]))


@mutation
def change_number(m):
    node, name = m.attribute("i")
    node.attr[name].i = m.pick([0, -9, 9])


@mutation
def change_text(m):
    node, name = m.attribute("s")
    node.attr[name].s = b"other"


@mutation
def shorten_list(m):
    node, name = m.attribute("list")
    for _, items in node.attr[name].list.ListFields():
        del items[-1]


@mutation
def remove_attribute(m):
    node, name = m.attribute()
    del node.attr[name]


@mutation
def add_attribute(m):
    m.node().attr["from_the_future"].b = True


@mutation
def colocate(m):
    m.node().attr["_class"].list.s.append(f"loc:@{m.pick(['gone', m.node().name])}".encode())


@mutation
def pin(m):
    m.node().device = m.pick(_DEVICES.split())


@mutation
def constant_to_placeholder(m):
    node = m.node(lambda node: node.op == "Const")
    node.op = "Placeholder"
    del node.attr["value"]


@mutation
def damage_constant(m):
    tensor = m.constant()
    if tensor.tensor_content and m.pick([True, False]):
        tensor.tensor_content = tensor.tensor_content[:-1]
    elif m.pick([True, False]):
        tensor.tensor_shape.dim.add(size=-1)
    else:
        tensor.dtype = m.pick(_DTYPES)


@mutation
def remove_function(m):
    m.functions.remove(m.pick(m.functions))


@mutation
def change_function_type(m):
    signature = m.pick(m.functions).signature
    m.pick([*signature.input_arg, *signature.output_arg]).type = m.pick(_DTYPES)


@mutation
def change_function_result(m):
    function = m.pick(m.functions)
    function.ret[m.pick(sorted(function.ret))] = "gone:output:0"


@mutation
def bar_the_reader(m):
    m.meta.graph_def.versions.min_consumer = 99_999


@mutation
def change_tags(m):
    m.meta.meta_info_def.tags[:] = m.pick([["train"], ["serve", "gpu"]])


@mutation
def point_signature_elsewhere(m):
    side = m.pick([m.signature.inputs, m.signature.outputs])
    info = side[m.pick(sorted(side))]
    info.name = m.pick(["gone:0", info.name.replace(":0", ":3")])


@mutation
def remove_signature_input(m):
    m.signature.inputs.clear()


@mutation
def feed_twice(m):
    m.signature.inputs["again"].CopyFrom(m.signature.inputs["x"])


@mutation
def change_init_op(m):
    if "__saved_model_init_op" in m.meta.signature_def:
        info = m.meta.signature_def["__saved_model_init_op"].outputs["__saved_model_init_op"]
        info.name = "gone"
    else:
        names = m.meta.collection_def["saved_model_main_op"].node_list.value
        names[:] = m.pick([["gone"], [*names, *names], [], ["init"]])


@mutation
def forget_to_fill_tables(m):
    m.pick(node for node in m.meta.graph_def.node if node.op == "HashTableV2")
    m.meta.signature_def.pop("__saved_model_init_op", None)
    m.meta.collection_def.pop("saved_model_main_op", None)


@mutation
def change_saver(m):
    if not m.meta.HasField("saver_def"):
        raise LookupError
    field = m.pick(["restore_op_name", "filename_tensor_name", None])
    setattr(m.meta.saver_def, field, "gone") if field else m.meta.ClearField("saver_def")


@mutation
def remove_weights(m):
    m.file(m.pick(["variables/*.index", "variables/*.data*"])).unlink()


@mutation
def damage_weights(m):
    file = m.file("variables/*")
    data = bytearray(file.read_bytes())
    at = m.pick([0, m.chance.randrange(len(data))])
    data[at:] = m.pick([b"", bytes([data[at] ^ 0xFF]) + data[at + 1 :]])
    file.write_bytes(data)


@mutation
def damage_asset(m):
    file = m.file("assets/*")
    text = m.pick([None, "", "1\n\n2\n", "1\n2\n1\n", "1\r\n2\r\n"])
    file.unlink() if text is None else file.write_bytes(text.encode())


@mutation
def damage_side_file(m):
    path = m.folder / m.pick(["fingerprint.pb", "debug/saved_model_debug_info.pb"])
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"\xff\xff")


def write_mutant(sources: list[Path], folder: Path, seed: int) -> str:
    """Of the first source that the drawn edit can change. Gives the edit's name."""
    chance = random.Random(seed)
    name = chance.choice(list(MUTATIONS))
    for source in chance.sample(sources, len(sources)):
        shutil.rmtree(folder, ignore_errors=True)
        export = Export(shutil.copytree(source, folder), chance)
        try:
            MUTATIONS[name](export)
        except LookupError:
            continue
        (folder / "saved_model.pb").write_bytes(export.saved.SerializeToString(deterministic=True))
        return name
    return "nothing"
