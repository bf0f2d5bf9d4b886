"""Every finding code, with a model that raises it and a near twin that does not."""

import fnmatch

import pytest

from tests.findings.cases import (
    audit,
    converters,
    deploying,
    diff,
    files,
    gate,
    graph,
    pipelines,
    releases,
    serving,
    weights_and_cost,
)
from tests.findings.source_codes import code_patterns
from tests.graphs import codes
from tools.finding_codes import CODES, GROUPS

CASES = {
    "Files": files.CASES,
    "Graph": graph.CASES,
    "Weights and cost": weights_and_cost.CASES,
    "TensorFlow releases": releases.CASES,
    "Serving": serving.CASES,
    "Converters": converters.CASES,
    "Freezing, OpenCV and running": deploying.CASES,
    "Audit": audit.CASES,
    "Keras and TFLite files": pipelines.CASES,
    "Diff": diff.CASES,
    "Gate": gate.CASES,
}
pytestmark = pytest.mark.usefixtures("in_process")
each_case = pytest.mark.parametrize(
    "case", [case for cases in CASES.values() for case in cases], ids=lambda case: case.code
)


def with_unlisted_severity(result):
    return [
        found for found in result.findings if found.severity not in CODES[found.code].severities
    ]


@each_case
def test_the_model_raises_the_code_with_a_listed_severity(case, tmp_path):
    result = case.ask(case.model(tmp_path))
    assert case.code in codes(result)
    assert with_unlisted_severity(result) == []


@each_case
def test_its_near_twin_does_not(case, tmp_path):
    result = case.ask(case.twin(tmp_path))
    assert case.code not in codes(result)
    assert with_unlisted_severity(result) == []


def test_each_code_has_one_row_and_one_case_in_its_group():
    listed = [(group, row.code) for group, rows in GROUPS.items() for row in rows]
    tested = [(group, case.code) for group, cases in CASES.items() for case in cases]
    assert sorted(tested) == sorted(listed)
    assert len(listed) == len(CODES)


def test_the_table_has_the_codes_that_the_source_can_make_and_no_other():
    made = set()
    for pattern in code_patterns():
        made.update(fnmatch.filter(CODES, pattern) or [pattern])
    assert made == set(CODES)
