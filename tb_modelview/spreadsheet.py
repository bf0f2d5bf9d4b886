"""Rows of a result as CSV in which no cell can act as a formula, or break its row."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from tb_modelview.phrases import visible
from tb_modelview.results import to_json


def _cell(value: Any) -> Any:
    text = json.dumps(value) if isinstance(value, list | dict) else value
    if not isinstance(text, str):
        return text
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def to_csv(rows: Iterable[Any]) -> str:
    records = [to_json(row) for row in rows]
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(key for record in records for key in record)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in record.items()} for record in records)
    return out.getvalue()
