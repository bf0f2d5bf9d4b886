"""Telling layers by scopes and weights, where no metadata names them."""

from __future__ import annotations

import re
from itertools import islice

from tb_modelview.analysis.layers.authored import authored_layers
from tb_modelview.analysis.layers.families import family_of
from tb_modelview.analysis.layers.jax_kinds import (
    FLAX_COMPOSITES,
    kind_by_default_name,
    library_classes,
)
from tb_modelview.analysis.layers.kinds import (
    COMPOSITES,
    kind_by_name,
    kind_by_only_op,
    kind_by_parts,
)
from tb_modelview.analysis.layers.members import Members
from tb_modelview.analysis.layers.scopes import Scope, function_name, unnumbered
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph

# The scopes that one call of a TensorFlow function opens.
_CALLS = re.compile(
    r"""
    batchnorm | moments | einsum | Tensordot | Gelu | TensorArray\w+ | embedding_lookup\w*
    | Assert | assert_\w+ | Reshape | strided_slice | Repeat | l2_normalize | clip_by_value
    | boolean_mask | SequenceMask | reduce_variance | reduce_std | ReduceLogSumExp | Ragged\w+
    | (stateless_)?(random_normal | random_uniform | truncated_normal) | rgb_to_grayscale
""",
    re.VERBOSE,
)
# Keras gives its layers some of these names too, but only a call ends in a node of its own name.
_CALLS_WITH_NAMESAKE = re.compile(
    r"""
    [cC]onv[123][dD](_transpose)? | convolution | separable_conv2d | depthwise | zeros | ones
""",
    re.VERBOSE,
)
_KERAS_CHILDREN = {"keras_api", "_all_variables"}
_BRANCHES = groups.BRANCHING.keys() | {"LoopCond", "Switch", "Enter"}
_MOST_WEIGHTS_IN_A_CELL = 8
_ENOUGH_TO_TELL = 6
_MOST_PRODUCTS = 3  # one more than any single layer has


