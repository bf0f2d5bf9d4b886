import csv
import io
import shutil
import zipfile

import pytest

import tb_modelview
from tests.graphs import constant, node, source, write_graph
from tests.servers import wait_for


@pytest.mark.parametrize(
    "question", ["inspect", "signatures", "op-list", "weights", "cost", "check", "audit"]
)
def test_the_route_the_command_and_the_api_agree(zoo, routes, cli, question):
    name = question.replace("-", "_")
    expected = tb_modelview.to_json(getattr(tb_modelview.open(zoo / "recurrent"), name)())
    assert (
        routes(name, model="recurrent")
        == cli(question, zoo / "recurrent", "--json").json
        == expected
    )


def test_new_changed_and_removed_exports_are_noticed(zoo, tmp_path, routes_of):
    routes = routes_of(tmp_path)
    shutil.copytree(zoo / "affine", tmp_path / "m")
    wait_for(lambda: [m["error"] for m in routes("models")["models"]] == [None])
    assert "Sub" in routes("ops", model="m")["op_counts"]
    shutil.copytree(zoo / "branching", tmp_path / "m", dirs_exist_ok=True)
    wait_for(lambda: "Sin" in routes.response("ops", {"model": "m"}).text)
    shutil.rmtree(tmp_path / "m")
    wait_for(lambda: not routes("models")["models"])


def test_a_logdir_spec_names_its_parts_and_a_logdir_may_be_one_model(zoo, routes_of):
    named = routes_of("", logdir_spec=f"a:{zoo}/affine,{zoo}/network")
    assert [model["path"] for model in named("models")["models"]][:2] == ["a", "network/1"]
    assert routes_of(zoo / "affine")("inspect")["kind"] == "saved_model"


def test_no_request_or_link_leads_out_of_the_logdir(zoo, tmp_path, routes_of):
    logdir = tmp_path / "logdir"
    shutil.copytree(zoo / "vocabulary", logdir / "m")
    (tmp_path / "secret").write_text("hidden\n")
    (logdir / "m/assets/vocabulary.txt").unlink()
    (logdir / "m/assets/vocabulary.txt").symlink_to(tmp_path / "secret")
    (logdir / "link").symlink_to(zoo / "affine")
    routes = routes_of(logdir)
    for path in (str(zoo / "affine"), "../logdir/m", "m/..", "m\0"):
        routes("inspect", 404, model=path)
    assert "--modelview_follow_links" in routes("inspect", 400, model="link")["error"]
    assert routes("weights", model="m")["lookup_tables"][0]["entries"] == []
    assert b"hidden" not in routes.response("convert", {"model": "m", "format": "zip"}).data
    routes("check", 400, model="m", target=f"oplist:{tmp_path}/secret")
    assert (
        routes_of(logdir, "--modelview_follow_links")("inspect", model="link")["kind"]
        == "saved_model"
    )


def test_hostile_names_stay_text_in_csv_and_headers(tmp_path, routes_of):
    name = '=cmd|"x"\r\nSet-Cookie: a'
    write_graph(tmp_path / "a.pb", source(), constant(name, [1.0, 2.0]), node("y", "Neg", "x"))
    routes = routes_of(tmp_path)
    rows = list(
        csv.reader(
            io.StringIO(
                routes.response("nodes", {"model": "a.pb", "format": "csv"}).text, newline=""
            )
        )
    )
    assert rows[2][0] == '\'=cmd|"x"\\r\\nSet-Cookie: a'
    response = routes.response("tensor", {"model": "a.pb", "tensor": name, "format": "npy"})
    assert (
        response.headers["Content-Disposition"] == 'attachment; filename="cmd_x_Set-Cookie_a.npy"'
    )


def test_a_conversion_downloads_as_a_whole_saved_model(routes):
    names = zipfile.ZipFile(
        io.BytesIO(routes.response("convert", {"model": "vocabulary", "format": "zip"}).data)
    ).namelist()
    assert {"saved_model.pb", "assets/vocabulary.txt", "variables/variables.index"} <= set(names)


def test_the_timeline_and_the_op_search_span_models(routes):
    points = routes("timeline", group="network")["versions"]
    assert [(point["parameter_count"], bool(point["breaking"])) for point in points] == [
        (346, False)
    ] * 4 + [(346, True)]
    wait_for(lambda: (found := routes("op_search", op="leaky"))["searched"] == found["total"])
    assert routes("op_search", op="leaky")["matches"] == {"network/4": ["LeakyRelu"]}


def test_a_bridge_that_cannot_attach_is_a_notice(routes, routes_of, zoo):
    assert "Graphs tab" in routes("models")["notices"][0]
    assert routes_of(zoo, "--modelview_graphs_tab=false")("models")["notices"] == []


@pytest.mark.parametrize(
    ("host_flags", "model", "request_parts"),
    [
        ({}, "affine", {"method": "GET"}),
        ({}, "affine", {"headers": {"Origin": "http://elsewhere.example"}}),
        (
            {},
            "affine",
            {"headers": {"Host": "rebound.example", "Origin": "http://rebound.example"}},
        ),
        ({}, "affine", {"content_type": "text/plain"}),
        ({"bind_all": True}, "affine", {}),
        ({}, "file_writer", {}),
    ],
)
@pytest.mark.parametrize("route", ["run", "freeze"])
def test_a_model_runs_only_under_the_rules(zoo, routes_of, route, host_flags, model, request_parts):
    request = {"method": "POST", "data": "{}", "content_type": "application/json", **request_parts}
    assert (
        routes_of(zoo, **host_flags).response(route, {"model": model}, **request).status_code == 403
    )


def test_the_flag_allows_execution_on_an_open_server(zoo, routes_of):
    assert (
        routes_of(zoo, "--modelview_allow_execution", bind_all=True)("execution", model="affine")[
            "obstacle"
        ]
        is None
    )
