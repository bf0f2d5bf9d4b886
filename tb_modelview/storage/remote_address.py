"""Spelling the paths of a remote file system as URLs that lead to the same place.

fsspec keeps only the path: `zip://a::ftp://host/m.zip` gives `a`, and its way back is `zip://a`.
"""

import re
from dataclasses import dataclass

_PASSWORD = re.compile(r"(://[^/:@]*):[^/]*@")
_LOCAL = re.compile(r"(?:(?:file|local)://)?(?!.*://)(.+)", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Address:
    """A URL, cut open where its path stands."""

    before: str
    after: str

    def url(self, path: str) -> str:
        return f"{self.before}{path}{self.after}"

    def shown(self, path: str) -> str:
        return _PASSWORD.sub(r"\1@", self.url(path))

    def local_file(self, path: str) -> str | None:
        """The file on this disk that a URL such as `zip://a::file:///m.zip` is read from."""
        match = _LOCAL.fullmatch(self.url(path).rpartition("::")[2])
        return match[1] if match else None


def address_of(url: str, path: str) -> Address | None:
    """None if `path`, which fsspec took from the URL, is not spelled that way in it."""
    links = url.split("::")
    for index, link in enumerate(links):
        trimmed = link if link.endswith("://") else link.rstrip("/")
        if "://" in link and trimmed.endswith(path):
            before = "::".join([*links[:index], trimmed.removesuffix(path)])
            if not path and not before.endswith("/"):
                before += "/"
            return Address(
                before=before, after="".join(f"::{later}" for later in links[index + 1 :])
            )
    return None
