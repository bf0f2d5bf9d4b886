"""`serve` answers the tab before TensorBoard is there."""

import json
import socket

import pytest

from tests.files import command
from tests.graphs import dense_graph
from tests.servers import serve


def test_tensorboard_comes_up_on_the_same_port_with_the_same_models(tmp_path):
    dense_graph(tmp_path / "a.pb")
    with serve(tmp_path) as server:
        assert "index.js" in server.get("data/plugin_entry.html?name=modelview")
        server.models()
        revision = json.loads(server.get("data/plugin/modelview/models"))["revision"]
        assert "modelview" in json.loads(server.get("data/plugins_listing"))
        assert list(json.loads(server.get("data/plugin/graphs/info"))) == ["a.pb"]
        through_tensorboard = server.get("experiment/1/data/plugin/modelview/models")
        assert json.loads(through_tensorboard)["revision"] == revision


def test_a_flag_of_tensorboards_own_still_works(tmp_path):
    dense_graph(tmp_path / "a.pb")
    with serve(tmp_path, "--path_prefix", "/under/here") as server:
        assert server.url.endswith("/under/here/")
        assert [model["path"] for model in server.models()] == ["a.pb"]


@pytest.mark.parametrize(
    "words",
    [
        "--host ::1 --path_prefix /p PATH",
        "--bind_all PATH --path_prefix /p",
        "--window_title=a --no-browser PATH",
        "--logdir PATH --port 0",
        "--unknown_switch PATH",
    ],
)
def test_flags_may_come_before_the_path(tmp_path, cli, words):
    missing = tmp_path / "missing"
    done = cli("serve", *(missing if word == "PATH" else word for word in words.split()), status=2)
    assert f"{missing} does not exist" in done.err


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", tmp_path, "--host", "127.0.0.1", "--port", taken.getsockname()[1])
    assert (done.returncode, "already in use" in done.stderr) == (2, True)


@pytest.mark.parametrize("flags", [("--port", "-1"), ("--port", "70000"), ("--host", "[::1]")])
def test_an_address_that_cannot_be_is_bad_input(tmp_path, flags):
    done = command("serve", tmp_path, *flags)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


def test_a_route_may_end_in_a_slash(tmp_path):
    with serve(tmp_path) as server:
        assert json.loads(server.get("data/plugin/modelview/models/"))["models"] == []


def test_tensorboard_does_not_look_for_runs_in_a_logdir_that_is_a_model_file(tmp_path):
    dense_graph(tmp_path / "a.pb")
    with serve(tmp_path / "a.pb") as server:
        assert list(json.loads(server.get("data/plugin/graphs/info"))) == ["a.pb"]
        assert json.loads(server.get("data/environment"))["window_title"].endswith("a.pb")
        assert "Traceback" not in server.log.read_text()
