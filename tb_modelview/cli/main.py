"""The `tb-modelview` command."""

import argparse
import gc
import os
import sys

from tb_modelview import __version__
from tb_modelview.cli import checking, running, serving, viewing, writing
from tb_modelview.cli.console import note
from tb_modelview.errors import ModelViewError

BAD_INPUT, INTERRUPTED = 2, 130


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="tb-modelview",
        description="Understand, check, convert and freeze TensorFlow SavedModels and GraphDefs.",
        epilog="Exit status: 0 done, 1 a gate said no, 2 bad input or a refusal.",
        allow_abbrev=False,
    )
    root.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = root.add_subparsers(metavar="COMMAND", required=True)
    for module in (serving, viewing, checking, writing, running):
        module.register(commands)
    return root


def main(argv: list[str] | None = None) -> int:
    arguments, extra = (root := parser()).parse_known_args(argv)
    if extra and not hasattr(arguments, "tensorboard_flags"):
        root.error(f"unrecognized arguments: {' '.join(extra)}")
    arguments.tensorboard_flags = extra
    gc.set_threshold(500_000)  # a graph is a great many small objects, and none is garbage
    try:
        status = int(arguments.handler(arguments) or 0)
        sys.stdout.flush()
    except ModelViewError as error:
        note(f"tb-modelview: {error}")
        return BAD_INPUT
    except MemoryError:
        note("tb-modelview: The model needs more memory than there is.")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
