"""Print how often `check` agrees with the real loaders and converters, on seeded models.

Usage: python -m benchmarks.accuracy.verdicts FOLDER FIRST_SEED COUNT

FOLDER keeps the models, so that a second run only compares.
"""

import sys
from pathlib import Path

from benchmarks.accuracy import layers
from benchmarks.accuracy.verdicts import converters, loader
from benchmarks.accuracy.verdicts.models import NOTE, write_model
from benchmarks.tables import header, row

_LOADERS = {"serving": "the C++ loader", "tf": "Python's loader"}


def generated(folder: Path, seeds: range) -> list[Path]:
    paths = [folder / str(seed) for seed in seeds]
    for path, seed in zip(paths, seeds, strict=True):
        if not (path / NOTE).exists():
            write_model(path, seed)
    return paths


def applications(folder: Path) -> list[Path]:
    """One of each family, from Keras 3 where it has the family, and two transformers."""
    makers = {name: ("tf_keras", make) for name, make in layers.makers("tf_keras", None).items()}
    makers |= {name: ("keras", make) for name, make in layers.makers("keras", None).items()}
    names = [name for name in makers if name[0].isupper() or "transformer" in name]
    for name in names:
        layers.save(*makers[name], folder / name)
    return [folder / name for name in names]


def print_loaders(sound: list[Path], broken: list[Path]) -> None:
    header("Target", "Judge", "Models", "That fail", "False passes", "False blockers")
    misses = []
    for family, judge in _LOADERS.items():
        tally, missed = loader.compare(family, sound + broken)
        fails = tally["fails", "blocked"] + tally["fails", "passed"]
        wrong = tally["fails", "passed"], tally["runs", "blocked"]
        row(f"`{family}`", judge, *(f"{count:,}" for count in (tally.total(), fails, *wrong)))
        misses += missed
    print(*misses, sep="\n", file=sys.stderr)


def print_converters(cases: list[tuple[str, str, list[Path]]]) -> None:
    outcomes = ("built_in", "fallback", "unsupported")
    header("Target", "Models", "Built in", "Need Flex", "Do not convert", "Agreement")
    misses = []
    for target, title, folders in cases:
        tally, missed = converters.compare(target, folders)
        parts = [f"{tally[o, True]} of {tally[o, True] + tally[o, False]}" for o in outcomes]
        agreement = f"{1 - len(missed) / tally.total():.1%}"
        row(f"`{target}`", f"{tally.total()} {title}", *parts, agreement)
        misses += missed
    print(*misses, sep="\n", file=sys.stderr)


if __name__ == "__main__":
    root, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    seeds = range(first, first + count)
    models = generated(root / "models", seeds)
    print_loaders(models, loader.mutants(models, root / "mutants", seeds))
    print()
    print_converters(
        [
            ("tflite", "generated", models),
            ("tflite", "applications and transformers", applications(root / "applications")),
            ("onnx", "generated", models),
        ]
    )
