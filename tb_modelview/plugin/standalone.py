"""The server of `serve`. It answers the tab itself, and starts TensorBoard when that is asked for.

TensorBoard takes longer to import than a model takes to draw.
"""

from __future__ import annotations

import argparse
import contextlib
import logging
import socket
import sys
import threading
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Response

from tb_modelview.errors import NotFound, Refused
from tb_modelview.memo import once
from tb_modelview.plugin.port import Taken
from tb_modelview.server import bundle

if TYPE_CHECKING:
    from tb_modelview.server.application import Application

PAGE = "data/plugin_entry.html?name=modelview"
_ROUTES = "/data/plugin/modelview"
Wsgi = Callable[[dict[str, Any], Any], Iterable[bytes]]


def start(logdir: str, port: int | None, words: list[str], taken: Taken | None) -> str:
    """Gives the address. Without a port that is `taken` already, TensorBoard starts first."""
    all_words = [f"--logdir={logdir}", "--load_fast=false", *words]
    if taken:
        return _serve(_Front(logdir, taken.flags, all_words), taken.flags.host, taken.listener)
    return _launched([*all_words, *([] if port is None else [f"--port={port}"])], _own_server)


class _Handler(WSGIRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True


def _serve(front: _Front, host: str, listener: socket.socket) -> str:
    logging.getLogger("werkzeug").setLevel("ERROR")
    with listener:
        port = listener.getsockname()[1]
        server = make_server(
            host, port, front, True, request_handler=_Handler, fd=listener.fileno()
        )
    threading.Thread(target=server.serve_forever, name="modelview-http", daemon=True).start()
    threading.Thread(target=front.get_ready, name="modelview-start", daemon=True).start()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


class _Front:
    def __init__(self, logdir: str, flags: argparse.Namespace, words: list[str]) -> None:
        self._logdir, self._flags, self._words = logdir, flags, words

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        path, query = environ["PATH_INFO"], environ["QUERY_STRING"]
        return self._responder(path, query)(environ, start_response)

    def get_ready(self) -> None:
        """While the browser loads the page."""
        from tb_modelview.server.ahead import answer_ahead

        answer_ahead(self.application.services)

    def _responder(self, path: str, query: str) -> Wsgi:
        folder, _, name = path.rpartition("/")
        if f"{path}?{query}" == f"/{PAGE}":
            return bundle.entry_page("plugin/modelview/")
        if path == "/favicon.ico":
            return Response(status=204)
        if folder != _ROUTES:
            return self._tensorboard
        with contextlib.suppress(NotFound):
            if name in bundle.FILES:
                return bundle.bundle_file(name)
        return self.application

    @once
    def application(self) -> Application:
        from tb_modelview.plugin.settings import settings_of
        from tb_modelview.server.application import Application

        return Application(settings_of(self._flags, self._logdir))

    @once
    def _tensorboard(self) -> Wsgi:
        made: list[Wsgi] = []

        def no_server(application: Wsgi, _: Any) -> Any:
            made.append(application)
            return types.SimpleNamespace(serve_forever=lambda: None, get_url=lambda: "")

        _launched(self._words, no_server, self.application)
        return made[0]


def _own_server(application: Wsgi, flags: Any) -> Any:
    from tensorboard import program
    from werkzeug.middleware.dispatcher import DispatcherMiddleware

    # TensorBoard's own page has an icon inline; for ours, browsers ask and log a 404.
    with_icon = DispatcherMiddleware(application, {"/favicon.ico": Response(status=204)})
    return program.create_port_scanning_werkzeug_server(with_icon, flags)


def _launched(words: list[str], server: Any, running: Application | None = None) -> str:
    # TensorBoard uses its own stub in place of TensorFlow when this module can be imported.
    sys.modules["tensorboard.compat.notf"] = types.ModuleType("tensorboard.compat.notf")
    from absl import logging as absl_logging
    from tensorboard import default, program
    from tensorboard.plugins.base_plugin import FlagsError

    absl_logging.set_verbosity(absl_logging.ERROR)
    logging.getLogger("tensorboard").setLevel("ERROR")
    board = program.TensorBoard(plugins=default.get_plugins(), server_class=server)
    try:
        board.configure(["tb-modelview serve", *words])
        board.flags.modelview_running = running
        with contextlib.suppress(SystemExit):  # werkzeug has printed why
            return str(board.launch())
    except (FlagsError, OverflowError, program.TensorBoardServerException) as error:
        raise Refused(f"TensorBoard cannot start: {getattr(error, 'msg', error)}") from error
    raise Refused("TensorBoard cannot listen on that host.")
