import itertools
import os
import resource
import signal
import subprocess
import sys

import pytest

import tb_modelview
from tests.files import contents
from tests.graphs import dense_graph


def test_nothing_is_overwritten_without_force(zoo, tmp_path, cli):
    (tmp_path / "a.pb").write_text("mine")
    for command in ("convert", "freeze", "extract"):
        assert "--force" in cli(command, zoo / "affine", tmp_path / "a.pb", status=2).err
    assert (tmp_path / "a.pb").read_text() == "mine"


@pytest.mark.parametrize(
    "call",
    [
        "write_file(Path('old/kept'), pieces(), list)",
        "write_folder(Path('old'), {'a': [b'a'], 'b': pieces()}, lambda: ['kept'])",
    ],
)
def test_a_kill_midway_leaves_the_old_output_and_nothing_else(tmp_path, call):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/kept").write_text("whole")
    pieces = "def pieces():\n yield b'x' * 10**6\n os.kill(os.getpid(), 9)"
    code = f"import os\nfrom tb_modelview.storage.output import *\n{pieces}\n{call}"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    left = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")]
    if not has_unnamed_files(tmp_path):
        left = [path for path in left if ".partial" not in path]
    assert left == ["old", "old/kept"]
    assert (tmp_path / "old/kept").read_text() == "whole"


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        return False
    return True


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_any_step_of_replacing_a_model_leaves_the_old_one(
    zoo, copy_of, monkeypatch, failure
):
    folder, rename = copy_of("affine"), os.rename
    before, model = contents(folder), tb_modelview.open(zoo / "vocabulary")
    for failing in itertools.count():
        calls = itertools.count()

        def unreliable(source, target, calls=calls, failing=failing):
            if next(calls) == failing:
                raise failure
            rename(source, target)

        monkeypatch.setattr(os, "rename", unreliable)
        try:
            model.convert(folder, force=True)
        except (tb_modelview.ModelViewError, KeyboardInterrupt):
            assert contents(folder) == before
        else:
            break
    assert failing >= 8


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
