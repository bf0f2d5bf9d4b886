"""What a TFLite model asks of its caller and of its runtime."""

from tb_modelview.formats.source import Source
from tb_modelview.formats.tflite.contents import Contents, SignatureDef, Subgraph
from tb_modelview.formats.tflite.reader import TfliteSource
from tb_modelview.model.fresh import Names

UNSIGNED_KEY = "main"


def contents_of(source: Source) -> Contents:
    assert isinstance(source, TfliteSource)
    return source.contents


def signature_defs(source: Source) -> list[SignatureDef]:
    """A file without any is called by the tensors of its first subgraph, which stand in for one."""
    contents = contents_of(source)
    if contents.signatures:
        return sorted({s.key: s for s in contents.signatures}.values(), key=lambda s: s.key)
    first = contents.subgraphs[0]
    inputs, outputs = _keyed(first, first.inputs, "input"), _keyed(first, first.outputs, "output")
    return [SignatureDef(key=UNSIGNED_KEY, subgraph=0, inputs=inputs, outputs=outputs)]


def _keyed(subgraph: Subgraph, indices: tuple[int, ...], side: str) -> dict[str, int]:
    names = Names(())
    return {
        names.fresh(subgraph.tensors[index].name or f"{side}_{place}"): index
        for place, index in enumerate(indices)
    }


def op_versions(source: Source) -> tuple[dict[str, tuple[int, ...]], dict[str, tuple[int, ...]]]:
    """Of the built-in ops and of the custom ones. The runtime resolves even an unused code."""
    sides: tuple[dict[str, tuple[int, ...]], ...] = ({}, {})
    for code in sorted(set(contents_of(source).codes), key=lambda code: (code.name, code.version)):
        side = sides[code.is_custom]
        side[code.name] = (*side.get(code.name, ()), code.version)
    return sides[0], sides[1]
