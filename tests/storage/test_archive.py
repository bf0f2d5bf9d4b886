import shutil
import zipfile

import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import tb_modelview
from tests.files import contents
from tests.graphs import call_signature


def saved_model_in(folder):
    return SavedModel.FromString((folder / "saved_model.pb").read_bytes())


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize("inner", [".", "vocabulary"])
def test_an_archive_opens_like_the_folder_in_it(zoo, tmp_path, form, inner):
    archive = shutil.make_archive(
        tmp_path / "m", form, zoo / "vocabulary" if inner == "." else zoo, inner
    )
    assert [model.path for model in tb_modelview.ls(tmp_path).models] == [
        archive.rpartition("/")[2]
    ]
    original, out = zoo / "vocabulary", tmp_path / "out"
    tb_modelview.open(archive).convert(out)
    assert saved_model_in(out) == saved_model_in(original)
    for part in ("variables", "assets"):
        assert contents(out / part) == contents(original / part)
    assert call_signature(out, word=["blue", "pink"])["id"].tolist() == [2, -1]


def test_one_of_several_models_in_an_archive_is_named_by_its_path(zoo, tmp_path):
    archive = shutil.make_archive(tmp_path / "m", "zip", zoo / "network")
    with pytest.raises(tb_modelview.ModelViewError, match="holds 5 models"):
        tb_modelview.open(archive)
    assert tb_modelview.open(f"{archive}/3").weights().parameter_count == 346


def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tb_modelview.limits.EXPANSION_FLOOR", 10**6)
    with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("saved_model.pb", bytes(10**7))
    with pytest.raises(tb_modelview.ModelViewError, match="over the limit"):
        tb_modelview.open(tmp_path / "m.zip")


def test_a_member_name_cannot_lead_outside(zoo, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.write(zoo / "ragged/saved_model.pb", "saved_model.pb")
        archive.writestr("assets/../../../escaped", "text")
    tb_modelview.open(tmp_path / "m.zip").convert(tmp_path / "deep/er/out")
    assert [path.parent.name for path in tmp_path.rglob("escaped")] == ["out"]
