import functools
import json

import pytest

import tb_modelview


@pytest.fixture(scope="session")
def truth(jax_zoo):
    return json.loads((jax_zoo / "truth.json").read_text())


@pytest.fixture(scope="session")
def exported(jax_zoo):
    """Each is opened once, and so decoded once."""
    return functools.cache(lambda name: tb_modelview.open(jax_zoo / name))
