"""`serve`: TensorBoard on the Models tab, without TensorFlow's slow import."""

import os
import sys
import time
from itertools import pairwise
from typing import Any

from tb_modelview.cli.arguments import Arguments, command
from tb_modelview.cli.console import emit, say
from tb_modelview.formats.kinds import KERAS_SUFFIXES
from tb_modelview.storage.locate import locate

_SWITCHES = frozenset({"--no-browser", "--json", "--bind_all"})


def register(commands: Any) -> None:
    parser = command(commands, "serve", serve)
    parser.add_argument("path", metavar="PATH", help="a model, or a folder or URL of models")
    parser.add_argument("--port", type=int, help="default: 6006 or the next that is free")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.epilog = "Other flags, such as --host and --path_prefix, go to TensorBoard."
    parser.set_defaults(tensorboard_flags=[])


def with_path_first(words: list[str]) -> list[str]:
    """Or argparse would take the value of a flag that it does not know for PATH."""
    for place, (before, word) in enumerate(pairwise(["", *words])):
        is_a_value = before.startswith("--") and "=" not in before and before not in _SWITCHES
        if not (is_a_value or word.startswith("-")):
            return [word, *words[:place], *words[place + 1 :]]
    if "--logdir" in words:  # as `tensorboard` is told PATH
        return with_path_first([word for word in words if word != "--logdir"])
    return words


def serve(arguments: Arguments) -> None:
    """Open the Models tab in a browser."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin, and hold up the browser
    locate(arguments.path).require()
    if arguments.path.endswith(KERAS_SUFFIXES):
        from tb_modelview.formats.hdf5.asking import start_early

        start_early()
    from tb_modelview.plugin.port import take_port

    taken = take_port(arguments.port, arguments.tensorboard_flags)
    from tb_modelview.plugin import standalone

    url = standalone.start(arguments.path, arguments.port, arguments.tensorboard_flags, taken)
    url += standalone.PAGE
    emit(arguments.json, {"url": url}, lambda _: say(f"Models: {url}  (Ctrl+C stops it)"))
    sys.stdout.flush()
    if not arguments.no_browser and sys.stdout.isatty():
        import webbrowser

        webbrowser.open(url)
    # A signal that another thread receives does not end a wait, and is handled only after it.
    while True:
        time.sleep(0.2)
