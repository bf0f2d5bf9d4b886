"""The models under the folders named on the command line."""

import sys
from collections.abc import Iterator
from pathlib import Path

import tb_modelview


def models(*kinds: str) -> Iterator[tuple[str, Path]]:
    for root in map(Path, sys.argv[1:]):
        for found in tb_modelview.ls(root).models:
            if not found.error and found.kind in kinds:
                yield (found.path, root / found.path) if found.path != "." else (root.name, root)


def saved_model_folders() -> Iterator[tuple[str, Path]]:
    """Those that TensorFlow's own loaders can be asked about."""
    for name, path in models("saved_model"):
        if any((path / file).exists() for file in ("saved_model.pb", "saved_model.pbtxt")):
            if not (path / "tfhub_module.pb").exists() and not (path / "saved_model.cpb").exists():
                yield name, path
