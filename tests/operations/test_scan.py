import json
import os
import shutil
import signal

import fsspec
import pytest
from distributed import LocalCluster

import tb_modelview
from tb_modelview.operations.discover import Discovery
from tb_modelview.storage.local import LocalBackend
from tb_modelview.storage.locate import locate
from tests.files import command


@pytest.fixture
def registry(zoo, tmp_path):
    for version in range(1, 41):
        shutil.copytree(zoo / "affine", tmp_path / "affine" / str(version))
    (tmp_path / "affine/40/saved_model.pb").unlink()
    return tmp_path


def test_versions_are_grouped_in_numeric_order_and_a_half_written_one_has_its_reason(registry):
    models = tb_modelview.ls(registry).models
    assert [(model.group, model.version) for model in models] == [
        ("affine", n) for n in range(1, 41)
    ]
    assert "unfinished" in models[-1].error


def test_an_idle_rescan_reads_no_file(registry, monkeypatch):
    discovery = Discovery(root=locate(registry))
    first = list(discovery.walk())
    monkeypatch.setattr(LocalBackend, "read", lambda *_: pytest.fail("a file was read"))
    assert list(discovery.walk()) == first


def test_scan_writes_a_line_for_each_model_good_or_bad(registry, cli):
    rows = [json.loads(line) for line in cli("scan", registry).out.splitlines()]
    assert (
        sorted((row["parameter_count"] or 0, bool(row["error"])) for row in rows)
        == [(0, True)] + [(3, False)] * 39
    )


def test_a_cluster_finishes_the_scan_though_a_worker_is_killed(registry):
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        victim = cluster.workers[0].pid
        rows = tb_modelview.scan(registry, scheduler=cluster.scheduler_address)
        first = next(rows)
        os.kill(victim, signal.SIGKILL)
        found = [first, *rows]
    assert (len({row.path for row in found}), [row.path for row in found if row.error]) == (
        40,
        ["affine/40"],
    )


@pytest.mark.parametrize(
    "form", ["zip://::file://{}", "simplecache::zip://affine::file://{}", "{}"]
)
def test_workers_reach_what_the_parent_reached(registry, tmp_path_factory, form):
    archive = shutil.make_archive(tmp_path_factory.mktemp("packed") / "m", "zip", registry)
    rows = tb_modelview.scan(form.format(archive))
    assert [row.parameter_count for row in rows].count(3) == 39


def test_a_store_that_only_this_process_has_is_scanned(registry):
    store = fsspec.filesystem("memory")
    store.put(str(registry), "registry", recursive=True)
    counts = [row.parameter_count for row in tb_modelview.scan("memory://registry")]
    store.rm("registry", recursive=True)
    assert counts.count(3) == 39


def test_a_cluster_without_workers_is_named_and_refused(registry):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        address = cluster.scheduler_address
        done = command("scan", registry, "--scheduler", address, "--wait", "2.5")
    assert done.returncode == 2
    assert f"waiting for the cluster at {address}" in done.stderr
    assert "no worker for 2.5 s" in done.stderr.splitlines()[-1]
