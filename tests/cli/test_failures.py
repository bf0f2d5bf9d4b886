"""When the system fails: one line, the right status, and nothing left behind."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.files import COMMAND, command
from tests.graphs import constant, node, write_graph
from tests.servers import serve, wait_for

GATES = [
    ("check", "network/1", "--target", "tf:1.15"),
    ("check", "network/1", "--target", "tf:1.15", "--json"),
    ("audit", "file_writer"),
    ("diff", "network/1", "network/3", "--fail-on", "any"),
]


def is_one_line(text):
    said = [line for line in text.splitlines() if not line.startswith("[")]  # less the progress
    return len(said) == 1 and said[0].startswith("tb-modelview: ")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("buffering", ["", "1"])
@pytest.mark.parametrize("gate", GATES, ids=" ".join)
def test_a_closed_pipe_leaves_a_gate_its_status(zoo, closed_pipe, gate, buffering):
    environment = {**os.environ, "PYTHONUNBUFFERED": buffering}
    done = command(*gate, cwd=zoo, stdout=closed_pipe, env=environment)
    assert (done.returncode, is_one_line(done.stderr)) == (1, True)


def test_with_both_streams_gone_each_outcome_keeps_its_status(zoo, closed_pipe):
    for options in (
        {"stdout": closed_pipe, "stderr": closed_pipe},
        {"preexec_fn": lambda: os.closerange(1, 3)},
    ):
        models = ("affine", "file_writer", "nowhere")
        assert [command("audit", m, cwd=zoo, **options).returncode for m in models] == [0, 1, 2]


@pytest.mark.parametrize(
    "arguments", [("inspect", "affine"), ("scan", "affine"), ("--help",), *GATES[2:3]], ids=" ".join
)
def test_a_full_disk_under_the_output_is_one_line_and_status_2(zoo, arguments):
    with open("/dev/full", "w") as full:
        done = command(*arguments, cwd=zoo, stdout=full)
    assert (done.returncode, is_one_line(done.stderr)) == (2, True), done.stderr
    assert "No space left" in done.stderr


@pytest.fixture
def temporary(tmp_path):
    """An environment with a temporary folder of its own."""
    (tmp_path / "temporary").mkdir()
    return {**os.environ, "TMPDIR": str(tmp_path / "temporary")}


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("arguments", "room"),
    [
        (("freeze", "affine", "o.pb"), 100),
        (("run", "affine"), 100),
        (("run", "affine", "--input-shape", "a=1,3", "--input-shape", "b=20000,3"), 200_000),
        (("run", "logarithm", "--fetch", "sub", "--input-shape", "x=9000,3"), 100),
        (("weights", "m.zip", "--stats"), 100),
    ],
)
def test_no_room_for_temporary_files_is_one_line_and_status_2(
    zoo, copy_of, tmp_path, temporary, arguments, room
):
    copy_of("affine"), copy_of("logarithm")
    shutil.make_archive(tmp_path / "m", "zip", zoo / "affine")
    done = command(*arguments, cwd=tmp_path, env=temporary, preexec_fn=file_size_limit(room))
    assert (done.returncode, is_one_line(done.stderr)) == (2, True), done.stderr
    assert "TMPDIR" in done.stderr
    assert os.listdir(temporary["TMPDIR"]) == []


def test_no_room_for_the_childs_result_is_named_too(tmp_path, temporary):
    fill = node("y", "Fill", "size", "one", T={"type": 1}, index_type={"type": 3})
    write_graph(tmp_path / "a.pb", constant("size", [10**6], "int32"), constant("one", 1.0), fill)
    done = command("run", tmp_path / "a.pb", env=temporary, preexec_fn=file_size_limit(10**6))
    assert (done.returncode, is_one_line(done.stderr), "TMPDIR" in done.stderr) == (2, True, True)


def stop(process, number, is_ready, as_terminal=False):
    """Signals a process once it is at work, waits for all that it started, and gives its stderr."""
    parent = psutil.Process(process.pid)
    wait_for(lambda: process.poll() is not None or is_ready(parent))
    assert process.poll() is None, process.stderr.read()
    started = parent.children(recursive=True)
    (os.killpg if as_terminal else os.kill)(process.pid, number)
    try:
        wait_for(lambda: process.poll() is not None and not any(map(is_running, started)), 20)
    finally:
        for child in filter(is_running, started):
            child.kill()
    return process.stderr.read()


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def has_child(word):
    def is_ready(parent):
        try:
            return any(word in " ".join(child.cmdline()) for child in parent.children())
        except psutil.NoSuchProcess:
            return False

    return is_ready


def start(*words, **options):
    def default_signals():  # whoever runs the tests may ignore them, as `nohup` does
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen(
        [*map(str, words)], text=True, start_new_session=True, preexec_fn=default_signals, **options
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_run_cleanly(zoo, temporary, number):
    process = start(*COMMAND, "run", zoo / "endless", env=temporary)
    said = stop(process, number, has_child("runtime.child"))
    assert os.listdir(temporary["TMPDIR"]) == []
    assert (process.returncode, is_one_line(said), number.name in said) == (
        128 + number,
        True,
        True,
    )


def test_serve_ends_on_a_signal_that_another_thread_receives(tmp_path):
    with serve(tmp_path) as server:
        server.models()
        threads = [thread.id for thread in psutil.Process(server.process.pid).threads()]
        os.kill(sorted(threads)[1], signal.SIGTERM)  # Linux prefers the thread that is named
        assert server.process.wait(30) == 128 + signal.SIGTERM


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_program_that_dies_while_using_the_api_leaves_nothing(zoo, tmp_path, temporary, number):
    archive = shutil.make_archive(tmp_path / "m", "zip", zoo / "endless")
    code = f"import tb_modelview; tb_modelview.open({archive!r}).run()"
    stop(start(sys.executable, "-c", code, env=temporary), number, has_child("runtime.child"))
    assert os.listdir(temporary["TMPDIR"]) == []


@pytest.fixture(scope="module")
def many_models(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for index in range(200):
        shutil.copytree(zoo / "recurrent", folder / str(index))
    return folder


def messages(text):
    return "\n".join(line for line in text.splitlines() if line and " models" not in line)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_workers_of_a_scan_end_with_it(many_models, number):
    # Nobody reads the pipe, so the scan cannot finish first.
    process = start(*COMMAND, "scan", many_models, stdout=subprocess.PIPE)
    said = stop(process, number, has_child("spawn_main"), as_terminal=number == signal.SIGINT)
    if number != signal.SIGKILL:
        assert (process.returncode, is_one_line(messages(said))) == (128 + number, True), said


def test_a_scan_that_loses_a_worker_says_so(many_models):
    process = start(*COMMAND, "scan", many_models, stdout=subprocess.PIPE)
    parent = psutil.Process(process.pid)
    wait_for(lambda: has_child("spawn_main")(parent))
    next(c for c in parent.children() if "spawn_main" in " ".join(c.cmdline())).kill()
    _, said = process.communicate(timeout=120)
    assert (process.returncode, is_one_line(messages(said))) == (2, True), said


def test_a_scan_stops_when_its_reader_leaves(many_models, closed_pipe):
    done = command("scan", many_models, stdout=closed_pipe)
    assert (done.returncode, is_one_line(messages(done.stderr))) == (0, True), done.stderr


def test_a_signal_while_a_worker_starts_gives_one_line(many_models):
    code = """
import os, signal, sys, time
from multiprocessing import util
from tb_modelview.cli.main import main

def spawn_and_signal(path, words, files, spawn=util.spawnv_passfds):
    pid = spawn(path, words, files)
    if "--multiprocessing-fork" in words:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.5)
    return pid

util.spawnv_passfds = spawn_and_signal
sys.exit(main(sys.argv[1:]))
"""
    process = start(sys.executable, "-c", code, "scan", many_models)
    said = process.communicate(timeout=60)[1]
    assert (process.returncode, is_one_line(messages(said))) == (143, True), said
