"""Each form in which Keras saves, opened as one kind of source: a configuration and datasets."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.formats.foreign import ForeignSource
from tb_modelview.formats.hdf5.asking import ask
from tb_modelview.formats.hdf5.index import Index
from tb_modelview.formats.keras import files
from tb_modelview.formats.kinds import KERAS_SUFFIXES, LFS_POINTER
from tb_modelview.formats.source import explaining_damage
from tb_modelview.formats.wire import Truncated, WireError
from tb_modelview.memo import once
from tb_modelview.storage.location import File

_WEIGHT_GROUPS = {"layers", "vars", "_layer_checkpoint_dependencies"}


class KerasSource(ForeignSource):
    def __init__(
        self, file: File, encoding: str, config: Any, about: Mapping[str, Any], weights: list[File]
    ) -> None:
        """Without a `config` it has weights alone."""
        super().__init__(file, "keras_weights" if config is None else "keras", encoding)
        self.config = config
        self.version = str(about["keras_version"]) if "keras_version" in about else None
        self.backend = str(about["backend"]) if "backend" in about else None
        self.saved = str(about["date_saved"]) if "date_saved" in about else None
        self.assets: dict[str, File] = {}
        self.is_lone_shard = False
        self._weights = weights

    @once
    def index(self) -> Index:
        with explaining_damage(self.file, self.kind):
            return Index(self._weights)

    def check_complete(self) -> None:
        """A lone HDF5 file was checked when it was opened, and a zip ends in its directory."""
        if self.encoding in ("folder", "sharded"):
            with explaining_damage(self.file, self.kind):
                for file in self._weights:
                    ask(file, "top")

    def failed_checksum(self) -> str | None:
        from tb_modelview.storage.zip_in_place import failed_member

        return failed_member(self.file) if self.encoding == "zip" else None


def _parsed(text: bytes | str, what: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise WireError(f"its {what} is no valid JSON ({error})") from error
    if not isinstance(found, dict):
        raise WireError(f"its {what} is no JSON object")
    return found


def _json_in(file: File) -> dict[str, Any]:
    limits.require(file.size, limits.KERAS_CONFIG_BYTES, f"Bytes in {file}")
    return _parsed(file.read(), file.location.name)


def open_hdf5(file: File) -> KerasSource:
    name, folder = file.location.name, file.location.parent
    if (map_name := files.map_of_shard(name)) and (shard_map := (folder / map_name).file()):
        return open_shards(shard_map)
    try:
        with explaining_damage(file, "keras"):
            top = ask(file, "top")[0]
            about, config = top["attributes"], None
            if isinstance(text := about.get("model_config"), str):
                limits.require(
                    len(text), limits.KERAS_CONFIG_BYTES, f"Bytes of configuration in {file}"
                )
                config = _parsed(text, "configuration")
    except Unreadable as error:
        error.kind = error.kind if name.endswith(KERAS_SUFFIXES) else None
        raise
    has_layers = any(key.startswith("layer_names") for key in about)
    if (
        config is None
        and not has_layers
        and not {*top["names"]} & {*_WEIGHT_GROUPS, "model_weights"}
    ):
        raise Unreadable(f"{file} is an HDF5 file that holds no Keras model or weights.")
    source = KerasSource(file, "hdf5", config, about, [file])
    source.is_lone_shard = map_name is not None
    return source


def open_zip(file: File) -> KerasSource:
    from tb_modelview.storage.zip_in_place import zip_members

    with explaining_damage(file, "keras"):
        try:
            members = zip_members(file)
        except Unreadable as error:
            raise Truncated("its list of files, which comes last, is missing or broken") from error
        return _of_members(file, "zip", members)


def open_folder(config: File) -> KerasSource:
    others = files.companions(config.location, config.location.parent.children())
    with explaining_damage(config, "keras"):
        source = _of_members(config, "folder", {files.CONFIG: config, **others})
    source.location, source.side_files = config.location.parent, others
    return source


def _of_members(file: File, encoding: str, members: Mapping[str, File]) -> KerasSource:
    def member(name: str) -> File:
        if name not in members:
            raise WireError(f"it has no {name}")
        return members[name]

    try:
        config = _json_in(member(files.CONFIG))
        about = _json_in(member(files.METADATA))
        is_sharded = files.WEIGHTS not in members and files.SHARD_MAP in members
        weights = (
            _shards(members[files.SHARD_MAP], members) if is_sharded else [member(files.WEIGHTS)]
        )
    except Unreadable as error:
        error.kind = "keras"
        raise
    if encoding == "folder" and weights[0].read(0, len(LFS_POINTER)) == LFS_POINTER:
        raise Unreadable(f"{weights[0]} is a Git LFS pointer. Run `git lfs pull`.", "keras")
    source = KerasSource(file, encoding, config, about, weights)
    source.assets = {name: each for name, each in members.items() if name.startswith("assets/")}
    return source


def open_shards(shard_map: File) -> KerasSource:
    folder = shard_map.location.parent
    with explaining_damage(shard_map, "keras_weights"):
        places = {name: folder.inside(name) for name in _shard_names(shard_map)}
        present = {name: file for name, at in places.items() if (file := at and at.file())}
        source = KerasSource(shard_map, "sharded", None, {}, _shards(shard_map, present))
    source.side_files = present
    return source


def _shard_names(shard_map: File) -> list[str]:
    places = _json_in(shard_map).get("weight_map")
    values = places.values() if isinstance(places, dict) else ()
    names = [name for value in values for name in (value if isinstance(value, list) else [value])]
    if not names or not all(isinstance(name, str) for name in names):
        raise WireError("its map of shards names no files")
    return sorted(set(names))


def _shards(shard_map: File, present: Mapping[str, File]) -> list[File]:
    names = _shard_names(shard_map)
    if missing := [name for name in names if name not in present]:
        raise WireError(f"its shard {missing[0]} is missing")
    return [present[name] for name in names]
