"""The values that loading gives to variables and tables, where the files alone tell them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tb_modelview.analysis.dataflow.constants import constant_strings, constant_tensor
from tb_modelview.analysis.weights.lookup_tables import table_identity
from tb_modelview.analysis.weights.variables import load_flow, loading, mismatches, variable_type
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.checkpoint.tensors import Checkpoint, Entry
from tb_modelview.formats.dtypes import compatible, numpy_dtype
from tb_modelview.formats.values import Array, Values, array_values, constant_values
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.phrases import counted, listed, tensor_type
from tb_modelview.shapes.restoring import slice_ranges

_ONLY_LOOKING = groups.MEASURING | groups.ops("""
    DisableCopyOnRead VarIsInitializedOp IsVariableInitialized ResourceGather LookupTableSizeV2
""")


class Restored(NamedTuple):
    """As a restore op asks for it."""

    key: str
    part: str = ""  # of a partitioned variable


@dataclass(kw_only=True)
class State:
    variables: dict[str, Values] = field(default_factory=dict)
    tables: dict[str, tuple[Array, Array]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Restores:
    variables: dict[str, Restored]
    table_fillers: list[str]


@dataclass(kw_only=True)
class Stored:
    state: State = field(default_factory=State)
    restored: dict[str, Restored] = field(default_factory=dict)
    table_fillers: list[str] = field(default_factory=list)  # of the main graph, from constants
    computed: list[str] = field(default_factory=list)  # only running the loader tells these


def stored_state(meta: MetaGraph, holders: list[Node]) -> Stored:
    """Of these variables and tables. Refuses if the checkpoint does not fit one."""
    return _Loader(meta).stored(holders) if holders else Stored()


def restores(meta: MetaGraph, stored: Stored) -> Restores | None:
    """What to load by key, if the graph's own saver cannot do it. A Hub module goes by names."""
    checkpoint, plan = meta.model.checkpoint, loading(meta)
    if meta.model.is_hub_module or not (stored.restored or stored.table_fillers):
        return None
    if meta.head.saver_def.restore_op_name and checkpoint:
        has_all = plan.requested.keys() <= checkpoint.entries.keys()
        if (
            has_all
            and plan.touched >= stored.restored.keys()
            and not any(mismatches(meta, checkpoint))
        ):
            return None
    fillers = [] if meta.init_nodes else stored.table_fillers
    return Restores(variables=stored.restored, table_fillers=fillers)


