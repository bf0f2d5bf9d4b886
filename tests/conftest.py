import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tb_modelview.cli.main import main
from tb_modelview.results import dumps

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


def _cached(name, makers, recipes):
    versions = [importlib.metadata.version(maker) for maker in makers]
    text = "".join(path.read_text() for pattern in recipes for path in sorted(ROOT.glob(pattern)))
    digest = hashlib.sha256(f"{versions}{text}".encode()).hexdigest()
    return ROOT / ".pytest_cache" / f"{name}-{digest[:12]}"


ZOO = _cached("zoo", ["tensorflow", "keras", "tf-keras"], ["tests/zoo.py"])
JAX_ZOO = _cached(
    "jax_zoo",
    ["tensorflow", "keras", "jax", "flax"],
    ["tests/jax_zoo.py", "benchmarks/accuracy/programs/*.py"],
)
FORMAT_ZOO = _cached(
    "format_zoo",
    ["tensorflow", "keras", "tf-keras"],
    ["tests/format_zoo.py", "benchmarks/accuracy/stages/conversions.py"],
)


def _make(folder, module, backend):
    if folder.exists():
        return
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    made = subprocess.run(
        [sys.executable, "-m", module, partial],
        cwd=ROOT,
        env=os.environ | {"KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
    )
    if made.returncode:
        pytest.exit(made.stderr)
    partial.rename(folder)


def pytest_configure():
    """The models are made once, before any worker starts, and kept until their recipe changes."""
    with ThreadPoolExecutor() as threads:
        making = [
            threads.submit(_make, ZOO, "tests.zoo", "tensorflow"),
            threads.submit(_make, JAX_ZOO, "tests.jax_zoo", "jax"),
            threads.submit(_make, FORMAT_ZOO, "tests.format_zoo", "tensorflow"),
        ]
    for each in making:
        each.result()


@pytest.fixture(scope="session")
def zoo():
    return ZOO


@pytest.fixture(scope="session")
def jax_zoo():
    return JAX_ZOO


@pytest.fixture(scope="session")
def format_zoo():
    return FORMAT_ZOO


@pytest.fixture
def copy_of(tmp_path):
    """A copy of a model that a test may change."""
    return lambda name: Path(shutil.copytree(ZOO / name, tmp_path / name))


@pytest.fixture
def in_process(monkeypatch):
    """The child's work is done here, which saves importing TensorFlow anew for each call."""
    from tb_modelview.runtime import child, launcher
    from tb_modelview.runtime.exchange import Job

    def launch(job, scratch, timeout, progress):
        if job.task == "confirm":  # it may turn XLA off for good, or crash
            return launcher.launch(job, scratch, timeout, progress)
        with monkeypatch.context() as patch:
            patch.chdir(scratch)
            return json.loads(dumps(child.work(Job(**json.loads(dumps(job))))))

    monkeypatch.setattr("tb_modelview.operations.staging.launch", launch)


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
