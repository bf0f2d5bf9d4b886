"""Differences that the comparison of signatures does not see, told from the canonical forms.

A change to a signature drags others along: the restore op, the list of objects, Keras's own traces.
Those are told only where no signature changed.
"""

from collections.abc import Iterator, Sequence

from tb_modelview.analysis.diff.exact.comparison import Comparison
from tb_modelview.analysis.diff.exact.locating import Spot
from tb_modelview.analysis.diff.exact.parts import Form, Part
from tb_modelview.findings import Finding
from tb_modelview.model import op_groups as groups
from tb_modelview.model.objects import object_paths
from tb_modelview.phrases import counted, listed

_MOST_TOLD = 5
_AUTHORED = (0, "function")
_TITLES = {
    "signature": 'The signature "{}"',
    "init": "The init op",
    "function": 'The saved function "{}"',
    "generated function": 'The saved function "{}"',
    "restore": "The restore op",
    "objects": "The tree of Python objects",
    "collection": 'The collection "{}"',
    "rest": "The part of the graph that no signature runs",
    "notes": "The content of {}",
    "stored": "The list of tensors that the checkpoint holds beside the variables",
}


def _finding(subject: str, spots: Sequence[Spot] = (), *, has_nodes: bool = True) -> Finding:
    told = [str(spot) for spot in spots if spot.node or spot.subject]
    message = f"{subject}: {'; '.join(told)}." if told else f"{subject}."
    nodes = tuple(spot.node.origin for spot in spots if spot.node and has_nodes)
    return Finding("graph-changed", "info", message, nodes=nodes)


def _changed(exact: Comparison, part: Part) -> Finding:
    subject = f"{_TITLES[part.kind].format(part.name)} changed"
    if part.meta:
        subject += f' under the tags "{exact.new.metas[part.meta].label}"'
    return _finding(subject, exact.spots(part), has_nodes=not part.meta)


def independent_changes(exact: Comparison, *, has_table_change: bool) -> Iterator[Finding]:
    """Those that a change to a signature of the first meta graph does not bring about."""
    told_metas = {0}
    for part in exact.differing:
        if part.meta not in told_metas:
            told_metas.add(part.meta)
            yield _changed(exact, part)
    init = Part(0, "init")
    if init in exact.differing:
        nodes = [spot.node for spot in exact.spots(init)]
        if not (has_table_change and all(not n or n.op in groups.CONSTANTS for n in nodes)):
            yield _changed(exact, init)
    functions = [part for part in exact.differing if part[:2] == _AUTHORED]
    yield from (_changed(exact, part) for part in functions[:_MOST_TOLD])
    if others := [part.name for part in functions[_MOST_TOLD:]]:
        yield _finding(f"{counted(len(others), 'more saved function')} changed: {listed(others)}")
    if names := _functions_of_only(exact.old, exact.new):
        yield Finding(
            "function-removed", "warning", f"Saved functions that are gone: {listed(names)}."
        )
    if names := _functions_of_only(exact.new, exact.old):
        yield _finding(f"Saved functions that are new: {listed(names)}")


def _functions_of_only(form: Form, other: Form) -> list[str]:
    paths = {
        path.replace("/", ".") for path in object_paths(other.metas[0].object_graph.nodes).values()
    }
    return [part.name for part in form.parts if part[:2] == _AUTHORED and part.name not in paths]


def any_change(exact: Comparison) -> Finding:
    """For two forms that are not the same, where nothing else has said why."""
    for part in exact.differing:
        return _changed(exact, part)
    for form, other, state in ((exact.old, exact.new, "gone"), (exact.new, exact.old, "new")):
        for part in form.parts:
            if part not in other.parts:
                return _finding(f"{_TITLES[part.kind].format(part.name)} is {state}")
    spot = exact.subtle_spot()
    return _finding("The graph changed", [spot] if spot else [])
