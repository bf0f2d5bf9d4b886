import pytest
import s3fs

import tb_modelview
from benchmarks.s3_server import running_store
from tests.graphs import dense_graph
from tests.servers import tensorboard


@pytest.fixture(scope="module")
def store(zoo):
    with running_store() as running, pytest.MonkeyPatch.context() as patch:
        for name, value in running.environment.items():
            patch.setenv(name, value)
        patch.setattr(s3fs.S3FileSystem, "retries", 2)
        running.upload(zoo / "vocabulary", "one/vocabulary/1")
        yield running


def test_a_model_in_a_bucket_gives_the_same_answers(zoo, store):
    assert [model.path for model in tb_modelview.ls("s3://models/one").models] == ["vocabulary/1"]
    assert tb_modelview.diff(zoo / "vocabulary", "s3://models/one/vocabulary/1/").identical
    assert tb_modelview.open("s3://models/one").run({"word": ["blue"]}).arrays["id"].tolist() == [2]


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "int8.tflite"])
def test_a_keras_or_tflite_file_in_a_bucket_is_the_same(format_zoo, store, name):
    store.upload(format_zoo / "pipeline", "stages")
    assert tb_modelview.diff(format_zoo / "pipeline" / name, f"s3://models/stages/{name}").identical


def test_inspecting_does_not_download_the_weights(store, tmp_path):
    size = dense_graph(tmp_path / "a.pb", 2_000_000).stat().st_size
    store.upload(tmp_path, "large")
    assert tb_modelview.open("s3://models/large/a.pb").inspect().meta_graphs[0].node_count == 4
    assert store.bytes_sent < 0.02 * size


def test_a_listing_of_many_pages_is_read_to_its_end(zoo, store, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    store.upload(zoo / "network", "paged")
    assert [model.version for model in tb_modelview.ls("s3://models/paged").models] == [
        1,
        2,
        3,
        4,
        5,
    ]
    assert any("continuation-token" in request for request in store.requests)


def test_denied_access_is_named(store, cli):
    assert "was denied" in cli("inspect", "s3://models/private/1", status=2).err


def test_a_dropped_connection_is_retried_and_then_named(store, cli):
    store.drops = 1
    cli("inspect", "s3://models/one/vocabulary/1")
    store.drops = 1000
    assert "Cannot read s3://" in cli("inspect", "s3://models/one/vocabulary/1", status=2).err
    store.drops = 0


def test_tensorboard_with_tensorflow_starts_on_a_bucket(store):
    with tensorboard("--logdir", "s3://models/one", "--load_fast=false") as server:
        assert [model["path"] for model in server.models()] == ["vocabulary/1"]
