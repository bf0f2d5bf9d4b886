"""Searching, sorting and paging the rows of a table."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from tb_modelview import limits
from tb_modelview.errors import Refused, unknown

Row = TypeVar("Row")


@dataclass(frozen=True, kw_only=True)
class Query:
    search: str = ""
    sort: str | None = None  # a column; with a leading minus, descending
    offset: int = 0
    limit: int | None = None


def matcher(search: str) -> Callable[[str], bool]:
    """Text is found anywhere, whatever its case; `/text/` is a regular expression.

    Spaces around either are ignored. Every search box and `--search` comes here.
    """
    search = search.strip()
    if len(search) < 3 or not (search.startswith("/") and search.endswith("/")):
        lowered = search.lower()
        return lambda text: lowered in text.lower()
    import regex

    if len(search) > 500 or regex.search(r"\{\s*\d*,?\d{4,}|\}\)+\{", search):
        raise Refused("The regular expression is too long, or repeats too often.")
    try:
        pattern = regex.compile(search[1:-1], regex.IGNORECASE | regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise Refused(f"{search} is no valid regular expression: {error}.") from error
    left = limits.REGEX_SECONDS

    def matches(text: str) -> bool:
        nonlocal left
        started = time.thread_time()
        try:
            return pattern.search(text, timeout=max(left, 1e-4), concurrent=True) is not None
        except TimeoutError as error:
            raise Refused(f"{search} takes too long to search with. Simplify it.") from error
        finally:
            left -= max(0, time.thread_time() - started - 1e-4)  # only slow matches count

    return matches


def natural(name: str) -> str:
    """A key by which `dense_2` comes before `dense_10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def select(
    rows: Sequence[Row],
    query: Query,
    text: Callable[[Row], str],
    columns: dict[str, Callable[[Row], Any]],
) -> tuple[int, Sequence[Row]]:
    """The number of rows that match, and the page of them that was asked for."""
    if query.search.strip():
        matches = matcher(query.search)
        rows = [row for row in rows if matches(text(row))]
    if query.sort:
        column = query.sort.removeprefix("-")
        if column not in columns:
            raise unknown("column", column, "this table", columns)
        rows = sorted(rows, key=columns[column], reverse=query.sort.startswith("-"))
    start = max(query.offset, 0)
    return len(rows), rows[start : None if query.limit is None else start + max(query.limit, 0)]
