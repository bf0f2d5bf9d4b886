"""What the graph does with an input's values, which says what values it can have.

    ids -> Cast -> Reshape -> Gather(table of 5,000 rows)        whole numbers below 5,000
    text -> StridedSlice -> DecodeJpeg                           a JPEG

Values are followed through the ops that only move them about, into branches and loops too.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from tb_modelview.analysis.dataflow.flows import joint_facts, joint_with
from tb_modelview.analysis.weights.lookup_tables import lookup_tables, table_identity
from tb_modelview.formats.dtypes import is_float, item_size
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.model.tracing import passed_input
from tb_modelview.shapes.engine import fact_of
from tb_modelview.shapes.facts import Fact
from tb_modelview.transforms.joint import Joint

DECODERS = {
    **dict.fromkeys(("DecodeJpeg", "DecodeAndCropJpeg", "ExtractJpegShape"), "jpeg"),
    **dict.fromkeys(("DecodePng", "DecodeImage"), "png"),
    "DecodeBmp": "bmp",
    "DecodeGif": "gif",
    "DecodeWav": "wav",
    "DecodeRaw": "raw",
    "DecodeCSV": "csv",
    "StringToNumber": "number",
}
INDEXING = {"ResourceGather": 1, "Gather": 1, "GatherV2": 1, "OneHot": 0}  # with the ids' place
LOOKUPS = groups.ops("LookupTableFind LookupTableFindV2")
_SIZES = {  # with the place of the input that must not be 0
    **dict.fromkeys(("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"), 1),
    **dict.fromkeys(("ScaleAndTranslate", "TopKV2", "Multinomial", "Tile"), 1),
    "CropAndResize": 3,
}
_MOVING_THE_FIRST = groups.ops("""
    Reshape Squeeze ExpandDims Cast StridedSlice Slice Unpack Transpose Tile EnsureShape Gather
    GatherV2 GatherNd Unique ReverseV2 Pad TensorListFromTensor TensorListGetItem TensorArrayReadV3
    DecodeBase64
""")
_MOVING_ANY = groups.MERGES | groups.ops("Pack ConcatV2 Select SelectV2 SparseToDense")
_CLEANING_TEXT = groups.ops("""
    StringLower StringStrip StaticRegexReplace RegexReplace StringSplit StringSplitV2 CaseFoldUTF8
    NormalizeUTF8 RaggedTensorToTensor
""")
_ONLY_LOOKING = groups.MEASURING | groups.ops("""
    Equal NotEqual Less LessEqual Greater GreaterEqual Assert ZerosLike OnesLike
""")


@dataclass(kw_only=True)
class Use:
    decoders: dict[str, Node] = field(default_factory=dict)  # by the kind of content
    is_base64: bool = False
    image_size: tuple[int, int] | None = None  # that the graph insists on
    raw_bytes: int = 0
    rows: int | None = None  # of the smallest table that it indexes
    is_bound: bool = False  # an id past that table's end fails, as it does not in a OneHot
    is_computed_with: bool = False  # then an id may become another before it is used
    safe_number: int | None = None  # of an index or a size whose bounds are not known
    keys: list[object] = field(default_factory=list)  # of the lookup tables that it goes to


def input_use(meta: MetaGraph, signature: Signature, key: str) -> Use:
    if not _may_matter(meta, dense_parts(signature.inputs)[key]):
        return Use()
    return tensor_use(meta, signature, joint_with(meta, signature).input_tensor(signature.key, key))


def _may_matter(meta: MetaGraph, spec: TensorSpec) -> bool:
    """Most inputs are images or features, for which the graph need not even be read."""
    if is_float(spec.dtype) and len(spec.shape or ()) > 2:
        return False
    wanted = {*DECODERS, *LOOKUPS} if spec.dtype == "string" else {*INDEXING, *LOOKUPS, *_SIZES}
    return not wanted.isdisjoint(meta.graph.op_counts)


def tensor_use(meta: MetaGraph, signature: Signature, tensor: Tensor) -> Use:
    """Of a tensor in the signature's joint flow."""
    shared = joint_with(meta, signature)
    return meta.memo.get(
        ("use", shared, tensor), lambda: _Follower(meta, shared).use(tensor), lambda _: 1
    )


