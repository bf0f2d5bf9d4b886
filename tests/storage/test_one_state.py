"""One answer comes from one state of the model."""

import itertools
import os
import shutil
import uuid

import fsspec
import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tb_modelview import ModelViewError
from tb_modelview.formats import schema
from tb_modelview.formats.events.records import event_records
from tb_modelview.storage.local import LocalBackend
from tests.files import copy_into
from tests.graphs import constant, write_graph
from tests.storage.web import site


def filled_graph(path, value, size=2**20):
    return write_graph(path, constant("w", np.full(size, value)))


@pytest.fixture(scope="module")
def two_states(tmp_path_factory):
    """Exports that differ in every file: the graph, the variables and an asset."""
    folder = tmp_path_factory.mktemp("states")
    return export_state(folder / "old", 2), export_state(folder / "new", 3)


def export_state(folder, size):
    words = folder.with_name("words.txt")
    words.write_text("".join(f"{folder.name}{i}\n" for i in range(size)))
    module = tf.Module()
    module.a, module.b = (tf.Variable(tf.fill([size], float(size + i))) for i in range(2))
    initializer = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
    module.table = tf.lookup.StaticHashTable(initializer, -1)

    @tf.function(input_signature=[tf.TensorSpec([1], "string")], autograph=False)
    def serve(word):
        large = tf.constant(np.arange(5000, dtype="float32") * size)
        return module.table.lookup(word), module.a * module.b, large + module.a[0]

    tf.saved_model.save(module, str(folder), serve)
    return folder


QUESTIONS = {
    "inspect": lambda model: model.inspect(),
    "signatures": lambda model: model.signatures(),
    "weights": lambda model: model.weights(stats=True),
    "tensors": lambda model: model.tensors(),
    "check": lambda model: model.check("serving"),
    "audit": lambda model: model.audit(),
    "request": lambda model: model.request().body,
}


def replace_whole(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)


@pytest.mark.parametrize("replace", [copy_into, replace_whole])
@pytest.mark.parametrize("question", QUESTIONS)
def test_a_model_replaced_before_any_one_access_is_old_or_new_or_refused(
    two_states, tmp_path, monkeypatch, question, replace
):
    (old, new), folder = two_states, tmp_path / "1"

    def answer():
        return tb_modelview.to_json(QUESTIONS[question](tb_modelview.open(folder)))

    whole = [replace_whole(state, folder) or answer() for state in (old, new)]
    accesses, moment, refusals = itertools.count(), -1, 0

    def interrupted(access):
        def call(backend, path, *arguments):
            # Servers of other tests may still be walking their own folders.
            if path.startswith(str(tmp_path)) and next(accesses) == moment:
                replace(new, folder)
            return access(backend, path, *arguments)

        return call

    for name in ("read", "stat", "children"):
        monkeypatch.setattr(LocalBackend, name, interrupted(getattr(LocalBackend, name)))
    for moment in itertools.count():
        replace_whole(old, folder)
        accesses = itertools.count()
        try:
            assert answer() in whole, f"mixed at access {moment}"
        except ModelViewError as error:
            assert "changed while it was being read" in str(error)
            refusals += 1
        if next(accesses) <= moment:
            break
    assert refusals


def test_a_copy_that_keeps_the_size_and_the_time_is_noticed(tmp_path):
    path = filled_graph(tmp_path / "a.pb", 1)
    model, before = tb_modelview.open(path), path.stat()
    model.weights()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # the clock may be coarse
        os.utime(filled_graph(path, 2), ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ModelViewError, match="changed while"):
        model.weight("w")


def test_an_event_file_may_grow_but_not_be_replaced(tmp_path):
    def events(value):
        graph = filled_graph(tmp_path / "a.pb", value, 2**14).read_bytes()
        return b"".join(event_records([schema.Event(graph_def=graph)]))

    path, first = tmp_path / "events.out.tfevents.1.host", events(1)
    path.write_bytes(first)
    model = tb_modelview.open(path)
    path.write_bytes(first + events(2))
    assert model.weight("w").mean() == 1
    path.write_bytes(events(2) + first)
    with pytest.raises(ModelViewError, match="changed while"):
        model.weight("w")


def test_variables_replaced_while_tensorflow_starts_give_no_result(zoo, copy_of):
    folder, steps = copy_of("network/1"), itertools.count()

    def replace_variables(step):
        if next(steps) == 0:
            copy_into(zoo / "network/3/variables", folder / "variables")

    with pytest.raises(ModelViewError, match="changed while"):
        tb_modelview.open(folder).run(progress=replace_variables)


def test_an_object_replaced_between_reads_is_refused(tmp_path):
    store, name = fsspec.filesystem("memory"), f"{uuid.uuid4().hex}.pb"
    store.pipe(name, filled_graph(tmp_path / "a.pb", 1).read_bytes())
    model = tb_modelview.open(f"memory://{name}")
    model.weights()
    store.pipe(name, filled_graph(tmp_path / "a.pb", 2).read_bytes())
    with pytest.raises(ModelViewError, match="changed while it was being read"):
        model.weight("w")
    store.rm(name)


@pytest.mark.parametrize("size", [2**20, 10])
def test_an_object_replaced_in_mid_read_over_http_is_never_mixed(tmp_path, size):
    path = filled_graph(tmp_path / "a.pb", 1)
    with site(tmp_path) as served:
        model, downloads = tb_modelview.open(f"{served.url}/a.pb"), itertools.count()
        model.weights()
        served.before_download = lambda: next(downloads) == 1 and filled_graph(path, 2, size)
        with pytest.raises(ModelViewError, match="changed while it was being read"):
            model.weights(stats=True)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_web_server_gives_the_right_bytes_with_or_without_ranges(tmp_path, honours_ranges):
    module = tf.Module()
    for value, name in enumerate("ab", 1):
        setattr(module, name, tf.Variable(tf.fill([2**20], float(value)), name=name))
    tf.saved_model.save(module, str(tmp_path))
    with site(tmp_path, honours_ranges) as served:
        model = tb_modelview.open(f"{served.url}/saved_model.pb")
        assert set(model.weight("b")) == {2}
        found = model.weights(stats=True)
        assert ([(t.min, t.max) for t in found.tensors], found.findings) == ([(1, 1), (2, 2)], ())


def test_a_model_on_a_web_server_has_its_assets(zoo):
    with site(zoo) as served:
        found = tb_modelview.diff(zoo / "vocabulary", f"{served.url}/vocabulary/saved_model.pb")
    assert found.identical


def test_a_large_file_needs_ranges_and_the_refusal_names_the_server(tmp_path):
    filled_graph(tmp_path / "a.pb", 1, 9_000_000)
    with site(tmp_path) as served:
        assert tb_modelview.weights(f"{served.url}/a.pb").parameter_count == 9_000_000
    with site(tmp_path, honours_ranges=False) as served:
        said = f"server {served.url.removeprefix('http://')} ignores Range"
        with pytest.raises(ModelViewError, match=said):
            tb_modelview.open(f"{served.url}/a.pb")


def test_a_failing_web_server_is_not_taken_for_a_missing_file(zoo):
    with site(zoo) as served:
        served.failing = "variables"
        with pytest.raises(ModelViewError, match="500"):
            tb_modelview.open(f"{served.url}/affine/saved_model.pb").inspect()
