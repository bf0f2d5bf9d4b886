"""Every model is listed once, under its real name, however it is linked or packed."""

import gzip
import os
import shutil
import stat
import tarfile
import zipfile

import pytest

import tb_modelview
from tb_modelview.storage.local import LocalBackend
from tests.files import contents, hub_snapshot
from tests.graphs import call_signature, codes, dense_graph


def paths(root):
    return [(model.path, model.error) for model in tb_modelview.ls(root).models]


def listed(*names):
    return [(name, None) for name in names]


@pytest.fixture
def linked(zoo, tmp_path):
    root = tmp_path / "root"
    for version in "123":
        shutil.copytree(zoo / "network" / version, root / "svc" / version)
    dense_graph(root / "frozen.pb")
    links = {
        "prod": "svc/2",
        "all": "svc",
        "zz": "prod",
        "svc/latest": "3",
        "svc/up": "..",
        "a.pb": "frozen.pb",
        "b.pb": "svc/1/saved_model.pb",
        "broken": "nowhere",
    }
    for link, target in links.items():
        (root / link).symlink_to(target)
    return root


def pack(root, archive):
    """Links stay links, as with `tar` and `zip --symlinks`."""
    if archive.suffix != ".zip":
        with tarfile.open(archive, f"w:{archive.suffix[1:]}".replace(":tar", "")) as packed:
            packed.add(root, ".")
        return archive
    with zipfile.ZipFile(archive, "w") as packed:
        for folder, folders, files in os.walk(root):
            for path in (os.path.join(folder, name) for name in folders + files):
                info = zipfile.ZipInfo(os.path.relpath(path, root))
                if os.path.islink(path):
                    info.external_attr = (stat.S_IFLNK | 0o777) << 16
                    packed.writestr(info, os.readlink(path))
                elif os.path.isfile(path):
                    packed.write(path, info.filename)
    return archive


def test_a_link_hides_no_model_and_lists_none_twice(linked):
    assert paths(linked) == listed("frozen.pb", "svc/1", "svc/2", "svc/3")
    assert tb_modelview.ls(linked).links == {
        "a.pb": "frozen.pb",
        "all": "svc",
        "b.pb": "svc/1",
        "prod": "svc/2",
        "svc/latest": "svc/3",
        "svc/up": ".",
        "zz": "svc/2",
    }


def test_of_two_links_to_the_outside_the_wider_one_names_the_models(linked, tmp_path):
    (root := tmp_path / "other").mkdir()
    (root / "a").symlink_to(linked / "svc/2")
    (root / "b").symlink_to(linked / "svc")
    (linked / "svc/up").unlink()
    assert paths(root) == listed("b/1", "b/2", "b/3")


@pytest.mark.parametrize("name", ["m.zip", "m.tar", "m.tar.gz", "m.tar.bz2", "m.tar.xz"])
def test_links_in_an_archive_work_as_on_disk(zoo, linked, tmp_path, name):
    archive = pack(linked, tmp_path / name)
    assert paths(archive) == listed(*(f"{name}/{path}" for path, _ in paths(linked)))
    assert tb_modelview.diff(zoo / "network/3", f"{archive}/all/latest").identical


def relative_link(old, new):
    os.symlink(os.path.relpath(old, os.path.dirname(new)), new)


@pytest.mark.parametrize("copy", [os.link, relative_link])
def test_versions_that_share_their_files_in_a_tar_are_each_whole(zoo, tmp_path, copy):
    shutil.copytree(zoo / "affine", tmp_path / "r/1")
    shutil.copytree(tmp_path / "r/1", tmp_path / "r/2", copy_function=copy)
    archive = pack(tmp_path / "r", tmp_path / "r.tar")
    assert paths(archive) == listed("r.tar/1", "r.tar/2")
    for version in "12":
        found = tb_modelview.open(f"{archive}/{version}")
        assert found.weight("scale").tolist() == [1, 2, 3]
        assert found.inspect().sizes == tb_modelview.open(zoo / "affine").inspect().sizes


@pytest.mark.parametrize("name", ["m.zip", "m.tar"])
@pytest.mark.parametrize("is_relative", [True, False])
def test_a_link_out_of_an_archive_is_not_followed(copy_of, tmp_path, name, is_relative):
    folder, secret = copy_of("vocabulary"), tmp_path / "secret"
    secret.write_text("hidden\n")
    (folder / "assets/vocabulary.txt").unlink()
    (folder / "assets/vocabulary.txt").symlink_to("../../secret" if is_relative else secret)
    model = tb_modelview.open(pack(folder, tmp_path / name))
    assert "asset-outside-model" in codes(model.audit())
    assert model.weights().lookup_tables[0].entries == ()


def test_archives_within_archives_are_opened_up_to_a_limit(zoo, tmp_path):
    inner = zoo / "affine"
    for depth in range(1, 5):
        (folder := tmp_path / str(depth)).mkdir()
        inner = pack(inner, folder / "m.zip").parent
    assert paths(tmp_path / "3") == listed("m.zip")
    assert tb_modelview.diff(zoo / "affine", tmp_path / "3/m.zip/m.zip").identical
    ((_, error),) = paths(tmp_path / "4")
    assert "limit" in error


