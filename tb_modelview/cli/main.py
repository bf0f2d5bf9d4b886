"""The `tb-modelview` command."""

import argparse
import atexit
import gc
import importlib
import sys

from tb_modelview import __version__
from tb_modelview.cli.signals import Stopped, stoppable
from tb_modelview.cli.streams import guarded_streams, has_no_reader
from tb_modelview.errors import ModelViewError
from tb_modelview.phrases import visible

BAD_INPUT = 2
_COMMANDS_BY_MODULE = {
    "serving": "serve",
    "viewing": "ls scan inspect signatures ops op-list collections weights summary cost",
    "checking": "check audit",
    "comparing": "diff gate",
    "reporting": "report",
    "writing": "convert extract to-events request",
    "running": "freeze run",
    "profiling": "profile",
}
_JOBS = {
    "Look at a model": "serve report inspect signatures summary cost weights",
    "Look at its parts": "ops op-list collections",
    "Gate a release": "gate check audit diff",
    "Run it": "run profile request",
    "Write another form": "convert freeze extract to-events",
    "Go through many": "ls scan",
}
_KILLED_BY = 128  # plus the signal's number, as a shell reports it


class _ByJob(argparse.HelpFormatter):
    """Lists the commands under their jobs."""

    def add_argument(self, action: argparse.Action) -> None:
        if not isinstance(action, argparse._SubParsersAction):
            return super().add_argument(action)
        commands = {each.dest: each for each in action._get_subactions()}
        for job, names in _JOBS.items():
            self.end_section()
            self.start_section(job)
            self.add_arguments(commands[name] for name in names.split())


def parser(wanted: str = "") -> argparse.ArgumentParser:
    """If `wanted` is a command, only its module is imported: most of a short run is imports."""
    root = argparse.ArgumentParser(
        prog="tb-modelview",
        description="Understand, check, convert and freeze TensorFlow, Keras and TFLite models.",
        epilog="Exit status: 0 done, 1 a gate said no, 2 bad input, a refusal or a failure.",
        allow_abbrev=False,
        formatter_class=_ByJob,
    )
    root.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = root.add_subparsers(metavar="COMMAND", required=True)
    modules = [name for name, names in _COMMANDS_BY_MODULE.items() if wanted in names.split()]
    for name in modules or _COMMANDS_BY_MODULE:  # here, Ctrl+C no longer gives a traceback
        importlib.import_module(f"{__package__}.{name}").register(commands)
    return root


def main(argv: list[str] | None = None) -> int:
    with guarded_streams():
        try:
            with stoppable():
                return _command(argv)
        except ModelViewError as error:
            _complain(*error.lines())
        except MemoryError:
            _complain("The model needs more memory than there is.")
        except OSError as error:
            _complain(f"The system refused: {error}.")
        except Stopped as stop:
            _complain(f"Stopped by {stop.signal.name}.")
            return _KILLED_BY + stop.signal
        return BAD_INPUT


def _command(argv: list[str] | None) -> int:
    gc.set_threshold(500_000)  # a graph is a great many small objects, and none is garbage
    atexit.register(gc.freeze)  # nor need they be searched for cycles at the exit
    words = sys.argv[1:] if argv is None else argv
    try:
        root = parser(words[0] if words else "")
        if words[:1] == ["serve"]:
            from tb_modelview.cli.serving import with_path_first

            words = ["serve", *with_path_first(words[1:])]
        arguments, extra = root.parse_known_args(words)
        if extra and not hasattr(arguments, "tensorboard_flags"):
            root.error(visible(f"unrecognized arguments: {' '.join(extra)}"))
        arguments.tensorboard_flags = extra
        status = int(arguments.handler(arguments) or 0)
    finally:
        sys.stdout.flush()
    if has_no_reader():
        _complain("The output was cut short by a closed pipe.")
    return status


def _complain(first: str, *more: str) -> None:
    print(*map(visible, [f"tb-modelview: {first}", *more]), sep="\n", file=sys.stderr)
