"""Compare `summary` with Keras's own table, for Keras 3 exports and Keras 2 SavedModels.

Usage: python -m benchmarks.accuracy.layers FOLDER [--generated SEED COUNT]

FOLDER keeps the models and Keras's tables, so that a second run only compares.
"""

import argparse
import importlib
import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tb_modelview
from benchmarks.accuracy import keras_models
from benchmarks.tables import header, row

PACKAGES = {"Keras 3": "keras", "Keras 2": "tf_keras"}
_TABLE = "keras_table.json"


def _shapes(layer) -> list[list[int]] | None:
    """Of its first call; None for a layer of a subclassed layer, of which Keras does not tell."""
    if not layer._inbound_nodes:
        return None
    tensors = layer._inbound_nodes[0].output_tensors
    tensors = tensors if isinstance(tensors, list | tuple) else [tensors]
    return [[-1 if size is None else size for size in tensor.shape] for tensor in tensors]


def _parameters(layer) -> int:
    return layer.count_params() if layer.weights else 0


def keras_rows(model, prefix: str = "") -> Iterator[dict]:
    """As `summary(expand_nested=True)` lists them, without the inputs."""
    for layer in model.layers:
        if type(layer).__name__ == "InputLayer":
            continue
        name = prefix + layer.name
        kind, shapes = type(layer).__name__, _shapes(layer)
        yield {"name": name, "kind": kind, "shapes": shapes, "parameters": _parameters(layer)}
        if hasattr(layer, "layers") and layer.layers and hasattr(layer, "fit"):
            yield from keras_rows(layer, f"{name}/")


def save(package: str, make, folder: Path) -> None:
    if (folder / _TABLE).exists():
        return
    k = importlib.import_module(package)
    k.backend.clear_session()
    model = make(k)
    if package == "keras":
        model.export(str(folder), verbose=False)
    else:
        model.save(str(folder))
    table = {"parameters": model.count_params(), "rows": list(keras_rows(model))}
    (folder / _TABLE).write_text(json.dumps(table))


def leaves_no_trace(theirs: dict) -> bool:
    """A layer that does nothing at inference is nowhere in a Keras 3 export."""
    kinds = ("Dropout", "SpatialDropout2D", "Identity", "Activation", "StochasticDepth", "Lambda")
    return theirs["kind"] in kinds and not theirs["parameters"]


def differences(folder: Path, tally: Counter) -> Iterator[str]:
    table = json.loads((folder / _TABLE).read_text())
    summary = tb_modelview.open(folder).summary()
    ours = {found.name: found for found in summary.layers}
    ours |= {group.total.name: group.total for group in summary.groups}
    if summary.parameter_count != table["parameters"]:
        yield f"{summary.parameter_count:,} parameters, not {table['parameters']:,}"
    for theirs in table["rows"]:
        tally["rows"] += 1
        found = ours.get(theirs["name"])
        if found is None:
            is_traceless = leaves_no_trace(theirs) and not (folder / "keras_metadata.pb").exists()
            tally["traceless"] += is_traceless
            if not is_traceless:
                yield f"{theirs['name']} ({theirs['kind']}) is missing"
            continue
        shapes = [shape and list(shape) for shape in found.output_shapes]
        if found.parameters != theirs["parameters"] or theirs["shapes"] not in (None, shapes):
            yield f"{found} is not {theirs}"
        else:
            tally["equal"] += 1
            tally["same kind"] += found.kind == theirs["kind"]
    names = {theirs["name"] for theirs in table["rows"]}
    for found in tb_modelview.open(folder).summary(depth=1).layers:
        if found.name not in names:
            tally["further"] += 1
            if found.parameters or found.path.endswith("/"):
                yield f"{found.name} ({found.kind}) is no layer"


def _application(name: str, k):
    return getattr(k.applications, name)(weights=None)


def makers(package: str, generated: list[int] | None) -> dict:
    if generated:
        seeds = range(generated[0], sum(generated))
        return {f"generated{seed}": partial(keras_models.generated, seed=seed) for seed in seeds}
    names = [
        name
        for name in keras_models.APPLICATIONS
        if package == "tf_keras" or not name.startswith(("RegNet", "ResNetRS"))
    ]
    handmade = {make.__name__: make for make in keras_models.HANDMADE}
    return handmade | {name: partial(_application, name) for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--generated", nargs=2, type=int, metavar=("SEED", "COUNT"))
    arguments, tallies = parser.parse_args(), {}
    for title, package in PACKAGES.items():
        tally = tallies[title] = Counter()
        for name, make in makers(package, arguments.generated).items():
            save(package, make, folder := arguments.folder / package / name)
            found = list(differences(folder, tally))
            tally.update(models=1, agreeing=not found)
            for difference in found[:4]:
                print(f"{title}, {name}: {difference}", flush=True)
    columns = ("models", "agreeing", "rows", "equal", "traceless", "further", "same kind")
    header("", *map(str.capitalize, columns))
    for title, tally in tallies.items():
        row(title, *(f"{tally[column]:,}" for column in columns))


if __name__ == "__main__":
    main()
