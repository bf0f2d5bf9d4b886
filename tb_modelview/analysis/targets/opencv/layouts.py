"""OpenCV holds images with their channels first, and guesses which tensors TensorFlow does not."""

from tb_modelview.model.body import Body, Node

Layout = str | None  # NHWC, NCHW, NDHWC or PLANAR
_STATED = {
    **dict.fromkeys((b"NHWC", b"channels_last"), "NHWC"),
    **dict.fromkeys((b"NCHW", b"channels_first"), "NCHW"),
    b"NDHWC": "NDHWC",
}


def stated_layout(node: Node) -> Layout:
    """It knows no defaults, so only an attribute that is written out counts."""
    attr = node.proto.attr.get("data_format")
    return None if attr is None else _STATED.get(attr.s)


def layouts_from_users(body: Body) -> dict[str, Layout]:
    """The first guess goes backwards. Users that disagree leave it open."""
    layouts: dict[str, Layout] = {}

    def offer(name: str, layout: Layout) -> None:
        known = layouts.setdefault(name, layout)
        if layout is not None and known != layout:
            layouts[name] = layout if known is None else None

    for node in reversed(body.ordered):
        offer(node.name, stated_layout(node))
        for name, _ in node.inputs:
            offer(name, layouts[node.name])
    return layouts


def layout_of(node: Node, layouts: dict[str, Layout]) -> Layout:
    """The second goes forwards."""
    if stated := stated_layout(node):
        return stated
    given = {layouts.get(name) for name, _ in node.inputs} - {None}
    if len(given) > 1:
        return None
    return given.pop() if given else layouts[node.name]


def channels_first(dims: tuple[int, ...]) -> tuple[int, ...]:
    return (dims[0], dims[-1], *dims[1:-1])


def channels_last(dims: tuple[int, ...]) -> tuple[int, ...]:
    return (dims[0], *dims[2:], dims[1])
