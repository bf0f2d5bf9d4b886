"""The installed package in real TensorBoards, with and without TensorFlow."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.conftest import ROOT
from tests.servers import tensorboard, wait_for
from tools.environments import environment

UV = [sys.executable, "-m", "uv", "--quiet"]
OLD = ("tensorboard==2.15.1", "setuptools<81", "numpy<2")
# 2.15.1 brings protobuf 4.23, the oldest that is supported.
# Python, packages, where the plugin is installed from, and --load_fast.
HOSTS = {
    "2.22-tensorflow": (None, None, None, "true"),
    "2.22": ("3.13", ("tensorboard==2.22.*",), "git", "false"),
    "2.15": ("3.10", OLD, "wheel", "true"),
    "2.15-tensorflow": ("3.11", (*OLD, "tensorflow==2.15.*"), "wheel", "false"),
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A git URL of the files as they are now, and a wheel that was built from an sdist."""
    folder = tmp_path_factory.mktemp("sources")
    listed = subprocess.check_output(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "repository" / name)
    git = [
        "git",
        "-C",
        folder / "repository",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        subprocess.run([*git, *step], check=True)
    subprocess.run([*UV, "build", "--out-dir", folder, folder / "repository"], check=True)
    return {"wheel": next(folder.glob("*.whl")), "git": f"git+file://{folder}/repository"}


def installed(name, sources):
    version, packages, source, _ = HOSTS[name]
    if packages is None:
        return sys.executable
    is_there = subprocess.run([*UV, "python", "find", version], capture_output=True).returncode == 0
    python = environment(f"host-{name}", version if is_there else sys.executable, *packages)
    install = [
        "pip",
        "install",
        "-p",
        python,
        "--reinstall-package",
        "tb-modelview",
        *packages,
        sources[source],
    ]
    subprocess.run([*UV, *install], check=True)
    return python


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("host", HOSTS)
def test_the_tab_and_the_graphs_bridge_work(zoo, tmp_path, sources, unwatched_page, host):
    page = unwatched_page
    shutil.copytree(zoo / "network/5", tmp_path / "export")
    before, python = snapshot(tmp_path), installed(host, sources)
    flags = ("--logdir", tmp_path, f"--load_fast={HOSTS[host][3]}", "--path_prefix", "/under/here")
    with tensorboard(*flags, python=python) as server:
        page.goto(server.url + "#modelview")
        tab = page.frame_locator("iframe")
        expect(tab.get_by_text("float32[?, 8, 8, 1]").first).to_be_visible()
        tab.get_by_role("navigation").get_by_role("link", name="Graph").click()
        expect(tab.locator(".item").filter(has_text="Conv2D")).to_have_count(3)
        assert "p.modelview.view=graph" in page.url
        page.evaluate("document.body.classList.add('dark-mode')")
        expect(tab.locator("html")).to_have_class("dark")
        for question in (
            "inspect",
            "weights?stats=1&",
            "cost",
            "check",
            "audit",
            "convert?format=pbtxt&",
        ):
            assert server.get(
                f"data/plugin/modelview/{question}{'?' * ('?' not in question)}model=export"
            )

        page.goto(server.url + "#graphs")
        expect(page.locator("tf-graph-scene g.node[data-name^=conv2d]").first).to_be_attached()
        tagged = server.get(
            f"data/plugin/graphs/graph?run=export&tag={quote('serve: serving_default')}"
        )
        assert ('op: "Conv2D"' in tagged, "PartitionedCall" in tagged) == (True, False)
        assert json.loads(server.get("data/runs")) == []
    assert snapshot(tmp_path) == before


def test_the_wheel_holds_the_bundle_and_its_notices(sources):
    wheel = zipfile.ZipFile(sources["wheel"])
    assert b"dagre" in wheel.read("tb_modelview/server/static/THIRD_PARTY_NOTICES.txt")
    assert not any(name.startswith(("tests", "tools")) for name in wheel.namelist())


@pytest.mark.parametrize("is_on", [True, False])
def test_real_runs_keep_their_graphs_and_the_bridge_can_be_turned_off(zoo, is_on):
    with tensorboard("--logdir", zoo / "classic", f"--modelview_graphs_tab={is_on}") as server:
        runs = wait_for(
            lambda: (
                "train" in (found := json.loads(server.get("data/plugin/graphs/info"))) and found
            )
        )
        assert set(runs) == {"train", *(["export", "train/model.ckpt-3.meta"] if is_on else [])}
        assert not is_on or {"serve: score", "cpu,eval: total"} <= set(runs["export"]["tags"])
        assert "SaveV2" in server.get("data/plugin/graphs/graph?run=train")


def test_the_notebook_magic_starts_a_tensorboard_with_the_tab(zoo, tmp_path):
    code = f"""
import os, urllib.request
from tensorboard import manager, notebook
notebook.start("--logdir {zoo / "affine"} --host 127.0.0.1 --port 0")
(info,) = manager.get_all()
try:
    print(urllib.request.urlopen(f"http://127.0.0.1:{{info.port}}/data/plugin/modelview/inspect").read())
finally:
    os.kill(info.pid, 15)
"""
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, "PATH": path, "TMPDIR": str(tmp_path)}
    )
    assert b"serving_default" in printed
