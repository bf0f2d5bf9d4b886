"""Which files are one Keras model, told by their names."""

import re
from collections.abc import Mapping

from tb_modelview.storage.location import File, Location, Stat

CONFIG, METADATA = "config.json", "metadata.json"
WEIGHTS, SHARD_MAP = "model.weights.h5", "model.weights.json"
_MAP_SUFFIX = ".weights.json"
_SHARD = re.compile(r"(.*)_\d{5}\.weights\.h5", re.DOTALL)


def is_folder(children: Mapping[str, Stat]) -> bool:
    """An unzipped `.keras`. Many other folders have a config.json."""
    has_weights = WEIGHTS in children or SHARD_MAP in children
    return has_weights and CONFIG in children and METADATA in children


def map_of_shard(name: str) -> str | None:
    shard = _SHARD.fullmatch(name)
    return shard[1] + _MAP_SUFFIX if shard else None


def companions(location: Location, siblings: Mapping[str, Stat]) -> dict[str, File]:
    """The other files of the model whose configuration or map of shards this is."""
    folder, name = location.parent, location.name
    if name == CONFIG and is_folder(siblings):
        names = [
            METADATA,
            WEIGHTS,
            SHARD_MAP,
            *(n for n in siblings if map_of_shard(n) == SHARD_MAP),
        ]
    elif name.endswith(_MAP_SUFFIX):
        names = [other for other in siblings if map_of_shard(other) == name]
    else:
        return {}
    stats = {other: siblings[other] for other in names if other in siblings}
    found = {n: File(folder / n, s) for n, s in stats.items() if not (s.is_dir or s.leads_outside)}
    if name == CONFIG and "assets" in siblings and not siblings["assets"].leads_outside:
        found |= {f"assets/{path}": file for path, file in (folder / "assets").files()}
    return found
