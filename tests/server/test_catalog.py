"""What the server lists can be opened, and what it answers is current."""

import argparse
import os
import shutil
import time
from urllib.parse import quote

import pytest
from tensorboard.backend.event_processing.data_ingester import _parse_event_files_spec
from werkzeug.test import Client

import tb_modelview
from tb_modelview.errors import Busy, Changed, StorageError, Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.events.records import event_records
from tb_modelview.operations import entries
from tb_modelview.plugin.settings import settings_of
from tb_modelview.server.application import Application
from tb_modelview.server.catalog import Catalog
from tests.files import copy_into, hub_snapshot
from tests.graphs import dense_graph
from tests.servers import wait_for


def listed(routes):
    return {model["path"]: model for model in routes("models")["models"]}


@pytest.mark.parametrize("logdir", [".", "1", "1/saved_model.pb"])
def test_the_first_answer_after_new_variables_is_new(zoo, copy_of, routes_of, logdir):
    folder = copy_of("network/1")
    routes = routes_of(os.path.normpath(folder.parent / logdir))
    ((path, before),) = listed(routes).items()
    old = routes("weights", model=path, stats=1)
    copy_into(zoo / "network/3/variables", folder / "variables")
    new = tb_modelview.to_json(tb_modelview.weights(folder, stats=True))
    assert routes("weights", model=path, stats=1) == new != old
    wait_for(lambda: listed(routes)[path]["state"] != before["state"])


def test_a_state_outlasts_a_restart_and_a_revision_does_not(copy_of, routes_of):
    folder = copy_of("vocabulary")
    first, second = routes_of(folder), routes_of(folder)
    assert listed(first) == listed(second)
    assert second("models", revision=first("models")["revision"])["models"]
    (folder / "assets/deeper").mkdir()
    (folder / "assets/deeper/words").write_text("new")
    assert listed(routes_of(folder))["."]["state"] != listed(second)["."]["state"]


def test_an_event_file_that_is_replaced_by_a_longer_one_is_read_anew(tmp_path, routes_of):
    def write_events(*sizes):
        graphs = [dense_graph(tmp_path / "a.pb", size).read_bytes() for size in sizes]
        records = event_records([schema.Event(graph_def=graph) for graph in graphs])
        (tmp_path / "log/events.out.tfevents.1.host").write_bytes(b"".join(records))

    (tmp_path / "log").mkdir()
    write_events(4)
    routes, name = routes_of(tmp_path / "log"), "events.out.tfevents.1.host"
    assert routes("weights", model=name)["parameter_count"] == 16
    write_events(50, 100)
    assert routes("weights", model=name)["parameter_count"] == 400
    wait_for(lambda: len(listed(routes)[name]["meta_graphs"]) == 2, 10)


@pytest.mark.parametrize("name", ["team/a", "a", "a b", "x.y/z/1"])
@pytest.mark.parametrize("folder", ["plain", "with:colon"])
def test_a_spec_is_split_as_tensorboard_splits_it(zoo, tmp_path, routes_of, name, folder):
    shutil.copytree(zoo / "affine", tmp_path / folder / "7")
    spec = f"{name}:{tmp_path / folder}"
    (theirs,) = _parse_event_files_spec(spec).values()
    assert list(listed(routes_of("", logdir_spec=spec))) == [f"{theirs}/7"]


def test_a_root_that_fails_or_shares_a_name_hides_no_other(zoo, routes_of):
    spec = f"x:nothing://here,a:{zoo}/network,a/1:{zoo}/affine"
    routes = routes_of("", logdir_spec=spec)
    assert len(listed(routes)) == 6
    assert "Sub" in routes("ops", model="a/1 (2)")["op_counts"]
    assert "nothing://here" in routes("models")["notices"][0]


def test_whatever_is_listed_opens_by_a_name_that_a_browser_can_send(zoo, tmp_path, routes_of):
    names = [os.fsdecode(b"caf\xe9"), "caf\\xe9", "a b+c&d#e%20", "line\nbreak", " ", "日本"]
    for name in names:
        shutil.copytree(zoo / "affine", tmp_path / name)
    routes = routes_of(tmp_path)
    assert len(listed(routes)) == len(names)
    for path in listed(routes):
        query = f"model={quote(path.encode(errors='replace'))}&format=zip"
        for route in ("inspect", "signatures", "execution", "convert"):
            assert routes.response(route, query).status_code == 200


def test_an_address_through_a_link_still_opens_its_model(zoo, tmp_path, routes_of):
    shutil.copytree(zoo / "network", tmp_path / "svc")
    (tmp_path / "prod").symlink_to("svc/2")
    (tmp_path / "all").symlink_to("svc")
    routes = routes_of(tmp_path)
    assert list(listed(routes)) == [f"svc/{version}" for version in range(1, 6)]
    assert routes("inspect", model="prod") == routes("inspect", model="svc/2")
    assert routes("inspect", model="all/4") == routes("inspect", model="svc/4")


@pytest.mark.parametrize("logdir", [".", "saved_model.pb", "../.."])
def test_a_hugging_face_snapshot_opens_without_following_other_links(
    zoo, tmp_path, routes_of, logdir
):
    routes = routes_of(os.path.normpath(hub_snapshot(zoo / "vocabulary", tmp_path) / logdir))
    (path,) = listed(routes)
    assert routes("weights", model=path)["lookup_tables"][0]["size"] == 3


def test_the_timeline_reaches_every_version_in_pages(zoo, tmp_path, routes_of):
    for version in range(1, 61):
        shutil.copytree(
            zoo / ("affine" if version < 6 else "ragged"), tmp_path / "m" / str(version)
        )
    page = routes_of(tmp_path)("timeline", group="m", offset=53, limit=2)
    assert page["total"] == 60
    assert [(p["version"], bool(p["breaking"])) for p in page["versions"]] == [
        (6, True),
        (7, False),
    ]


def test_a_request_may_wait_for_the_list_to_be_complete(zoo, monkeypatch):
    walk = Catalog._walk

    def slow_walk(catalog):
        time.sleep(2)
        walk(catalog)

    monkeypatch.setattr(Catalog, "_walk", slow_walk)
    client = Client(Application(settings_of(argparse.Namespace(), str(zoo / "vocabulary"))))
    assert not client.get("/models").json["complete"]
    assert client.get("/models?wait_ms=5000").json["complete"]


@pytest.mark.parametrize(
    ("error", "status"), [(Changed, 409), (StorageError, 409), (Busy, 503), (Unreadable, 400)]
)
def test_what_the_listing_met_has_the_status_that_a_request_would(
    zoo, routes_of, monkeypatch, error, status
):
    def fail(file):
        raise error("the file")

    with monkeypatch.context() as patch:
        patch.setattr(entries, "identified", fail)
        routes = routes_of(zoo / "affine")
        assert routes("inspect", status, model=".") == {"error": str(error("the file"))}
    if status != 400:
        wait_for(lambda: routes.response("inspect", {"model": "."}).status_code == 200, 20)
