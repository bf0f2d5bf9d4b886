"""Write the frontend's types from the result dataclasses, so that the two cannot drift apart.

Usage: python -m tools.make_frontend_types
"""

import dataclasses
import importlib
import json
import types
import typing
from pathlib import Path
from typing import Any

OUT = Path(__file__).parents[1] / "frontend" / "src" / "results.gen.ts"
ROOTS = {
    "analysis.audit.auditor": "Audit",
    "analysis.structure.collections": "Collection",
    "analysis.cost.pages": "CostPage",
    "analysis.cost.summary": "Summary",
    "analysis.cost.timing": "Profile",
    "analysis.diff.result": "Diff",
    "analysis.diff.side_by_side": "SideBySide",
    "analysis.graph_view.atlas": "Atlas",
    "analysis.graph_view.details": "NodeDetails",
    "analysis.graph_view.locating": "Whereabouts",
    "analysis.graph_view.overlays": "SceneShapes SceneValues",
    "analysis.graph_view.search": "SearchHits",
    "analysis.graph_view.scene": "Scene",
    "analysis.structure.op_list": "OpList",
    "analysis.structure.ops": "OpCounts NodeTable TensorTable",
    "analysis.overview.inspection": "Overview",
    "analysis.targets.check": "Check",
    "analysis.weights.tensor_values": "TensorValues",
    "analysis.calling.usage": "Signatures",
    "analysis.weights.listing": "Weights",
    "operations.convert": "Download",
    "operations.freeze": "Frozen",
    "operations.gate.judging": "Gate",
    "operations.report.contents": "ReportContents",
    "operations.run": "Run",
    "server.job_routes": "Execution JobStatus",
    "server.model_routes": "ModelList Matches SearchedText",
    "server.repository": "Timeline OpSearch",
    "server.sample_text": "SampleInputs",
}
_PLAIN = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
    Any: "unknown",
}


def spelled(kind: Any, pending: list[type]) -> str:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return " | ".join(map(json.dumps, arguments))
    parts = [spelled(argument, pending) for argument in arguments if argument is not ...]
    if origin in (typing.Union, types.UnionType):
        return " | ".join(parts)
    if origin is dict:
        return f"Record<string, {parts[1]}>"
    if origin is tuple and ... in arguments:
        return f"({parts[0]})[]" if " | " in parts[0] else f"{parts[0]}[]"
    if origin is tuple:
        return f"[{', '.join(parts)}]"
    if dataclasses.is_dataclass(kind):
        if kind not in pending:
            pending.append(kind)
        return kind.__name__
    return _PLAIN[kind]


def generate() -> str:
    pending = [
        getattr(importlib.import_module(f"tb_modelview.{module}"), name)
        for module, names in ROOTS.items()
        for name in names.split()
    ]
    lines = ["// Written by tools/make_frontend_types.py. Do not edit."]
    for result in pending:
        hints = typing.get_type_hints(result)
        lines += ["", f"export interface {result.__name__} {{"]
        for field in (field for field in dataclasses.fields(result) if field.repr):
            mark = "?" * ("optional" in field.metadata)
            lines.append(f"  {field.name}{mark}: {spelled(hints[field.name], pending)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    OUT.write_text(generate())
