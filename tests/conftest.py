import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tb_modelview.cli.main import main

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
_RECIPE = hashlib.sha256((ROOT / "tests" / "zoo.py").read_bytes()).hexdigest()[:12]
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
