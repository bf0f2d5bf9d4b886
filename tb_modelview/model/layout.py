"""Which files belong to a model, and which merely lie beside it."""

import re
from collections.abc import Mapping

from tb_modelview.formats.checkpoint.files import CheckpointFiles, find_checkpoint
from tb_modelview.storage.location import File, Location, Stat

# In the order in which TensorFlow's loader looks for them.
SAVED_MODEL_NAMES = ("saved_model.pb", "saved_model.cpb", "saved_model.pbtxt")
WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"
DEBUG_FILE = "debug/saved_model_debug_info.pb"
SIDE_FILES = ("fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb")
PART_FOLDERS = ("variables", "assets", "assets.extra")
PART_NAMES = (*SAVED_MODEL_NAMES, *SIDE_FILES, *PART_FOLDERS)

# What file managers, notebooks and version control leave in any folder that they visit.
CLUTTER_FOLDERS = (".git", ".svn", ".hg", ".dvc", ".ipynb_checkpoints", "__MACOSX")
_CLUTTER_FILES = re.compile(
    r"\.DS_Store|\._.*|Thumbs\.db|[Dd]esktop\.ini|\.directory|\.gitkeep|\.nfs[0-9a-f]+"
    r"|.*:Zone\.Identifier|\.tb-modelview-.*"
)


def is_clutter(path: str) -> bool:
    names = path.split("/")
    return any(name in CLUTTER_FOLDERS or _CLUTTER_FILES.fullmatch(name) for name in names)


def graph_name(children: Mapping[str, Stat]) -> str | None:
    """The file that makes a folder an export."""
    names = (name for name in SAVED_MODEL_NAMES if name in children and not children[name].is_dir)
    return next(names, None)


def export_files(folder: Location, children: Mapping[str, Stat]) -> dict[str, File]:
    """The files in the places where an export keeps its own, clutter too, by relative path."""
    found = {}
    for name in PART_NAMES:
        stat = children.get(name)
        if stat is None or stat.leads_outside:
            continue
        if stat.is_dir:
            found.update({f"{name}/{path}": file for path, file in (folder / name).files()})
        else:
            found[name] = File(folder / name, stat)
    if "debug" in children and (file := (folder / DEBUG_FILE).file()):
        found[DEBUG_FILE] = file
    return found


def checkpoint_beside(
    graph: Location, siblings: Mapping[str, Stat] | None = None
) -> CheckpointFiles | None:
    """`model.ckpt.meta` goes with `model.ckpt`; under another suffix, only if that has an index."""
    stem, _, suffix = graph.name.rpartition(".")
    if not stem or suffix == "index":
        return None
    if suffix != "meta":
        index = f"{stem}.index"
        if not (index in siblings if siblings else (graph.parent / index).stat()):
            return None
    return find_checkpoint(graph.parent / stem, siblings)
