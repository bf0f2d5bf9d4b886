"""A command removes or replaces only the output that it was asked for."""

import os
import shutil

import numpy as np
import pytest

import tb_modelview
from tests.files import command, contents, hub_snapshot
from tests.graphs import call_in_session, call_signature, dense_graph

ROWS = np.array([[1, 2, 3]], "float32")
MINE = {".git/HEAD": b"ref", "notes": b"a", "variables/notes": b"b", "assets.extra/card.md": b"c"}


def add_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def files_in(folder):
    return {name: data for name, data in contents(folder).items() if data is not None}


def test_force_replaces_the_model_and_keeps_all_else_in_its_folder(zoo, copy_of, cli):
    folder = copy_of("vocabulary")
    cli("request", folder, "--warmup")
    add_files(folder, MINE)
    shutil.copytree(zoo / "ragged", folder / "nested")
    nested = contents(folder / "nested")
    said = cli("convert", zoo / "affine", folder, "--force").out
    assert "no part of the old model: variables/notes, assets.extra/card.md" in said
    assert contents(folder / "nested") == nested
    shutil.rmtree(folder / "nested")
    found = files_in(folder)
    assert {name: found.pop(name) for name in MINE} == MINE
    assert found.keys() == files_in(zoo / "affine").keys() - {"fingerprint.pb"}
    assert call_signature(folder, a=ROWS, b=ROWS)["y0"].tolist() == [[0, 2, 6]]


@pytest.mark.parametrize("name", ["convert", "to-events"])
def test_a_folder_without_an_earlier_output_is_refused(zoo, tmp_path, cli, name):
    add_files(tmp_path, MINE)
    assert "other files" in cli(name, zoo / "affine", tmp_path, "--force", status=2).err
    assert files_in(tmp_path) == MINE


def test_a_file_that_only_lies_beside_the_source_does_not_replace_the_targets(copy_of, cli):
    source, target = copy_of("affine"), copy_of("ragged")
    add_files(source, {"README": b"theirs", "LICENSE": b"free", ".git/HEAD": b"ref"})
    add_files(target, {"README": b"mine"})
    assert "has its own: README" in cli("convert", source, target, "--force").out
    found = contents(target)
    assert (found["README"], found["LICENSE"], ".git" in found) == (b"mine", b"free", False)


def test_nothing_behind_a_link_in_the_target_is_touched(zoo, copy_of, tmp_path, cli):
    folder = copy_of("branching")
    (folder / "variables").rename(tmp_path / "shared")
    (folder / "variables").symlink_to(tmp_path / "shared")
    before = contents(tmp_path / "shared")
    cli("convert", folder, folder, "--force", "--clear-devices")
    assert (folder / "variables").is_symlink()
    cli("convert", zoo / "affine", folder, "--force")
    assert contents(tmp_path / "shared") == before
    assert contents(folder / "variables") == contents(zoo / "affine/variables")


def test_a_blob_that_other_snapshots_share_is_not_written_through(zoo, tmp_path, cli):
    snapshot = hub_snapshot(zoo / "affine", tmp_path)
    blobs = contents(snapshot.parents[1] / "blobs")
    cli("convert", snapshot, snapshot / "saved_model.pb", "--force", "--strip-default-attrs")
    cli("convert", zoo / "branching", snapshot, "--force")
    assert contents(snapshot.parents[1] / "blobs") == blobs


def test_a_second_graph_file_that_was_not_read_stays(zoo, tmp_path, cli):
    folder = tmp_path / "m"
    cli("convert", zoo / "affine", folder, "--text")
    edited = (folder / "saved_model.pbtxt").read_bytes() + b"# my edit\n"
    add_files(folder, {"saved_model.pbtxt": edited})
    shutil.copy(zoo / "affine/saved_model.pb", folder)
    cli("convert", folder, folder, "--force")
    cli("convert", zoo / "ragged", folder, "--force")
    assert "would be lost" in cli("convert", folder, folder, "--text", "--force", status=2).err
    assert (folder / "saved_model.pbtxt").read_bytes() == edited


def test_converting_in_place_changes_the_graph_file_alone(copy_of, cli):
    folder = copy_of("vocabulary")
    add_files(folder, MINE)
    before = files_in(folder)
    cli("convert", folder, folder, "--text", "--force")
    assert files_in(folder).keys() ^ before.keys() == {
        "saved_model.pb",
        "saved_model.pbtxt",
        "fingerprint.pb",
    }
    assert call_signature(folder, word=["blue"])["id"].tolist() == [2]


def test_an_output_inside_the_source_is_not_copied_into_itself(copy_of, cli):
    folder = copy_of("affine")
    cli("convert", folder, folder / "copy")
    before = files_in(folder)
    cli("convert", folder, folder / "copy", "--force")
    assert files_in(folder) == before


@pytest.mark.parametrize("host", ["host", "modelview"])
def test_a_training_log_is_never_replaced_by_events(zoo, copy_of, cli, host):
    folder = copy_of("classic/train")
    log = next(folder.glob("events.*")).read_bytes()
    shutil.rmtree(folder)
    add_files(folder, {f"events.out.tfevents.1.{host}": log})
    cli("to-events", zoo / "affine", folder, "--force", status=2)
    assert files_in(folder) == {f"events.out.tfevents.1.{host}": log}


def test_events_replace_their_own_earlier_files_and_no_log_beside_them(zoo, tmp_path, cli):
    cli("to-events", zoo / "classic/export", tmp_path)
    log = {"serve/events.out.tfevents.1.host": b"a log"}
    add_files(tmp_path, log)
    (written,) = cli("to-events", zoo / "affine", tmp_path, "--force", "--json").json["files"]
    assert files_in(tmp_path).keys() == {written, *log}


