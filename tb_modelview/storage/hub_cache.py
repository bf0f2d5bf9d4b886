"""The Hugging Face cache, where each file of a snapshot is a link to its repository's blob.

models--owner--name/blobs/<hash>
models--owner--name/snapshots/<revision>/saved_model.pb -> ../../blobs/<hash>
"""

import re

_REPOSITORY = r"(?:models|datasets|spaces)--[^/]+"
_WITHIN_SNAPSHOTS = re.compile(rf"((?:.*/)?{_REPOSITORY})/snapshots(?:/.*)?", re.DOTALL)
# The second holds an empty file for each name that the repository was found to lack.
_BOOKKEEPING = ("blobs", ".no_exist")


def blobs_of(resolved: str) -> str | None:
    """The folder, with a trailing slash, that links from this resolved folder may lead into."""
    match = _WITHIN_SNAPSHOTS.fullmatch(resolved)
    return f"{match[1]}/blobs/" if match else None


def bookkeeping_in(resolved: str) -> tuple[str, ...]:
    """The children of a folder that are the cache's own, if the folder is a repository."""
    return _BOOKKEEPING if re.fullmatch(_REPOSITORY, resolved.rpartition("/")[2]) else ()