class Reading:
    def __init__(self, meta: MetaGraph, members: Members, root: Scope) -> None:
        self._meta = meta
        self._members = members
        self._root = root

    @once
    def is_keras(self) -> bool:
        """Then each scope is a layer, and none needs to be split or joined."""
        if authored_layers(self._meta):
            return True
        return any(
            child.local_name in _KERAS_CHILDREN
            for saved in self._meta.object_graph.nodes[:50]
            for child in saved.children
        )

    @once
    def _classes(self) -> dict[str, str]:
        """Of the modules of a JAX export, by scope."""
        return library_classes(self._meta.graph, self._members.flow)

    def _module_class(self, scope: Scope) -> str | None:
        if not self._meta.graph.programs:
            return None
        return self._classes.get(scope.path) or kind_by_default_name(scope.label)

    def is_one_call(self, scope: Scope) -> bool:
        if function_name(scope.label):
            modules = [c for c in scope.children.values() if not self.is_one_call(c)]
            has_layers = any(self._has_weights(module.nodes) for module in modules)
            return not has_layers and len(self._products(scope.nodes)) < 2
        name, namesake = unnumbered(scope.label), scope.namesake
        has_default_name = name in ("while", "cond", "case")
        has_bodies = namesake is not None and namesake.op in groups.BRANCHING
        if has_bodies and self._scans_modules(scope):
            return False
        if has_bodies or (has_default_name and any(n.op in _BRANCHES for n in scope.direct)):
            return len(self._members.weights_of(scope.nodes)) <= _MOST_WEIGHTS_IN_A_CELL
        if namesake is None:
            return bool(_CALLS.fullmatch(name))
        is_known = _CALLS.fullmatch(name) or _CALLS_WITH_NAMESAKE.fullmatch(name)
        return bool(is_known) or name == namesake.op or self.is_keras

    def _scans_modules(self, scope: Scope) -> bool:
        """Flax runs equal blocks as one loop over their stacked weights."""
        if self.is_keras or not self._meta.graph.programs:
            return False
        inner = (part for body in scope.children.values() for part in body.children.values())
        return any(not function_name(p.label) and self._has_weights(p.nodes) for p in inner)

    def holds_layers(self, scope: Scope) -> bool:
        inner = [child for child in scope.children.values() if not self.is_one_call(child)]
        parts = [child for child in inner if self._has_weights(child.nodes)]
        if self._composite(scope, parts):
            return False
        if not parts and not self._has_weights(scope.nodes):
            is_divided = bool(inner) and sum(len(c.nodes) for c in inner) == len(scope.nodes)
            return is_divided and (not self.is_keras or self._is_keras_model(scope, inner))
        if self.is_keras:
            return bool(parts)
        products = self._products(scope.nodes)
        if not parts:
            is_separable = [node.op for node in products] == ["DepthwiseConv2dNative", "Conv2D"]
            has_loop = any(node.op in _BRANCHES for node in scope.nodes)
            return len(products) > 1 and not is_separable and not has_loop
        # A convolution and the normalization in its scope are one layer, as in TF-Slim.
        return len(products) != 1 or any(self._products(part.nodes) for part in parts)

    def _is_keras_model(self, scope: Scope, inner: list[Scope]) -> bool:
        """Of one without weights. A layer that only calls `tf.image.resize` has a scope too."""
        if kind := kind_by_name(self.label(scope), scope.nodes):
            return kind in ("Functional", "Sequential")
        has_layer = any(kind_by_name(self.label(child), child.nodes) for child in inner)
        return has_layer or len({unnumbered(child.label) for child in inner}) > 1

    def kind(self, scope: Scope, label: str) -> str | None:
        parts = [child for child in scope.children.values() if self._has_weights(child.nodes)]
        if stated := self._module_class(scope):
            return stated
        if not self.is_keras:
            return self._composite(scope, parts)
        by_name = kind_by_name(label, scope.nodes)
        return (
            by_name or self._composite(scope, parts) or kind_by_only_op(self._members, scope.nodes)
        )

    def _composite(self, scope: Scope, parts: list[Scope]) -> str | None:
        if (stated := self._module_class(scope)) in COMPOSITES or stated in FLAX_COMPOSITES:
            return stated
        by_name = kind_by_name(self.label(scope), scope.nodes) if self.is_keras else None
        return by_name if by_name in COMPOSITES else kind_by_parts([part.label for part in parts])

    def label(self, scope: Scope) -> str:
        """The author's name. A scope that is opened again gets a number, but its weights do not."""
        plain = unnumbered(scope.label)
        if self._meta.graph.programs:  # JAX opens a scope under the same name each time
            return scope.label
        if plain == scope.label or self._is_numbered:
            return plain
        owners = self._owner_names(scope)
        return plain if plain in owners and scope.label not in owners else scope.label

    def _owner_names(self, scope: Scope) -> set[str]:
        """What is in the name of each of its variables."""
        variables = [w for w in self._members.weights_of(scope.nodes) if w.op in groups.VARIABLES]
        parts = [set(variable.name.split("/")[:-1]) for variable in variables]
        return set.intersection(*parts) if parts else set()

    @once
    def _is_numbered(self) -> bool:
        """Many releases of Keras 3 open each scope twice, so that `dense` works in `dense_1/`."""
        models = [s for s in self._root.children.values() if self._has_weights(s.nodes)]
        layers = [s for m in models for s in m.children.values() if not self.is_one_call(s)]
        scopes = [*models, *layers]
        if not layers or any(unnumbered(scope.label) == scope.label for scope in scopes):
            return False
        for layer in layers:
            owners = self._owner_names(layer)
            if layer.label in owners or unnumbered(layer.label) in owners:
                return layer.label not in owners
        twice = [re.search(r"_\d+_\d+$", scope.label) for scope in scopes]
        is_regular = all(s.label.endswith("_1") or t for s, t in zip(scopes, twice, strict=True))
        return is_regular and (any(twice) or len(layers) >= _ENOUGH_TO_TELL)

    def _has_weights(self, nodes: list[Node]) -> bool:
        return any(map(self._members.weights, nodes))

    def _products(self, nodes: list[Node]) -> list[Node]:
        """The first convolutions and matrix products that apply a weight, even a reshaped one."""
        members = self._members
        found = (
            node
            for node in nodes
            if family_of(node.op) == "layer"
            and (members.weights(node) or any(n in members.preparing for n, _ in node.inputs[1:2]))
        )
        return list(islice(found, _MOST_PRODUCTS))
