"""The explorer's routes. Each takes the same description of what is shown."""

from collections.abc import Callable
from typing import Any

from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.graph_view import overlays
from tb_modelview.analysis.graph_view.locating import subject_showing
from tb_modelview.analysis.graph_view.outline import Outline, outline
from tb_modelview.analysis.graph_view.scene import Scene, Viewpoint, scene
from tb_modelview.server.call import Call
from tb_modelview.shapes.inputs import overrides


def _subject(call: Call) -> Subject:
    key = call.meta().signature(call.text("signature")).key
    if call.text("base"):
        return Subject(key)
    return Subject(
        key,
        function=call.text("function"),
        whole=call.flag("whole"),
        plumbing=call.flag("plumbing"),
        inlined=not call.flag("calls"),
    )


def _outline(call: Call) -> Outline:
    if call.text("base"):
        from tb_modelview.analysis.diff.drawing import diff_outline

        return diff_outline(call.meta("base"), call.meta(), call.text("signature"))
    return outline(call.meta(), _subject(call))


def graph(call: Call) -> Scene:
    toggled = tuple(filter(None, (call.text("toggled") or "").split("\n")))
    return scene(
        call.meta(),
        _outline(call),
        Viewpoint(root=call.text("root") or "", toggled=toggled, reveal=call.text("reveal")),
    )


def shapes(call: Call) -> overlays.SceneShapes:
    return overlays.edge_shapes(call.meta(), _subject(call), graph(call), overrides(call.shapes()))


def costs(call: Call) -> overlays.SceneValues:
    from tb_modelview.analysis.cost.totals import cost

    rows = cost(call.meta(), _subject(call), overrides(call.shapes())).by_node
    measure = (
        call.text("measure") if call.text("measure") in ("parameters", "activation_bytes") else None
    )
    return overlays.summed(
        _outline(call), graph(call), {row.name: getattr(row, measure or "flops") for row in rows}
    )


def trace(call: Call) -> overlays.SceneValues:
    reached = overlays.traced(
        _outline(call), call.text("node") or "", call.text("direction") == "down"
    )
    return overlays.summed(_outline(call), graph(call), reached)


def node(call: Call) -> Any:
    from tb_modelview.analysis.graph_view.details import details

    return details(
        call.meta(),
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
    "graph_trace": trace,
    "graph_search": lambda call: overlays.search(
        call.meta(), _outline(call), call.text("search") or ""
    ),
    "graph_node": node,
    "graph_locate": locate,
}
