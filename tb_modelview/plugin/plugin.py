"""The Models tab, as TensorBoard mounts it."""

import logging
from typing import Any

from tensorboard.plugins import base_plugin

from tb_modelview.plugin.settings import settings_of
from tb_modelview.server.application import ROUTES, Application
from tb_modelview.server.call import Services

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
        running = getattr(context.flags, "modelview_running", None)  # `serve` has started it
        self._application = running or Application(settings_of(context.flags, context.logdir))
        if getattr(context.flags, "modelview_graphs_tab", True):
            _attach_bridge(context, self._application.services)

    def is_active(self) -> bool:
        """Always, since exports may arrive later, and the empty tab says what it looks for."""
        return True

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="Models")

    def get_plugin_apps(self) -> dict[str, Any]:
        return {f"/{name}": self._application for name in ROUTES}
