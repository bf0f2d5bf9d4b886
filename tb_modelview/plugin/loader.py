"""The entry point. An exception before `load` would stop TensorBoard, so this imports little."""

import argparse
import os
from typing import Any

from tensorboard.plugins import base_plugin

_LOCAL_STAND_IN = "/nonexistent/tb-modelview"


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise argparse.ArgumentTypeError("expected true or false")
    return text.lower() in ("true", "1")


class ModelViewLoader(base_plugin.TBLoader):  # type: ignore[misc]
    def define_flags(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("tb-modelview plugin")
        switches = {
            "graphs_tab": (True, "List the models in the standard Graphs tab too."),
            "allow_execution": (False, "Offer running and freezing even if not bound to loopback."),
            "follow_links": (False, "Follow symbolic links that lead out of the logdir."),
        }
        for name, (default, text) in switches.items():
            flag, help_text = f"--modelview_{name}", f"{text} (default: {str(default).lower()})"
            group.add_argument(
                flag,
                type=_boolean,
                nargs="?",
                const=True,
                default=default,
                metavar="BOOL",
                help=help_text,
            )
        memory = "Memory for open models, besides the largest. (default: %(default)s)"
        group.add_argument(
            "--modelview_cache_mb", type=int, default=1024, metavar="MB", help=memory
        )

    def fix_flags(self, flags: argparse.Namespace) -> None:
        """Takes the logdir away from TensorBoard where its own reader would raise on it."""
        flags.modelview_logdir = logdir = getattr(flags, "logdir", "") or ""
        is_a_model = os.path.isfile(logdir) and "tfevents" not in os.path.basename(logdir)
        if is_a_model or ("://" in logdir and not _tensorboard_reads(logdir.partition("://")[0])):
            flags.logdir = _LOCAL_STAND_IN
            flags.window_title = getattr(flags, "window_title", "") or logdir

    def load(self, context: base_plugin.TBContext) -> Any:
        from tb_modelview.plugin.plugin import ModelViewPlugin

        return ModelViewPlugin(context)


def _tensorboard_reads(scheme: str) -> bool:
    try:
        from importlib.util import find_spec

        from tensorboard.compat import tf

        if getattr(tf, "__version__", "stub") == "stub":
            return True
        return (
            scheme in tf.io.gfile.get_registered_schemes() or find_spec("tensorflow_io") is not None
        )
    except Exception:  # whatever goes wrong here, TensorBoard must start
        return False