class _Follower:
    def __init__(self, meta: MetaGraph, shared: Joint) -> None:
        self._meta = meta
        self._shared = shared
        self._flow = shared.flow

    def use(self, start: Tensor) -> Use:
        use = Use()
        for node, place in self._users(start):
            use.is_base64 |= node.op == "DecodeBase64"
            if node.op in DECODERS and place == 0:
                use.decoders.setdefault(DECODERS[node.op], node)
                self._note_size(use, node)
            elif INDEXING.get(node.op) == place and (rows := self._rows(node)):
                use.rows = min(rows, use.rows or rows)
                use.is_bound = node.op != "OneHot" if rows == use.rows else use.is_bound
            elif INDEXING.get(node.op) == place and node.op != "OneHot":
                use.safe_number = 0  # the rows may be another input's, of which there is one
            elif _SIZES.get(node.op) == place:
                use.safe_number = 1
            elif node.op in LOOKUPS and place == 1:
                use.keys += self._keys(node)
            elif node.op not in _ONLY_LOOKING and not self._only_wraps_round(node):
                use.is_computed_with |= not self._moved(node, place)
        return use

    def _users(self, start: Tensor) -> Iterator[tuple[Node, int]]:
        """Each node that gets these values, with the place of the input."""
        pending, seen = [start], {start}
        for tensor in pending:
            for node in self._flow.body.consumers.get(tensor[0], ()):
                for place in (i for i, given in enumerate(node.inputs) if given == tensor):
                    yield node, place
                    fresh = set(self._moved(node, place)) - seen
                    seen.update(fresh)
                    pending += sorted(fresh)

    def _moved(self, node: Node, place: int) -> list[Tensor]:
        """The outputs that hold values of this input."""
        ports = range(self._meta.graph.output_count(node) or 0)
        if node.op in groups.PASSING:
            return [(node.name, p) for p in ports if passed_input(node, p) == node.inputs[place]]
        if node.op in groups.LOOPS:
            return [(node.name, place)]
        if node.op in groups.BRANCHING:  # its arguments are users of their own
            return [(node.name, len(ports))]
        if node.op in ("TensorArrayScatterV3", "TensorArrayReadV3") and place == 2:
            return [(node.name, 0)]
        is_first = place == 0 and (node.op in _MOVING_THE_FIRST or node.op == "_Arg")
        is_text = node.op in _CLEANING_TEXT and self._fact(node.inputs[place]).dtype == "string"
        if is_first or is_text or node.op in _MOVING_ANY:
            dtypes = self._meta.graph.output_dtypes(node) or []
            wanted = [p for p in ports if not is_text or dtypes[p] == "string"]
            return [(node.name, port) for port in wanted[: 1 if node.op == "Unique" else None]]
        return []

    def _only_wraps_round(self, node: Node) -> bool:
        """Keras adds the table's length to an id, for the case that it is negative."""
        users = self._flow.body.consumers.get(node.name, ())
        return node.op == "AddV2" and all(user.op in ("Select", "SelectV2") for user in users)

    def _fact(self, tensor: Tensor) -> Fact:
        return fact_of(joint_facts(self._meta, self._shared), tensor)

    def _number(self, node: Node, place: int) -> int | None:
        value = self._fact(node.inputs[place]).value if place < len(node.inputs) else None
        number = value.flat[0] if value is not None and value.size == 1 else None
        return number if isinstance(number, int) else None

    def _rows(self, node: Node) -> int | None:
        if node.op == "OneHot":
            return max(self._number(node, 1) or 0, 0)
        table = self._fact(node.inputs[0])
        shape = (table.inner or table).shape or ()
        axis = self._number(node, 2) if node.op == "GatherV2" else 0
        if axis is None or not -len(shape) <= axis < len(shape):
            return None
        return max(shape[axis], 0)

    def _keys(self, lookup: Node) -> list[object]:
        node = self._flow.tracer.source_node(lookup.inputs[0])
        name = node and table_identity(self._meta, node)
        tables = (table for table in lookup_tables(self._meta) if table.identity == name)
        return [key for table in tables for key, _ in table.entries]

    def _note_size(self, use: Use, decoder: Node) -> None:
        """From the first op that fixes the shape of what is decoded."""
        width = item_size(self._meta.graph.output_dtype(decoder, 0)) or 1
        use.raw_bytes = use.raw_bytes or 4 * width
        for node, place in self._users((decoder.name, 0)):
            if node.op in ("Reshape", "EnsureShape") and place == 0:
                sizes = [size for size in self._fact((node.name, 0)).shape or () if size > 0]
                if len(sizes) >= 3:
                    use.image_size = (sizes[-3], sizes[-2])
                use.raw_bytes = width * math.prod(sizes)
                return
