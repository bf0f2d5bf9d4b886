"""From the path or URL that a user typed to a Location."""

import os

from tb_modelview.storage.local import LOCAL, LocalBackend
from tb_modelview.storage.location import Location

PathLike = str | os.PathLike[str]


def locate(path: PathLike, confined: bool = False) -> Location:
    """With `confined`, no link is followed out of the folder that `path` names or lies in."""
    text = os.fspath(path).removeprefix("file://")
    if "://" in text:
        from tb_modelview.storage.remote import locate_url

        return locate_url(text)
    text = os.path.expanduser(text).replace(os.sep, "/").rstrip("/") or text
    if not confined:
        return Location(backend=LOCAL, path=text)
    if not os.path.isfile(text):
        return Location(backend=LocalBackend(text), path=text)
    named = Location(backend=LocalBackend(os.path.dirname(text) or "."), path=text)
    if named.stat():
        return named
    real = os.path.realpath(text)  # the user named this link, so it is followed
    return Location(backend=LocalBackend(os.path.dirname(real)), path=real)
