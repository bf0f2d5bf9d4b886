"""The command that starts a child process."""

import os
import sys


def python_running(module: str) -> list[str]:
    """It calls the module's `main`, in this very copy of the package, installed or not."""
    path = [os.path.abspath(folder) for folder in sys.path]
    return [
        sys.executable,
        "-c",
        f"import sys; sys.path[:] = {path!r}; from {module} import main; main()",
    ]
