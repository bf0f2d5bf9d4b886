"""Loading a graph into a Session as TF Serving and the C++ API do: restore op, then init op."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.runtime.exchange import Job, report
from tb_modelview.transforms.attributes import clear_devices


@contextlib.contextmanager
def explained(doing: str, is_reported: bool = True) -> Iterator[None]:
    """TensorFlow's errors, without their Python stacks."""
    if is_reported:
        report(doing)
    try:
        yield
    except (tf.errors.OpError, ValueError, TypeError, KeyError, RuntimeError, OSError) as error:
        text = str(getattr(error, "message", error)).partition("Original stack trace")[0]
        lines = [
            line.strip() for line in text.splitlines() if line.strip() and not line.startswith("  ")
        ]
        lines = [
            line
            for line in lines
            if not re.match(r"Graph execution error|Detected at|\[\[|Node: ", line)
        ]
        raise Refused(
            f"TensorFlow failed while {doing}: {' '.join(lines)[:700] or text[:700]}"
        ) from error


class Loaded:
    def __init__(self, source: schema.GraphDef | Path, config: Any = None) -> None:
        """A file is taken as it is; a graph is rid of its devices."""
        if not isinstance(source, Path):
            clear_devices(source)
        data = source.read_bytes() if isinstance(source, Path) else source.SerializeToString()
        graph_def = tf.compat.v1.GraphDef.FromString(data)
        del data
        self.graph = tf.Graph()
        with self.graph.as_default():
            tf.import_graph_def(graph_def, name="")
        config = config or tf.compat.v1.ConfigProto()
        config.allow_soft_placement = True
        self.session = tf.compat.v1.Session(graph=self.graph, config=config)

    def element(self, tensor: Tensor) -> Any:
        """A tensor, or the op itself if it has no outputs."""
        op = self.graph.get_operation_by_name(tensor[0])
        return op.outputs[tensor[1]] if op.outputs else op

    def run(self, fetches: Mapping[str, Any], feeds: Mapping[Tensor, Array]) -> dict[str, Array]:
        wanted = {key: self.element(f) if isinstance(f, tuple) else f for key, f in fetches.items()}
        found = self.session.run(
            wanted, {self.element(tensor): value for tensor, value in feeds.items()}
        )
        return {key: as_array(value) for key, value in found.items() if value is not None}

    def restore(self, meta: MetaGraph, job: Job) -> None:
        saver, feeds = meta.head.saver_def, dict(job.assets)
        if restores := job.options.get("restores"):
            self._restore_keys(meta, job.checkpoint or "", restores["variables"])
            self.session.run(restores["table_fillers"])
        elif job.checkpoint and saver.restore_op_name:
            self.session.run(
                saver.restore_op_name, {**feeds, saver.filename_tensor_name: job.checkpoint}
            )
        elif job.checkpoint:
            self._restore_by_name(meta, job.checkpoint)
        if meta.init_nodes:
            self.session.run(meta.init_nodes, feeds)

    def _restore_by_name(self, meta: MetaGraph, prefix: str) -> None:
        """A Hub module has no saver: each variable has the key of its own name."""
        reader = tf.train.load_checkpoint(prefix)
        names = (node.name for node in meta.graph.main.listed if node.op in groups.VARIABLES)
        self._restore_keys(meta, prefix, {n: (n, "") for n in names if reader.has_tensor(n)})

    def _restore_keys(
        self, meta: MetaGraph, prefix: str, keys: Mapping[str, Sequence[str]]
    ) -> None:
        """Each variable has its key, and the slice of that which it is."""
        assigns = []
        with self.graph.as_default():
            for name, (key, part) in keys.items():
                node, variable = meta.graph.main.nodes[name], self.element((name, 0))
                dtype = tf.as_dtype(dtype_number(meta.graph.attr(node, "dtype")))
                (value,) = tf.raw_ops.RestoreV2(
                    prefix=prefix, tensor_names=[key], shape_and_slices=[part], dtypes=[dtype]
                )
                if node.op == "VarHandleOp":
                    assigns.append(tf.raw_ops.AssignVariableOp(resource=variable, value=value))
                else:
                    assigns.append(
                        tf.raw_ops.Assign(ref=variable, value=value, validate_shape=False).op
                    )
        self.session.run(assigns)


def without_rewriting() -> Any:
    """A Session's settings for running a graph just as it is."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return config


def as_array(value: Any) -> Array:
    return np.array(value, object) if isinstance(value, bytes) else np.asarray(value)


def load(
    meta: MetaGraph, job: Job, graph: schema.GraphDef | None = None, config: Any = None
) -> Loaded:
    """`graph` stands in for the model's own, and must have what loading runs."""
    with explained("loading the model"):
        loaded = Loaded(meta.part.whole().graph_def if graph is None else graph, config)
        loaded.restore(meta, job)
    return loaded
