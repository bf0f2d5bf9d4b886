"""Renaming and removing signatures and their keys, in place, for both of TensorFlow's loaders.

The Session loader reads the SignatureDefs. `tf.saved_model.load` ignores them: it finds
signatures in the object graph, and pairs output keys, sorted, with the function's results.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tb_modelview.errors import Refused, unknown
from tb_modelview.formats import schema
from tb_modelview.formats.schema import AnyMessage
from tb_modelview.formats.traversal import copied
from tb_modelview.model.objects import signature_holder
from tb_modelview.model.signatures import INTERNAL_PREFIX

if TYPE_CHECKING:
    from google.protobuf.internal.containers import MessageMap

    _Fields = MessageMap[str, schema.StructuredValue]


def _public_keys(meta: schema.MetaGraphDef) -> list[str]:
    return [key for key in meta.signature_def if not key.startswith(INTERNAL_PREFIX)]


def _require(what: str, names: Sequence[str] | Mapping[str, str], valid: Sequence[str]) -> None:
    for name in names:
        if name not in valid:
            raise unknown(what, name, "the model", set(valid))


def _rename_keys(mapping: MessageMap[str, AnyMessage], renames: Mapping[str, str]) -> None:
    values = {key: copied(mapping[key]) for key in mapping}
    new_keys = [renames.get(key, key) for key in values]
    for key, count in Counter(new_keys).items():
        if count > 1 or not key:
            raise Refused(f'Cannot rename to "{key}": the name is {"taken" if key else "empty"}.')
    mapping.clear()
    for key, value in zip(new_keys, values.values(), strict=True):
        mapping[key].CopyFrom(value)


def edit_signatures(
    metas: Sequence[schema.MetaGraphDef],
    keep: Sequence[str],
    signatures: Mapping[str, str],
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
) -> None:
    """Names are those before any renaming. A key changes in every signature that has it."""
    defined = [(key, meta.signature_def[key]) for meta in metas for key in _public_keys(meta)]
    _require("signature", [*keep, *signatures], [key for key, _ in defined])
    kept = [signature for key, signature in defined if not keep or key in keep]
    _require("input", inputs, [name for signature in kept for name in signature.inputs])
    _require("output", outputs, [name for signature in kept for name in signature.outputs])
    if any(name.startswith(INTERNAL_PREFIX) for name in signatures.values()):
        raise Refused(f"Keys that start with {INTERNAL_PREFIX} are reserved.")
    for meta in metas:
        children = signature_holder(meta.object_graph_def).children
        for key in _public_keys(meta):
            if keep and key not in keep:
                del meta.signature_def[key]
                continue
            _rename_keys(meta.signature_def[key].inputs, inputs)
            _rename_keys(meta.signature_def[key].defaults, inputs)
            _rename_keys(meta.signature_def[key].outputs, outputs)
        for index in reversed(range(len(children))):
            if children[index].local_name not in meta.signature_def:
                del children[index]
        functions = {f.signature.name: f for f in meta.graph_def.library.function}
        if inputs or outputs:
            for node_id in {child.node_id for child in children}:
                bare = meta.object_graph_def.nodes[node_id].bare_concrete_function
                _edit_function(meta, functions, bare, inputs, outputs)
        for child in children:
            child.local_name = signatures.get(child.local_name, child.local_name)
        _rename_keys(meta.signature_def, signatures)


def _edit_function(
    meta: schema.MetaGraphDef,
    functions: dict[str, schema.FunctionDef],
    bare: schema.SavedBareConcreteFunction,
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
) -> None:
    """Works on a copy of the function, which the main graph and other signatures may share."""
    library, concretes = meta.graph_def.library.function, meta.object_graph_def.concrete_functions
    old = bare.concrete_function_name
    if old not in functions or old not in concretes:
        raise Refused(f'The object graph names the function "{old}", which the model lacks.')
    # The loader takes the number at the end of a name for an id, and the rest for the name.
    new = next(name for n in itertools.count(1) if (name := f"{old}_{n}") not in functions)
    library.append(functions[old])
    function, concrete = library[-1], copied(concretes[old])
    function.signature.name = bare.concrete_function_name = new
    functions[new] = function
    fields = concrete.output_signature.dict_value.fields
    _reorder(function.signature.output_arg, _new_order(fields, outputs))
    _rename_specs(fields, outputs)
    keywords = concrete.canonicalized_input_signature.tuple_value.values[1].dict_value.fields
    if inputs.keys() & set(bare.argument_keywords):
        _edit_arguments(function, bare, keywords, inputs)
    concretes[new].CopyFrom(concrete)


def _width(value: schema.StructuredValue) -> int:
    """How many plain tensors a value is made of."""
    return max(value.type_spec_value.num_flat_components, 1)


def _new_order(fields: _Fields, renames: Mapping[str, str]) -> list[int]:
    """The old positions of the flattened tensors, in the order of the new keys."""
    positions, count = {}, 0
    for key in sorted(fields):
        width = _width(fields[key])
        positions[key] = range(count, count + width)
        count += width
    reordered = sorted(fields, key=lambda key: renames.get(key, key))
    return [position for key in reordered for position in positions[key]]


def _reorder(items: Sequence[AnyMessage], order: list[int]) -> None:
    old = [copied(item) for item in items]
    if len(order) > len(old):
        return
    for position, source in enumerate(order):
        items[position].CopyFrom(old[source])


def _rename_specs(fields: _Fields, renames: Mapping[str, str]) -> None:
    for key in renames.keys() & set(fields):
        if fields[key].HasField("tensor_spec_value"):
            fields[key].tensor_spec_value.name = renames[key]
    _rename_keys(fields, renames)


def _edit_arguments(
    function: schema.FunctionDef,
    bare: schema.SavedBareConcreteFunction,
    keywords: _Fields,
    renames: Mapping[str, str],
) -> None:
    old_names = list(bare.argument_keywords)
    for name in (renames[key] for key in old_names if key in renames):
        if not name.isidentifier():
            raise Refused(
                f'"{name}" cannot name an input of a TF2 model: it must be a Python name.'
            )
    order = list(range(len(old_names)))
    if sorted(keywords) == old_names:
        order = _new_order(keywords, renames)
    attributes = {index: copied(function.arg_attr[index]) for index in function.arg_attr}
    _reorder(function.signature.input_arg, order)
    if "_input_shapes" in function.attr:
        _reorder(function.attr["_input_shapes"].list.shape, order)
    bare.argument_keywords[:] = [renames.get(old_names[i], old_names[i]) for i in order]
    for position, source in enumerate(order):
        function.arg_attr[position].Clear()
        if source in attributes:
            function.arg_attr[position].CopyFrom(attributes[source])
        keyword = bare.argument_keywords[position]
        function.arg_attr[position].attr["_user_specified_name"].s = keyword.encode()
    _rename_specs(keywords, renames)
    for pair in bare.function_spec.fullargspec.named_tuple_value.values:
        if pair.key in ("args", "kwonlyargs"):
            for value in pair.value.list_value.values:
                value.string_value = renames.get(value.string_value, value.string_value)
        elif pair.key == "kwonlydefaults" and pair.value.HasField("dict_value"):
            _rename_keys(pair.value.dict_value.fields, renames)
