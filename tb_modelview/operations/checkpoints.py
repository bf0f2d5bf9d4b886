"""Which checkpoint a name, or a training folder, stands for."""

import re

from tb_modelview.errors import NotFound
from tb_modelview.formats.checkpoint.files import CheckpointFiles, find_checkpoint
from tb_modelview.storage.location import Location, Stat

_FILE_OF_ONE = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_NUMBERED = re.compile(r"(.*)-(\d+)")


def checkpoint_at(location: Location) -> CheckpointFiles:
    """By its prefix, any of its files, or a folder whose newest it is."""
    stat = location.stat()
    if stat and stat.is_dir:
        children = location.children()
        found = newest_checkpoint(location, children)
        if found is None and "variables" in children:
            found = find_checkpoint(location / "variables/variables")
    else:
        found = find_checkpoint(location.parent / _FILE_OF_ONE.sub("", location.name))
    if found is None:
        raise NotFound(
            f"There is no checkpoint at {location}. Name its prefix, such as train/model.ckpt-7, "
            "or its folder."
        )
    return found


def newest_checkpoint(folder: Location, children: dict[str, Stat]) -> CheckpointFiles | None:
    """The one that the file `checkpoint` names; else that of the highest step, or the latest."""
    if state := (folder / "checkpoint").file():
        pattern = rb'model_checkpoint_path: "(?:[^"]*[/\\])?([^"]+)"'
        if named := re.search(pattern, state.read(0, 4096)):
            prefix = folder / named[1].decode(errors="replace")
            if checkpoint := find_checkpoint(prefix, children):
                return checkpoint
    prefixes = [name.removesuffix(".index") for name in children if name.endswith(".index")]
    if not prefixes:
        return None
    numbered = [found for prefix in prefixes if (found := _NUMBERED.fullmatch(prefix))]
    if len(numbered) == len(prefixes) and len({found[1] for found in numbered}) == 1:
        newest = max(numbered, key=lambda found: int(found[2]))[0]  # copying changes the times
    else:
        newest = max(prefixes, key=lambda prefix: children[f"{prefix}.index"].modified or 0)
    return find_checkpoint(folder / newest, children)
