"""A custom runtime, described by an OpList (binary or text) or by op names, one to a line."""

import contextlib
import re
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.analysis.targets.reporting import merged
from tb_modelview.analysis.targets.tensorflow import usages
from tb_modelview.errors import Unreadable
from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.text.codec import parse_text
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.storage.location import File
from tb_modelview.transforms.attributes import is_droppable

_OP_NAME = r"[A-Za-z_][\w>]*"


def read_op_list(file: File) -> dict[str, schema.OpDef | None]:
    limits.require(file.size, limits.TEXT_VIEW_BYTES, f"Bytes in {file}")
    data = file.read()
    code = re.sub(r"#.*", "", data.decode("utf-8-sig", "replace"))
    names = re.split(r"[\s,;]+", code.strip(" \t\r\n,;"))
    if all(re.fullmatch(_OP_NAME, name) for name in names):
        return dict.fromkeys(names)
    listing = schema.OpList()
    if re.match(r"\s*op\s*:?\s*[{<]", code):
        listing = parse_text(data, schema.OpList, str(file))
    else:
        with contextlib.suppress(DecodeError):
            listing = schema.OpList.FromString(data)
    ops = listing.op
    if not ops or not all(re.fullmatch(_OP_NAME, op.name) for op in ops):
        raise Unreadable(f"{file} is no OpList, and no UTF-8 list of op names with one to a line.")
    return {op.name: op if op.attr or op.input_arg or op.output_arg else None for op in ops}


def op_list_findings(meta: MetaGraph, file: File) -> list[Finding]:
    return merged(_findings(meta, read_op_list(file), file.location.name))


def _findings(
    meta: MetaGraph, available: dict[str, schema.OpDef | None], name: str
) -> Iterator[Finding]:
    for usage in usages(meta):
        node, nodes = usage.sample, tuple(usage.nodes)
        if not usage.is_reachable:
            continue
        if node.op not in available:
            step = "Add it to the runtime, or freeze the model to drop the saver's ops."
            yield Finding(
                "missing-op", "blocker", f"{name} has no op {node.op}.", nodes=nodes, next_step=step
            )
        elif definition := available[node.op]:
            known = {attr.name for attr in definition.attr}
            for attr in sorted(a for a in node.attr if a not in known and not a.startswith("_")):
                message = f'{name} does not know the attribute "{attr}" of {node.op}.'
                if is_droppable(meta.graph, node, attr):
                    step = "It is harmless: convert with --strip-default-attrs."
                    yield Finding(
                        "unknown-attribute-at-default",
                        "warning",
                        message,
                        nodes=nodes,
                        next_step=step,
                    )
                else:
                    yield Finding(
                        "unknown-attribute",
                        "blocker",
                        message,
                        nodes=nodes,
                        next_step="Update the runtime.",
                    )
