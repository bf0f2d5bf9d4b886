"""Input shapes that the signature does not allow, though its graph may."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from tb_modelview.analysis.freezing.built_in import Change
from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model.graph import Graph
from tb_modelview.model.names import input_key
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.phrases import shape_text
from tb_modelview.shapes.engine import Facts, Inference
from tb_modelview.shapes.inputs import Overrides, with_shapes
from tb_modelview.transforms.extract import Flow

Shapes = dict[str, tuple[int, ...]]


def widened_inputs(signature: Signature, wanted: Overrides) -> Shapes:
    """Those for which a size is asked that is not the stated one, with their stated shapes."""
    specs, found = dense_parts(signature.inputs), {}
    for name, shape in wanted:
        key = input_key(specs, name)
        stated = specs[key].shape if key else None
        if key and stated and len(stated) == len(shape) and _changed_axes(stated, shape):
            found[key] = stated
    return found


def beyond_the_batch(signature: Signature, wanted: Overrides) -> list[str]:
    """The inputs for which a stated size other than the first is changed."""
    asked, stated = dict(wanted), widened_inputs(signature, wanted)
    return [key for key in stated if any(_changed_axes(stated[key], asked[key]))]


def _changed_axes(stated: tuple[int, ...], shape: tuple[int, ...]) -> list[int]:
    return [axis for axis, size in enumerate(stated) if size >= 0 and shape[axis] != size]


def resized(signature: Signature, wanted: Overrides) -> Signature:
    """With the shapes that were asked for. Only their ranks must be the stated ones."""
    inputs = dense_parts(signature.inputs)
    for key, stated in widened_inputs(signature, wanted).items():
        inputs[key] = replace(inputs[key], shape=(-1,) * len(stated))
    return with_shapes(replace(signature, inputs=inputs), wanted)


def trial_shapes(graph: Graph, flow: Flow, signature: Signature, stated: Shapes) -> Shapes:
    """For the widened inputs, sizes other than the stated ones at which the graph holds together.

    The flow's placeholders have the shapes that were asked for.
    """
    asked = {key: signature.inputs[key].shape or () for key in stated}
    is_open = any(
        asked[k][axis] < 0 for k in stated for axis in _changed_axes(stated[k], asked[k]) if axis
    )
    before, known = _inferred(graph, flow, _with_a_batch(stated))
    problems = []
    for shapes in _candidates(stated, asked):
        facts, conflicts = _inferred(graph, flow, _with_a_batch(shapes))
        new = [(node, text) for node, text in conflicts.items() if node not in known]
        problem = next(chain(new, Change(flow, before, facts, is_open).built_in()), None)
        if problem is None:
            return shapes
        problems.append(problem)
    (node, text), key = problems[0], next(iter(stated))
    raise Refused(
        f'The input "{key}" cannot be {shape_text(asked[key])}: {shape_text(stated[key])} is built '
        f'into "{node}" ({text}). If other inputs share that size, set theirs too; otherwise '
        "export the model again with that size open."
    )


def _candidates(stated: Shapes, asked: Shapes) -> Iterator[Shapes]:
    """A small batch is quick to verify, but a graph may take only multiples of its own."""
    for is_small in (True, False):
        shapes = {}
        for key, shape in asked.items():
            sizes = list(shape)
            for axis in _changed_axes(stated[key], shape):
                small = 3 if stated[key][axis] != 3 else 2
                if sizes[axis] < 0:
                    sizes[axis] = small if is_small and not axis else 2 * stated[key][axis]
            shapes[key] = tuple(sizes)
        yield shapes


def _with_a_batch(shapes: Shapes) -> Shapes:
    """An open one would hide what a reshape does to the other sizes."""
    return {key: (2, *shape[1:]) if shape[0] < 0 else shape for key, shape in shapes.items()}


def _inferred(
    graph: Graph, flow: Flow, shapes: Mapping[str, Shape]
) -> tuple[Facts, dict[str, str]]:
    inference = Inference(graph, use_recorded=False)
    facts = inference.infer(flow.body, {flow.inputs[key]: shapes[key] for key in shapes})
    return facts, inference.conflicts_here | inference.conflicts
