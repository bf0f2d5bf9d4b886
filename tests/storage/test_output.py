import resource
import signal
import subprocess
import sys

import pytest

from tests.graphs import dense_graph


def test_nothing_is_overwritten_without_force(zoo, tmp_path, cli):
    (tmp_path / "a.pb").write_text("mine")
    for command in ("convert", "freeze", "extract"):
        assert "--force" in cli(command, zoo / "affine", tmp_path / "a.pb", status=2).err
    assert (tmp_path / "a.pb").read_text() == "mine"


def test_force_replaces_a_model_but_never_a_folder_of_other_things(zoo, copy_of, tmp_path, cli):
    folder = copy_of("vocabulary")
    cli("convert", zoo / "affine", folder, "--force")
    assert sorted(path.name for path in folder.iterdir()) == ["saved_model.pb", "variables"]
    for command in ("convert", "to-events"):
        assert "would be lost" in cli(command, zoo / "affine", tmp_path, "--force", status=2).err


@pytest.mark.parametrize(
    "call",
    [
        "write_file('old/kept', pieces(), True)",
        "write_folder('old', [('a', [b'a']), ('b', pieces())], True)",
    ],
)
def test_a_kill_midway_leaves_the_old_output_and_nothing_else(tmp_path, call):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/kept").write_text("whole")
    pieces = "def pieces():\n yield b'x' * 10**6\n os.kill(os.getpid(), 9)"
    code = f"import os\nfrom tb_modelview.storage.output import *\n{pieces}\n{call}"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    assert [path.name for path in tmp_path.rglob("*")] == ["old", "kept"]
    assert (tmp_path / "old/kept").read_text() == "whole"


def test_running_out_of_room_leaves_the_old_output_whole(tmp_path):
    dense_graph(tmp_path / "a.pb", 50_000)
    (tmp_path / "b.pbtxt").write_text("whole")
    done = subprocess.run(
        [sys.executable, "-m", "tb_modelview", "convert", "a.pb", "b.pbtxt", "--force"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (done.returncode, "Cannot write" in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        False,
    )
    assert ((tmp_path / "b.pbtxt").read_text(), len(list(tmp_path.iterdir()))) == ("whole", 2)
