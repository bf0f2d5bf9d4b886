"""The files that a meta graph asks its loader for."""

import posixpath
from typing import NamedTuple

from tb_modelview.formats import schema
from tb_modelview.formats.traversal import unpack_any


class AssetRef(NamedTuple):
    filename: str
    tensor: str  # the loader feeds the file's path here


def assets_of(head: schema.MetaGraphDef) -> list[AssetRef]:
    """Older exports keep them in a collection."""
    collection = head.collection_def.get("saved_model_assets")
    packed = collection.any_list.value if collection else ()
    collected = [item for item in map(unpack_any, packed) if isinstance(item, schema.AssetFileDef)]
    declared = head.asset_file_def or collected
    return [AssetRef(asset.filename, asset.tensor_info.name) for asset in declared]


def asset_path(filename: str) -> str:
    """Relative to the model's folder."""
    return posixpath.normpath(f"assets/{filename}")
