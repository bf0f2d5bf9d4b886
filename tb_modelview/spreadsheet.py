"""Rows of a result as CSV in which no cell can act as a formula."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from tb_modelview.results import to_json


def _cell(value: Any) -> Any:
    text = json.dumps(value) if isinstance(value, list | dict) else value
    is_formula = isinstance(text, str) and (
        text.lstrip()[:1] in tuple("=+-@") or text[:1] in tuple("\t\r")
    )
    return f"'{text}" if is_formula else text


def to_csv(rows: Iterable[Any]) -> str:
    records = [to_json(row) for row in rows]
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(key for record in records for key in record)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in record.items()} for record in records)
    return out.getvalue()
