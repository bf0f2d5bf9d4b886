"""The manual's commands and code run, and what is generated or listed is up to date."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tb_modelview.server.application import ROUTES
from tests.conftest import ROOT
from tools import make_findings_page, make_frontend_types

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "sh") + blocks(p, "python")], ids=lambda p: p.name
)
def test_the_examples_on_a_page_run(page, tmp_path):
    """Blocks marked `sh` or `python` run; those marked `text` start servers or install things."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = {
        **os.environ,
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
    }
    for language, runner in (("sh", ["bash", "-euc"]), ("python", [sys.executable, "-c"])):
        done = subprocess.run(
            [*runner, "\n".join(blocks(page, language))],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_route_is_documented():
    page = (ROOT / "docs" / "routes.md").read_text()
    assert [name for name in ROUTES if f"`{name}`" not in page] == []


def test_the_page_of_finding_codes_is_that_of_the_table():
    assert make_findings_page.OUT.read_text() == make_findings_page.generate()


def test_the_frontends_types_are_those_of_the_results():
    assert make_frontend_types.OUT.read_text() == make_frontend_types.generate()
