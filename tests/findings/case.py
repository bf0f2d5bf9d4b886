"""A row of the table of cases, and the questions that rows put to their models."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tb_modelview

Recipe = Callable[[Path], Path]  # writes a model into an empty folder, and gives its path


@dataclass(frozen=True)
class Case:
    code: str
    ask: Callable[[Path], Any]  # gives a result that has findings
    model: Recipe  # raises the code
    twin: Recipe  # differs as little as it can, and does not


def inspect(path):
    return tb_modelview.open(path).inspect()


def audit(path):
    return tb_modelview.open(path).audit()


def cost(path):
    return tb_modelview.open(path).cost()


def statistics(path):
    return tb_modelview.open(path).weights(stats=True)


def check(target, device=None):
    return lambda path: tb_modelview.open(path).check(target, device=device)
