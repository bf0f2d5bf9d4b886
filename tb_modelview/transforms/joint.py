"""Many signatures as one flow, so that what they share is inlined and looked at once.

- Placeholders that serve one signature each become one if their key and type are the same.
- Calls of one function on the same inputs become one, unless the function has an effect.
- Signatures that cut the graph in different places, or disagree on an input, do not share a flow.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from tb_modelview.memo import once
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import own_shapes
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.shortcuts import Shortcuts
from tb_modelview.model.signatures import Signature, TensorSpec, dense_parts
from tb_modelview.transforms.extract import Flow, cut
from tb_modelview.transforms.inline import inline


@dataclass(frozen=True, kw_only=True)
class Ends:
    """One signature's part in a joint flow: for each of its keys, a key of the flow's outputs."""

    inputs: dict[str, str]
    outputs: dict[str, str]

    def flow_keys(self) -> list[str]:
        return [*self.inputs.values(), *self.outputs.values()]


@dataclass(eq=False, kw_only=True)
class Joint:
    """With the bodies of If and While laid out. Each input is among the outputs too, which
    records who feeds it under which key."""

    signatures: Sequence[Signature]
    flow: Flow
    specs: dict[str, TensorSpec]  # of the flow's inputs
    ends: dict[str, Ends]  # by signature
    _inside: dict[str, list[str]] = field(default_factory=dict)  # what each If or While runs

    def input_tensor(self, signature: str, key: str) -> Tensor:
        return self.flow.outputs[self.ends[signature].inputs[key]]

    def _roots(self, signature: str) -> list[str]:
        names = (self.flow.outputs[key][0] for key in self.ends[signature].flow_keys())
        return [name for name in names if name in self.flow.body.nodes]

    def _needed_by(self, name: str) -> list[str]:
        nodes = self.flow.body.nodes
        names = (*nodes[name].predecessors(), *self._inside.get(name, ()))
        return [other for other in names if other in nodes]

    def finder(self, is_wanted: Callable[[Node], bool]) -> Callable[[str], list[Node]]:
        """Gives the wanted nodes that a signature needs, in the flow's order."""
        body = self.flow.body
        wanted = {name for name, node in body.nodes.items() if is_wanted(node)}
        if len(self.ends) == 1 or not wanted:
            return lambda _: body.in_order(wanted)
        shortcuts = Shortcuts(self._needed_by, lambda name: [name] if name in wanted else [])
        return lambda key: body.in_order(set(shortcuts.wanted_from(self._roots(key))))

    def labels_needed(self, labels: dict[str, str]) -> dict[str, set[str]]:
        """For each signature, the labels of the nodes that it needs. For few distinct labels."""
        bits = {label: 1 << place for place, label in enumerate(set(labels.values()))}
        if len(self.ends) == 1:
            return {key: set(bits) for key in self.ends}
        masks = {name: bits[label] for name, label in labels.items()}
        pending = [node.name for node in self.flow.body.ordered]
        waiting = set(pending)
        for name in pending:  # it grows only where an edge leads backwards
            waiting.discard(name)
            if name not in masks:
                continue
            for user in self._users.get(name, ()):
                if masks[name] & ~masks.get(user, 0):
                    masks[user] = masks.get(user, 0) | masks[name]
                    if user not in waiting:
                        pending.append(user)
                        waiting.add(user)
        found = {}
        for key in self.ends:
            reached = {masks.get(name, 0) for name in self._roots(key)}
            found[key] = {label for label, bit in bits.items() if any(bit & m for m in reached)}
        return found

    @once
    def _users(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for name in self.flow.body.nodes:
            for needed in self._needed_by(name):
                users.setdefault(needed, []).append(name)
        return users


def _fed(signature: Signature) -> list[tuple[str, Tensor, TensorSpec]]:
    parts = dense_parts(signature.inputs).items()
    return [(key, parse_tensor(spec.name or ""), spec) for key, spec in parts]


def compatible_groups(graph: Graph, signatures: Sequence[Signature]) -> list[list[Signature]]:
    types: dict[Tensor, set[Hashable]] = {}
    for _, tensor, spec in (item for signature in signatures for item in _fed(signature)):
        types.setdefault(tensor, set()).add((spec.dtype, spec.shape))
    groups: dict[Hashable, list[Signature]] = {}
    for signature in signatures:
        fed = _fed(signature)
        disputed = frozenset((t, s.dtype, s.shape) for _, t, s in fed if len(types[t]) > 1)
        cuts = graph.main.cutting(tensor for _, tensor, _ in fed)
        groups.setdefault((cuts, disputed), []).append(signature)
    return list(groups.values())


def joint(graph: Graph, signatures: Sequence[Signature]) -> Joint:
    """Of signatures that `compatible_groups` puts together."""
    inputs: dict[Tensor, tuple[str, TensorSpec]] = {}
    outputs: dict[str, TensorSpec] = {}
    ends, twins = {}, _twin_placeholders(graph, signatures)
    for signature in signatures:
        own = Ends(inputs={}, outputs={})
        for key, tensor, spec in _fed(signature):
            own.inputs[key] = repr((signature.key, "input", key))
            outputs[own.inputs[key]] = spec
            if tensor not in twins:
                inputs.setdefault(tensor, (own.inputs[key], spec))
        for key, spec in dense_parts(signature.outputs).items():
            own.outputs[key] = repr((signature.key, "output", key))
            outputs[own.outputs[key]] = spec
        ends[signature.key] = own
    specs = dict(inputs.values())
    flow = _merged(
        cut(graph, graph.main, Signature(key="", method_name=None, inputs=specs, outputs=outputs)),
        twins,
    )
    if graph.functions:
        flow = flow.inlined(graph, share_calls=len(signatures) > 1).pruned()
    opened = inline(graph, flow.body, open_branches=True)
    return Joint(
        signatures=signatures,
        flow=flow.replaced_by(opened),
        specs=specs,
        ends=ends,
        _inside=opened.inside(),
    )


def _twin_placeholders(graph: Graph, signatures: Sequence[Signature]) -> dict[Tensor, Tensor]:
    """Each placeholder that an earlier one can stand for, with that one."""
    fed = [item for signature in signatures for item in _fed(signature)]
    uses = Counter(tensor for _, tensor, _ in fed)
    firsts: dict[Hashable, Tensor] = {}
    twins = {}
    for key, tensor, spec in fed:
        node = graph.main.nodes.get(tensor[0])
        if node and uses[tensor] == 1 and not graph.main.cutting([tensor]):
            stated = (graph.attr(node, "dtype"), *own_shapes(graph, node))
            first = firsts.setdefault((key, spec.dtype, spec.shape, stated), tensor)
            if first != tensor:
                twins[tensor] = first
    return twins


def _merged(flow: Flow, twins: dict[Tensor, Tensor]) -> Flow:
    if not twins:
        return flow
    nodes = (
        node.rewired([twins.get(tensor, tensor) for tensor in node.inputs], node.controls)
        for node in flow.body.listed
    )
    outputs = {key: twins.get(tensor, tensor) for key, tensor in flow.outputs.items()}
    return replace(flow, body=flow.body.with_nodes(nodes), outputs=outputs).pruned()
