"""The explorer's routes. Each takes the same description of what is shown."""

from collections.abc import Callable
from typing import Any

from tb_modelview.analysis.dataflow.flows import Subject, shown_flow
from tb_modelview.analysis.graph_view import overlays
from tb_modelview.analysis.graph_view.locating import subject_showing
from tb_modelview.analysis.graph_view.outline import Folding, Outline, outline, with_all_sides
from tb_modelview.analysis.graph_view.scene import Scene, Viewpoint, scene
from tb_modelview.analysis.graph_view.trace import traced
from tb_modelview.errors import Refused
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened, wholly_opened
from tb_modelview.server.call import Call
from tb_modelview.shapes.inputs import overrides

_LARGEST_ERROR = 1000.0  # an infinite one would leave no colour for the others
_FOLDINGS: dict[str, Folding] = {"0": "off", "all": "on"}


def _meta(call: Call) -> MetaGraph:
    """A signature's first drawing does not wait for the programs of gradients."""
    is_any_part = call.text("function") or call.text("base")
    return (wholly_opened if is_any_part else opened)(call.meta())


def _subject(call: Call) -> Subject:
    key = call.meta().stated_signature(call.text("signature")).key
    if call.text("base"):
        return Subject(key)
    subject = Subject(
        key,
        function=call.text("function"),
        whole=call.flag("whole"),
        plumbing=call.flag("plumbing"),
        inlined=not call.flag("calls"),
    )
    return subject if _folding(call) == "off" else with_all_sides(_meta(call), subject)


def _folding(call: Call) -> Folding:
    return _FOLDINGS.get(call.text("fold") or "", "if quick")


def _outline(call: Call) -> Outline:
    if call.text("base"):
        from tb_modelview.analysis.diff.drawing import diff_outline

        return diff_outline(call.meta("base"), call.meta(), call.text("signature"))
    return outline(_meta(call), _subject(call), _folding(call))


def graph(call: Call) -> Scene:
    toggled = tuple(filter(None, (call.text("toggled") or "").split("\n")))
    return scene(
        _meta(call),
        _outline(call),
        Viewpoint(root=call.text("root") or "", toggled=toggled, reveal=call.text("reveal")),
    )


def node_count(call: Call) -> int:
    return len(shown_flow(_meta(call), _subject(call)).body.listed)


def shapes(call: Call) -> overlays.SceneShapes:
    wanted = overrides(call.shapes())
    return overlays.scene_shapes(_meta(call), _subject(call), _outline(call), graph(call), wanted)


def costs(call: Call) -> overlays.SceneValues:
    from tb_modelview.analysis.cost.nodes import node_costs

    rows = node_costs(_meta(call), _subject(call), overrides(call.shapes())).rows.values()
    measure = (
        call.text("measure") if call.text("measure") in ("parameters", "activation_bytes") else None
    )
    return overlays.summed(
        _outline(call), graph(call), {row.name: getattr(row, measure or "flops") for row in rows}
    )


def errors(call: Call) -> overlays.SceneValues:
    """From a finished `compare` job, of which this model was the new one. A group has its worst."""
    rows = getattr(call.services.jobs.get(call.text("job") or "").result, "layers", None) or ()
    measure = "error" if call.text("measure") == "error" else "added"
    by_box: dict[str, float] = {}
    for row in rows:
        value = min(getattr(row, measure), _LARGEST_ERROR)
        by_box |= {node: max(value, by_box.get(node, 0)) for node in row.other_nodes}
    return overlays.summed(_outline(call), graph(call), by_box, max)


def times(call: Call) -> overlays.SceneValues:
    """From a finished `profile` job."""
    job = call.services.jobs.get(call.text("job") or "")
    if job.about != call.topic():
        raise Refused("Another signature, input shape or export was measured. Measure this one.")
    if call.text("function") or call.flag("whole") or call.flag("calls"):
        raise Refused("Times are for a signature with its calls inlined.")
    return overlays.summed(_outline(call), graph(call), getattr(job.result, "by_node", {}))


def trace(call: Call) -> overlays.SceneValues:
    reached = traced(_outline(call), call.text("node") or "", call.text("direction") == "down")
    return overlays.summed(_outline(call), graph(call), reached)


def find(call: Call) -> Any:
    from tb_modelview.analysis.graph_view.search import search

    return search(_meta(call), _outline(call), call.text("search") or "")


def node(call: Call) -> Any:
    from tb_modelview.analysis.graph_view.details import details

    return details(
        _meta(call),
        _subject(call),
        _outline(call),
        call.text("node") or "",
        overrides(call.shapes()),
    )


def locate(call: Call) -> Any:
    key = call.text("signature")
    chosen = key if key in call.meta().signatures else None  # a link may outlive its signature
    return subject_showing(call.meta(), call.text("node") or "", chosen)


ROUTES: dict[str, Callable[[Call], Any]] = {
    "graph": graph,
    "graph_shapes": shapes,
    "graph_cost": costs,
    "graph_error": errors,
    "graph_time": times,
    "graph_trace": trace,
    "graph_search": find,
    "graph_node": node,
    "graph_locate": locate,
}
