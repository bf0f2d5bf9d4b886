"""Virtual environments that hold other releases, for the table generators and the oracles."""

import os
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("TB_MODELVIEW_ENVS", Path.home() / ".cache" / "tb-modelview"))
RELEASES = ["1.15", *(f"2.{minor}" for minor in range(23))]


def environment(name: str, python: str, *requirements: str, compiled: bool = True) -> Path:
    """The interpreter of an environment with these packages, made on first use."""
    folder = CACHE / name
    interpreter, done = folder / "bin" / "python", folder / "requirements.txt"
    if not done.exists() or done.read_text().split() != list(requirements):
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", python, folder], check=True)
        flags = ["--compile-bytecode"] if compiled else []
        subprocess.run(
            [*uv, "pip", "install", *flags, "-p", interpreter, *requirements], check=True
        )
        done.write_text("\n".join(requirements))
    return interpreter


def tensorflow_environment(release: str) -> Path:
    """Releases before 2.12 need `python3.7` on PATH, and the others `python3.11`."""
    wheel = f"tensorflow=={release}.*"
    if RELEASES.index(release) < RELEASES.index("2.12"):
        return environment(f"tf{release}", "3.7", wheel, "protobuf<3.21", compiled=False)
    return environment(f"tf{release}", "3.11", wheel, compiled=False)
