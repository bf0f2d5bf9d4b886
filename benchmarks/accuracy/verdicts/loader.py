"""Compare `check --device cpu` with a real loader, on generated models and on mutants of them.

`serving` is put to the C++ loader, and `tf` to Python's. MODELS is a folder that `models` wrote.
Usage: python -m benchmarks.accuracy.verdicts.loader serving|tf MODELS MUTANTS FIRST_SEED COUNT
"""

import sys
from collections import Counter
from pathlib import Path

import tb_modelview
from benchmarks.accuracy.verdicts.workers import ask


def mutants(sources: list[Path], folder: Path, seeds: range) -> list[Path]:
    for seed in seeds:
        if not list(folder.glob(f"{seed}-*")):
            from benchmarks.accuracy.verdicts.mutations import write_mutant

            name = write_mutant(sources, folder / "next", seed)
            (folder / "next").rename(folder / f"{seed}-{name}")
    return [path for seed in seeds for path in folder.glob(f"{seed}-*")]


def _blockers(family: str, folder: Path) -> list[str]:
    try:
        findings = tb_modelview.open(folder).check(f"{family}:latest", device="cpu").findings
    except tb_modelview.ModelViewError as error:
        return [str(error)]
    return [f"{f.code}: {f.message}" for f in findings if f.severity == "blocker"]


def compare(family: str, folders: list[Path]) -> tuple[Counter, list[str]]:
    """How often each outcome was blocked or not, and a line for each disagreement."""
    tally, misses = Counter(), []
    answers = ask("loading", family, [[str(folder)] for folder in folders], "fails")
    for folder, real in zip(folders, answers, strict=True):
        blockers = _blockers(family, folder)
        tally[real.outcome, "blocked" if blockers else "passed"] += 1
        if blockers and real.outcome == "runs":
            misses.append(f"false blocker {folder}: {blockers[0]}")
        elif not blockers and real.outcome == "fails":
            misses.append(f"false pass {folder}: {real.reason}")
    return tally, misses


if __name__ == "__main__":
    family, models, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    first, count = map(int, sys.argv[4:])
    sources = sorted(note.parent for note in models.glob("*/note.json"))
    tally, misses = compare(family, sources + mutants(sources, folder, range(first, first + count)))
    print(*sorted(misses), sep="\n")
    for (outcome, verdict), number in sorted(tally.items()):
        print(f"{verdict}, and {outcome}: {number}")
