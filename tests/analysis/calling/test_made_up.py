"""Made-up inputs and the code that is handed out, each really run."""

import json
import pickle
import shutil

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tb_modelview.analysis.calling import media
from tests.graphs import call_signature, codes, save_function

TEXT = tf.TensorSpec([None], tf.string, "x")


def spec(*shape, dtype=tf.float32):
    return tf.TensorSpec(shape, dtype, "x")


def snippet_of(path):
    return tb_modelview.open(path).signatures().signatures[0].snippets["python"]


def from_an_example(x):
    parsed = tf.io.parse_example(x, {"image": tf.io.FixedLenFeature([], tf.string)})
    return tf.io.decode_png(parsed["image"][0])


def each_image(x):
    decode = lambda data: tf.ensure_shape(tf.io.decode_jpeg(data, 3), [20, 30, 3])  # noqa: E731
    return tf.map_fn(decode, x, fn_output_signature=tf.uint8)


def spectrogram(x):
    return tf.nn.conv1d(tf.abs(tf.signal.stft(x, 400, 160)), tf.ones([5, 257, 2]), 1, "VALID")


def flattened(x):
    features = tf.nn.conv2d(x, tf.ones([3, 3, 3, 2]), 1, "SAME")
    return tf.reshape(features, [tf.shape(x)[0], -1]) @ tf.ones([28 * 28 * 2, 2])


@pytest.mark.parametrize(
    ("body", "given"),
    [
        (each_image, TEXT),
        (from_an_example, TEXT),
        (lambda x: tf.io.decode_image(tf.io.decode_base64(x[0])), TEXT),
        (lambda x: tf.audio.decode_wav(x[0]).audio, TEXT),
        (lambda x: tf.reshape(tf.io.decode_raw(x, tf.float32), [-1, 5, 5]), TEXT),
        (lambda x: tf.io.decode_csv(x, [0.0, 0, ""])[1], TEXT),
        (lambda x: x @ tf.ones([7, 2]), spec(None, None)),
        (lambda x: x @ tf.ones([7, 2]), tf.TensorSpec(None, name="x")),
        (flattened, spec(None, None, None, None)),
        (lambda x: tf.nn.max_pool1d(x, 16, 1, "VALID"), spec(None, None, 2)),
        (lambda x: tf.concat([x[:, :0], x], 1), spec(None, 4)),
        (spectrogram, spec(None, None)),
        (lambda x: tf.image.crop_to_bounding_box(x, 0, 0, 224, 224), spec(None, None, None, 3)),
        (lambda x: tf.image.resize(tf.ones([1, 4, 4, 3]), x), spec(2, dtype=tf.int32)),
        (lambda x: tf.gather(x, x[:, 0]), spec(None, 40, dtype=tf.int32)),
        (tf.sparse.to_dense, tf.SparseTensorSpec([None, 4])),
        (lambda x: sum(map(tf.sparse.to_dense, x)), [tf.SparseTensorSpec([None, 4])] * 3),
        (lambda x: x.to_tensor(), tf.RaggedTensorSpec([None, None])),
    ],
)
def test_the_snippet_runs_and_the_warmup_file_is_valid(tmp_path, body, given):
    folder = save_function(tmp_path / "1", body, given)
    exec(snippet_of(folder), {})
    tb_modelview.open(folder).write_warmup()
    assert "warmup-valid" in codes(tb_modelview.open(folder).check("serving"))


@pytest.mark.parametrize("kind", media.IMAGES)
def test_each_image_decodes_at_its_size(kind):
    image = getattr(tf.io, f"decode_{kind}")(media.IMAGES[kind](20, 30))
    assert image.shape[-3:] == (20, 30, 3)


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_ids_are_spread_over_the_table(tmp_path, dtype):
    import keras

    model = keras.Sequential(
        [keras.Input([200], dtype=dtype, name="x"), keras.layers.Embedding(5000, 2)]
    )
    model.export(str(tmp_path / "1"), verbose=False)
    ids = np.array(tb_modelview.open(tmp_path / "1").request().body["inputs"]["x"], dtype)
    assert ids.min() < 500 and 4500 < ids.max() < 5000
    call_signature(tmp_path / "1", x=ids)


