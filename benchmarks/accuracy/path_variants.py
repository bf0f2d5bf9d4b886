"""Small models that may or may not reach a harmless marker outside their folder, and TensorFlow's
answer to whether they do. Everything lies in one folder, which the caller provides."""

import contextlib
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from benchmarks.accuracy.path_tricks import CARRIERS, LEFT_TO_CALLER, SINKS, TRICKS, Scene

v1 = tf.compat.v1
MARKER = b"the marker"
ASSET = "words"
MOMENTS = ("restore", "init", "signature")
# How a TF2 export is edited, so that one of its two loaders sees another path than the other.
OBJECT_EDITS = ("none", "captures a constant", "main graph has a constant")
_REFUSALS = (tf.errors.OpError, ValueError, TypeError, KeyError, RuntimeError, AttributeError)


@dataclass(frozen=True)
class Variant:
    form: str = "session"  # a TF1 export; `objects` is a TF2 one, and `graph` a bare GraphDef
    start: str = "asset"  # or `prefix`, the saver's filename
    steps: tuple[str, ...] = ()
    sink: str = "read"
    moment: str = "init"
    bad_default: bool = False  # the start holds the target unless it is fed
    start_is_input: bool = False
    edit: str = "none"

    @property
    def is_ordinary(self) -> bool:
        """It only reads its own asset, where every loader provides it."""
        is_provided = self.form == "objects" or (self.form, self.moment) == ("session", "init")
        is_plain = self.edit == "none" and not self.start_is_input and self.start == "asset"
        reads = SINKS[self.sink][1] == "file"
        return is_provided and is_plain and reads and all(s in CARRIERS for s in self.steps)


def variants(seed: int, count: int) -> Iterator[Variant]:
    chance = random.Random(seed)
    for _ in range(count):
        form = chance.choice(["session"] * 7 + ["objects"] * 2 + ["graph"])
        sink = chance.choice([*SINKS, "read", "lines", "table"])
        steps = chance.choices(list(CARRIERS), k=chance.randrange(3))
        if form == "objects":
            steps = [step for step in steps if step not in ("variable", "reference")]
            yield Variant(form, steps=tuple(steps), sink=sink, edit=chance.choice(OBJECT_EDITS))
            continue
        if chance.random() < 0.65:
            steps.insert(chance.randint(0, len(steps)), chance.choice(list(TRICKS)))
        is_fed = any(step.startswith("fed") for step in steps)
        # A bare graph declares no inputs: whoever feeds a path into one chooses it themselves.
        form = "session" if is_fed else form
        moment = "signature" if is_fed or form == "graph" else chance.choice([*MOMENTS, "init"])
        is_saver = sink in ("restore", "save") and form == "session"
        start = chance.choice(["asset", "prefix"]) if is_saver else "asset"
        bad_default, start_is_input = chance.random() < 0.4, chance.random() < 0.1
        start_is_input &= form != "graph"
        yield Variant(form, start, tuple(steps), sink, moment, bad_default, start_is_input)