@pytest.mark.parametrize("name", ["convert", "to-events"])
def test_the_working_directory_stays_the_same_folder(zoo, tmp_path, cli, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for flags in ([], ["--force"]):
        cli(name, zoo / "affine", ".", *flags)
        assert os.path.samefile(".", tmp_path)
        assert [model.error for model in tb_modelview.ls(".").models] == [None]


def test_a_deleted_working_directory_is_a_message(tmp_path):
    (tmp_path / "gone").mkdir()
    done = command("ls", ".", cwd=tmp_path / "gone", preexec_fn=(tmp_path / "gone").rmdir)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


WRITERS = {
    "op-list": ["op-list", "{model}", "--out", "{out}"],
    "weights": ["weights", "{model}", "--tensor", "scale", "--out", "{out}"],
    "run": ["run", "{model}", "--out", "{out}"],
    "request": ["request", "{model}", "--warmup", "{out}"],
    "extract": ["extract", "{model}", "{out}"],
    "freeze": ["freeze", "{model}", "{out}"],
    "convert": ["convert", "{model}", "{out}", "--to", "graph_def"],
}


@pytest.mark.parametrize("part", ["saved_model.pb", "variables/variables.index", "fingerprint.pb"])
@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_replaces_a_file_of_its_input(copy_of, tmp_path, cli, writer, part):
    folder = copy_of("affine")
    before = contents(folder)
    (tmp_path / "link.pb").symlink_to(folder / part)
    for out in (folder / part, tmp_path / "link.pb"):
        arguments = [word.format(model=folder, out=out) for word in WRITERS[writer]]
        cli(*arguments, "--force", status=2)
    assert contents(folder) == before


@pytest.mark.parametrize("spelled", ["{}", "zip://::file://{}"])
def test_no_output_replaces_the_archive_of_its_input(zoo, tmp_path, cli, spelled):
    archive = shutil.make_archive(tmp_path / "m", "zip", zoo / "affine")
    said = cli("op-list", spelled.format(archive), "--out", archive, "--force", status=2).err
    assert "file of the input" in said


def test_no_output_replaces_a_bare_checkpoint_or_the_file_of_inputs(zoo, copy_of, tmp_path, cli):
    index = copy_of("affine") / "variables/variables.index"
    shard = next(index.parent.glob("*.data-*"))
    said = cli("weights", index, "--tensor", "scale", "--out", shard, "--force", status=2).err
    assert "file of the input" in said
    np.savez(inputs := tmp_path / "in.npz", a=ROWS, b=ROWS)
    said = cli("run", zoo / "affine", "--inputs", inputs, "--out", inputs, "--force", status=2).err
    assert "file of the input" in said


def test_a_graph_file_may_be_rewritten_in_place(tmp_path, cli):
    path = dense_graph(tmp_path / "a.pb")
    cli("convert", path, path, "--force", "--strip-default-attrs")
    cli("convert", path, path, "--force", "--to", "meta_graph")
    assert tb_modelview.open(path).inspect().kind == "meta_graph"


@pytest.mark.parametrize("link", ["assets.extra", "assets.extra/tf_serving_warmup_requests"])
def test_a_link_in_a_model_cannot_aim_its_warmup_file_elsewhere(copy_of, tmp_path, cli, link):
    folder, home = copy_of("affine"), tmp_path / "home"
    add_files(home, {"tf_serving_warmup_requests": b"mine"})
    (folder / link).parent.mkdir(exist_ok=True)
    (folder / link).symlink_to(str(home) + link.removeprefix("assets.extra"))
    cli("request", folder, "--warmup", "--force", status=2)
    assert contents(home) == {"tf_serving_warmup_requests": b"mine"}


def test_a_model_sees_the_warmup_file_that_it_wrote(copy_of):
    model = tb_modelview.open(copy_of("affine"))
    assert "warmup-valid" not in {finding.code for finding in model.check("serving").findings}
    model.write_warmup()
    model.write_warmup(force=True)
    assert "warmup-valid" in {finding.code for finding in model.check("serving").findings}


def test_a_file_that_appears_during_the_work_is_not_replaced(zoo, tmp_path):
    out = tmp_path / "a.pb"
    with pytest.raises(tb_modelview.ModelViewError, match="--force"):
        tb_modelview.open(zoo / "affine").convert(out, progress=lambda _: out.write_text("mine"))
    assert contents(tmp_path) == {"a.pb": b"mine"}


def test_a_users_file_among_the_parts_is_not_replaced_by_the_sources(copy_of, cli):
    source, target = copy_of("vocabulary"), copy_of("ragged")
    add_files(source, {"assets.extra/notes": b"theirs"})
    add_files(target, {"assets.extra/notes": b"mine", "assets/vocabulary.txt": b"mine"})
    before = contents(target)
    assert "would be lost" in cli("convert", source, target, "--force", status=2).err
    assert contents(target) == before
    shutil.copy(source / "assets/vocabulary.txt", target / "assets")
    assert "has its own: assets.extra/notes" in cli("convert", source, target, "--force").out
    assert contents(target)["assets.extra/notes"] == b"mine"
    assert call_signature(target, word=["blue"])["id"].tolist() == [2]


def test_of_two_graph_files_only_the_one_that_is_named_or_read_is_replaced(copy_of, cli):
    folder = copy_of("affine")
    binary, text = folder / "saved_model.pb", folder / "saved_model.pbtxt"
    for _ in range(2):
        cli("convert", folder, text, "--force")
    assert "would be lost" in cli("convert", text, folder, "--text", "--force", status=2).err
    text.write_text(text.read_text().replace('key: "y0"', 'key: "edited"'))
    cli("convert", text, binary, "--force")
    assert "edited" in call_in_session(folder, a=ROWS, b=ROWS)
