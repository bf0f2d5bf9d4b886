"""Which checkpoint a name, or a training folder, stands for."""

import re
from pathlib import PureWindowsPath

from tb_modelview.errors import NotFound, Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.checkpoint.files import CheckpointFiles, find_checkpoint
from tb_modelview.storage.location import Location, Stat

_FILE_OF_ONE = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_STATE_HEAD = 1 << 16
_NUMBERED = re.compile(r"(.*)-(\d+)")


def checkpoint_at(location: Location) -> CheckpointFiles:
    """By its prefix, any of its files, or a folder or state file whose newest it is."""
    stat = location.stat()
    if stat and not stat.is_dir and location.name == "checkpoint":
        return checkpoint_at(location.parent)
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
    prefixes = [name.removesuffix(".index") for name in children if name.endswith(".index")]
    try:
        named = _named_in_the_state(folder)
    except Unreadable as error:
        if len(prefixes) > 1:
            raise Unreadable(f"{error} Name one checkpoint of {folder} instead.") from error
        named = None  # there is no choice to make
    if named and (checkpoint := find_checkpoint(folder / named, children)):
        return checkpoint
    if not prefixes:
        return None
    numbered = [found for prefix in prefixes if (found := _NUMBERED.fullmatch(prefix))]
    if len(numbered) == len(prefixes) and len({found[1] for found in numbered}) == 1:
        newest = max(numbered, key=lambda found: int(found[2]))[0]  # copying changes the times
    else:
        newest = max(prefixes, key=lambda prefix: children[f"{prefix}.index"].modified or 0)
    return find_checkpoint(folder / newest, children)


def _named_in_the_state(folder: Location) -> str | None:
    """Without its folder, which is most often that of the machine that trained."""
    file = (folder / "checkpoint").file()
    if file is None:
        return None
    from tb_modelview.formats.text.codec import parse_text

    # The name comes first, and a long run lists thousands of others after it.
    head = file.read(0, _STATE_HEAD)
    lines = head if len(head) < _STATE_HEAD else head.rpartition(b"\n")[0]
    state = parse_text(lines, schema.CheckpointState, str(folder / "checkpoint"))
    return PureWindowsPath(state.model_checkpoint_path).name  # it knows both separators
