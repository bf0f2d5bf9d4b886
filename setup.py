"""Builds the frontend into the package. Everything else is declared in pyproject.toml."""

import shutil
import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

ROOT = Path(__file__).parent
FRONTEND = ROOT / "frontend"
BUNDLE = ROOT / "tb_modelview" / "server" / "static" / "index.js"


def build_frontend():
    """An sdist carries the bundle and not its sources, so it needs no Node."""
    if not FRONTEND.exists():
        return
    sources = [*FRONTEND.glob("*.js*"), *(FRONTEND / "src").rglob("*.*")]
    if BUNDLE.exists() and all(path.stat().st_mtime <= BUNDLE.stat().st_mtime for path in sources):
        return
    npm = shutil.which("npm")
    if npm is None:
        raise SystemExit(
            "Building tb-modelview from source needs Node.js 20 or later, and `npm` was not found. "
            "Install Node.js, or install a built wheel."
        )
    if not (FRONTEND / "node_modules").exists():
        subprocess.run([npm, "ci", "--omit=dev"], cwd=FRONTEND, check=True)
    subprocess.run([npm, "run", "build"], cwd=FRONTEND, check=True)


def with_frontend(command):
    class WithFrontend(command):
        def run(self):
            build_frontend()
            super().run()

    WithFrontend.__name__ = command.__name__
    return WithFrontend


setup(cmdclass={"build_py": with_frontend(build_py), "sdist": with_frontend(sdist)})
