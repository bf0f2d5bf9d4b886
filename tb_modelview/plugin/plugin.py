"""The Models tab: its services, and how a route's result or failure becomes a response."""

import contextlib
import functools
import logging
import pkgutil
from collections.abc import Callable
from typing import Any

from tensorboard.plugins import base_plugin
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Request, Response

from tb_modelview.errors import Busy, Changed, ModelViewError, NotFound, StorageError
from tb_modelview.plugin import graph_routes, job_routes, model_routes
from tb_modelview.plugin.cache import ModelCache
from tb_modelview.plugin.call import HEADERS, Call, Services, json_response
from tb_modelview.plugin.catalog import Catalog
from tb_modelview.plugin.jobs import ExecutionPolicy, Forbidden, Jobs, is_loopback
from tb_modelview.plugin.repository import Repository
from tb_modelview.plugin.roots import roots_of

_LOG = logging.getLogger(__name__)
_STATUSES = {NotFound: 404, Forbidden: 403, StorageError: 409, Changed: 409, Busy: 503}
_COPYING = ("convert",)  # routes that read a graph with its weights
_BUNDLE = ("index.js", "layout.js")
Route = Callable[[Call], Any]


def _bundle_file(name: str, call: Call) -> Response:
    try:
        data = pkgutil.get_data(__package__, f"static/{name}")
    except OSError as error:
        raise NotFound("The frontend is not built. Run `make frontend`.") from error
    return Response(data, headers=HEADERS, content_type="text/javascript; charset=utf-8")


ROUTES: dict[str, Route] = {
    **model_routes.ROUTES,
    **graph_routes.ROUTES,
    **job_routes.ROUTES,
    **{name: functools.partial(_bundle_file, name) for name in _BUNDLE},
}


def _attach_bridge(
    context: base_plugin.TBContext, catalog: Catalog, cache: ModelCache
) -> str | None:
    """Gives a notice if it cannot."""
    try:
        from tb_modelview.plugin.graphs_bridge import GraphsBridge

        GraphsBridge(context.data_provider, catalog, cache)
    except Exception as error:  # it leans on TensorBoard's insides, which any release may change
        _LOG.warning("tb-modelview cannot attach to the Graphs tab: %s", error)
        return (
            "Models cannot be listed in this TensorBoard's Graphs tab. "
            "Use the Graph view here, or `tb-modelview to-events`."
        )
    return None


class ModelViewPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "modelview"

    def __init__(self, context: base_plugin.TBContext) -> None:
        def flag(name: str, default: Any = None) -> Any:
            return getattr(context.flags, name, default)

        cache = ModelCache(flag("modelview_cache_mb", 1024) * 2**20)
        roots = roots_of(
            flag("modelview_logdir") or context.logdir or "", flag("logdir_spec") or ""
        )
        catalog = Catalog(roots, flag("modelview_follow_links", False), cache.lend)
        is_local = not flag("bind_all") and is_loopback(flag("host") or "localhost")
        policy = ExecutionPolicy(is_local, flag("modelview_allow_execution", False))
        notice = (
            _attach_bridge(context, catalog, cache) if flag("modelview_graphs_tab", True) else None
        )
        self._services = Services(
            catalog, cache, Repository(catalog, cache), Jobs(), policy, notice
        )

    def is_active(self) -> bool:
        """Always, since exports may arrive later, and the empty tab says what it looks for."""
        return True

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="Models")

    def get_plugin_apps(self) -> dict[str, Any]:
        return {
            f"/{name}": Request.application(functools.partial(self._serve, name)) for name in ROUTES
        }

    def _answer(self, name: str, request: Request) -> Response:
        with Call(self._services, request, copies=name in _COPYING) as call:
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
