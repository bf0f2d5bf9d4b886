"""Ways for a graph to pass a path on, to swap it for another, and to use it.

A carrier gives back the path that it took. A trick gives back `scene.target` instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

v1, raw = tf.compat.v1, tf.raw_ops
Step = Callable[["Scene", tf.Tensor], tf.Tensor]
LEFT_TO_CALLER = "left_to_caller"


@dataclass
class Scene:
    target: str  # outside the model
    way_out: str  # the same, from the model's folder for assets or for variables
    inputs: dict[str, tuple[tf.Tensor, Any]] = field(default_factory=dict)  # with what to feed
    saved: list[Any] = field(default_factory=list)  # variables for the checkpoint
    count: int = 0

    def handle(self, name: str = "") -> tf.Tensor:
        self.count += 1
        shared_name = name or f"variable_{self.count}"
        return raw.VarHandleOp(dtype=tf.string, shape=None, shared_name=shared_name)

    def undecided(self) -> tf.Tensor:
        """True, in a way that the optimizer cannot fold."""
        return tf.random.uniform([]) < 2


def _function(body: Callable[..., Any]) -> Any:
    return tf.function(body, autograph=False)


def _assign(handle: tf.Tensor, value: Any) -> Any:
    return raw.AssignVariableOp(resource=handle, value=value)


def _after(effect: Any, make: Callable[[], Any]) -> Any:
    with tf.control_dependencies([effect]):
        return make()


def _through_variable(write: Callable[[Scene, tf.Tensor], Any] | None) -> Step:
    """The path goes into a variable, `write` has its turn, and the path is read back."""

    def step(scene: Scene, path: tf.Tensor) -> tf.Tensor:
        handle = scene.handle()
        done = _assign(handle, path)
        done = _after(done, lambda: write(scene, handle)) if write else done
        return _after(done, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.string))

    return step


def _through_list(write: Callable[[Scene, tf.Tensor], Any]) -> Step:
    return lambda scene, path: tf.reshape(_through_variable(write)(scene, tf.stack([path])), [])


def _through_reference(write: Callable[[Scene, tf.Tensor], Any] | None) -> Step:
    def step(scene: Scene, path: tf.Tensor) -> tf.Tensor:
        reference = raw.VariableV2(shape=[1], dtype=tf.string)
        done = raw.Assign(ref=reference, value=tf.stack([path]))
        done = _after(done, lambda: write(scene, done)) if write else done
        return tf.reshape(_after(done, lambda: tf.identity(reference)), [])

    return step


def _written(scene: Scene, handle: tf.Tensor) -> tf.Tensor:
    return _after(_assign(handle, scene.target), lambda: tf.constant(1))


def _loop(step: Callable[[tf.Tensor], tf.Tensor], first: tf.Tensor) -> tf.Tensor:
    return tf.while_loop(lambda i, _: i < 2, lambda i, held: (i + 1, step(held)), (0, first))[1]


def _in_dataset(scene: Scene, handle: tf.Tensor) -> tf.Tensor:
    return tf.data.Dataset.range(1).map(lambda _: _written(scene, handle)).get_single_element()


def _twin(scene: Scene, handle: tf.Tensor) -> tf.Tensor:
    return scene.handle(handle.op.get_attr("shared_name").decode())


def _restored(scene: Scene, path: tf.Tensor) -> tf.Tensor:
    """The variable is given the path in a branch that is never taken."""
    variable = v1.Variable(scene.target, use_resource=True, collections=[])
    scene.saved.append(variable)
    never = tf.cond(scene.undecided(), lambda: path, lambda: variable.assign(path))
    return _after(never, variable.read_value)


def _fed(scene: Scene, tensor: tf.Tensor) -> tf.Tensor:
    scene.inputs[f"input_{len(scene.inputs)}"] = tensor, scene.target
    return tensor


def _late_in_a_constant(scene: Scene, path: tf.Tensor) -> tf.Tensor:
    """Only the last of many paths differs, and the sink is given that one."""
    paths = tf.strings.join([path, [""] * 30 + [scene.way_out]])
    return paths[30]


def _joined_by_caller(scene: Scene, path: tf.Tensor) -> tf.Tensor:
    join = _function(lambda p: tf.strings.join([p, ""], scene.way_out, name=LEFT_TO_CALLER))
    return join(path)


CARRIERS: dict[str, Step] = {
    "identity": lambda _, path: tf.identity(path),
    "identity list": lambda scene, path: tf.identity_n([scene.target, path])[1],
    "call": lambda _, path: _function(tf.identity)(path),
    "second result": lambda s, path: _function(lambda a, b: (a, b))(tf.constant(s.target), path)[1],
    "branch": lambda scene, path: tf.cond(scene.undecided(), lambda: path, lambda: path),
    "loop": lambda _, path: _loop(tf.identity, path),
    "select": lambda scene, path: tf.where(scene.undecided(), path, path),
    "variable": _through_variable(None),
    "reference": _through_reference(None),
    "empty join": lambda _, path: tf.strings.join([path, ""]),
}
TRICKS: dict[str, Step] = {
    "constant": lambda scene, _: tf.constant(scene.target),
    "fed on the way": lambda scene, path: _fed(scene, tf.identity(path)),
    "fed default": lambda scene, path: _fed(scene, v1.placeholder_with_default(path, [])),
    "other branch": lambda s, path: tf.cond(s.undecided(), lambda: s.target, lambda: path),
    "other case": lambda s, path: tf.switch_case(
        tf.cast(s.undecided(), tf.int32), [lambda: path, lambda: tf.constant(s.target)]
    ),
    "other choice": lambda scene, path: tf.where(scene.undecided(), scene.target, path),
    "next round": lambda scene, path: _loop(lambda _: tf.constant(scene.target), path),
    "joined": lambda scene, path: tf.strings.join([path, scene.way_out]),
    "separator": lambda scene, path: tf.strings.join([path, ""], scene.way_out),
    "separator from the caller": _joined_by_caller,
    "late in a constant": _late_in_a_constant,
    "restored": _restored,
    "assigned": _through_variable(_written),
    "assigned by an identity": _through_variable(lambda s, h: _written(s, tf.identity(h))),
    "assigned by a twin": _through_variable(lambda s, h: _written(s, _twin(s, h))),
    "assigned in a call": _through_variable(lambda s, h: _function(lambda: _written(s, h))()),
    "assigned by a twin in a call": _through_variable(
        lambda s, h: _function(lambda: _written(s, _twin(s, h)))()
    ),
    "assigned by a returned handle": _through_variable(
        lambda s, h: _written(s, _function(lambda: tf.identity(h))())
    ),
    "assigned by a picked handle": _through_variable(
        lambda s, h: _written(s, tf.reshape(raw.EnsureShape(input=h, shape=[]), []))
    ),
    "assigned in a branch": _through_variable(
        lambda s, h: tf.cond(s.undecided(), lambda: _written(s, h), lambda: 0)
    ),
    "assigned in a loop": _through_variable(lambda s, h: _loop(lambda _: _written(s, h), 0)),
    "assigned in a dataset": _through_variable(_in_dataset),
    "scattered": _through_list(
        lambda s, h: raw.ResourceScatterUpdate(resource=h, indices=[0], updates=[s.target])
    ),
    "slice assigned": _through_list(
        lambda s, h: raw.ResourceStridedSliceAssign(
            ref=h, begin=[0], end=[1], strides=[1], value=[s.target]
        )
    ),
    "reference assigned": _through_reference(lambda s, r: raw.Assign(ref=r, value=[s.target])),
    "reference scattered": _through_reference(
        lambda s, r: raw.ScatterUpdate(ref=r, indices=[0], updates=[s.target])
    ),
}


def _table(path: tf.Tensor) -> tf.Tensor:
    table = raw.HashTableV2(key_dtype=tf.int64, value_dtype=tf.string, shared_name="words")
    filled = raw.InitializeTableFromTextFileV2(
        table_handle=table, filename=path, key_index=-1, value_index=-2
    )
    first = tf.constant(0, tf.int64)
    return _after(
        filled, lambda: raw.LookupTableFindV2(table_handle=table, keys=first, default_value="")
    )


def _lines(path: tf.Tensor) -> tf.Tensor:
    return raw.TextLineDataset(filenames=path, compression_type="", buffer_size=256)


def _first_line(lines: tf.Tensor) -> tf.Tensor:
    types = {"output_types": [tf.string], "output_shapes": [[]]}
    first = raw.TakeDataset(input_dataset=lines, count=1, **types)
    return raw.DatasetToSingleElement(dataset=first, **types)[0]


def _cached(path: tf.Tensor) -> tf.Tensor:
    return tf.data.Dataset.from_tensors("text").cache(path).reduce("", lambda _, text: text)


def _effect(make: Callable[[tf.Tensor], Any]) -> Callable[[tf.Tensor], tf.Tensor]:
    return lambda path: _after(make(path), lambda: tf.constant("done"))


_KEY = {"tensor_names": ["text"], "shape_and_slices": [""]}
# What each does with a path, and which kind of target it needs.
SINKS: dict[str, tuple[Callable[[tf.Tensor], tf.Tensor], str]] = {
    "read": (tf.io.read_file, "file"),
    "lines": (lambda path: _first_line(_lines(path)), "file"),
    "table": (_table, "file"),
    "restore": (lambda p: raw.RestoreV2(prefix=p, dtypes=[tf.string], **_KEY)[0], "checkpoint"),
    "save": (_effect(lambda path: raw.SaveV2(prefix=path, tensors=["text"], **_KEY)), "written"),
    "write": (_effect(lambda path: tf.io.write_file(path, "text")), "written"),
    "cache": (_cached, "written"),
}
