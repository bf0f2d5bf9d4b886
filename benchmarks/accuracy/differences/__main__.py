"""Usage: python -m benchmarks.accuracy.differences FIRST_SEED MODELS"""

import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from benchmarks.accuracy.differences.trials import Trial, trials_or_exit


def all_trials(seeds: range, scratch: Path) -> list[Trial]:
    """In a worker, since a mutated graph may crash TensorFlow or never end."""
    found, waiting = [], list(seeds)
    while waiting:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            try:
                while waiting:
                    seed = waiting.pop(0)
                    found += worker.submit(trials_or_exit, scratch / str(seed), seed).result()
            except BrokenProcessPool:
                print(f"TensorFlow crashed or hung on seed {seed}")
    return found


def main(first: int, count: int) -> int:
    cores = os.cpu_count() or 1
    shares = [range(first + core, first + count, cores) for core in range(cores)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as threads:
        parts = threads.map(lambda seeds: all_trials(seeds, Path(scratch)), shares)
        found = [trial for part in parts for trial in part]
    mutated = [trial for trial in found if not trial.is_harmless]
    wrong = [trial for trial in found if trial.is_identical != trial.is_harmless]
    for trial in wrong:
        print("WRONG", trial)
    for trial in mutated:
        if not trial.is_blamed_rightly:
            print("BLAME", trial)
    print("| Change | Cases | Identical | Blamed on the right layer |\n|---|---:|---:|---:|")
    for kind in dict.fromkeys(t.kind for t in sorted(found, key=lambda t: (t.is_harmless, t.kind))):
        own = [trial for trial in found if trial.kind == kind]
        blamed = "" if own[0].is_harmless else sum(trial.is_blamed_rightly for trial in own)
        print(f"| {kind} | {len(own)} | {sum(trial.is_identical for trial in own)} | {blamed} |")
    right = sum(trial.is_blamed_rightly for trial in mutated)
    print(f"{len(mutated)} mutations, {sum(t.is_in_function for t in mutated)} in functions")
    print(
        f"{right / len(mutated):.1%} blamed rightly; {len(found) - len(mutated)} harmless changes"
    )
    print("Models:", dict(Counter({trial.seed: trial.style for trial in found}.values())))
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
