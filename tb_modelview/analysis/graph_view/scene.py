"""What is open in the explorer: its cards, and the edges between them."""

from collections import Counter
from dataclasses import dataclass, replace

from tb_modelview.analysis.graph_view.cards import SceneItem, box_card, group_card
from tb_modelview.analysis.graph_view.edges import Edges, SceneEdge
from tb_modelview.analysis.graph_view.groups import Group
from tb_modelview.analysis.graph_view.locating import find_box
from tb_modelview.analysis.graph_view.opening import default_open, first_layer
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import Box
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted

_MOST_ITEMS = 3000


@dataclass(frozen=True, kw_only=True)
class Crumb:
    id: str
    label: str


@dataclass(frozen=True, kw_only=True)
class Scene:
    root: str
    breadcrumbs: tuple[Crumb, ...]
    items: tuple[SceneItem, ...]
    edges: tuple[SceneEdge, ...]
    start: str | None  # the first layer or, in a diff, the first change
    revealed: str | None
    toggled: tuple[str, ...]  # what gives this scene without `reveal`
    node_count: int
    folds_repeats: bool
    truncated: bool  # some groups were left closed to keep the scene drawable


@dataclass(frozen=True, kw_only=True)
class Viewpoint:
    root: str = ""
    toggled: tuple[str, ...] = ()  # groups that are not as they are by default
    reveal: str | None = None  # a box, or a node as the file names it


def scene(meta: MetaGraph, outline: Outline, view: Viewpoint) -> Scene:
    root = outline.groups.get(view.root, outline.root)
    revealed = find_box(meta, outline, view.reveal) if view.reveal else None
    path = outline.ancestors(revealed) if revealed else []
    root = root if not path or root in path else outline.root
    first = first_layer(outline, root)
    default = default_open(outline, root, first)
    opened = (default ^ set(view.toggled)) | {group.id for group in path if group is not root}
    items: list[SceneItem] = []
    closed: dict[str, Group | Box] = {}
    pending, count, truncated = [root], len(root.children), False
    for group in pending:
        for child in group.children:
            if isinstance(child, Box):
                items.append(box_card(meta, outline, child, group))
                closed[child.id] = child
                continue
            is_open = child.id in opened and (count < _MOST_ITEMS or child in path)
            truncated |= child.id in opened and not is_open
            items.append(group_card(meta, outline, child, group, is_open))
            if is_open:
                pending.append(child)
                count += len(child.children)
            else:
                closed[child.id] = child
    finder = Edges(outline, closed)
    edges = [edge for item in closed.values() for edge in finder.into(item)]
    items, edges = _with_sides_apart(items, edges)
    crumbs = (*outline.ancestors(root.id), root)[1:]
    return Scene(
        root=root.id,
        breadcrumbs=tuple(Crumb(id=group.id, label=group.label) for group in crumbs),
        items=tuple(items),
        edges=tuple(edges),
        start=finder.holder(first.id) if first else None,
        revealed=revealed,
        toggled=tuple(sorted(opened ^ default)),
        node_count=outline.root.op_counts.total(),
        folds_repeats=outline.folds_repeats,
        truncated=truncated,
    )


def _with_sides_apart(
    items: list[SceneItem], edges: list[SceneEdge]
) -> tuple[list[SceneItem], list[SceneEdge]]:
    """Gradients read nearly every layer. A closed side counts those edges and draws none."""
    sides = {item.id for item in items if item.kind == "side" and not item.open}
    if not sides:
        return items, edges
    kept = [edge for edge in edges if edge.source not in sides and edge.target not in sides]
    hidden = Counter(end for edge in edges for end in (edge.source, edge.target))

    def captioned(item: SceneItem) -> SceneItem:
        size = counted(item.node_count, "node")
        more = f", {counted(hidden[item.id], 'edge')} hidden" if hidden[item.id] else ""
        return replace(item, caption=size + more)

    return [captioned(item) if item.id in sides else item for item in items], kept
