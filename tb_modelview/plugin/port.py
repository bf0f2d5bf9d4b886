"""Taking the port of `serve`, before the slow imports: an early visitor then just waits."""

import argparse
import contextlib
import errno
import socket
from typing import NamedTuple

from tb_modelview.plugin.loader import ModelViewLoader

_USUAL_PORTS = range(6006, 6106)


class Taken(NamedTuple):
    listener: socket.socket
    flags: argparse.Namespace


def take_port(port: int | None, words: list[str]) -> Taken | None:
    """None if a flag is one that only TensorBoard knows, or if it fails. TensorBoard says why."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--host", default="localhost")
    ModelViewLoader().define_flags(parser)
    with contextlib.suppress(argparse.ArgumentError):
        flags, others = parser.parse_known_args(words)
        if not others and (listener := _listening(flags.host, port)):
            return Taken(listener, flags)
    return None


def _listening(host: str, port: int | None) -> socket.socket | None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for number in _USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((host, number), family=family)
        except (OSError, OverflowError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                break
    return None
