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
        is_special = any((path / file).exists() for file in ("tfhub_module.pb", "saved_model.cpb"))
        if path.is_dir() and not is_special:
            yield name, path
