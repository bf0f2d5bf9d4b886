"""What each tensor of a checkpoint is called, and what it is for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from tb_modelview.analysis.structure.collections import variable_defs
from tb_modelview.formats import schema
from tb_modelview.formats.checkpoint.tensors import OBJECT_GRAPH_KEY, Checkpoint
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import object_paths

Role = Literal["parameter", "optimizer", "rng", "metric", "state", "duplicate", "constant"]
_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
_TF1_SLOT = r"(Adam|Adagrad|Adadelta|Momentum|RMSProp|Ftrl|ExponentialMovingAverage|AdamW)(_\d+)?"
_KERAS_OPTIMIZER = r"(Adam|Adamax|Nadam|Adagrad|Adadelta|Ftrl|SGD|RMSprop|TFOptimizer)(_\d+)?"
_TF1_OPTIMIZER = rf"beta[12]_power(_\d+)?|((.*/)?training(_\d+)?/)?{_KERAS_OPTIMIZER}/.*"
_ROLES_BY_NAME: tuple[tuple[Role, str], ...] = (
    ("optimizer", rf".*\.OPTIMIZER_SLOT.*|(.*/)?_?optimizer/.*|.*/{_TF1_SLOT}|{_TF1_OPTIMIZER}"),
    ("rng", r".*seed_generator_state.*|.*/_state_var|(.*/)?StateVar"),
    ("metric", r"(.*/)?(keras_api/metrics|_metrics|metrics)/.*"),
    ("state", r"(.*/)?(global_step|train_step|save_counter)"),
)


@dataclass(frozen=True, kw_only=True)
class Described:
    name: str
    role: Role
    trainable: bool | None


def describe_entries(checkpoint: Checkpoint, meta: MetaGraph | None) -> dict[str, Described]:
    saved = meta.object_graph.nodes if meta else ()
    tracked = checkpoint.object_graph.nodes
    ids = {
        a.checkpoint_key: (i, a.full_name)
        for i, node in enumerate(tracked)
        for a in node.attributes
    }
    if not ids:  # the shard is missing, but keys are paths in the SavedModel's own object graph
        ids = {_key_of(path): (i, "") for i, path in object_paths(saved).items()}
    optimizer_ids = _optimizer_objects(saved or tracked)
    trainable_names = _trainable_in_collection(meta)
    described = {}
    for key, entry in checkpoint.entries.items():
        if key == OBJECT_GRAPH_KEY:
            continue
        node_id, name = ids.get(key, (-1, ""))
        trainable = None if trainable_names is None else key in trainable_names
        if 0 <= node_id < len(saved) and saved[node_id].HasField("variable"):
            name, trainable = saved[node_id].variable.name, saved[node_id].variable.trainable
        path = key.removesuffix(_VALUE_SUFFIX)
        name = path if re.fullmatch(r"(Variable(_\d+)?)?", name) else name
        role = (
            "optimizer" if node_id in optimizer_ids else _role(entry.dtype, path, name, trainable)
        )
        described[key] = Described(name=name, role=role, trainable=trainable)
    return _with_duplicates(checkpoint, described)


def _key_of(path: str) -> str:
    return path.replace(".", "..") + _VALUE_SUFFIX


def role_by_name(meta: MetaGraph, name: str, dtype: str | None) -> Role:
    """For a variable that no checkpoint describes."""
    trainable = meta.memo.only("trainable variables", lambda: _trainable_in_collection(meta))
    return _role(dtype, name, name, trainable is not None and name in trainable)


def _role(dtype: str | None, path: str, name: str, trainable: bool | None) -> Role:
    for role, pattern in _ROLES_BY_NAME:
        if not trainable and (re.fullmatch(pattern, path) or re.fullmatch(pattern, name)):
            return role
    is_variable = "/.ATTRIBUTES/" not in path and not path.endswith(("-keys", "-values"))
    return "parameter" if is_variable and dtype not in ("string", "variant") else "state"


def _optimizer_objects(
    objects: Iterable[schema.SavedObject | schema.TrackableObjectGraph.TrackableObject],
) -> set[int]:
    """Slots, and the variables that an optimizer holds itself."""
    found: set[int] = set()
    for node in objects:
        identifier = node.user_object.identifier if isinstance(node, schema.SavedObject) else ""
        if node.slot_variables or "optimizer" in identifier:
            found.update(slot.slot_variable_node_id for slot in node.slot_variables)
            found.update(child.node_id for child in node.children)
    return found


def _trainable_in_collection(meta: MetaGraph | None) -> set[str] | None:
    if meta is None or meta.object_graph.nodes or "variables" not in meta.head.collection_def:
        return None
    return {
        variable.save_slice_info_def.full_name or variable.variable_name.rpartition(":")[0]
        for variable in variable_defs(meta, "trainable_variables")
    }


def _with_duplicates(
    checkpoint: Checkpoint, described: dict[str, Described]
) -> dict[str, Described]:
    """Some Keras 3 releases save each weight twice: under `variables` and `_all_variables`."""

    def identity(key: str) -> object:
        entry = checkpoint.entries[key]
        return described[key].name, entry.dtype, entry.shape, entry.checksums

    copies = {key for key in described if key.startswith("_all_variables/")}
    originals = {identity(key) for key in described.keys() - copies}
    duplicates = [key for key in copies if identity(key) in originals]
    return described | {key: replace(described[key], role="duplicate") for key in duplicates}
