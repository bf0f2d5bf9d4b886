"""One seeded model, with changes made to it, each run by TensorFlow and then compared by `diff`."""

import faulthandler
import json
import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from google.protobuf import text_format
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.checkpoint.checkpoint import object_metadata

import tb_modelview
from benchmarks.accuracy.differences import harmless, mutations
from benchmarks.accuracy.verdicts.models import NOTE, write_model

v1 = tf.compat.v1
_MUTATIONS_A_MODEL = 8
_TRIES_FOR_EACH = 12
_STEADY_RUNS = 10  # a model that draws one of a few classes often repeats itself once
_SECONDS_A_MODEL = 45


class Trial(NamedTuple):
    seed: int
    style: str
    kind: str
    is_harmless: bool
    is_identical: bool
    is_in_function: bool = False
    block: str = ""  # that was changed
    blamed: tuple[str, ...] = ()
    where: str = ""

    @property
    def is_blamed_rightly(self) -> bool:
        """Some layer is named, and none outside the block but those that the edit cut off."""
        return bool(self.blamed) and all(self.block in name.split("/") for name in self.blamed)


def outputs(folder: Path, sample: np.ndarray) -> list | None:
    """None if it does not load, fails or does not end."""
    config = v1.ConfigProto(operation_timeout_in_ms=2000)
    try:
        with tf.Graph().as_default(), v1.Session(config=config) as session:
            signature = v1.saved_model.load(session, ["serve"], str(folder)).signature_def[
                "serving_default"
            ]
            (fed,) = signature.inputs.values()
            names = [signature.outputs[key].name for key in sorted(signature.outputs)]
            arrays = map(np.asarray, session.run(names, {fed.name: sample}))
            return [(a.shape, a.tolist() if a.dtype == object else a.tobytes()) for a in arrays]
    except (tf.errors.OpError, ValueError, TypeError, KeyError):
        return None


def _export(folder: Path, seed: int) -> dict:
    """Keras goes on numbering its layers, so a second export has other names."""
    for package in (keras, tf_keras):
        package.utils.set_random_seed(seed)
    write_model(folder, seed, step_counts=(3, 4, 5, 6), restarts_names=False)
    note = json.loads((folder / NOTE).read_text())
    (folder / "fingerprint.pb").unlink(missing_ok=True)
    return note


class Trials:
    def __init__(self, scratch: Path, seed: int) -> None:
        self._old, self._new, self._seed = scratch / "old", scratch / "new", seed
        self._chance = random.Random(seed)
        note = _export(self._old, seed)
        self._style, self._blocks = note["style"], set(note["blocks"])
        self._sample = tf.make_ndarray(TensorProto.FromString(bytes.fromhex(note["input"])))
        self._expected = outputs(self._old, self._sample)
        again = (outputs(self._old, self._sample) for _ in range(_STEADY_RUNS))
        self.is_steady = self._expected is not None and all(o == self._expected for o in again)

    def _saved(self) -> SavedModel:
        return SavedModel.FromString((self._old / "saved_model.pb").read_bytes())

    def _write(self, saved: SavedModel) -> None:
        shutil.rmtree(self._new, ignore_errors=True)
        shutil.copytree(self._old, self._new)
        (self._new / "saved_model.pb").write_bytes(saved.SerializeToString())

    def _trial(self, kind: str, is_harmless: bool, **about) -> Iterator[Trial]:
        """Only if TensorFlow agrees that the change is harmless, or that it is not."""
        found = outputs(self._new, self._sample)
        if found is not None and (found == self._expected) == is_harmless:
            diff = tb_modelview.diff(self._old, self._new)
            layers = [node.layer for node in diff.nodes if node.status != "removed"]
            layers += [weight.layer for weight in diff.weights]
            layers = [*filter(None, layers)] or [layer.name for layer in diff.changed_layers]
            about["blamed"] = tuple(dict.fromkeys(layers))
            about.setdefault(
                "where", " ".join([*diff.summary, *(f.message for f in diff.findings)])
            )
            yield Trial(self._seed, self._style, kind, is_harmless, diff.identical, **about)

    def harmless(self) -> Iterator[Trial]:
        _export(self._new, self._seed)
        yield from self._trial("export_again", True)
        for edit in harmless.EDITS:
            saved = self._saved()
            edit(saved.meta_graphs[0], self._chance)
            self._write(saved)
            yield from self._trial(edit.__name__, True)
        self._write(self._saved())
        (self._new / "saved_model.pb").unlink()
        (self._new / "saved_model.pbtxt").write_text(text_format.MessageToString(self._saved()))
        yield from self._trial("as_text", True)

    def mutated(self, count: int) -> Iterator[Trial]:
        """Up to `count` edits of the graph, all different, and one of a variable."""
        seen, made = set(), 0
        for _ in range(count * _TRIES_FOR_EACH):
            saved = self._saved()
            places = mutations.sites(saved.meta_graphs[0], self._blocks)
            edit = self._chance.choice(mutations.EDITS)
            self._chance.shuffle(places)
            site, block = next(((s, b) for s, b in places if edit(s, self._chance)), (None, ""))
            if site is None or (edit, site.node.name) in seen:
                continue
            seen.add((edit, site.node.name))
            self._write(saved)
            about = {"block": block, "where": site.node.name, "is_in_function": bool(site.function)}
            for trial in self._trial(edit.__name__, False, **about):
                made += 1
                yield trial
            if made == count:
                break
        yield from self._with_another_value()

    def _with_another_value(self) -> Iterator[Trial]:
        """Only where a variable's name tells its block."""
        prefix = self._old / "variables/variables"
        if not prefix.with_suffix(".index").exists():
            return
        reader = tf.train.load_checkpoint(str(prefix))
        values = {
            key: np.asarray(reader.get_tensor(key))
            for key in sorted(reader.get_variable_to_dtype_map())
        }
        names = {key: key for key in values}
        if "_CHECKPOINTABLE_OBJECT_GRAPH" in values:
            attributes = (a for node in object_metadata(str(prefix)).nodes for a in node.attributes)
            names = {
                a.checkpoint_key: a.full_name for a in attributes if a.checkpoint_key in values
            }
        owners = {key: self._blocks.intersection(name.split("/")) for key, name in names.items()}
        numeric = [key for key in sorted(owners) if values[key].dtype.kind in "fiu"]
        if keys := [key for key in numeric if len(owners[key]) == 1 and values[key].size]:
            key = self._chance.choice(keys)
            values[key] = mutations.changed_element(values[key], self._chance)
            self._write(self._saved())
            tensors = [tf.constant(value) for value in values.values()]
            tf.raw_ops.SaveV2(
                prefix=str(self._new / "variables/variables"),
                tensor_names=list(values),
                shape_and_slices=[""] * len(values),
                tensors=tensors,
            )
            yield from self._trial("change_variable", False, block=owners[key].pop(), where=key)


def trials(scratch: Path, seed: int, count: int) -> list[Trial]:
    """Empty for a model whose outputs are random."""
    model = Trials(scratch, seed)
    return [*model.harmless(), *model.mutated(count)] if model.is_steady else []


def trials_or_exit(scratch: Path, seed: int) -> list[Trial]:
    """For a worker: TensorFlow's own time limit does not stop every endless loop."""
    faulthandler.dump_traceback_later(_SECONDS_A_MODEL, exit=True)
    return trials(scratch, seed, _MUTATIONS_A_MODEL)
