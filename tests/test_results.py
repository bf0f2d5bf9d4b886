import json
from dataclasses import dataclass, field

import pytest

from tb_modelview.results import OPTIONAL, dumps, to_json


@dataclass(frozen=True)
class Row:
    values: tuple
    note: str | None = field(default=None, metadata=OPTIONAL)
    unit: str | None = None
    hidden: object = field(default=print, repr=False)


@pytest.mark.parametrize(
    ("number", "written"), [(0.5, 0.5), (float("nan"), "NaN"), (-float("inf"), "-Infinity")]
)
@pytest.mark.parametrize("indent", [None, 2])
def test_the_text_of_a_result_and_its_plain_form_agree(number, written, indent):
    result = {"rows": [Row((1, Row((number,), "é")))]}
    inner = {"values": [written], "note": "é", "unit": None}
    wanted = {"rows": [{"values": [1, inner], "unit": None}]}
    assert to_json(result) == wanted
    assert dumps(result, indent) == json.dumps(wanted, indent=indent)
