"""What a TFLite or Keras file says about itself."""

from dataclasses import dataclass

from tb_modelview.analysis.structure.precision import float_islands
from tb_modelview.model.meta_graph import MetaGraph

_LONGEST_VERSION = 64


@dataclass(frozen=True, kw_only=True)
class PackedFile:
    name: str
    size: int


@dataclass(frozen=True, kw_only=True)
class TfliteFacts:
    min_runtime_version: str | None  # None if the converter did not note it
    description: str
    subgraph_count: int
    metadata: dict[str, int]  # the size of each entry
    about: dict[str, str]  # name, author, licence and so on, from TFLITE_METADATA
    packed_files: tuple[PackedFile, ...]
    float_islands: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, kw_only=True)
class KerasFacts:
    version: str | None
    backend: str | None
    saved: str | None
    model_class: str | None
    model_name: str | None
    packed_files: tuple[PackedFile, ...]


def tflite_facts(meta: MetaGraph) -> TfliteFacts:
    from tb_modelview.formats.tflite.packed import model_description, packed_files
    from tb_modelview.model.tflite.ends import contents_of

    file, contents = meta.model.file, contents_of(meta.model.source)
    span = contents.metadata.get("min_runtime_version", range(0))
    version = file.read(span.start, min(len(span), _LONGEST_VERSION)).partition(b"\0")[0]
    return TfliteFacts(
        min_runtime_version=version.decode(errors="backslashreplace") or None,
        description=contents.description,
        subgraph_count=len(contents.subgraphs),
        metadata={name: len(data) for name, data in contents.metadata.items()},
        about=model_description(file, contents.metadata.get("TFLITE_METADATA", range(0))),
        packed_files=tuple(
            PackedFile(name=i.filename, size=i.file_size) for i in packed_files(file)
        ),
        float_islands=tuple(
            tuple(n.origin for n in island) for island in float_islands(meta.graph)
        ),
    )


def keras_facts(meta: MetaGraph) -> KerasFacts:
    from tb_modelview.formats.keras.opening import KerasSource
    from tb_modelview.model.keras.config import field_of

    source = meta.model.source
    assert isinstance(source, KerasSource)
    return KerasFacts(
        version=source.version,
        backend=source.backend,
        saved=source.saved and source.saved.replace("@", " "),
        model_class=field_of(source.config, "class_name", str),
        model_name=field_of(field_of(source.config, "config", dict), "name", str),
        packed_files=tuple(PackedFile(name=n, size=f.size) for n, f in source.assets.items()),
    )
