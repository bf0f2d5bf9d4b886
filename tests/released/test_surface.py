"""Nothing that a release offered may go. `tools/record_surface.py` wrote the records."""

import pytest

from tools.record_surface import RECORDS, surface


@pytest.fixture(scope="module")
def present():
    return surface()


@pytest.mark.parametrize("record", sorted(RECORDS.glob("*.txt")), ids=lambda path: path.stem)
def test_all_that_was_released_is_still_there(present, record):
    released = record.read_text().splitlines()
    kinds = {line.split()[0] for line in released}
    assert kinds >= {"command", "tensorboard", "api", "key", "json", "route", "address", "finding"}
    assert [line for line in released if line not in present] == []
