"""What is missing or misleading among a model's files."""

from collections.abc import Iterator

from tb_modelview.errors import Changed, ModelViewError
from tb_modelview.findings import Finding
from tb_modelview.formats.checkpoint.tensors import Checkpoint
from tb_modelview.formats.kinds import KIND_NAMES, LFS_POINTER
from tb_modelview.model.layout import SAVED_MODEL_NAMES
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import VARIABLES
from tb_modelview.model.stored import StoredModel
from tb_modelview.phrases import byte_size

COPY_AGAIN = "Copy the whole export again."


def naming_findings(model: StoredModel) -> Iterator[Finding]:
    name = model.file.location.name
    if model.folder and model.kind != "saved_model":
        message = f"{name} holds a {KIND_NAMES[model.kind]}, so TensorFlow cannot load this folder."
        step = "Wrap it: tb-modelview convert IN OUT --to saved_model"
        yield Finding("misleading-name", "warning", message, next_step=step)
    elif not model.is_foreign and name.endswith(
        {"text": ".pb", "binary": ".pbtxt"}.get(model.encoding, "/")
    ):
        message = f"{name} is {model.encoding}, although its name says otherwise."
        yield Finding("misleading-name", "warning", message, next_step="Rename or convert it.")
    present = [other for other in SAVED_MODEL_NAMES if model.folder and other in model.parts]
    if len(present) > 1:
        message = (
            f"The folder has {' and '.join(present)}. This is {name}; TensorFlow reads the first."
        )
        yield Finding(
            "several-graph-files", "warning", message, next_step="Remove the one that is stale."
        )


def checkpoint_findings(checkpoint: Checkpoint) -> Iterator[Finding]:
    for name in checkpoint.files.missing[:100]:
        message = f"The shard {name} is missing, and with it the list of its tensors."
        yield Finding("missing-shard", "error", message, next_step=COPY_AGAIN)
    for shard, needed in sorted(checkpoint.shard_sizes().items())[:100]:
        file, name = checkpoint.shard(shard), checkpoint.shard_location(shard).name
        if file is None:
            yield Finding(
                "missing-shard", "error", f"The shard {name} is missing.", next_step=COPY_AGAIN
            )
        elif file.size < needed:
            is_pointer = file.read(0, len(LFS_POINTER)) == LFS_POINTER
            state = "a Git LFS pointer" if is_pointer else "truncated"
            message = f"The shard {name} is {state}: {byte_size(file.size)} of {byte_size(needed)}."
            step = "Run `git lfs pull`." if is_pointer else COPY_AGAIN
            yield Finding("truncated-shard", "error", message, next_step=step)


def variable_findings(meta: MetaGraph) -> Iterator[Finding]:
    try:
        checkpoint = meta.model.checkpoint
    except Changed:
        raise
    except ModelViewError as error:
        yield Finding("unreadable-checkpoint", "error", str(error), next_step=COPY_AGAIN)
        return
    if checkpoint:
        yield from checkpoint_findings(checkpoint)
    elif meta.model.kind == "saved_model" and _expects_a_checkpoint(meta):
        message = "The graph has variables, but variables/ is missing: there are no values to load."
        yield Finding("missing-variables", "error", message, next_step=COPY_AGAIN)


def _expects_a_checkpoint(meta: MetaGraph) -> bool:
    """With no saver and no collection of variables, the graph gives its variables their values."""
    head = meta.head
    is_saved = head.HasField("saver_def") or "variables" in head.collection_def
    return is_saved and not VARIABLES.isdisjoint(meta.graph.op_counts)


def asset_findings(meta: MetaGraph) -> Iterator[Finding]:
    for filename in dict.fromkeys(asset.filename for asset in meta.assets):
        if meta.model.asset_location(filename) is None:
            message = (
                f'The asset "{filename}" leads outside the model\'s folder. It is not read here.'
            )
            yield Finding(
                "asset-outside-model", "high", message, next_step="Ask who made the model why."
            )
        elif meta.model.asset(filename) is None:
            message = f'The asset "{filename}" is missing from assets/.'
            yield Finding("missing-asset", "warning", message, next_step=COPY_AGAIN)
