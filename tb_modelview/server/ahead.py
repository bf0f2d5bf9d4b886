"""A logdir with one model opens on it, so its slow answers are made before they are asked for."""

import contextlib
import time

from werkzeug.wrappers import Request

from tb_modelview.errors import ModelViewError
from tb_modelview.server import graph_routes, model_routes
from tb_modelview.server.call import Call, Services

_LISTING_SECONDS = 1.0
_PAINTING_SECONDS = 1.0  # in which the browser needs the processors
# With more nodes than these, the work would hold up what the person really asks for.
_MOST_DRAWN, _MOST_CHECKED = 50_000, 5_000


def answer_ahead(services: Services) -> None:
    """What fails here is told when the page asks for it."""
    entries = services.catalog.entries(wait=_LISTING_SECONDS)
    if not services.catalog.complete or len(entries) != 1:
        return

    def asking(**arguments: str) -> Call:
        query = {"model": entries[0].summary.path, **arguments}
        return Call(services, Request.from_values(query_string=query))

    with contextlib.suppress(ModelViewError):
        with asking() as call:
            size = graph_routes.node_count(call)  # every view needs this much
            if size <= _MOST_DRAWN:
                graph_routes.graph(call)
        if size > _MOST_CHECKED:
            return
        time.sleep(_PAINTING_SECONDS)
        from tb_modelview.analysis.targets.check import default_targets

        for target in default_targets():
            with asking(target=target, quick="1") as call:
                model_routes.check(call)
