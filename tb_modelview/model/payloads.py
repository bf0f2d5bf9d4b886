"""A model's payloads, each decoded once, and which nodes hold them."""

import hashlib
import threading
from collections.abc import Sequence

from tb_modelview.formats.stablehlo.program import Decoded, Decoder, Unread
from tb_modelview.model.body import Node

CALL = "XlaCallModule"
OUTPUT_TYPES = "_output_types"  # an attribute of each node that is made of a program's op


class Payloads:
    def __init__(self, decoder: Decoder | None) -> None:
        self._decoder = decoder
        self._lock = threading.Lock()
        self._digests: dict[Node, bytes] = {}
        self._decoded: dict[bytes, Decoded] = {}

    def decoded(self, nodes: Sequence[Node]) -> list[Decoded]:
        """Nodes with equal payloads get one object."""
        if self._decoder is None:
            return [Unread("failed", "nothing decodes it in this process")] * len(nodes)
        # A reader that is served already must not wait for another's payloads.
        if not all(self._digests.get(node) in self._decoded for node in nodes):
            with self._lock:
                self._decode(self._decoder, nodes)
        return [self._decoded[self._digests[node]] for node in nodes]

    def _decode(self, decoder: Decoder, nodes: Sequence[Node]) -> None:
        wanted = {}
        for node in nodes:
            payload = payload_of(node)
            digest = self._digests[node] = hashlib.sha256(payload).digest()
            if digest not in self._decoded:
                wanted[digest] = payload
        if wanted:
            self._decoded.update(zip(wanted, decoder(list(wanted.values())), strict=True))


def payload_of(node: Node) -> bytes:
    module = node.proto.attr.get("module")
    return module.s if module else b""