class _Loader:
    def __init__(self, meta: MetaGraph) -> None:
        self._meta = meta
        self._flow = flow = load_flow(meta)
        self._checkpoint = meta.model.checkpoint
        self._has_saver = bool(meta.head.saver_def.restore_op_name)
        self._users: dict[str, list[Node]] = {}
        for holder, user in flow.tracer.uses(groups.VARIABLES | groups.TABLES):
            if user.op not in _ONLY_LOOKING:
                self._users.setdefault(table_identity(meta, holder), []).append(user)

    def stored(self, holders: list[Node]) -> Stored:
        found, lacking = Stored(), {}
        entries = self._checkpoint.entries if self._checkpoint else {}
        for node in holders:
            users = self._users.get(table_identity(self._meta, node), [])
            if node.op in groups.TABLES:
                self._add_table(found, node, users)
            elif (restored := self._restored(node, users)) is None:
                found.computed.append(node.name)
            elif restored.key in entries:
                found.restored[node.name] = restored
            else:
                lacking[node.name] = restored.key
        if lacking:
            raise Refused(self._lacking(lacking))
        for node in holders:
            if node.name in found.restored:
                found.state.variables[node.name] = self._variable(node, found.restored[node.name])
        return found

    def _lacking(self, keys: dict[str, str]) -> str:
        names = (f'"{n}"' if n == key else f'"{n}" (key "{key}")' for n, key in keys.items())
        files = self._meta.model.checkpoint_files
        return (
            f"The checkpoint {files.prefix if files else ''} lacks "
            f"{counted(len(keys), 'variable')} that the outputs need: {listed(names)}. "
            "`tb-modelview weights` lists what it has."
        )

    def _restored(self, variable: Node, users: list[Node]) -> Restored | None:
        """None if loading does more to it than to restore it."""
        own = Restored(variable.name)
        asked = {self._assigned(user) for user in users}
        if variable.function is not None:
            return None
        if self._has_saver or self._meta.init_nodes:
            return own if not asked else asked.pop() if len(asked) == 1 else None
        # No loader runs the savers of a bare graph, and it may have several.
        entries = self._checkpoint.entries if self._checkpoint else {}
        offered = sorted(filter(None, asked))
        present = [each for each in offered if each.key in entries]
        if len(present) == 1:
            return present[0]
        return own if own.key in entries or present or not offered else offered[0]

    def _assigned(self, user: Node) -> Restored | None:
        is_plain = user.op in groups.ASSIGNS and user.name not in self._flow.branch_of
        return self._from_checkpoint(user.inputs[-1]) if is_plain else None

    def _from_checkpoint(self, tensor: Tensor) -> Restored | None:
        meta, tracer = self._meta, self._flow.tracer
        restore, port = tracer.source_node(tensor), tracer.source(tensor)[1]
        if restore is None or restore.op not in groups.RESTORES or len(restore.inputs) < 2:
            return None
        prefix = parse_tensor(meta.head.saver_def.filename_tensor_name)
        if self._has_saver and tracer.source(restore.inputs[0]) != tracer.source(prefix):
            return None
        lists = [constant_strings(meta, tracer.source_node(t)) for t in restore.inputs[1:3]]
        if any(port >= len(texts) for texts in lists):
            return None
        return Restored(*(texts[port] for texts in lists))

    def _variable(self, node: Node, restored: Restored) -> Values:
        values, (dtype, shape) = self._read(restored), variable_type(self._meta, node)
        if values.dtype != dtype or not compatible(shape, values.shape):
            raise Refused(
                f'"{node.name}" is {tensor_type(dtype, shape)} in the graph, and '
                f"{tensor_type(values.dtype, values.shape)} in the checkpoint. "
                "Use the checkpoint that belongs to this graph."
            )
        return values

    def _read(self, restored: Restored) -> Values:
        assert self._checkpoint is not None
        checkpoint, entry = self._checkpoint, self._checkpoint.entries[restored.key]
        if checkpoint.checksum_fails(entry):
            raise Unreadable(
                f'The checkpoint {checkpoint.files.prefix} is damaged: "{entry.key}" does not '
                "match its checksum. Copy or save it again."
            )
        return (
            _part(checkpoint, entry, restored.part) if restored.part else checkpoint.values(entry)
        )

    def _add_table(self, found: Stored, table: Node, users: list[Node]) -> None:
        filler = users[0] if len(users) == 1 and users[0].op in groups.TABLE_IMPORTS else None
        if filler is None or filler.name in self._flow.branch_of or len(filler.inputs) != 3:
            found.computed.append(table.name)
            return
        dtypes = (self._meta.graph.attr(table, name) for name in ("key_dtype", "value_dtype"))
        keys, values = map(self._column, filler.inputs[1:], dtypes)
        if keys is None or values is None or keys.shape[:1] != values.shape[:1]:
            found.computed.append(table.name)
            return
        found.state.tables[table.name] = keys, values
        if filler.function is None and not self._from_checkpoint(filler.inputs[1]):
            found.table_fillers.append(filler.name)

    def _column(self, tensor: Tensor, dtype: str) -> Array | None:
        source, checkpoint = self._flow.tracer.source_node(tensor), self._checkpoint
        if source and source.op == "Cast" and source.inputs and dtype == "int64":
            narrow = self._column(source.inputs[0], "int32")
            return None if narrow is None else narrow.astype(numpy_dtype(dtype))
        values = None
        if (constant := constant_tensor(source)) is not None:
            values = constant_values(constant, self._meta.model.source)
        elif (restored := self._from_checkpoint(tensor)) and checkpoint:
            values = self._read(restored) if restored.key in checkpoint.entries else None
        is_plain = values and values.dtype == dtype and values.explicit == values.size
        return values.whole() if values and is_plain else None


def _part(checkpoint: Checkpoint, entry: Entry, text: str) -> Values:
    """The checkpoint may have been written with other partitions, or with none."""
    sizes, ranges = slice_ranges(text.encode()) or ((), ())
    if sizes != entry.shape or any(r.stop > size for r, size in zip(ranges, sizes, strict=True)):
        stored = tensor_type(entry.dtype, entry.shape)
        raise Refused(f'The graph asks for the part "{text}" of "{entry.key}", which is {stored}.')
    corner, shape = tuple(r.start for r in ranges), tuple(map(len, ranges))
    for piece, values in zip(entry.pieces, checkpoint.slices(entry), strict=True):
        if (piece.corner, piece.shape) == (corner, shape):
            return values
    part = checkpoint.values(entry).whole()[tuple(slice(r.start, r.stop) for r in ranges)]
    return array_values(part, entry.dtype or "")
