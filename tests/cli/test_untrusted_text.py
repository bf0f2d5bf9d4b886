"""Text from a model cannot move the cursor, reorder a line, forge one or break a CSV row."""

import csv
import io
import re
import shutil
import subprocess

import pytest

import tb_modelview
from tb_modelview.cli.main import main
from tests.graphs import constant, edit_saved_model, node

ODD = "\x1b[2J\x9b\u202e\u2066\u2028\x85\r\t\nFORGED"
RAW = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2066\u2028]|^FORGED", re.MULTILINE)


@pytest.fixture(scope="module")
def odd(zoo, tmp_path_factory):
    """A model with odd characters in its folder's name, its tags, keys, nodes, ops and assets."""
    folder = tmp_path_factory.mktemp("odd") / f"m{ODD}"
    shutil.copytree(zoo / "vocabulary", folder)
    (folder / f"assets/a{ODD}").write_text("a")
    (folder / "assets/vocabulary.txt").write_text(f"a{ODD}\n")

    def rename(meta):
        signature = meta.signature_def[f"s{ODD}"]
        signature.CopyFrom(meta.signature_def.pop("serving_default"))
        signature.method_name = f"method{ODD}"
        signature.inputs[f"in{ODD}"].CopyFrom(signature.inputs["word"])
        del signature.inputs["word"]
        meta.meta_info_def.tags.append(f"tag{ODD}")
        meta.meta_info_def.tensorflow_version = f"2{ODD}"
        meta.asset_file_def.add(filename=f"gone{ODD}")
        meta.collection_def[f"c{ODD}"].node_list.value.append(f"n{ODD}")
        path = constant(f"path{ODD}", f"p{ODD}".encode(), "string")
        reader = node(f"read{ODD}", "ReadFile", path.name)
        reader.device = f"/gpu{ODD}"
        weights = constant(f"w{ODD}", range(500))
        meta.graph_def.node.extend([path, reader, weights, node("custom", f"Op{ODD}", f"no{ODD}")])

    return edit_saved_model(folder, rename)


@pytest.mark.parametrize(
    "words",
    [
        "ls {root}",
        "inspect {model}",
        "signatures {model} --snippets",
        "ops {model}",
        "ops {model} --nodes",
        "ops {model} --tensors",
        "ops {model} --node nothing",
        "op-list {model}",
        "collections {model}",
        "weights {model} --stats",
        "cost {model} --by node",
        "check {model} --target serving --target tflite",
        "audit {model}",
        "diff {plain} {model}",
        "diff {plain} {model} --format markdown",
        "request {model} --format curl",
        "request {model} --format grpc",
        "convert {model} {out}",
        "to-events {model} {out}",
        "run {model}",
        "inspect {model} --tags nothing",
        "inspect {model}/fingerprint.pb",
    ],
)
def test_no_command_prints_a_name_raw(zoo, odd, tmp_path, capsys, words):
    places = {"root": odd.parent, "model": odd, "plain": zoo / "vocabulary", "out": tmp_path / ODD}
    main([word.format(**places) for word in words.split()])
    printed = "".join(capsys.readouterr())
    assert "FORGED" in printed
    assert RAW.findall(printed) == []


@pytest.mark.parametrize("table", [[], ["--nodes"], ["--tensors"]])
def test_a_csv_row_is_one_line(odd, cli, table):
    printed = cli("ops", odd, *table, "--csv").out.replace("\r\n", "\n")
    assert "FORGED" in printed
    assert RAW.findall(printed) == []
    assert len(list(csv.reader(io.StringIO(printed)))) == printed.count("\n")


def test_an_escaped_command_still_names_the_model(odd):
    snippet = tb_modelview.open(odd).signatures().signatures[0].snippets["command"]
    script = f'tb-modelview() {{ printf "%s\\0" "$@"; }}\n{snippet}'
    words = subprocess.check_output(["bash", "-c", script]).decode().split("\0")
    assert words == ["run", str(odd), f"--signature=s{ODD}", ""]


def test_a_notebook_shows_no_name_raw(odd):
    shown = tb_modelview.open(odd)._repr_html_()
    assert ("FORGED" in shown, RAW.findall(shown)) == (True, [])
