"""The entry point of the child. It answers each payload as soon as that is decoded.

In both directions a piece is its length and then its bytes. An answer is two pieces: JSON, and
the values of the program's constants.
"""

import json
import signal
import sys
from typing import Any

from tb_modelview.children import read_piece, write_piece
from tb_modelview.errors import Refused
from tb_modelview.formats.stablehlo.program import written_version


def _answer(payload: bytes) -> tuple[dict[str, Any], bytearray]:
    from jaxlib import version as jaxlib
    from jaxlib.mlir import ir
    from jaxlib.mlir.dialects import chlo, mhlo, sdy, stablehlo

    from tb_modelview.runtime.stablehlo.walking import Walk

    def unread(cause: str, reason: str) -> tuple[dict[str, Any], bytearray]:
        return {"cause": cause, "reason": reason}, bytearray()

    written, newest = written_version(payload), stablehlo.get_current_version()
    version = ".".join(map(str, written))
    if written[:2] > tuple(map(int, newest.split(".")))[:2]:
        reads = f"jaxlib {jaxlib.__version__} reads up to {newest}"
        return unread("newer", f"it is in StableHLO {version}, and {reads}")

    complaints: list[str] = []

    def note(diagnostic: Any) -> bool:
        complaints.append(diagnostic.message)
        return True

    with ir.Context() as context:
        context.enable_multithreading(False)
        context.attach_diagnostic_handler(note)
        for dialect in (stablehlo, chlo, sdy):
            dialect.register_dialect(context)
        mhlo.register_mhlo_dialect(context)
        try:
            module = stablehlo.deserialize_portable_artifact(context, payload)
        except ValueError:
            complaint = "".join(complaints[:1]).split(". ")[0][:200] or "it cannot be parsed"
            is_foreign = "dialect" in complaint and "is unknown" in complaint
            return unread("failed" if is_foreign else "damaged", complaint)
        walk = Walk()
        return walk.module(module.operation, version), walk.constants


def main() -> None:
    # The default action ends native code too, should the parent be gone.
    if hasattr(signal, "alarm"):
        signal.alarm(int(sys.argv[1]))
    while (payload := read_piece(sys.stdin.buffer)) is not None:
        try:
            answer, constants = _answer(payload)
        except Refused as error:
            answer, constants = {"cause": "failed", "reason": str(error)}, bytearray()
        write_piece(sys.stdout.buffer, json.dumps(answer).encode())
        write_piece(sys.stdout.buffer, constants)
        sys.stdout.buffer.flush()
