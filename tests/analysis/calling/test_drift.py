import math

import numpy as np
import pytest

from tb_modelview.analysis.calling.drift import Drift, Tolerance
from tb_modelview.errors import Refused


def drift(old, new, size=1000, **tolerance):
    found, old, new = Drift("y", Tolerance(**tolerance)), np.asarray(old), np.asarray(new)
    for start in range(0, len(old), size):
        found.add(old[start : start + size], new[start : start + size])
    return found.result()


@pytest.mark.parametrize("size", [1, 7, 100])
def test_the_figures_are_numpys_however_the_rows_are_cut(size):
    random = np.random.default_rng(0)
    old = random.normal(size=(100, 4))
    new = old + random.normal(size=(100, 4))
    found, gaps = drift(old, new, size), np.abs(new - old)
    assert (found.largest, found.rows, found.matches) == (gaps.max(), 100, False)
    assert found.mean == pytest.approx(gaps.mean())
    assert found.top_class_changed == np.mean(old.argmax(1) != new.argmax(1))
    assert [row.row for row in found.worst_rows] == list(np.argsort(-gaps.max(1))[:5])


@pytest.mark.parametrize("size", [1, 2])
def test_the_default_tolerance_goes_by_the_scale_of_all_rows(size):
    old = np.float32([0.001, 100])
    assert drift(old, old + np.float32([0.005, 0]), size).matches
    assert not drift(old, old + np.float32([0.05, 0]), size).matches


@pytest.mark.parametrize(("atol", "rtol"), [(0.5, None), (0.4, None), (None, 0.25), (0.1, 0.1)])
def test_a_given_tolerance_is_that_of_allclose(atol, rtol):
    old, new = [2.0, -8.0], [2.5, -8.25]
    expected = np.allclose(new, old, atol=atol or 0, rtol=rtol or 0)
    assert drift(old, new, atol=atol, rtol=rtol).matches == expected


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("tolerance", [{}, {"atol": 1e300, "rtol": 1e300}])
def test_nan_or_inf_on_both_sides_is_no_match(bad, tolerance):
    found = drift([[1, 2], [bad, bad]], [[1, 2], [bad, bad]], **tolerance)
    assert (found.matches, found.largest, found.worst_rows[0].row) == (False, math.inf, 1)
    assert "old output has NaN or Inf in 1 row" in found.note


def test_whole_numbers_keep_their_digits_and_take_no_rtol():
    assert drift([2**62], [2**62 + 1]).largest == 1
    assert drift(np.int8([-128]), np.int8([127])).largest == 255
    assert not drift([1000], [1001], rtol=0.5).matches
    assert drift([1000], [1001], atol=1).matches
    assert not drift([True], [False], atol=1).matches


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        (np.array([b"a", b"b"], object), np.array([b"a", b"c"], object), "text differs in 1 row"),
        (np.zeros((2, 1)), np.zeros(2), "shapes differ: [2, 1] and [2]"),
        (np.zeros(2, "float32"), np.zeros(2, "float16"), "dtypes differ: float32 and float16"),
    ],
)
def test_a_cause_that_is_no_number_is_named(old, new, note):
    found = drift(old, new, atol=9)
    assert (found.matches, found.top_class_changed) == (False, None)
    assert note in found.note


@pytest.mark.parametrize("value", [-1, math.nan, math.inf])
def test_a_tolerance_must_be_finite_and_not_negative(value):
    with pytest.raises(Refused, match="rtol"):
        Tolerance(rtol=value)


@pytest.mark.parametrize(("moved", "matches"), [(1e-6, True), (0.5, False)])
def test_a_masked_logit_does_not_widen_the_default_tolerance(moved, matches):
    drift = Drift("logits", Tolerance())
    drift.add(np.float32([[1, 2, -1e9]]), np.float32([[1 + moved, 2, -1.00001e9]]))
    assert drift.result().matches == matches
