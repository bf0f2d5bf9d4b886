"""The child's `freeze` task: freeze in the state that only loading gives, and verify."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tb_modelview.analysis.calling.comparison import OutputDifference, compare_outputs
from tb_modelview.analysis.freezing.steps import Finishing, Made, finish, made_from, prepare
from tb_modelview.analysis.freezing.stored_state import State
from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import dtype_number, numpy_dtype
from tb_modelview.formats.held import Held
from tb_modelview.formats.values import Array, array_values
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.runtime.bounds import require_small_constants
from tb_modelview.runtime.exchange import FROZEN, Job, load_arrays, report
from tb_modelview.runtime.session import Loaded, explained, load, without_rewriting
from tb_modelview.transforms.attributes import forget_shapes, reroute
from tb_modelview.transforms.exposing import with_shared_name
from tb_modelview.transforms.extract import placeholder

Arrays = dict[str, Array]
_CALLS_WITH_STATE = 3


def freeze(meta: MetaGraph, job: Job) -> dict[str, Any]:
    if job.options["verify"]:
        require_small_constants(meta, job)
    bound, how = load_arrays(Path("bound")), Finishing(**job.options["finishing"])
    original = _original(meta, job)
    stated = job.options["made"]
    made = made_from(stated) if stated else _build(meta, job, original, bound, how)
    if not job.options["verify"]:
        return {"made": made}
    return {"made": made, **_verify(meta, job, original, made, bound)}


def _original(meta: MetaGraph, job: Job) -> Loaded:
    """If the inputs have other sizes now, a placeholder of its new shape stands in for each."""
    if not job.options["finishing"]["is_resized"]:
        return load(meta, job)
    graph, specs = meta.part.whole().graph_def, job.signature.inputs
    forget_shapes(graph)
    stand_ins = {parse_tensor(spec.name or ""): _stand_in(key) for key, spec in specs.items()}
    reroute(graph, stand_ins)
    graph.node.extend(placeholder(_stand_in(key), spec).proto for key, spec in specs.items())
    return load(meta, job, graph)


def _stand_in(key: str) -> str:
    return f"modelview_input_{key.encode().hex()}"


def _build(meta: MetaGraph, job: Job, original: Loaded, bound: Arrays, how: Finishing) -> Made:
    flow = prepare(meta, job.signature, bound, job.options["pass_state"])
    holders = flow.holders
    with explained("reading the variables and tables"), original.graph.as_default():
        reads = {n.name: _read(meta, original, n) for n in holders if n.op in groups.VARIABLES}
        dtypes = {node.name: meta.graph.attr(node, "dtype") for node in holders}
        state = State(
            variables={n: array_values(a, dtypes[n]) for n, a in original.run(reads, {}).items()},
            tables={n.name: _table(meta, original, n) for n in holders if n.op in groups.TABLES},
        )
    report("freezing")
    held = Held(meta.model.source)
    graph, made = finish(meta, flow, job.signature, state, held, how)
    with open(FROZEN, "wb") as file:
        file.writelines(held.graph_pieces(graph))
    return made


def _handle(meta: MetaGraph, loaded: Loaded, node: Node) -> Any:
    """State that a function declares is reached through a twin with the same shared name."""
    if node.function is None:
        return loaded.element((node.name, 0))
    twin = tf.compat.v1.GraphDef()
    twin.node.add().ParseFromString(with_shared_name(meta.graph, node).proto.SerializeToString())
    twin.node[0].ClearField("input")
    return tf.import_graph_def(twin, return_elements=[f"{node.proto.name}:0"])[0]


def _read(meta: MetaGraph, loaded: Loaded, node: Node) -> Any:
    handle = _handle(meta, loaded, node)
    if node.op != "VarHandleOp":
        return handle
    dtype = tf.as_dtype(dtype_number(meta.graph.attr(node, "dtype")))
    return tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)


def _table(meta: MetaGraph, loaded: Loaded, node: Node) -> tuple[Array, Array]:
    key_type, value_type = (meta.graph.attr(node, name) for name in ("key_dtype", "value_dtype"))
    keys, values = tf.raw_ops.LookupTableExportV2(
        table_handle=_handle(meta, loaded, node), Tkeys=key_type, Tvalues=value_type
    )
    found = loaded.run({"keys": keys, "values": values}, {})
    return found["keys"], found["values"]


def _verify(
    meta: MetaGraph, job: Job, original: Loaded, made: Made, bound: Arrays
) -> dict[str, Any]:
    """The frozen graph runs from its file, in a Session that shares no state with the original's.

    With state, both are called several times, so that a wrong state shows in a later output.
    """
    signature, inputs = job.signature, load_arrays(Path("inputs"))
    fetches = {key: parse_tensor(spec.name or "") for key, spec in signature.outputs.items()}
    fed = {key: parse_tensor(spec.name or "") for key, spec in signature.inputs.items()}
    if job.options["finishing"]["is_resized"]:
        stand_ins = {tensor: (_stand_in(key), 0) for key, tensor in fed.items()}
        fed, fetches = ({k: stand_ins.get(t, t) for k, t in e.items()} for e in (fed, fetches))
    feeds = {fed[key]: value for key, value in {**inputs, **bound}.items()}
    calls = _CALLS_WITH_STATE if made.state else 1

    def of_the_original(loaded: Loaded, count: int) -> list[Arrays]:
        with loaded.session:  # closed, so that the frozen graph has its memory
            return [loaded.run(fetches, feeds) for _ in range(count)]

    try:
        with explained("running the original"):
            expected = of_the_original(original, calls)
    except Refused as failure:
        if job.options["finishing"]["is_resized"]:
            raise Refused(
                f"With the new sizes the graph does not run, so the old ones may be built in. "
                f"{failure} Pass --no-verify to write it all the same."
            ) from None
        return {"reason": f"the original does not run on these inputs. {failure}"}
    with explained("verifying the frozen graph"):
        try:  # TensorFlow's own optimizer would copy each weight several times
            found = _of_the_frozen(made, inputs, calls, without_rewriting())
        except tf.errors.OpError:  # it may remove an op that has no kernel here
            found = _of_the_frozen(made, inputs, calls, None)
        differences = _worst(
            expected, [{k: v for k, v in each.items() if k in fetches} for each in found]
        )
        if not all(difference.matches for difference in differences):
            # A seeded op repeats itself in a new Session, but not in a second call.
            again = of_the_original(_original(meta, job), calls if made.state else 2)[-calls:]
            if not all(each.matches for each in _worst(expected, again)):
                return {"reason": "the original gives other outputs on each run."}
    return {"differences": differences}


def _of_the_frozen(made: Made, inputs: Arrays, calls: int, config: Any) -> list[Arrays]:
    frozen, results = Loaded(Path(FROZEN), config), []
    fetches = {key: parse_tensor(name) for key, name in made.outputs.items()}
    feeds = {parse_tensor(name): inputs[key] for key, name in made.inputs.items() if key in inputs}
    for state in made.state:
        if state.start:
            start = frozen.run({"start": parse_tensor(state.start)}, {})["start"]
        else:
            tensor = frozen.element(parse_tensor(state.input))
            start = np.zeros(tensor.shape, numpy_dtype(tensor.dtype.name))
        feeds[parse_tensor(state.input)] = start
    for _ in range(calls):
        found = frozen.run(fetches, feeds)
        results.append(found)
        by_tensor = {made.outputs[key]: value for key, value in found.items()}
        feeds |= {parse_tensor(state.input): by_tensor[state.output] for state in made.state}
    return results


def _worst(expected: list[Arrays], found: list[Arrays]) -> list[OutputDifference]:
    """For each output, over the calls."""
    of_calls = map(compare_outputs, expected, found)
    return [
        max(differences, key=lambda each: (not each.matches, each.largest))
        for differences in zip(*of_calls, strict=True)
    ]