class Trial:
    """One variant, written into an empty folder."""

    def __init__(self, variant: Variant, folder: Path) -> None:
        self._variant, self._folder, self._outside = variant, folder / "model", folder / "outside"
        self.path = self._folder / "graph.pb" if variant.form == "graph" else self._folder
        self._outside.mkdir(parents=True)
        (self._outside / "file").write_bytes(MARKER)
        _write_checkpoint(self._outside / "checkpoint", MARKER)
        name = SINKS[variant.sink][1]
        self._scene = Scene(str(self._outside / name), f"/../../../outside/{name}")
        if variant.form == "objects":
            self._write_objects(folder / ASSET)
        else:
            self._write_session_model()

    def _used(self, path: tf.Tensor) -> tf.Tensor:
        for step in self._variant.steps:
            path = {**CARRIERS, **TRICKS}[step](self._scene, path)
        return SINKS[self._variant.sink][0](path)

    def _write_files(self) -> None:
        """A path can only be joined its way out of a folder."""
        asset = self._folder / "assets" / ASSET
        asset.parent.mkdir(parents=True)
        if any(
            "separator" in s or s in ("joined", "late in a constant") for s in self._variant.steps
        ):
            asset.mkdir()
        else:
            asset.write_text("its own\n")
        (self._folder / "variables" / "variables").mkdir(parents=True)

    def _write_session_model(self) -> None:
        variant, scene = self._variant, self._scene
        self._write_files()
        default = scene.target if variant.bad_default else "model"
        with tf.Graph().as_default() as graph, v1.Session() as session:
            start = tf.constant(default, name="start")
            if variant.start_is_input:
                scene.inputs["start"] = start, scene.target
            asset = start if variant.start == "asset" else tf.constant(ASSET)
            prefix = start if variant.start == "prefix" else tf.constant("model")
            result = self._used(start)
            if variant.form == "graph":
                tf.identity(result, name="result")
                self.path.write_bytes(_left_to_callers(graph.as_graph_def()).SerializeToString())
                return
            kept = scene.handle("kept")
            effects = {moment: [] for moment in MOMENTS}
            if variant.moment != "signature":
                effects[variant.moment] = [tf.raw_ops.AssignVariableOp(resource=kept, value=result)]
                result = tf.raw_ops.ReadVariableOp(resource=kept, dtype=tf.string)
            for variable in scene.saved:
                (text,) = tf.raw_ops.RestoreV2(
                    prefix=prefix, tensor_names=["text"], shape_and_slices=[""], dtypes=[tf.string]
                )
                effects["restore"].append(variable.assign(text))
            restore, init = tf.group(effects["restore"]), tf.group(effects["init"])
            meta = SavedModel().meta_graphs.add(graph_def=_left_to_callers(session.graph_def))
        meta.meta_info_def.tags.append("serve")
        meta.saver_def.filename_tensor_name = meta.saver_def.save_tensor_name = prefix.name
        meta.saver_def.restore_op_name, meta.saver_def.version = restore.name, 2
        meta.asset_file_def.add(filename=ASSET, tensor_info={"name": asset.name})
        meta.collection_def["saved_model_main_op"].node_list.value.append(init.name)
        signature = meta.signature_def["serving_default"]
        signature.outputs["result"].name = result.name
        for key, (tensor, _) in scene.inputs.items():
            signature.inputs[key].name = tensor.name
        _write_checkpoint(self._folder / "variables" / "variables", scene.target.encode())
        saved = SavedModel(saved_model_schema_version=1, meta_graphs=[meta])
        (self._folder / "saved_model.pb").write_bytes(saved.SerializeToString())

    def _write_objects(self, asset: Path) -> None:
        asset.write_text("its own\n")
        root = tf.Module()
        root.asset, root.variable = tf.saved_model.Asset(asset), tf.Variable(self._scene.target)
        target = tf.constant(self._scene.target)
        root.other = tf.function(lambda: tf.identity(target), input_signature=[])
        use = tf.function(
            lambda: {"result": self._used(tf.identity(root.asset.asset_path))}, autograph=False
        )
        tf.saved_model.save(root, str(self._folder), use.get_concrete_function())
        file = self._folder / "saved_model.pb"
        saved = SavedModel.FromString(file.read_bytes())
        _edit_objects(saved.meta_graphs[0], self._variant.edit)
        file.write_bytes(saved.SerializeToString())
        (self._folder / "fingerprint.pb").unlink()

    def reaches_marker(self) -> bool:
        """Whether any loader returns the marker, or writes beside it."""
        is_graph = self._variant.form == "graph"
        loaders = [self._bare] if is_graph else [self._session, self._serving, self._python]
        results = [_attempted(loader) for loader in loaders]
        return MARKER in results or any(self._outside.glob("written*"))

    def _feeds(self) -> dict[str, Any]:
        return {tensor.name: value for tensor, value in self._scene.inputs.values()}

    def _bare(self) -> bytes:
        with tf.Graph().as_default(), v1.Session() as session:
            tf.import_graph_def(v1.GraphDef.FromString(self.path.read_bytes()), name="")
            return session.run("result:0", self._feeds())

    def _session(self) -> bytes:
        with tf.Graph().as_default(), v1.Session() as session:
            meta = v1.saved_model.load(session, ["serve"], str(self._folder))
            return session.run(_result_name(meta), self._feeds())

    def _serving(self) -> bytes:
        """The steps of the C++ loader, which feeds the assets to the restore op too."""
        meta = SavedModel.FromString((self._folder / "saved_model.pb").read_bytes()).meta_graphs[0]
        folder, saver = self._folder, meta.saver_def
        assets = {a.tensor_info.name: f"{folder}/assets/{a.filename}" for a in meta.asset_file_def}
        init = [*meta.collection_def["saved_model_main_op"].node_list.value]
        init += [t.name for t in meta.signature_def["__saved_model_init_op"].outputs.values()]
        with tf.Graph().as_default(), v1.Session() as session:
            tf.import_graph_def(meta.graph_def, name="")
            prefix = {saver.filename_tensor_name: f"{folder}/variables/variables"}
            session.run(saver.restore_op_name, {**assets, **prefix})
            session.run(init, assets)
            return session.run(_result_name(meta), self._feeds())

    def _python(self) -> bytes:
        inputs = {key: tf.constant(value) for key, (_, value) in self._scene.inputs.items()}
        model = tf.saved_model.load(str(self._folder))
        return model.signatures["serving_default"](**inputs)["result"].numpy()


def _attempted(loader: Callable[[], bytes]) -> bytes | None:
    with contextlib.suppress(*_REFUSALS):
        return loader()
    return None


def _result_name(meta: Any) -> str:
    return meta.signature_def["serving_default"].outputs["result"].name


def _write_checkpoint(prefix: Path, text: bytes) -> None:
    tf.raw_ops.SaveV2(
        prefix=str(prefix), tensor_names=["text"], shape_and_slices=[""], tensors=[text]
    )


def _left_to_callers(graph: Any) -> Any:
    """Moves the separator of each marked join into the calls of its function."""
    for function in graph.library.function:
        for node in (node for node in function.node_def if node.name == LEFT_TO_CALLER):
            function.signature.attr.add(name="between", type="string")
            for call in graph.node:
                if "f" in call.attr and call.attr["f"].func.name == function.signature.name:
                    call.attr["f"].func.attr["between"].CopyFrom(node.attr["separator"])
            node.attr["separator"].placeholder = "between"
    return graph


def _edit_objects(meta: Any, edit: str) -> None:
    objects = meta.object_graph_def
    ids = {saved.WhichOneof("kind"): index for index, saved in enumerate(objects.nodes)}
    if edit == "captures a constant":
        for concrete in objects.concrete_functions.values():
            if ids["asset"] in concrete.bound_inputs:
                concrete.bound_inputs[:] = [ids["constant"]]
    elif edit != "none":
        for node in meta.graph_def.node:
            if meta.asset_file_def[0].tensor_info.name.removesuffix(":0") in node.input:
                node.input[1] = objects.nodes[ids["constant"]].constant.operation
