"""What a string tensor can hold: literal text, joined with marks for what the file does not say."""

import itertools
from collections.abc import Collection, Sequence
from enum import Enum, auto


class Mark(Enum):
    ANYTHING = auto()
    ASSET = auto()  # the path of one of the model's assets
    WILD_ASSET = auto()  # the same, with a wildcard in its name
    PREFIX = auto()  # the checkpoint that the loader, or whoever saves, gives
    UNFED = auto()  # what an asset's tensor holds for someone who fetches a node by name
    CHOSEN = auto()  # by someone who runs what no loader and no signature does


Text = tuple[str | Mark, ...]  # the parts, in order; the empty string has none
ANYTHING: Text = (Mark.ANYTHING,)
MOST_TEXTS = 64
_MOST_PARTS, _LONGEST = 8, 4096


def literal(text: str) -> Text:
    return (text,) if text else ()


def literal_parts(texts: Collection[Text]) -> list[str]:
    return sorted({part for text in texts for part in text if isinstance(part, str)})


def is_literal(text: Text) -> bool:
    return all(isinstance(part, str) for part in text)


def joined(choices: Sequence[Collection[Text]]) -> set[Text]:
    """Every way to put one text of each choice after the other."""
    found: set[Text] = {()}
    for choice in choices:
        if len(found) * len(choice) > MOST_TEXTS:
            return {ANYTHING}
        found = {_concatenated(a, b) for a, b in itertools.product(found, choice)}
    return found


def _concatenated(first: Text, second: Text) -> Text:
    parts = (*first, *second)
    if first and second and isinstance(first[-1], str) and isinstance(second[0], str):
        parts = (*first[:-1], first[-1] + second[0], *second[1:])
    length = sum(len(part) for part in parts if isinstance(part, str))
    return parts if len(parts) <= _MOST_PARTS and length <= _LONGEST else ANYTHING