def test_a_compressed_graph_is_listed_with_what_to_do(tmp_path):
    path = dense_graph(tmp_path / "a.pb")
    (tmp_path / "b.pb.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert "Unpack it" in dict(paths(tmp_path))["b.pb.gz"]


def test_a_hugging_face_snapshot_is_a_model_like_any_other(zoo, tmp_path, cli):
    snapshot = hub_snapshot(zoo / "vocabulary", tmp_path / "hub")
    hub_snapshot(zoo / "vocabulary", tmp_path / "hub", "def")
    assert cli("audit", snapshot, "--json").json["findings"] == []
    cli("convert", snapshot, tmp_path / "out")
    assert call_signature(tmp_path / "out", word=["blue"])["id"].tolist() == [2]
    base = "models--owner--name/snapshots"
    assert paths(tmp_path / "hub") == listed(f"{base}/abc", f"{base}/def")


@pytest.mark.parametrize("trick", ["elsewhere", "another repository", "blobs is a link"])
def test_a_snapshots_link_to_anything_but_its_own_blobs_stays_flagged(zoo, tmp_path, trick):
    snapshot = hub_snapshot(zoo / "vocabulary", tmp_path)
    blobs, asset = snapshot.parents[1] / "blobs", snapshot / "assets/vocabulary.txt"
    if trick == "blobs is a link":
        blobs.rename(tmp_path / "home")
        blobs.symlink_to(tmp_path / "home")
    else:
        other = tmp_path / ("home" if trick == "elsewhere" else "models--other--name/blobs")
        other.mkdir(parents=True)
        shutil.copy(asset, other / "secret")
        asset.unlink()
        asset.symlink_to(other / "secret")
    assert "asset-outside-model" in codes(tb_modelview.open(snapshot).audit())


@pytest.mark.parametrize(
    "expected",
    [
        {"m/1/model.pb": ("m", 1), "m/2/model.pb": ("m", 2)},
        {"1/encoder.pb": ("1/encoder.pb", None), "2/decoder.pb": ("2/decoder.pb", None)},
        {
            "m/1/decoder.pb": ("m/*/decoder.pb", 1),
            "m/2/decoder.pb": ("m/*/decoder.pb", 2),
            "m/1/encoder.pb": ("m/*/encoder.pb", 1),
            "m/2/encoder.pb": ("m/*/encoder.pb", 2),
        },
    ],
)
def test_only_files_of_one_name_are_versions(tmp_path, expected):
    for name in expected:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        dense_graph(tmp_path / name)
    rows = tb_modelview.ls(tmp_path).models
    assert {row.path: (row.group, row.version) for row in rows} == expected


def test_a_graph_inside_a_version_is_not_that_version_again(zoo, tmp_path):
    shutil.copytree(zoo / "affine", tmp_path / "m/1")
    dense_graph(tmp_path / "m/1/frozen.pb")
    rows = tb_modelview.ls(tmp_path).models
    assert [(row.group, row.version) for row in rows] == [("m", 1), ("m/1/frozen.pb", None)]


@pytest.mark.parametrize(
    "name",
    [
        "assets/.DS_Store",
        "assets/._vocabulary.txt",
        "assets/Thumbs.db",
        "assets/.ipynb_checkpoints/vocabulary-checkpoint.txt",
        "variables/desktop.ini",
        ".git/index",
    ],
)
def test_what_a_file_manager_leaves_is_no_part_of_a_model(zoo, copy_of, tmp_path, cli, name):
    folder = copy_of("vocabulary")
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("clutter")
    cli("diff", zoo / "vocabulary", folder, "--fail-on", "any")
    sizes = [tb_modelview.open(path).inspect().sizes for path in (zoo / "vocabulary", folder)]
    assert sizes[0] == sizes[1]
    cli("convert", folder, tmp_path / "out")
    assert b"clutter" not in contents(tmp_path / "out").values()


def test_an_asset_counts_whatever_its_name(zoo, tmp_path, cli):
    for name, words in {"old": "red\n", "new": "blue\n"}.items():
        cli("convert", zoo / "vocabulary", tmp_path / name, "--text")
        graph = tmp_path / name / "saved_model.pbtxt"
        graph.write_text(graph.read_text().replace("vocabulary.txt", ".DS_Store"))
        (tmp_path / name / "assets/.DS_Store").write_text(words)
    assert "asset-changed" in codes(tb_modelview.diff(tmp_path / "old", tmp_path / "new"))


def test_logs_that_grow_during_the_walk_are_listed_as_what_they_are(copy_of, monkeypatch):
    folder, read = copy_of("classic/train"), LocalBackend.read
    (folder / "train.log").write_text("step 1\n")
    expected, grown = paths(folder), set()

    def read_after_a_write(backend, path, *arguments):
        is_log = path.endswith(".log") or ("tfevents" in path and path not in grown)
        if is_log and path.startswith(str(folder)):
            grown.add(path)
            with open(path, "ab") as log:
                log.write(b"more")
        return read(backend, path, *arguments)

    monkeypatch.setattr(LocalBackend, "read", read_after_a_write)
    assert paths(folder) == expected


def test_a_link_to_a_checkpoints_graph_is_another_name_of_it(copy_of):
    folder = copy_of("classic/train")
    expected = paths(folder)
    (folder / "best.meta").symlink_to("model.ckpt-3.meta")
    assert paths(folder) == expected


def test_a_model_in_an_exports_debug_folder_is_a_model_of_its_own(zoo, copy_of):
    folder = copy_of("affine")
    shutil.copytree(zoo / "ragged", folder / "debug")
    (folder / "debug/saved_model_debug_info.pb").touch()
    rows = tb_modelview.ls(folder).models
    assert [row.path for row in rows] == [".", "debug"]
    assert rows[0].size == tb_modelview.ls(zoo / "affine").models[0].size
