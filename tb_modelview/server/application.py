"""The WSGI application: its routes, and how a result or a failure becomes a response."""

import contextlib
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Request, Response

from tb_modelview.errors import Busy, Changed, ModelViewError, NotFound, StorageError, unknown
from tb_modelview.server import bundle, graph_routes, job_routes, model_routes
from tb_modelview.server.cache import ModelCache
from tb_modelview.server.call import Call, Services, json_response
from tb_modelview.server.catalog import Catalog
from tb_modelview.server.jobs import ExecutionPolicy, Forbidden, Jobs
from tb_modelview.server.repository import Repository

_LOG = logging.getLogger(__name__)
_STATUSES = {NotFound: 404, Forbidden: 403, StorageError: 409, Changed: 409, Busy: 503}
_COPYING = ("convert",)  # routes that read a graph with its weights
Route = Callable[[Call], Any]


def _bundle_route(name: str) -> Route:
    return lambda _: bundle.bundle_file(name)


ROUTES: dict[str, Route] = {
    **model_routes.ROUTES,
    **graph_routes.ROUTES,
    **job_routes.ROUTES,
    **{name: _bundle_route(name) for name in bundle.FILES},
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    roots: dict[str, str]  # each folder or URL, with the prefix of its models' paths
    cache_bytes: int
    follow_links: bool
    policy: ExecutionPolicy


class Application:
    """The last part of a request's path names its route, so it can be mounted anywhere."""

    def __init__(self, settings: Settings) -> None:
        cache = ModelCache(settings.cache_bytes)
        catalog = Catalog(settings.roots, settings.follow_links, cache.lend)
        self.services = Services(
            catalog=catalog,
            cache=cache,
            repository=Repository(catalog, cache),
            jobs=Jobs(),
            policy=settings.policy,
        )

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        with Request(environ) as request:
            response = self._serve(request.path.rstrip("/").rpartition("/")[2], request)
        return response(environ, start_response)

    def _answer(self, name: str, request: Request) -> Response:
        if name not in ROUTES:
            raise unknown("route", name, "the server", ROUTES)
        with Call(self.services, request, copies=name in _COPYING) as call:
            result = ROUTES[name](call)
            return result if isinstance(result, Response) else json_response(result)

    def _serve(self, name: str, request: Request) -> Response:
        try:
            with contextlib.suppress(Changed):
                return self._answer(name, request)
            return self._answer(name, request)  # once more, from the files as they are now
        except ModelViewError as error:
            return json_response({"error": str(error)}, _STATUSES.get(type(error), 400))
        except HTTPException as error:
            return json_response({"error": error.description}, error.code or 400)
        except Exception as error:
            _LOG.exception("tb-modelview failed on %s", request.path)
            return json_response(
                {"error": f"A fault in tb-modelview: {type(error).__name__}: {error}"}, 500
            )
