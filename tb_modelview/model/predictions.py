"""What a training graph predicts, as against what it computes in order to learn.

    x -> MatMul -> BiasAdd -> Softmax -> Log -> Mul(labels) -> Mean -> gradients -> optimizer

A *layer* joins data with a trained variable, and a *head* is a layer with none after it. A *label*
is data that reaches no layer. A head's predictions are the unused ends after it that need no
label. If the loss uses all there is, as here, it is the last tensor before the loss begins.
"""

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.model.tracing import Tracer
from tb_modelview.model.training import Gradients, is_update

_SUMS = groups.ops("Add AddV2 AddN Sub")
_REDUCTIONS = groups.ops("Sum Mean L2Loss")
_CROSS_ENTROPIES = groups.ops("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
_LOGARITHMS = groups.ops("Log LogSoftmax")
_AROUND_A_LOGARITHM = _SUMS | groups.ops("Maximum Minimum ClipByValue RealDiv Cast Reshape")
_STARTS_OF_A_LOSS = _REDUCTIONS | _LOGARITHMS | groups.ops("Sub SquaredDifference Square Abs")
_PROBABILITIES = groups.ops("Softmax Sigmoid")
_MOST_HEADS = 64


def predictions(graph: Graph, gradients: Gradients, ends: list[Node]) -> list[Node]:
    """`ends` are the nodes that nothing uses. Empty if there is no telling."""
    return _Training(graph, gradients).predictions(ends)


class _Training:
    def __init__(self, graph: Graph, gradients: Gradients) -> None:
        self._body = body = graph.main
        self._framed = framed_nodes(body)
        # The gradient gives a forward loop an empty list to fill.
        lists = (name for name in gradients.nodes if body.nodes[name].op == "EmptyTensorList")
        backward = body.computed_from(gradients.nodes - body.upstream(lists))
        tracer = Tracer(body)
        updates = [node for node in body.in_order(backward) if is_update(node.op) and node.inputs]
        self._aside = backward | body.downstream(node.name for node in updates)
        learned = body.computed_from(tracer.source(node.inputs[0])[0] for node in updates)
        sources = _data_sources(graph)
        self._data = self._using(sources)
        self._forward = (learned & self._data) - self._aside
        self._layers = self._layers_among(learned - self._data)
        before = body.upstream(self._layers)
        features = {tensor for name in before for tensor in body.nodes[name].inputs}
        self._labelled = self._using(sources - features)
        self._losses = self._last_of(gradients.of - self._aside)

    def _using(self, tensors: set[Tensor]) -> set[str]:
        users = (n for n in self._body.listed if not tensors.isdisjoint(n.inputs))
        return self._body.computed_from(n.name for n in users if n.op not in groups.MEASURING)

    def _layers_among(self, weights: set[str]) -> set[str]:
        body = self._body
        totals = body.computed_from(n for n in weights if body.nodes[n].op in _REDUCTIONS)
        penalties = weights & totals  # what is added to a loss
        return {
            node.name
            for node in body.in_order(self._forward)
            for name, _ in node.inputs
            if name in weights and not (name in penalties and node.op in _SUMS)
        }

    def _last_of(self, names: set[str]) -> set[str]:
        """Those that lead to no other. In a TF1 loop all lead to each other, which is let pass."""
        body, looped, plain = self._body, names & self._framed, names - self._framed
        followed = body.upstream(given for name in names for given, _ in body.nodes[name].inputs)
        return (plain - followed) | (looped - body.upstream((followed | plain) - self._framed))

    def predictions(self, ends: list[Node]) -> list[Node]:
        body = self._body
        heads = self._last_of(self._layers)
        scoring = {
            n.name for n in body.listed if n.op in _CROSS_ENTROPIES or n.op in groups.UPDATES
        }
        unwanted = self._labelled | body.computed_from(self._losses | scoring)
        after_heads = body.computed_from(heads)
        found = [
            node
            for node in ends
            if node.name in self._forward
            and node.name not in unwanted
            and (node.name in after_heads or node.op == "Identity")
            and node.op not in groups.EXITS
        ]
        covered, before_losses = body.upstream(n.name for n in found), body.upstream(self._losses)
        lacking = body.in_order((heads & before_losses) - covered)
        if len(lacking) > _MOST_HEADS:
            return []
        found += [self._before_the_loss(head, before_losses, unwanted) for head in lacking]
        return body.in_order({node.name for node in found if node.name not in self._framed})

    def _before_the_loss(self, head: Node, before_losses: set[str], unwanted: set[str]) -> Node:
        between = self._body.computed_from([head.name]) & before_losses
        gates = [node for node in self._gates(head, between) if node.name not in unwanted] or [head]
        if self._labelled.isdisjoint(between):
            nodes = self._body.nodes
            logged = self._body.computed_from(n for n in between if nodes[n].op in ("Log", "Log1p"))
            starts = (
                at
                for at, node in enumerate(gates)
                if at and (node.op in _STARTS_OF_A_LOSS or node.name in logged)
            )
            last = gates[next(starts, len(gates)) - 1]
        else:
            last = self._before_the_labels(gates)
        users = (n for n in self._body.consumers.get(last.name, ()) if n.name in self._forward)
        return next((node for node in users if node.op in _PROBABILITIES), last)

    def _gates(self, head: Node, between: set[str]) -> list[Node]:
        """The nodes that every way from the head to the loss goes through, in order."""
        gates, consumers = [], self._body.consumers
        left = set(between)
        reached = {head.name} | (between & self._framed if head.name in self._framed else set())
        for node in self._body.ordered:
            if node.name not in between:
                continue
            left.discard(node.name)
            reached.discard(node.name)
            if not reached and node.name not in self._framed:
                gates.append(node)
            reached.update(user.name for user in consumers.get(node.name, ()) if user.name in left)
        return gates

    def _before_the_labels(self, gates: list[Node]) -> Node:
        """A cross-entropy prepares its operand: it reshapes it, or clips it and takes the log."""
        has_logarithm = False
        while len(gates) > 1:
            last = gates[-1]
            users = {user.op for user in self._body.consumers.get(last.name, ())}
            has_logarithm |= last.op in _LOGARITHMS
            is_preparing = (
                last.op in _LOGARITHMS
                or last.op == "Neg"
                or (has_logarithm and last.op in _AROUND_A_LOGARITHM)
                or (last.op == "Reshape" and not users.isdisjoint(_CROSS_ENTROPIES))
            )
            if not is_preparing:
                break
            gates.pop()
        return gates[-1]


def _data_sources(graph: Graph) -> set[Tensor]:
    """A scalar, such as a temperature, is a setting."""
    body = graph.main

    def is_data(node: Node | None) -> bool:
        if node and node.op in ("Placeholder", "PlaceholderV2"):
            return graph.attr(node, "shape") != () or graph.proto.versions.producer < 22
        return node is not None and node.op in groups.DRAWS

    return {t for node in body.listed for t in node.inputs if is_data(body.nodes.get(t[0]))}
