"""The class of a module in a JAX export, from its default name or from the stacks of its ops."""

from __future__ import annotations

import re
from collections import Counter

from tb_modelview.formats.stablehlo.program import Frame
from tb_modelview.model import op_groups as groups
from tb_modelview.model.graph import Graph
from tb_modelview.model.programs.stacks import module_class
from tb_modelview.model.refs import qualified, scope_of
from tb_modelview.transforms.extract import Flow

# Flax builds these from other modules, but to their user each is one.
FLAX_COMPOSITES = groups.ops("""
    MultiHeadDotProductAttention SelfAttention LSTMCell OptimizedLSTMCell GRUCell SimpleCell MGUCell
    ConvLSTMCell
""")
_DEFAULT_NAME = re.compile(r"([A-Z][A-Za-z\d]*)_\d+")
_LIBRARY = re.compile(r"(^|[/\\])(flax|keras|haiku|equinox)[/\\]")
_OF_KERAS = re.compile(r"(^|[/\\])keras[/\\]")
# Many of Keras's classes leave their `call` to one of these.
_ABSTRACT = re.compile(r"Base\w+|Merge|RNN|Functional|Layer|Operation|\w+Cell")
_FUNCTION_SCOPES = re.compile(r"([^/]*\(\)/)+$")


def kind_by_default_name(label: str) -> str | None:
    """Flax names a module after its class, unless the author names it."""
    found = _DEFAULT_NAME.fullmatch(label)
    return found[1] if found else None


def library_classes(graph: Graph, flow: Flow) -> dict[str, str]:
    """By scope, the class of a library that made most of the ops that are directly in it."""
    nodes = [(n.name, n.proto.name, n.function) for n in flow.body.listed]
    calls = [(c.name, c.stored_name, c.function) for c in flow.body.inlined_calls]
    votes: dict[str, Counter[str | None]] = {}
    for name, stored, function in (*nodes, *calls):
        frames = graph.programs.frames.get(qualified(stored, function))
        # One without a scope of its own may be in a function that many modules call.
        if frames and _FUNCTION_SCOPES.sub("", scope_of(stored)):
            frame = next((frame for frame in reversed(frames) if _is_a_layer(frame)), frames[0])
            kind = module_class(frame) if _LIBRARY.search(frame.file) else None
            is_abstract = _OF_KERAS.search(frame.file) and _ABSTRACT.fullmatch(kind or "")
            scope = _FUNCTION_SCOPES.sub("", scope_of(name))
            votes.setdefault(scope, Counter())[None if is_abstract else kind] += 1
    return {scope: kind for scope, found in votes.items() if (kind := found.most_common(1)[0][0])}


def _is_a_layer(frame: Frame) -> bool:
    """Keras calls a quantizer as it calls a layer."""
    return module_class(frame) is not None and "quantizers" not in frame.file
