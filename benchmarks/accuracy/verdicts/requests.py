"""Run each snippet, request and warmup file that is offered for the models under the ROOTs.

Usage: python -m benchmarks.accuracy.verdicts.requests ROOT...
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tb_modelview
from benchmarks.accuracy.corpus import models
from benchmarks.accuracy.verdicts.workers import ask
from benchmarks.tables import header, row
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import locate

KINDS = {"python": "Python snippet", "curl": "curl", "grpc": "gRPC client", "warmup": "Warmup file"}
_OF_THE_SERVER_ALONE = ("xla-disabled", "no-serve-tag")


class Offer(NamedTuple):
    kind: str
    job: list
    label: str
    blocker: str | None  # of `check`, for the runtime that is to run it


def _blocker(model: tb_modelview.Model, target: str, key: str) -> str | None:
    """Where the stock server has more than the wheel, or less, the wheel is what runs it here."""
    for finding in model.check(target, device="cpu").findings:
        is_lacking = finding.severity == "blocker" or finding.code == "linked-op"
        if (
            is_lacking
            and finding.code not in _OF_THE_SERVER_ALONE
            and key in (finding.signatures or [key])
        ):
            return finding.code
    return None


def _warmup(model: tb_modelview.Model, key: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return Path(model.write_warmup(Path(folder, "warmup"), signature=key)).read_bytes().hex()


def offers(path: Path) -> Iterator[Offer]:
    for meta in open_model(locate(path)).meta_graphs:
        yield from _offers(path, tb_modelview.open(path, meta_graph=meta.index), list(meta.tags))


def _offers(path: Path, model: tb_modelview.Model, tags: list[str]) -> Iterator[Offer]:
    for usage in model.signatures().signatures:
        key = usage.signature.key
        texts = {kind: text for kind, text in usage.snippets.items() if kind in KINDS}
        if "grpc" in texts:
            texts["warmup"] = _warmup(model, key)
        for kind, text in texts.items():
            blocker = _blocker(model, "tf" if kind == "python" else "serving", key)
            blocker = blocker or next((n for n in usage.notes if "snippet runs only" in n), None)
            yield Offer(kind, [str(path), tags, text], f"{path} {key}", blocker)


def compare(paths: list[Path]) -> tuple[Counter, list[str]]:
    """How many of each kind ran, failed as we say they will, or failed; and a line for each."""
    offered, tally, failures = [offer for path in paths for offer in offers(path)], Counter(), []
    for kind in KINDS:
        chosen = [offer for offer in offered if offer.kind == kind]
        answers = ask("pasting", kind, [offer.job for offer in chosen], "fails")
        for offer, real in zip(chosen, answers, strict=True):
            outcome = "blocked" if real.outcome == "fails" and offer.blocker else real.outcome
            tally[kind, outcome] += 1
            if real.outcome == "fails":
                failures.append(f"{outcome} ({offer.blocker}) {kind} {offer.label}: {real.reason}")
    return tally, failures


if __name__ == "__main__":
    paths = [path.resolve() for _, path in models("saved_model", "meta_graph", "graph_def")]
    tally, failures = compare(paths)
    print(*sorted(failures), sep="\n", file=sys.stderr)
    header("", "Run", "Fail, as `check` or a note says", "Fail otherwise")
    for kind, title in KINDS.items():
        row(title, *(str(tally[kind, outcome]) for outcome in ("runs", "blocked", "fails")))
