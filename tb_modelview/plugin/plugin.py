"""The Models tab: TensorBoard's flags made into the server's settings."""

import logging
from typing import Any

from tensorboard.plugins import base_plugin

from tb_modelview.plugin.roots import roots_of
from tb_modelview.server.application import ROUTES, Application, Settings
from tb_modelview.server.call import Services
from tb_modelview.server.jobs import ExecutionPolicy, is_loopback

_LOG = logging.getLogger(__name__)


def _attach_bridge(context: base_plugin.TBContext, services: Services) -> None:
    try:
        from tb_modelview.plugin.graphs_bridge import GraphsBridge

        GraphsBridge(context.data_provider, services.catalog, services.cache)
    except Exception as error:  # it leans on TensorBoard's insides, which any release may change
        _LOG.warning("tb-modelview cannot attach to the Graphs tab: %s", error)
        services.notices.append(
            "Models cannot be listed in this TensorBoard's Graphs tab. "
            "Use the Graph view here, or `tb-modelview to-events`."
        )


class ModelViewPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "modelview"

    def __init__(self, context: base_plugin.TBContext) -> None:
        def flag(name: str, default: Any = None) -> Any:
            return getattr(context.flags, name, default)

        logdir = flag("modelview_logdir") or context.logdir or ""
        is_local = not flag("bind_all") and is_loopback(flag("host") or "localhost")
        settings = Settings(
            roots=roots_of(logdir, flag("logdir_spec") or ""),
            cache_bytes=flag("modelview_cache_mb", 1024) * 2**20,
            follow_links=flag("modelview_follow_links", False),
            policy=ExecutionPolicy(
                is_bound_to_loopback=is_local,
                is_allowed_by_flag=flag("modelview_allow_execution", False),
            ),
        )
        self._application = Application(settings)
        if flag("modelview_graphs_tab", True):
            _attach_bridge(context, self._application.services)

    def is_active(self) -> bool:
        """Always, since exports may arrive later, and the empty tab says what it looks for."""
        return True

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="Models")

    def get_plugin_apps(self) -> dict[str, Any]:
        return {f"/{name}": self._application for name in ROUTES}
