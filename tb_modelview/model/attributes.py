"""Attribute values as Python values and as short text."""

from collections.abc import Iterator, Mapping
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name, shape_of
from tb_modelview.phrases import listed, shape_text, tensor_type

_LIST_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")
_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_LONGEST = 200


def _kind_and_items(attr: schema.AttrValue) -> tuple[str | None, Any]:
    kind = attr.WhichOneof("value")
    if kind != "list":
        return kind, kind and getattr(attr, kind)
    held = next((name for name in _LIST_KINDS if getattr(attr.list, name)), "i")
    return held, list(getattr(attr.list, held))


def is_of_type(attr: schema.AttrValue, declared: str | None) -> bool:
    """`declared` is as an OpDef spells it, such as `int` or `list(type)`."""
    if declared is None:
        return False
    if not declared.startswith("list("):
        return bool(attr.WhichOneof("value") == _FIELDS.get(declared, declared))
    item = declared[len("list(") : -1]
    held = [field.name for field, _ in attr.list.ListFields()]
    return attr.HasField("list") and held in ([], [_FIELDS.get(item, item)])


def _item_value(kind: str | None, item: Any) -> Any:
    if kind == "s":
        return item.decode("utf-8", "backslashreplace")
    if kind == "type":
        return dtype_name(item)
    if kind == "shape":
        return shape_of(item)
    return item.name if kind == "func" else item


def attr_value(attr: schema.AttrValue) -> Any:
    """Strings decoded, dtypes and functions by name, shapes as tuples, tensors as protos."""
    kind, items = _kind_and_items(attr)
    if kind == "placeholder":
        return None
    if isinstance(items, list):
        return [_item_value(kind, item) for item in items]
    return _item_value(kind, items)


def _item_text(kind: str | None, item: Any) -> str:
    value = _item_value(kind, item)
    if kind == "s":
        return f'"{value[:_LONGEST]}…"' if len(value) > _LONGEST else f'"{value}"'
    if kind == "shape":
        return shape_text(value)
    if kind == "tensor":
        return tensor_type(dtype_name(item.dtype), shape_of(item.tensor_shape))
    if kind == "f":
        return f"{value:.7g}"
    if kind == "placeholder":
        return f"${value}"
    return str(value).lower() if kind == "b" else str(value if kind else "")


def attr_text(attr: schema.AttrValue) -> str:
    kind, items = _kind_and_items(attr)
    if isinstance(items, list):
        return f"[{listed((_item_text(kind, item) for item in items), 32)}]"
    return _item_text(kind, items)


def attr_texts(node: schema.NodeDef) -> dict[str, str]:
    return {name: attr_text(node.attr[name]) for name in sorted(node.attr)}


def functions_in(attrs: Mapping[str, schema.AttrValue]) -> Iterator[schema.NameAttrList]:
    """Every function that a map of attributes names, with those that it passes on to them."""
    pending = [attrs]
    while pending:
        for _, attr in sorted(pending.pop().items()):  # a map has no fixed order
            for function in [attr.func] if attr.HasField("func") else attr.list.func:
                yield function
                pending.append(function.attr)