def test_ids_that_are_computed_with_stay_small(tmp_path):
    body = lambda x: tf.gather(tf.ones([50]), x) + tf.gather(tf.ones([3]), x + 1)  # noqa: E731
    exec(snippet_of(save_function(tmp_path / "1", body, spec(None, 9, dtype=tf.int32))), {})


def test_words_come_from_the_vocabulary(zoo):
    (words,) = tb_modelview.open(zoo / "vocabulary").request().body["inputs"].values()
    assert set(np.ravel(words)) <= set(
        (zoo / "vocabulary/assets/vocabulary.txt").read_text().split()
    )


def test_sizes_that_nothing_satisfies_are_called_a_guess(tmp_path, cli):
    body = lambda x: x @ tf.ones([7, 2]) + x @ tf.ones([5, 2])  # noqa: E731
    folder = save_function(tmp_path / "1", body, spec(None, None))
    assert "are a guess" in cli("request", folder).err
    assert "stops the server" in cli("request", folder, "--warmup", status=2).err
    assert not (folder / "assets.extra").exists()


def test_the_parts_of_a_sparse_input_are_shown_as_one(tmp_path, cli):
    folder = save_function(tmp_path / "1", tf.sparse.to_dense, tf.SparseTensorSpec([None, 4]))
    (group,) = cli("signatures", folder, "--json").json["signatures"][0]["groups"]
    assert (group["kind"], group["shape"]) == ("sparse", [-1, 4])
    body = json.loads(cli("request", folder).out)["inputs"]
    parts = {role: body[key] for role, key in group["inputs"].items()}
    assert tf.sparse.to_dense(tf.SparseTensor(**parts)).shape == (1, 4)


@pytest.mark.parametrize(
    ("body", "specs"),
    [
        (lambda x: tf.cast(x, tf.float32), [spec(None, 4, dtype=tf.float16)]),
        (lambda x: tf.complex(x, x), [spec(None, 4)]),
        (lambda: tf.ones([2]), []),
    ],
)
def test_what_json_cannot_carry_is_sent_to_grpc(tmp_path, cli, body, specs):
    folder = save_function(tmp_path / "1", body, *specs)
    assert "gRPC" in cli("request", folder, status=2).err
    assert "PredictRequest" in cli("request", folder, "--format", "grpc").out
    assert "PredictRequest" in cli("request", folder, "--format", "grpc", "--json").json["grpc"]
    assert "gRPC" in repr(pickle.loads(pickle.dumps(tb_modelview.open(folder).request())))
    (usage,) = tb_modelview.open(folder).signatures().signatures
    assert ("curl" in usage.snippets, len(usage.notes)) == (False, 1)


def test_a_sparse_input_of_tf1_has_no_request(zoo, cli):
    words = ("request", zoo / "classic/export", "--tags", "cpu,eval")
    assert "one dense tensor" in cli(*words, status=2).err


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_the_snippet_of_an_archive_runs_from_another_folder(zoo, tmp_path, monkeypatch, form):
    archive = shutil.make_archive(tmp_path / "packed", form, zoo, "vocabulary")
    monkeypatch.chdir(tmp_path)
    snippet = snippet_of(archive.removeprefix(f"{tmp_path}/"))
    monkeypatch.chdir("/")
    exec(snippet, {})


def test_the_snippet_of_a_graph_without_weights_initializes_and_skips_inner_loops(tmp_path):
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            step = v1.Variable(1, use_resource=False)
            inner = lambda: tf.while_loop(lambda j, k: j < 2, lambda j, k: (j + step, k), (0, 0))  # noqa: E731
            tf.while_loop(lambda i: i < 6, lambda i: [i + inner()[0]], [0], name="outer")
    finally:
        v1.enable_control_flow_v2()
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (usage,) = tb_modelview.open(tmp_path / "graph.pb").signatures().signatures
    assert list(usage.signature.outputs) == ["outer/Exit"]
    exec(usage.snippets["python"], {})
