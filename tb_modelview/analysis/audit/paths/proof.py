"""What an op that takes a path is proved to be given, on every occasion on which it runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tb_modelview.analysis.audit.paths.occasions import Kind, occasions
from tb_modelview.analysis.audit.paths.sources import SHARD, Sources
from tb_modelview.analysis.audit.paths.texts import ANYTHING, Mark, Text, is_literal, literal_parts
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.model.registry import registered_ops
from tb_modelview.model.signatures import Signature

# What a saver joins to the path that it is given.
_SAVER_SUFFIX = re.compile(rf"(\.part|_temp(_[0-9a-f]+)?[/\\]part)?({re.escape(SHARD)})?")
_SAVER_DEFAULT = "model"
# These may change their input's memory, which a constant or a variable may share.
_IN_PLACE = groups.ops("InplaceUpdate _ParallelConcatUpdate")


@dataclass(frozen=True, kw_only=True)
class Given:
    """The texts that some inputs of a node can hold, on each occasion on which it runs."""

    op: str
    texts: dict[Kind, set[Text]]
    is_traced: bool = True  # False if not even the occasions are certain

    def _each(self) -> list[tuple[Kind, Text]]:
        return [(kind, text) for kind, texts in self.texts.items() for text in texts]

    def constants(self) -> list[str]:
        parts = literal_parts([text for _, text in self._each()])
        return list(dict.fromkeys(part.replace(SHARD, "") for part in parts))

    def is_constant(self) -> bool:
        return all(is_literal(text) for _, text in self._each())

    def is_empty(self) -> bool:
        return not any(text for _, text in self._each())

    def is_asset(self) -> bool:
        """One of the model's assets, with nothing joined to it."""
        takes_pattern = self.op in groups.RESTORES or "Matching" in self.op or "Load" in self.op
        allowed = {Mark.ASSET} if takes_pattern else {Mark.ASSET, Mark.WILD_ASSET}
        # A table's initializer gives nothing to whoever runs it by name.
        by_name = {Mark.UNFED, Mark.CHOSEN} if self.op in groups.TABLE_FILES else set()
        return all(
            len(text) == 1 and (text[0] in allowed or (kind == "spare" and text[0] in by_name))
            for kind, text in self._each()
        )

    def is_checkpoint(self) -> bool:
        """The path that a loader, or whoever runs the saver, gives."""
        fitting = ("save", "spare") if self.op in groups.SAVES else ("restore", "save", "spare")
        return all(kind in fitting for kind in self.texts) and all(
            _is_saver_path(kind, text) for kind, text in self._each()
        )


def _is_saver_path(kind: Kind, text: Text) -> bool:
    first, *rest = text or ("",)
    if isinstance(first, str):  # a further TF1 saver has a default, for its user to feed over
        is_given = kind == "spare" and first.startswith(_SAVER_DEFAULT)
        rest.insert(0, first.removeprefix(_SAVER_DEFAULT))
    else:
        is_given = first is Mark.PREFIX or (kind == "spare" and first is Mark.CHOSEN)
    suffix = rest[0] if rest else ""
    is_suffix = isinstance(suffix, str) and _SAVER_SUFFIX.fullmatch(suffix) is not None
    return is_given and is_suffix and len(rest) <= 1


class Prover:
    def __init__(self, meta: MetaGraph, called: Sequence[Signature] = ()) -> None:
        self._occasions = occasions(meta, called)
        self._sources = None if _defies_proof(meta.graph) else Sources(meta, self._occasions)

    def given(self, node: Node, tensors: Sequence[Tensor]) -> Given:
        sources = self._sources
        running = [occasion for occasion in self._occasions if occasion.runs(node)]
        if sources is None or not running:
            return Given(op=node.op, texts={"signature": {ANYTHING}}, is_traced=False)
        texts = {
            occasion.kind: {text for t in tensors for text in sources.at(occasion, node, t)}
            for occasion in running
        }
        return Given(op=node.op, texts=texts)


def _defies_proof(graph: Graph) -> bool:
    """Whether a name may mean two things, or a string may change behind its readers' backs."""
    # TensorFlow's own ops for wiring, such as `_Arg`, displace the edges that the file states.
    if any(op.startswith("_") for op in graph.op_counts):
        return True
    functions = graph.proto.library.function
    if len(functions) != len(graph.functions) or graph.functions.keys() & registered_ops().keys():
        return True
    for function in functions:
        names = [argument.name for argument in function.signature.input_arg]
        names += [node.name for node in function.node_def]
        if len(set(names)) != len(names):
            return True
    in_place = (graph.attr(node, "T") for node in graph.nodes_with_op(_IN_PLACE))
    has_twins = len(graph.main.nodes) != len(graph.main.listed)
    return has_twins or any(dtype in (None, "string") for dtype in in_place)
