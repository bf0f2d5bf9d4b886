"""Usage: python -m benchmarks.accuracy.stages PART FIRST_SEED COUNT [LAYER ...]

The parts are `keras`, `tflite` and `culprits`.
"""

import random
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import keras
import tf_keras
from tensorflow.lite.python.convert_phase import ConverterError

import tb_modelview
from benchmarks.accuracy.stages import conversions, damage, keras_files, tflite_files
from benchmarks.accuracy.stages.layer_recipes import classes, layer_model, made_up
from benchmarks.tables import header, row

GENERATIONS = {"Keras 3": keras, "Keras 2": tf_keras}


class Tally:
    def __init__(self):
        self.counts = Counter()
        self.unknown = {}

    def add(self, case, name, found):
        self.counts.update(found.items())
        for question, verdict in found.items():
            if verdict is None:
                self.unknown.setdefault(question, set()).add(name)
            elif not verdict:
                print("WRONG", case, question, flush=True)

    def show(self):
        header("Question", "Right", "Wrong", "Unknown", "For")
        for question in dict.fromkeys(question for question, _ in self.counts):
            counts = (self.counts[question, verdict] for verdict in (True, False, None))
            row(question, *counts, ", ".join(sorted(self.unknown.get(question, ()))))


def layer_models(seeds, names, generations=GENERATIONS):
    for generation, k in generations.items():
        for name in (name for name in classes(k) if not names or name in names):
            for seed in seeds:
                k.backend.clear_session()
                yield f"{generation} {name} {seed}", name, seed, layer_model(k, name, seed)[0]


def compare_keras(scratch, seeds, names):
    tally = Tally()
    for case, name, _, model in layer_models(seeds, names):
        for form in keras_files.FORMS:
            if keras_files.save(model, path := scratch / f"model.{form}"):
                tally.add(f"{case} {form}", name, keras_files.answers(model, path))
            else:
                print("Keras cannot save", case, form)
                path.unlink(missing_ok=True)
        tally.add(
            case, name, keras_files.forms_agree(scratch / "model.keras", scratch / "model.h5")
        )
    tally.show()


def converted(model, folder, way, batch):
    try:
        return conversions.convert(model, folder, way, batch)
    except (ConverterError, ValueError, RuntimeError):
        return conversions.convert(model, folder, "flex", batch)


def compare_tflite(scratch, seeds, names):
    tally = Tally()
    for number, (case, name, seed, model) in enumerate(layer_models(seeds, names)):
        choose = random.Random(f"{name} {seed}")
        way, batch = choose.choice(conversions.WAYS), choose.choice([None, None, 2])
        if any(op in name for op in ("RNN", "LSTM", "GRU", "Bidirectional")):
            way, batch = way.replace("int8 ends", "int8").replace("int8", "dynamic"), 2
        try:
            folder = conversions.export(model, scratch / str(number), batch)
            (path := scratch / "model.tflite").write_bytes(converted(model, folder, way, batch))
        except (ConverterError, ValueError, RuntimeError, TypeError):
            print("TensorFlow cannot convert", case, way)
            continue
        found = tflite_files.answers(model, path, batch or 3)
        sources = {"SavedModel": folder}
        if keras_files.save(model, scratch / "model.keras"):
            sources["Keras"] = scratch / "model.keras"
        for kind, source in sources.items():
            counts = tb_modelview.diff(source, path).weight_counts
            found[f"same weights as the {kind} file"] = (
                False
                if {"changed", "moved"} & {*counts}
                else None
                if "unmatched" in counts
                else True
            )
        tally.add(f"{case} {way}", name, found)
    tally.show()


def culprit_case(scratch, seed):
    choose = random.Random(seed)
    generation, way = choose.choice(list(GENERATIONS)), choose.choice(conversions.WAYS)
    GENERATIONS[generation].backend.clear_session()
    model, groups = damage.network(GENERATIONS[generation], seed)
    source = conversions.export(model, scratch / str(seed))
    broken = damage.damaged(conversions.convert(model, source, way), groups, seed)
    (path := scratch / f"{seed}.tflite").write_bytes(broken.data)
    if choose.random() < 0.25:
        model.save(source := scratch / f"{seed}.keras")
    inputs = {"x0": made_up(model, 8, seed + 1000)[0]} if choose.random() < 0.7 else None
    found = tb_modelview.diff(source, path, run=True, layers=True, inputs=inputs)
    is_right = (found.culprit or "").rpartition("/")[2] in broken.layers
    if not is_right:
        print("WRONG", seed, generation, way, broken.kind, broken.layers, found.culprit, flush=True)
    return way, broken.kind, is_right


def compare_culprits(scratch, seeds, names):
    cases = [culprit_case(scratch, seed) for seed in seeds]
    header("Cases", "Count", "Culprit right")
    for label in ("all", *conversions.WAYS, *damage.KINDS):
        own = [is_right for *labels, is_right in cases if label in (*labels, "all")]
        row(label, len(own), sum(own))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"keras": compare_keras, "tflite": compare_tflite, "culprits": compare_culprits}
    part, first, count, *chosen = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        parts[part](Path(folder), range(int(first), int(first) + int(count)), chosen)
