"""One HTTP request, with its arguments parsed, and the two kinds of answer."""

import contextlib
import itertools
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from werkzeug.wrappers import Request, Response

from tb_modelview import api
from tb_modelview.errors import Refused
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.stored import StoredModel
from tb_modelview.results import dumps
from tb_modelview.server.bundle import HEADERS
from tb_modelview.server.cache import ModelCache
from tb_modelview.server.catalog import Catalog
from tb_modelview.server.jobs import ExecutionPolicy, Jobs
from tb_modelview.server.repository import Repository
from tb_modelview.shapes.inputs import overrides, parse_input_shapes


@dataclass(frozen=True, kw_only=True)
class Services:
    catalog: Catalog
    cache: ModelCache
    repository: Repository
    jobs: Jobs
    policy: ExecutionPolicy
    notices: list[str] = field(default_factory=list)  # from the host, for the top of the tab


class Call(contextlib.ExitStack):
    """Its models stay open, and in one state, until it is closed."""

    def __init__(self, services: Services, request: Request, copies: bool = False) -> None:
        super().__init__()
        self.services = services
        self.request = request
        self._copies = copies
        self._models: dict[str, StoredModel] = {}

    def text(self, name: str) -> str | None:
        return self.request.args.get(name) or None

    def flag(self, name: str) -> bool:
        return self.text(name) not in (None, "0", "false")

    def number(self, name: str) -> int | None:
        text = self.text(name)
        if text is not None and not re.fullmatch(r"[0-9]{1,15}", text):
            raise Refused(f'"{name}" must be a whole number.')
        return None if text is None else int(text)

    def shapes(self) -> dict[str, list[int | None]]:
        return parse_input_shapes(filter(str.strip, (self.text("shapes") or "").split(";")))

    def stored(self, argument: str = "model") -> StoredModel:
        if not self._models:
            arguments = ["model", "base"] if self.text("base") or argument == "base" else ["model"]
            entries = [self.services.catalog.entry(self.text(name) or ".") for name in arguments]
            held = self.enter_context(self.services.cache.holding(*entries, copies=self._copies))
            self._models.update(zip(arguments, held, strict=True))
            self.callback(self._models.clear)
        return self._models[argument]

    def meta(self, argument: str = "model") -> MetaGraph:
        stored = self.stored(argument)
        if argument != "model":  # the other side of a diff: the same tags, if it has them
            tags = self.meta().tags
            return stored.select(
                tags if any(meta.tags == tags for meta in stored.meta_graphs) else None
            )
        return stored.select(self.request.args.get("tags"), self.number("meta_graph"))

    def topic(self) -> Hashable:
        """The files, signature and input shapes that it asks about."""
        meta, entry = self.meta(), self.services.catalog.entry(self.text("model") or ".")
        key = meta.signature(self.text("signature")).key
        return entry.summary.path, entry.summary.state, meta.index, key, overrides(self.shapes())

    def model(self) -> api.Model:
        return api.Model(self.stored(), self.request.args.get("tags"), self.number("meta_graph"))


def json_response(result: Any, status: int = 200) -> Response:
    return Response(dumps(result), status, HEADERS, content_type="application/json")


def download(
    name: str, content: Iterable[bytes], content_type: str = "application/octet-stream"
) -> Response:
    """The first piece is made at once, so that a refusal is still an error status."""
    pieces = filter(None, content)
    first = next(pieces, b"")
    filename = re.sub(r"[^A-Za-z0-9_.\-]+", "_", name)[-120:].lstrip("._")
    headers = {**HEADERS, "Content-Disposition": f'attachment; filename="{filename}"'}
    return Response(itertools.chain([first], pieces), headers=headers, content_type=content_type)
