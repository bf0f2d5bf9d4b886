"""The table of formats. A file is told by its content; its name only words a refusal."""

from tb_modelview.formats import others
from tb_modelview.formats.binary import reader as binary
from tb_modelview.formats.checkpoint import reader as checkpoint
from tb_modelview.formats.chunked import reader as chunked
from tb_modelview.formats.events import reader as events
from tb_modelview.formats.keras import reader as keras
from tb_modelview.formats.source import Identity, Reader
from tb_modelview.formats.text import reader as text
from tb_modelview.formats.tflite import reader as tflite
from tb_modelview.storage.location import File

HEAD = 2**16

# The first that knows a file has it, so sure signs come before weak ones.
_READERS: tuple[Reader, ...] = (
    tflite.recognize,
    keras.recognize,
    chunked.recognize,
    events.recognize,
    text.recognize,
    binary.recognize,
    others.recognize_foreign,
    others.recognize_archive,
    checkpoint.recognize,
)


def identify(file: File) -> Identity:
    """Of a model or an archive. Anything else raises Unreadable."""
    head = file.read(0, HEAD)
    for recognize in _READERS:
        if identity := recognize(file, head):
            return identity
    raise others.refusal(file, head)
