"""An outline with all that any of its scenes needs, for an explorer that has no server.

There are too many scenes to store. So an atlas has each card and what it uses, and
`frontend/src/report/scenes.ts` joins those as `scene.py` and `edges.py` do.
"""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tb_modelview.analysis.dataflow.flows import Subject, flow_facts
from tb_modelview.analysis.graph_view.cards import SceneItem, box_card, group_card
from tb_modelview.analysis.graph_view.details import NodeDetails, details
from tb_modelview.analysis.graph_view.edges import Edges, Use
from tb_modelview.analysis.graph_view.groups import Group, members
from tb_modelview.analysis.graph_view.locating import box_of_tensor, find_box
from tb_modelview.analysis.graph_view.opening import default_open, first_layer
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.overlays import SceneConflict, conflicts_in, type_label
from tb_modelview.analysis.graph_view.picture import CONTROL, Box
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import tensor_name


@dataclass(frozen=True, kw_only=True)
class AtlasCard:
    item: SceneItem  # as it is when closed
    uses: tuple[Use, ...]
    details: NodeDetails  # without the values of weights
    measures: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Atlas:
    cards: tuple[AtlasCard, ...]  # a group without any within it cannot be opened
    opened: tuple[str, ...]  # at first
    start: str | None
    types: dict[str, str]  # of the tensors on the edges
    conflicts: tuple[SceneConflict, ...]
    places: dict[str, str]  # the card for each name that is not that of a card
    folded: dict[str, str]  # the op of each node that has no card of its own; `places` has them too
    omitted_scopes: tuple[str, ...]  # that a name may lack
    node_count: int
    folds_repeats: bool
    sealed: int  # groups for whose contents there was no room


def atlas(
    meta: MetaGraph,
    subject: Subject,
    outline: Outline,
    *,
    room: int,
    names: Iterable[str],
    measures: dict[str, dict[str, float]],
) -> Atlas:
    """`room` is in cards. `names` are those to find; each of `measures` has values by box."""
    first = first_layer(outline, outline.root)
    opened = default_open(outline, outline.root, first)
    groups = list(_unsealed(outline, opened, room))
    items = {child.id: (child, group) for group in groups for child in group.children}
    unsealed = {group.id for group in groups}
    edges = Edges(outline, items.keys() - unsealed)

    def card(item: Group | Box, parent: Group) -> AtlasCard:
        boxes = members(item)
        totals = {key: sum(of.get(box.id, 0) for box in boxes) for key, of in measures.items()}
        return AtlasCard(
            item=box_card(meta, outline, item, parent)
            if isinstance(item, Box)
            else group_card(meta, outline, item, parent, is_open=False),
            uses=tuple(edges.uses(item)),
            details=details(meta, subject, outline, item.id, (), with_weights=False),
            measures={key: total for key, total in totals.items() if total},
        )

    cards = tuple(card(*each) for each in items.values())
    facts, inference = flow_facts(meta, subject)
    tensors = {use.tensor for each in cards for use in each.uses if use.tensor[1] != CONTROL}
    places = {}
    for name in dict.fromkeys(itertools.chain(names, *map(_linked, cards))):
        if name not in items and (box := find_box(meta, outline, name)):
            places[name] = box if box in items else edges.holder(box) or ""
    folded = {}
    for name, node in outline.picture.flow.body.nodes.items():
        box = None if name in outline.picture.boxes else box_of_tensor(outline, (name, 0))
        if box in items:
            folded[name] = node.op
            places.setdefault(name, box)
    return Atlas(
        cards=cards,
        opened=tuple(sorted(opened)),
        start=edges.holder(first.id) if first else None,
        types={tensor_name(t): type_label(outline, facts, t) for t in sorted(tensors)},
        conflicts=conflicts_in(outline, edges, inference),
        places={name: place for name, place in places.items() if place},
        folded=folded,
        omitted_scopes=tuple(outline.names.omitted_scopes),
        node_count=outline.root.op_counts.total(),
        folds_repeats=outline.folds_repeats,
        sealed=sum(isinstance(c, Group) and c.id not in unsealed for c, _ in items.values()),
    )


def _unsealed(outline: Outline, opened: set[str], room: int) -> Iterator[Group]:
    """Those that start open, and then from the top down; in a diff, those with changes first."""
    order = itertools.count()
    pending = [(False, False, next(order), outline.root)]
    while pending:
        is_optional, _, _, group = heapq.heappop(pending)
        if is_optional and len(group.children) > room:
            continue
        room -= len(group.children)
        yield group
        for child in group.children:
            if isinstance(child, Group):
                is_quiet = not (outline.picture.is_diff and child.status)
                heapq.heappush(pending, (child.id not in opened, is_quiet, next(order), child))


def _linked(card: AtlasCard) -> Iterator[str]:
    """The names that its panel gives."""
    yield from filter(None, [card.details.layer])
    yield from (*card.details.controls, *card.details.consumers)
    for port in (*card.details.inputs, *card.details.outputs):
        yield from filter(None, (port.box, port.stopped_by))
