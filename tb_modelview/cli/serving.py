"""`serve`: TensorBoard on the Models tab, without TensorFlow's slow import."""

import sys
import time
import types
import webbrowser
from logging import getLogger
from typing import Any

from tb_modelview.cli.arguments import Arguments, command
from tb_modelview.cli.console import emit, say
from tb_modelview.errors import Refused
from tb_modelview.storage.locate import locate

_PAGE = "data/plugin_entry.html?name=modelview"


def register(commands: Any) -> None:
    parser = command(commands, "serve", serve)
    parser.add_argument("path", metavar="PATH", help="a model, or a folder or URL of models")
    parser.add_argument("--port", type=int, help="default: 6006 or the next that is free")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.epilog = "Other flags, such as --host and --path_prefix, go to TensorBoard."
    parser.set_defaults(tensorboard_flags=[])


def serve(arguments: Arguments) -> None:
    """Open the Models tab in a browser."""
    locate(arguments.path).require()
    # TensorBoard uses its own stub in place of TensorFlow when this module can be imported.
    sys.modules["tensorboard.compat.notf"] = types.ModuleType("tensorboard.compat.notf")
    from absl import logging
    from tensorboard import default, program
    from tensorboard.plugins.base_plugin import FlagsError
    from werkzeug.middleware.dispatcher import DispatcherMiddleware
    from werkzeug.wrappers import Response

    logging.set_verbosity(logging.ERROR)
    getLogger("tensorboard").setLevel("ERROR")
    flags = [f"--logdir={arguments.path}", "--load_fast=false", *arguments.tensorboard_flags]
    if arguments.port is not None:
        flags.append(f"--port={arguments.port}")

    def server(application: Any, parsed_flags: Any) -> Any:
        # TensorBoard's own page has an icon inline; for ours, browsers ask and log a 404.
        with_icon = DispatcherMiddleware(application, {"/favicon.ico": Response(status=204)})
        return program.create_port_scanning_werkzeug_server(with_icon, parsed_flags)

    board = program.TensorBoard(plugins=default.get_plugins(), server_class=server)
    try:
        board.configure(["tb-modelview serve", *flags])
        url = board.launch() + _PAGE
    except (FlagsError, program.TensorBoardServerException) as error:
        raise Refused(f"TensorBoard cannot start: {getattr(error, 'msg', error)}") from error
    emit(arguments.json, {"url": url}, lambda _: say(f"Models: {url}  (Ctrl+C stops it)"))
    sys.stdout.flush()
    if not arguments.no_browser and sys.stdout.isatty():
        webbrowser.open(url)
    # A signal that another thread receives does not end a wait, and is handled only after it.
    while True:
        time.sleep(0.2)
