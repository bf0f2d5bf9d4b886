"""A Keras configuration as layers, their calls and the models that hold them.

It is JSON from an untrusted file, in the spelling of Keras 2 or 3, so each part is checked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tb_modelview import limits
from tb_modelview.formats.dtypes import Shape, dtype_number
from tb_modelview.formats.wire import WireError

SIGNATURE_KEY = "call"
_KERAS_PACKAGES = ("keras", "tf_keras", "tensorflow")
_COMMON_OPERATIONS = """
    Abs Absolute Add All Any Cast Clip Concatenate Divide Equal Exp ExpandDims Gelu GetItem Greater
    GreaterEqual Less LessEqual Log LogicalAnd LogicalNot LogicalOr Matmul Max Maximum Mean Min
    Minimum Multiply Negative NotEqual Power Relu Reshape Sigmoid Silu Softmax Sqrt Square Squeeze
    Stack Subtract Sum Tanh Transpose TrueDivide
""".split()
_LARGEST_SIZE = 2**62


class Ref(NamedTuple):
    """A layer's output, with what the file records of it."""

    layer: str
    call: int
    port: int
    dtype: str | None = None
    shape: Shape = None


class Arguments(NamedTuple):
    args: list[Any]
    kwargs: dict[str, Any]


@dataclass(eq=False, kw_only=True)
class LayerSpec:
    name: str
    kind: str  # its class
    module: str | None
    is_registered: bool  # under a package of its author's
    config: dict[str, Any]
    shared_id: Any = None
    built_for: Shape = None  # the shape of its first input
    calls: list[Arguments] = field(default_factory=list)
    # Of a model whose graph is in the file. A Sequential has no ends.
    layers: list[LayerSpec] | None = None
    inputs: Any = None
    outputs: Any = None

    @property
    def is_from_keras(self) -> bool:
        return not self.is_registered and (self.module is None or is_of_keras(self.module))

    @property
    def is_operation(self) -> bool:
        """Such as `keras.ops.add`. An `.h5` file does not say so, but a layer has more settings."""
        if self.module:
            return ".ops" in self.module
        return self.kind in _COMMON_OPERATIONS and "trainable" not in self.config


def is_of_keras(module: str) -> bool:
    package = module.split(".")[0]
    return package in _KERAS_PACKAGES and "keras" in module


def field_of(value: Any, key: str, kind: type) -> Any:
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, kind) else None


