"""What a command may remove or replace. Every command writes through this module.

- Nothing is replaced without `force`.
- A file that the command reads is never replaced, unless the command says that it rewrites it.
- In a folder, only the files of an earlier output of the same kind are replaced. The rest stay.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from tb_modelview.errors import Refused, StorageError
from tb_modelview.model.layout import is_clutter
from tb_modelview.storage.hub_cache import blobs_of
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.location import File, Location
from tb_modelview.storage.output import Content, write_file, write_folder

__all__ = ["Content", "FileOutput", "FolderOutput", "Reading"]

Reading = Iterable[File | Location | None]


class _Output:
    def __init__(self, out: PathLike, force: bool, reading: Reading) -> None:
        if "://" in os.fspath(out):
            raise Refused(f"Cannot write to {out}: outputs are local. Upload it afterwards.")
        if not os.fspath(out):
            raise Refused("The name of the output is empty.")
        self._out = out
        self._force = force
        self._inputs = _identities(reading)
        self.path = Path(locate(out).resolved())

    def _require_force(self) -> None:
        if not self._force:
            raise Refused(f"{self._out} exists. Pass --force to replace it.")

    def _require_no_input(self, path: Path, shown: object) -> None:
        if _identity(path) in self._inputs:
            raise Refused(f"{shown} is a file of the input, which would be lost. Choose another.")


class FileOutput(_Output):
    """Made before the work, so that a refusal comes at once."""

    def __init__(self, out: PathLike, force: bool, reading: Reading) -> None:
        super().__init__(out, force, reading)
        named = locate(out)
        if blobs_of(folder := named.parent.resolved()):
            self.path = Path(folder, named.name)  # other snapshots share the blob behind the link
        self._check()

    def _check(self) -> None:
        if not os.path.lexists(self.path):
            return
        if not os.path.isfile(self.path):
            raise Refused(f"{self._out} exists and is not a regular file.")
        self._require_no_input(self.path, self._out)
        self._require_force()

    def write(self, content: Content) -> None:
        write_file(self.path, content, self._check)


class FolderOutput(_Output):
    """`earlier` names the files of an earlier output in a folder, the one that marks it first."""

    def __init__(
        self,
        out: PathLike,
        force: bool,
        reading: Reading,
        earlier: Callable[[Location], list[str]],
    ) -> None:
        super().__init__(out, force, reading)
        self._earlier = earlier
        self.location = locate(self.path)
        self._earlier_files()

    def _earlier_files(self) -> list[str]:
        if not os.path.lexists(self.path):
            return []
        if not os.path.isdir(self.path):
            raise Refused(f"{self._out} exists and is not a folder.")
        try:
            is_empty = all(map(is_clutter, os.listdir(self.path)))
        except OSError as error:
            raise StorageError(f"Cannot list {self._out}: {error.strerror}.") from error
        if is_empty:
            return []
        if not (earlier := self._earlier(self.location)):
            raise Refused(
                f"{self._out} holds other files and no earlier output. Choose a new folder."
            )
        self._require_force()
        return earlier

    def write(self, files: Mapping[str, Content], staying: Collection[str] = ()) -> None:
        """The file that marks the output comes first. `staying` are right as they are."""
        write_folder(self.path, files, lambda: self._replaced(files, staying))

    def _replaced(self, new: Collection[str], staying: Collection[str]) -> list[str]:
        earlier = [name for name in self._earlier_files() if name not in staying]
        replaced = dict.fromkeys(self._as_entry(name) for name in earlier)
        for name in staying:
            replaced.pop(self._as_entry(name), None)
        for name in replaced:
            if not os.path.islink(self.path / name):
                self._require_no_input(self.path / name, self.path / name)
        for entry in map(self._as_entry, new):
            if entry not in replaced and os.path.lexists(self.path / entry):
                raise Refused(
                    f"{self.path / entry} is not part of the earlier output, and would be lost. "
                    "Move it, or choose a new folder."
                )
        return list(replaced)

    def _as_entry(self, name: str) -> str:
        """Behind a link nothing is ours to remove or to write: the link itself stands for it."""
        for folder in reversed(Path(name).parents[:-1]):
            if os.path.islink(self.path / folder) or os.path.isfile(self.path / folder):
                return folder.as_posix()
        return name


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every name of a file, however it is linked, mounted or capitalised."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _identities(reading: Reading) -> set[tuple[int, int]]:
    locations = [item.location if isinstance(item, File) else item for item in reading if item]
    holders = {location.backend.holder(location.path) for location in locations}
    return {identity for path in holders if path and (identity := _identity(path))}
