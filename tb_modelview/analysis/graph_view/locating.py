"""Which box shows a named node, and in which view of the graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.graph_view.outline import Outline, outline
from tb_modelview.analysis.naming.resolver import Resolver
from tb_modelview.analysis.weights.rule import has_variables
from tb_modelview.errors import NotFound
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import OUTPUT_PREFIX, Meaning, Namespace
from tb_modelview.model.programs.opened import opened_for
from tb_modelview.model.refs import Tensor, tensor_name


@dataclass(frozen=True, kw_only=True)
class Whereabouts:
    subject: Subject
    box: str


def find_box(meta: MetaGraph, shown: Outline, name: str) -> str | None:
    """The box or group that shows a node, or that a folded node sits on or leads from."""
    if name in shown.picture.boxes or name in shown.groups:
        return name
    names = shown.names
    # A saved link may hold an inlined node's name without the suffix that sets it apart.
    meaning = names.find(name) or names.exact(f"{name}_0")
    if meaning is None and has_variables(meta):
        from tb_modelview.analysis.weights.store import model_weights  # it needs NumPy

        holders = [node for weight in model_weights(meta).listed_as(name) for node in weight.nodes]
        meaning = next(filter(None, map(names.exact, holders)), None)
    return _box_of(shown, meaning) if meaning else None


def subject_showing(meta: MetaGraph, name: str, signature: str | None = None) -> Whereabouts:
    """A signature if one has the node; otherwise its own body, exactly as stored."""
    meta = opened_for(meta, name)
    for subject, meaning in _views(meta, name, signature):
        if meaning and (box := _box_of(outline(meta, subject), meaning)):
            return Whereabouts(subject=subject, box=box)
    raise NotFound(f'No view of {meta} shows "{name}".')


def _views(
    meta: MetaGraph, name: str, signature: str | None
) -> Iterator[tuple[Subject, Meaning | None]]:
    resolver = Resolver(meta, signature)
    found = resolver.find(name)
    if found.signature is not None:
        yield Subject(found.signature), found.meaning
    elif found.meaning.tensors:
        exact = tensor_name(found.meaning.tensors[-1])
        for key, flow in resolver.flows():
            yield Subject(key), Namespace(meta.graph, flow.body).exact(exact)
    node = resolver.stored_node(name)
    stored = Subject(
        resolver.key,
        function=node.function,
        whole=node.function is None,
        plumbing=True,
        inlined=False,
    )
    yield stored, Meaning(tensors=((node.name, 0),))


def _box_of(shown: Outline, meaning: Meaning) -> str | None:
    if meaning.output_key is not None:
        return OUTPUT_PREFIX + meaning.output_key
    # A scope that holds nothing but another is drawn as that one.
    if meaning.scope and (group := shown.outermost_within(meaning.scope)):
        return group
    tensors = reversed(meaning.tensors) if meaning.scope else meaning.tensors
    return next(filter(None, (box_of_tensor(shown, tensor) for tensor in tensors)), None)


def box_of_tensor(shown: Outline, tensor: Tensor) -> str | None:
    source = shown.picture.folded.get(tensor, tensor)[0]
    return source if source in shown.picture.boxes else shown.seats.get(source)
