"""Which view of the graph shows a node that a table or a finding names."""

from dataclasses import dataclass

from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.graph_view.outline import outline
from tb_modelview.analysis.graph_view.scene import find_box
from tb_modelview.errors import unknown
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor, qualified, split_qualified


@dataclass(frozen=True)
class Whereabouts:
    subject: Subject
    box: str


def subject_showing(meta: MetaGraph, name: str) -> Whereabouts:
    """A signature if one has the node; otherwise its own body, exactly as stored."""
    reference, function = split_qualified(name)
    node = parse_tensor(reference)[0]
    default = meta.signature().key
    stored = Subject(default, function, whole=function is None, plumbing=True, inlined=False)
    for subject in (*map(Subject, dict.fromkeys([default, *meta.signatures])), stored):
        if box := find_box(outline(meta, subject), qualified(node, function)):
            return Whereabouts(subject, box)
    raise unknown("node", node, function or str(meta), meta.graph.body(function).nodes)
