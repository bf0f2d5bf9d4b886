"""Messages are worded for the command line. The tab names a control, or gives the whole command."""

import ast
import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from tb_modelview.cli.main import parser
from tests.browser.conftest import address, downloaded, settle
from tests.conftest import ROOT
from tests.graphs import dense_graph, node, source, write_graph
from tests.servers import serve

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+(?![\w-])")  # other programs' flags have underscores
# No route names an output, scans, or sets a batch size.
NEVER_IN_THE_TAB = ("--batch-size", "--force", "--scheduler", "--wait")
WITHOUT_COMMANDS = """element => {
    const copy = element.cloneNode(true);
    for (const code of copy.querySelectorAll("code"))
        if (code.textContent.startsWith("tb-modelview ")) code.remove();
    return copy.textContent;
}"""


def messages_that_name_a_flag():
    """From the source, so that a new one cannot be forgotten. A value in an f-string reads as 1."""
    package = ROOT / "tb_modelview"
    for path in sorted(set(package.rglob("*.py")) - set(package.glob("cli/*.py"))):
        tree = ast.parse(path.read_text())
        parts = list(ast.walk(tree))
        skipped = {part.value for part in parts if isinstance(part, ast.Expr)}  # docstrings
        skipped |= {v for part in parts if isinstance(part, ast.JoinedStr) for v in part.values}
        for part in (part for part in parts if part not in skipped):
            if isinstance(part, ast.JoinedStr):
                text = "".join(v.value if isinstance(v, ast.Constant) else "1" for v in part.values)
            elif isinstance(part, ast.Constant) and isinstance(part.value, str):
                text = part.value.replace("{}", "1")
            else:
                continue
            is_sentence = " " in text and not text.startswith("#")
            if is_sentence and set(FLAG.findall(text)).difference(NEVER_IN_THE_TAB):
                yield text


@pytest.fixture(scope="module")
def logdir(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice") / "two words"
    shutil.copytree(zoo / "affine", folder / "affine")
    write_graph(folder / "custom.pb", source(), node("y", "HomeMade", "x"))
    newer = dense_graph(folder / "newer.pb")
    newer.write_bytes(newer.read_bytes() + b"\xf8\x06\x01")  # field 111, which no schema has
    (folder / "broken.pbtxt").write_text('node {\n  op: "Neg"\n  name: "x"\n  oops: 1\n}\n')
    return folder


@pytest.fixture(scope="module")
def server(logdir):
    with serve(logdir) as running:
        yield running


def test_a_refusal_names_the_control_that_lifts_it(server, unwatched_page):
    page = unwatched_page
    page.goto(address(server, model="newer.pb", view="export"))
    page.get_by_role("button", name="Download").click()
    expect(page.locator(".problem")).to_contain_text("Use “Drop unknown fields” to lose them.")
    page.get_by_label("Drop unknown fields").check()
    expect(page.locator(".problem")).to_have_count(0)
    assert b"MatMul" in downloaded(page, page.get_by_role("button", name="Download")).read_bytes()


def test_a_refusal_that_no_control_lifts_gives_the_whole_command(server, page, logdir):
    page.goto(address(server, model="custom.pb", shapes="x=1,4"))
    page.get_by_role("button", name="Try it").click()
    page.get_by_label("Inputs as JSON").fill('{"x": [[1, 2, 3, 4]]}')
    page.get_by_role("button", name="Run").click()
    words = ["tb-modelview", "run", str(logdir / "custom.pb"), "--input-shape=x=1,4"]
    words += ["--inputs", '{"x": [[1, 2, 3, 4]]}', "--import", "MODULE"]
    expect(page.locator(".problem code").last).to_have_text(shlex.join(words))


def test_a_fault_in_a_text_file_keeps_its_caret_under_the_place(server, page):
    page.goto(address(server, model="broken.pbtxt"))
    line, caret = page.locator(".problem .excerpt").inner_text().split("\n")
    assert line[caret.index("^") :] == "oops: 1"


def test_no_message_leaves_a_flag_without_its_command(server, page, logdir):
    messages = list(messages_that_name_a_flag())
    assert len(messages) > 20
    findings = [
        {"code": "advice", "severity": "info", "message": text, "nodes": [], "next_step": None}
        for text in messages
    ]
    page.route("**/op_list?*", lambda route: route.fulfill(json={"ops": [], "findings": findings}))
    page.goto(address(server, model="affine", view="op_list"))
    shown = page.locator(".findings li > div")
    expect(shown).to_have_count(len(messages))
    left = [item.evaluate(WITHOUT_COMMANDS) for item in shown.all()]
    assert [text for text in left if FLAG.search(text)] == [], (
        "Add a row to flags.ts, or to NEVER_IN_THE_TAB."
    )

    settle(page)
    commands = shown.locator("code").filter(has_text=re.compile("^tb-modelview .* --"))
    expect(commands.filter(has_not_text=str(logdir))).to_have_count(0)
    for command in commands.all_inner_texts():
        parsed = parser().parse_args(shlex.split(command.replace("SECONDS", "9"))[1:])
        assert parsed.model == str(logdir / "affine")
