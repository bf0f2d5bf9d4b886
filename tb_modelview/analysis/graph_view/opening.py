"""What the explorer shows first: which groups are open, and where the camera starts."""

from tb_modelview.analysis.graph_view.groups import Group, is_weighted
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import Box
from tb_modelview.analysis.layers.families import family_of
from tb_modelview.model import op_groups as groups

_OPEN_BUDGET = 48  # more groups open by themselves while fewer things than this are shown
_MOST_BRANCHES = 6
_SMALL_GRAPH = 16
_SMALL_LOOP = 150  # nodes; a recurrent layer, which stays closed
_SEARCHED = 20_000  # for the first layer


def first_layer(outline: Outline, root: Group) -> Box | None:
    """The first node with weights, if possible a dense or convolutional one."""
    first = weighted = None
    if outline.picture.is_diff and root.status:
        return next(box for box in root.boxes if box.status)
    for box in root.boxes[:_SEARCHED]:
        first = first or (box if box.role == "node" else None)
        if is_weighted(box):
            if family_of(box.node.op) == "layer" and box.node.op != "ResourceGather":
                return weighted if weighted and weighted.node.op == "ResourceGather" else box
            weighted = weighted or box
    return weighted or first


def default_open(outline: Outline, root: Group, first: Box | None) -> set[str]:
    """Enough to show the first layer, then other containers while there is room.

    Saved links name the groups that differ from this, so for an outline that is not folded it must
    stay as it is.
    """
    opened = _path_to(outline, root, first)
    shown = _size(root) + sum(_size(outline.groups[name]) for name in opened)
    is_small = root.op_counts.total() <= _SMALL_GRAPH
    pending = [root]
    for group in pending:
        for child in (child for child in group.children if isinstance(child, Group)):
            holds_layers = _holds_layers(outline, child)
            if holds_layers is None:
                inner_groups = sum(isinstance(item, Group) for item in child.children)
                holds_layers = is_small or inner_groups * 2 > _size(child)
            has_room = shown + _size(child) <= _OPEN_BUDGET
            is_wanted = child.id not in opened and holds_layers and has_room
            if is_wanted and not (outline.is_folded and _is_wide(child)):
                opened.add(child.id)
                shown += _size(child)
            if child.id in opened:
                pending.append(child)
    return opened


def _path_to(outline: Outline, root: Group, first: Box | None) -> set[str]:
    opened = set()
    path = outline.ancestors(first.id) if first else []
    for group in path[path.index(root) + 1 :] if root in path else []:
        holds_layers = _holds_layers(outline, group)
        if holds_layers is False or (holds_layers is None and _seems_one_layer(group)):
            break
        opened.add(group.id)
    return opened


def _holds_layers(outline: Outline, group: Group) -> bool | None:
    """None where only its ops can tell."""
    if group.role in ("repeat", "side"):
        return False
    layers = outline.layers_of(group) if outline.is_folded else []
    return layers[-1].is_container if layers else None


def _seems_one_layer(group: Group) -> bool:
    layers = sum(count for op, count in group.op_counts.items() if family_of(op) == "layer")
    is_flat_without_layer = not group.has_groups and not layers
    is_one_layer = group.role != "section" and (layers == 1 or is_flat_without_layer)
    has_loop = not groups.LOOPS.isdisjoint(group.op_counts)
    return is_one_layer or (has_loop and group.op_counts.total() < _SMALL_LOOP)


def _is_wide(group: Group) -> bool:
    """With so many branches side by side that the rest would be off the screen."""
    inside = {box.id for box in group.boxes}
    branches = 0
    for child in group.children:
        links = [link for link, _ in child.incoming] if isinstance(child, Group) else child.links
        branches += inside.isdisjoint(link.source for link in links)
    return branches > _MOST_BRANCHES


def _size(group: Group) -> int:
    return sum(child.role != "result" for child in group.children)