def plain(value: Any, depth: int = 0) -> Any:
    """With tuples and arrays as lists, however Keras wrapped them."""
    if depth > 4 * limits.NESTING:
        raise WireError("its configuration is nested too deeply")
    if isinstance(value, list):
        return [plain(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("class_name") == "__tuple__":
        return plain(value.get("items", field_of(value.get("config"), "value", list)), depth + 1)
    return {key: plain(item, depth + 1) for key, item in value.items()}


def as_shape(value: Any) -> Shape:
    is_shape = isinstance(value, list) and len(value) <= 32
    if not is_shape or not all(size is None or type(size) is int for size in value):
        return None
    return tuple(size if size is not None and 0 <= size < _LARGEST_SIZE else -1 for size in value)


def as_dtype(value: Any) -> str | None:
    return value if isinstance(value, str) and dtype_number(value) else None


def compute_dtype(config: dict[str, Any]) -> str | None:
    """From a policy such as `mixed_float16` or `int8_from_float32`."""
    policy = config.get("dtype")
    if isinstance(policy, dict):
        inner = policy.get("config")
        policy = field_of(inner, "name", str) or field_of(inner, "source_name", str)
    return as_dtype(policy.rpartition("_")[2] if isinstance(policy, str) else None)


def layer_spec(entry: Any) -> LayerSpec:
    """`entry` has been through `plain`."""
    kind, config = field_of(entry, "class_name", str), field_of(entry, "config", dict | list)  # type: ignore[arg-type]
    if not kind or config is None:
        raise WireError("a layer of its configuration has no class or no settings")
    if isinstance(config, list):  # a Sequential, before Keras 2.2
        config = {"layers": config}
    registered = field_of(entry, "registered_name", str) or kind
    spec = LayerSpec(
        name=field_of(entry, "name", str) or field_of(config, "name", str) or kind,
        kind=kind.rpartition(">")[2],
        module=field_of(entry, "module", str),
        is_registered=">" in registered or ("module" in entry and entry["module"] is None),
        config=config,
        shared_id=field_of(entry, "shared_object_id", int),
        built_for=as_shape(field_of(entry.get("build_config"), "input_shape", list)),
        calls=[_arguments(call) for call in field_of(entry, "inbound_nodes", list) or ()],
    )
    inner = field_of(config, "layers", list)
    if inner is not None and (kind in ("Sequential", "Pipeline") or "output_layers" in config):
        spec.layers = [layer_spec(each) for each in inner]
        spec.inputs, spec.outputs = (
            _with_refs(config.get(k)) for k in ("input_layers", "output_layers")
        )
    return spec


def _arguments(call: Any) -> Arguments:
    if isinstance(call, dict):
        args, kwargs = field_of(call, "args", list), field_of(call, "kwargs", dict)
        if args is not None and kwargs is not None:
            return Arguments(_with_refs(args, False), _with_refs(kwargs, False))
    # Keras 2 puts the keywords after each tensor of the first argument.
    keywords: dict[str, Any] = {}

    def first_argument(value: Any) -> Any:
        match value:
            case [str(name), int(index), int(port), *rest] if len(rest) <= 1:
                keywords.update(rest[0] if rest and isinstance(rest[0], dict) else {})
                return Ref(name, index, port)
            case ["_CONSTANT_VALUE", -1, constant, *rest]:
                keywords.update(rest[0] if rest and isinstance(rest[0], dict) else {})
                return constant
            case list():
                return [first_argument(item) for item in value]
            case dict():
                return {key: first_argument(item) for key, item in value.items()}
        return value

    first = first_argument(call)
    first = mapped(first, lambda ref: ref.port if ref.layer == "_CONSTANT_VALUE" else ref)
    is_alone = isinstance(first, list) and len(first) == 1
    return Arguments([first[0] if is_alone else first], _with_refs(keywords))


def _with_refs(value: Any, has_triples: bool = True) -> Any:
    match value:
        case {
            "class_name": "__keras_tensor__",
            "config": {"keras_history": [str(name), int(index), int(port)]},
        }:
            about = value["config"]
            return Ref(
                name, index, port, as_dtype(about.get("dtype")), as_shape(about.get("shape"))
            )
        case [str(name), int(index), int(port)] if has_triples:
            return Ref(name, index, port)
        case list():
            return [_with_refs(item, has_triples) for item in value]
        case dict():
            return {key: _with_refs(item, has_triples) for key, item in value.items()}
    return value


def mapped(value: Any, change: Callable[[Ref], Any]) -> Any:
    """In the order of `refs_in`."""
    if isinstance(value, Ref):
        return change(value)
    if isinstance(value, list):
        return [mapped(item, change) for item in value]
    if isinstance(value, dict):
        return {key: mapped(value[key], change) for key in sorted(value)}
    return value


def keyed_refs(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Ref]]:
    """As Keras flattens them, each with the keys of the dicts that it is in."""
    if isinstance(value, Ref):
        yield path, value
    elif isinstance(value, list):
        for item in value:
            yield from keyed_refs(item, path)
    elif isinstance(value, dict):
        for key in sorted(value):
            yield from keyed_refs(value[key], (*path, key))


def refs_in(value: Any) -> list[Ref]:
    return [ref for _, ref in keyed_refs(list(value) if isinstance(value, Arguments) else value)]


def leaves(model: LayerSpec) -> Iterator[LayerSpec]:
    if model.layers is None:
        yield model
    for layer in model.layers or ():
        yield from leaves(layer)
