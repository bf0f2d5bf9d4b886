"""The object graph of a TF2 SavedModel: paths to its objects, and its concrete functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name, shape_of
from tb_modelview.model.signatures import Signature, describe_type_spec
from tb_modelview.phrases import listed, shape_text, tensor_type

_MOST_ITEMS = 40


@dataclass(frozen=True, kw_only=True)
class ConcreteFunction:
    path: str  # how Python reaches it on the loaded model
    function: str
    arguments: str
    returns: str


def object_paths(objects: Sequence[schema.SavedObject]) -> dict[int, str]:
    """The shortest path to each object that the root reaches, parts joined by slashes."""
    paths = {0: ""} if objects else {}
    queue = list(paths)
    for parent in queue:
        for child in objects[parent].children:
            if child.node_id not in paths and 0 <= child.node_id < len(objects):
                paths[child.node_id] = f"{paths[parent]}/{child.local_name}".lstrip("/")[-1000:]
                queue.append(child.node_id)
    return paths


def concrete_functions(graph: schema.SavedObjectGraph) -> list[ConcreteFunction]:
    found = []
    for node_id, path in object_paths(graph.nodes).items():
        saved = graph.nodes[node_id]
        bare = saved.bare_concrete_function.concrete_function_name
        for name in [bare] if bare else saved.function.concrete_functions:
            if (concrete := graph.concrete_functions.get(name)) is not None:
                arguments = _arguments(concrete.canonicalized_input_signature, saved)
                returns = _structure(concrete.output_signature)
                found.append(
                    ConcreteFunction(
                        path=path.replace("/", "."),
                        function=name,
                        arguments=arguments,
                        returns=returns,
                    )
                )
    return found


def signature_holder(graph: schema.SavedObjectGraph) -> schema.SavedObject:
    """The object whose children are the signatures; an empty one if there is none."""
    for child in graph.nodes[0].children if graph.nodes else ():
        if child.local_name == "signatures" and 0 <= child.node_id < len(graph.nodes):
            return graph.nodes[child.node_id]
    return schema.SavedObject()


def is_in_python(graph: schema.SavedObjectGraph, signature: Signature) -> bool:
    """Python's loader has its own list of signatures and their inputs, which an edit may miss."""
    for child in signature_holder(graph).children:
        if child.local_name == signature.key and 0 <= child.node_id < len(graph.nodes):
            keywords = graph.nodes[child.node_id].bare_concrete_function.argument_keywords
            return set(keywords) == set(signature.inputs)
    return False


def has_keras_2_slots(graph: schema.SavedObjectGraph) -> bool:
    """Python's loader has Keras 2's own optimizer make them."""
    return any(n.slot_variables and n.user_object.identifier == "optimizer" for n in graph.nodes)


def nested_values(values: Iterable[schema.StructuredValue]) -> Iterator[schema.StructuredValue]:
    """These, and all that is in them."""
    pending = list(values)
    for value in pending:
        yield value
        kind = value.WhichOneof("kind")
        if kind in ("list_value", "tuple_value"):
            pending += getattr(value, kind).values
        elif kind == "dict_value":
            pending += value.dict_value.fields.values()
        elif kind == "named_tuple_value":
            pending += [pair.value for pair in value.named_tuple_value.values]
        elif kind == "type_spec_value":
            pending.append(value.type_spec_value.type_state)


def type_specs(values: Iterable[schema.StructuredValue]) -> Iterator[schema.TypeSpecProto]:
    """At any depth."""
    return (v.type_spec_value for v in nested_values(values) if v.HasField("type_spec_value"))


def foreign_types(graph: schema.SavedObjectGraph) -> list[str]:
    """The type specs that another package than TensorFlow has to register."""
    functions = graph.concrete_functions.values()
    ends = (v for f in functions for v in (f.canonicalized_input_signature, f.output_signature))
    registered = (s for s in type_specs(ends) if s.type_spec_class == s.REGISTERED_TYPE_SPEC)
    names = {spec.type_spec_class_name for spec in registered}
    return sorted(name for name in names if not name.startswith("tf."))


def _arguments(signature: schema.StructuredValue, saved: schema.SavedObject) -> str:
    parts = signature.tuple_value.values
    if len(parts) != 2:
        return _structure(signature)
    spec = saved.function.function_spec
    declared = [p.value for p in spec.fullargspec.named_tuple_value.values if p.key == "args"]
    names = [name.string_value for args in declared for name in args.list_value.values]
    names = names[1:] if spec.is_method else names
    positional = [
        (f"{names[index]}: " if index < len(names) else "") + _structure(value)
        for index, value in enumerate(parts[0].tuple_value.values or parts[0].list_value.values)
    ]
    return listed(positional + _named_items(parts[1].dict_value.fields), _MOST_ITEMS)


def _named_items(fields: Mapping[str, schema.StructuredValue]) -> list[str]:
    return [f"{key}: {_structure(fields[key])}" for key in sorted(fields)]


def _structure(value: schema.StructuredValue) -> str:
    """Recursion is safe: protobuf parses no deeper than 100 messages."""
    kind = value.WhichOneof("kind") or "none_value"
    held = getattr(value, kind)
    if kind in ("tensor_spec_value", "bounded_tensor_spec_value"):
        return tensor_type(dtype_name(held.dtype), shape_of(held.shape))
    if kind in ("tensor_value", "numpy_value"):
        return tensor_type(dtype_name(held.dtype), shape_of(held.tensor_shape))
    if kind == "type_spec_value":
        composite, dtype, shape = describe_type_spec(held)
        return f"{composite} {tensor_type(dtype, shape)}" if dtype else composite
    if kind in ("list_value", "tuple_value"):
        items = listed(map(_structure, held.values), _MOST_ITEMS)
        return f"[{items}]" if kind == "list_value" else f"({items})"
    if kind == "dict_value":
        return "{" + listed(_named_items(held.fields), _MOST_ITEMS) + "}"
    if kind == "named_tuple_value":
        pairs = (f"{pair.key}: {_structure(pair.value)}" for pair in held.values)
        return f"{held.name}({listed(pairs, _MOST_ITEMS)})"
    if kind == "tensor_shape_value":
        return shape_text(shape_of(held))
    if kind == "tensor_dtype_value":
        return str(dtype_name(held))
    return "None" if kind == "none_value" else repr(held)
