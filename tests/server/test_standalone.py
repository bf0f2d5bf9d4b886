"""`serve` answers the tab before TensorBoard is there."""

import json
import socket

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


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", tmp_path, "--host", "127.0.0.1", "--port", taken.getsockname()[1])
    assert (done.returncode, "already in use" in done.stderr) == (2, True)
