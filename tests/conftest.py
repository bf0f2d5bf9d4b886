import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tb_modelview.cli.main import main

ROOT = Path(__file__).parents[1]
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The answers must not depend on a GPU, on the user's Keras settings, or on a proxy.
os.environ.update(
    CUDA_VISIBLE_DEVICES="-1",
    KERAS_BACKEND="tensorflow",
    KERAS_HOME=str(ROOT / ".pytest_cache" / "keras"),
    TF_USE_LEGACY_KERAS="0",
    no_proxy=",".join(filter(None, ["127.0.0.1,localhost", os.environ.get("no_proxy")])),
)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_MAKERS = [importlib.metadata.version(name) for name in ("tensorflow", "keras", "tf-keras")]
_RECIPE = hashlib.sha256(f"{_MAKERS}{(ROOT / 'tests/zoo.py').read_text()}".encode()).hexdigest()[
    :12
]
ZOO = ROOT / ".pytest_cache" / f"zoo-{_RECIPE}"


def pytest_configure():
    """The models are made once, before any worker starts, and kept until their recipe changes."""
    if not ZOO.exists():
        partial = ZOO.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        made = subprocess.run(
            [sys.executable, "-m", "tests.zoo", partial], cwd=ROOT, capture_output=True, text=True
        )
        if made.returncode:
            pytest.exit(made.stderr)
        partial.rename(ZOO)


@pytest.fixture(scope="session")
def zoo():
    return ZOO


@pytest.fixture
def copy_of(tmp_path):
    """A copy of a model that a test may change."""
    return lambda name: Path(shutil.copytree(ZOO / name, tmp_path / name))


class Outcome:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*arguments, status=0):
        outcome = Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.status == status, outcome.err + outcome.out
        return outcome

    return run
