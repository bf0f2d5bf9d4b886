"""Whatever is done to a file, each question gets an answer or a named error.

FUZZ_EXAMPLES=5000 makes a longer run.
"""

import contextlib
import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tb_modelview
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.graph_view.outline import outline
from tb_modelview.analysis.graph_view.scene import Viewpoint, scene
from tb_modelview.formats import schema
from tb_modelview.formats.checksum import masked_crc
from tb_modelview.formats.text.codec import to_text
from tb_modelview.transforms.attributes import all_nodes
from tests.chunking import chunked
from tests.graphs import dense_graph, edit_saved_model
from tests.pipelines import edits as copies

EXAMPLES = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "60")))
FEW_EXAMPLES = settings(max_examples=EXAMPLES.max_examples // 6)
EDITS = st.lists(
    st.tuples(
        st.randoms(use_true_random=True), st.sampled_from(["flip", "flip", "flip", "cut", "drop"])
    ),
    min_size=1,
    max_size=3,
)


def mutated(data, edits):
    data = bytearray(data)
    for random, action in edits:
        at = random.randrange(len(data) or 1)
        end = {"flip": at + 1, "cut": len(data), "drop": at + random.randrange(40)}[action]
        data[at:end] = bytes([random.randrange(256)]) * (action == "flip")
    return bytes(data)


def ask_everything(path, out):
    """Returns how many questions were answered."""
    tb_modelview.ls(path)
    questions = [
        lambda m: m.inspect(),
        lambda m: m.signatures(),
        lambda m: (m.op_list(), m.collections(), m.nodes(), m.tensors()),
        lambda m: m.weights(stats=True),
        lambda m: m.cost(),
        lambda m: [m.check(target, device="cpu") for target in ("serving:1.15", "tflite", "onnx")],
        lambda m: m.audit(),
        lambda m: scene(m._meta, outline(m._meta, Subject()), Viewpoint()),
        lambda m: tb_modelview.diff(m, m),
        lambda m: m.to_events(out / "events", force=True),
        lambda m: m.convert(out / "copy.pb", force=True, for_target="tf:1.15"),
    ]
    answered = 0
    with contextlib.suppress(tb_modelview.ModelViewError):
        model = tb_modelview.open(path)
        for question in questions:
            with contextlib.suppress(tb_modelview.ModelViewError):
                tb_modelview.to_json(question(model))
                answered += 1
    return answered


@pytest.fixture(
    params=["binary", "skimmed", "text", "chunked", "events", "index", "shard", "archive"]
)
def victim(request, zoo, tmp_path):
    """The model to open, and the file of it to damage."""
    folder, file = tmp_path / "model", tmp_path / "graph.pb"
    graph = schema.GraphDef.FromString(
        dense_graph(file, 1100 if request.param == "skimmed" else 20).read_bytes()
    )
    shutil.copytree(zoo / ("branching" if request.param == "binary" else "vocabulary"), folder)
    in_folder = {
        "binary": "saved_model.pb",
        "index": "variables/variables.index",
        "shard": "variables/variables.data-00000-of-00001",
    }
    if request.param in in_folder:
        return folder, folder / in_folder[request.param]
    contents = {
        "skimmed": lambda: graph.SerializeToString(),
        "text": lambda: to_text(graph).encode(),
        "chunked": lambda: chunked(graph, compress=False),
        "events": lambda: next(zoo.glob("classic/train/events.*")).read_bytes(),
        "archive": lambda: (
            tmp_path / shutil.make_archive(tmp_path / "m", "zip", folder)
        ).read_bytes(),
    }
    file.write_bytes(contents[request.param]())
    return file, file


def test_damaged_bytes_never_raise_anything_else(victim, tmp_path):
    path, file = victim
    original = file.read_bytes()
    assert ask_everything(path, tmp_path) == 11

    @EXAMPLES
    @given(EDITS)
    def check(edits):
        data = mutated(original, edits)
        if file.suffix == ".index" and len(data) == len(original):  # get past the block's checksum
            end = next(
                n
                for n in range(len(data))
                if masked_crc(original[:n]).to_bytes(4, "little") == original[n : n + 4] and n
            )
            data = data[:end] + masked_crc(data[:end]).to_bytes(4, "little") + data[end + 4 :]
        file.write_bytes(data)
        ask_everything(path, tmp_path)

    check()


def scramble_one(nodes, random):
    node, other = random.choice(nodes), random.choice(nodes)
    name = random.choice([*sorted(node.attr), "T"])
    values = [*(other.attr[key] for key in sorted(other.attr)), schema.AttrValue(i=-3)]
    changes = [
        lambda: setattr(node, "op", other.op),
        lambda: setattr(node, "name", other.name),
        lambda: node.input.append(random.choice(["{}", "^{}", "{}:7"]).format(other.name)),
        lambda: node.ClearField("input"),
        lambda: node.attr.pop(name, None),
        lambda: node.attr[name].CopyFrom(random.choice(values)),
    ]
    random.choice(changes)()


def scramble(meta, random):
    for _ in range(random.randint(1, 12)):
        scramble_one(list(all_nodes(meta.graph_def)), random)


@pytest.mark.parametrize("name", ["branching", "vocabulary", "examples", "classic/export"])
def test_a_well_formed_but_senseless_graph_never_raises_anything_else(copy_of, tmp_path, name):
    folder = copy_of(name)
    original = (folder / "saved_model.pb").read_bytes()
    answered = []

    @EXAMPLES
    @given(st.randoms(use_true_random=True))
    def check(random):
        (folder / "saved_model.pb").write_bytes(original)
        answered.append(
            ask_everything(edit_saved_model(folder, lambda meta: scramble(meta, random)), tmp_path)
        )

    check()
    assert max(answered) == 11


def ask_of_a_stage(path, sound, out):
    with contextlib.suppress(tb_modelview.ModelViewError):
        tb_modelview.to_json(tb_modelview.weights(path, stats=True, dequantize=True))
    with contextlib.suppress(tb_modelview.ModelViewError):
        tb_modelview.to_json(tb_modelview.diff(sound, path))
    return ask_everything(path, out)


@pytest.mark.parametrize(
    "name",
    [
        *("pipeline/int8.tflite", "tflite/several.tflite", "tflite/sparse.tflite"),
        *("tflite/flex.tflite", "pipeline/model.keras", "pipeline/model.h5"),
    ],
)
def test_a_damaged_keras_or_tflite_file_never_raises_anything_else(format_zoo, tmp_path, name):
    original, file = (format_zoo / name).read_bytes(), tmp_path / name.partition("/")[2]
    sound = format_zoo / "pipeline/float.tflite"
    assert ask_of_a_stage(format_zoo / name, sound, tmp_path) == 7

    @FEW_EXAMPLES
    @given(EDITS)
    def check(edits):
        file.write_bytes(mutated(original, edits))
        ask_of_a_stage(file, sound, tmp_path)

    check()


def places_in(value):
    """Each container in it, with each of its keys."""
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places_in(value[key])


def scramble_json(stated, random):
    places = list(places_in(stated))
    for container, key in random.sample(places, random.randint(1, 6)):
        other, its_key = random.choice(places)
        borrowed = json.loads(json.dumps(other[its_key]))
        container[key] = random.choice(
            [borrowed, borrowed, None, -1, 0, 2**70, 0.5, "\ud800", [], {}]
        )


@pytest.mark.parametrize("name", ["pipeline", "keras2", "keras3"])
def test_a_senseless_keras_configuration_never_raises_anything_else(format_zoo, tmp_path, name):
    source, answered = format_zoo / name / "model.keras", []

    @FEW_EXAMPLES
    @given(st.randoms(use_true_random=True))
    def check(random):
        path = copies.config(source, tmp_path / "a.keras", lambda c: scramble_json(c, random))
        answered.append(ask_of_a_stage(path, format_zoo / "pipeline/float.tflite", tmp_path))

    check()
    assert max(answered) == 7


def scramble_tflite(model, random):
    for _ in range(random.randint(1, 4)):
        graph = random.choice(model.subgraphs)
        tensor, other = random.choice(graph.tensors), random.choice(graph.tensors)
        field = random.choice(["shape", "shapeSignature", "type", "buffer", "quantization", "name"])
        setattr(tensor, field, getattr(other, field))
        operator = random.choice(graph.operators)
        indices = [random.randrange(-1, len(graph.tensors)) for _ in range(random.randrange(4))]
        changes = {"inputs": indices, "outputs": indices}
        changes["opcodeIndex"] = random.randrange(len(model.operatorCodes))
        setattr(operator, *random.choice(list(changes.items())))


@pytest.mark.parametrize("name", ["pipeline/int8.tflite", "tflite/several.tflite"])
def test_a_senseless_tflite_graph_never_raises_anything_else(format_zoo, tmp_path, name):
    source, answered = format_zoo / name, []

    @FEW_EXAMPLES
    @given(st.randoms(use_true_random=True))
    def check(random):
        path = copies.tflite(source, tmp_path / "a.tflite", lambda m: scramble_tflite(m, random))
        answered.append(ask_of_a_stage(path, format_zoo / "pipeline/model.keras", tmp_path))

    check()
    assert max(answered) == 7
