"""Writing a converted model, as a file, a folder or a download, and saying what is amiss."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tb_modelview.analysis.structure.packaging import asset_findings, variable_findings
from tb_modelview.analysis.structure.soundness import graph_findings
from tb_modelview.analysis.weights.variables import restore_findings
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding, worst_first
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.model import op_groups as groups
from tb_modelview.model.assets import asset_path
from tb_modelview.model.layout import SAVED_MODEL_NAMES
from tb_modelview.model.questions import require_answer
from tb_modelview.model.releases import release_named
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.converted import Converted, ConvertOptions, converted_message
from tb_modelview.operations.export_folder import ExportFolder
from tb_modelview.operations.outputs import Content, FileOutput
from tb_modelview.operations.writing import Progress, file_encoding
from tb_modelview.storage.local import LOCAL
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.location import File
from tb_modelview.storage.zipping import zip_pieces


@dataclass(frozen=True, kw_only=True)
class Conversion:
    path: str
    kind: str
    encoding: str
    changes: tuple[str, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True, kw_only=True)
class Download:
    name: str
    changes: tuple[str, ...]
    findings: tuple[Finding, ...]
    content: Content = field(repr=False)


def convert(
    model: StoredModel, out: PathLike, options: ConvertOptions, force: bool, progress: Progress
) -> Conversion:
    require_answer(model, "convert")
    if (encoding := file_encoding(out)) is None:
        return _to_folder(model, out, options, force, progress)
    if options.text and encoding == "binary":
        raise Refused(f"{out} is named as binary, but text was asked for. End it in .pbtxt.")
    output = FileOutput(out, force, _not_rewritten(model, options))
    progress("reading")
    converted = converted_message(model, options, encoding)
    findings = worst_first([*_findings(model, converted, False, options), *_stale(out)])
    progress("writing")
    output.write(converted.pieces(encoding))
    return Conversion(
        path=str(out),
        kind=converted.kind,
        encoding=encoding,
        changes=tuple(converted.changes),
        findings=findings,
    )


def _not_rewritten(model: StoredModel, options: ConvertOptions) -> list[File]:
    """A graph file may be the output, as long as it stays the model that it is."""
    is_on_disk = model.file.location.backend is LOCAL
    stays_whole = options.to in (None, model.kind) and model.kind != "event_file"
    if is_on_disk and not options.elide_weights and (stays_whole or _only_wraps(model, options)):
        graphs = (model.file.location.name, *SAVED_MODEL_NAMES)
        return [file for name, file in model.parts.items() if name not in graphs]
    return list(model.parts.values())


def _only_wraps(model: StoredModel, options: ConvertOptions) -> bool:
    return model.kind == "graph_def" or (model.kind, options.to) == ("meta_graph", "saved_model")


def _to_folder(
    model: StoredModel, out: PathLike, options: ConvertOptions, force: bool, progress: Progress
) -> Conversion:
    if options.to not in (None, "saved_model"):
        message = f"{out} would be a folder, which only a SavedModel is. End it in .pb or .pbtxt."
        raise Refused(message)
    options = replace(options, to="saved_model")
    encoding = "text" if options.text or options.elide_weights else "binary"
    name = "saved_model.pbtxt" if encoding == "text" else "saved_model.pb"
    output = ExportFolder(out, force, model, name)
    if options.elide_weights and output.is_in_place:
        raise Refused("Eliding the weights of a model in place would lose them.")
    progress("reading")
    converted = converted_message(model, options, encoding)
    findings = worst_first(_findings(model, converted, True, options))
    progress("writing")
    converted.changes += output.write(converted.pieces(encoding), side_files(model, converted))
    return Conversion(
        path=str(out),
        kind=converted.kind,
        encoding=encoding,
        changes=tuple(converted.changes),
        findings=findings,
    )


def side_files(model: StoredModel, converted: Converted) -> dict[str, File]:
    """What goes beside the graph. The fingerprint does not: it is of the old bytes."""
    found: dict[str, File] = {}
    if converted.is_elided:
        return found
    if model.folder:
        for name, file in model.files.items():
            if name in (*SAVED_MODEL_NAMES, "fingerprint.pb"):
                continue
            if model.folder.inside(name) is None and not name.startswith("variables/"):
                raise Refused(f"{file} is a link out of the model's folder. Replace it by a copy.")
            found[name] = file
        return found
    if checkpoint := model.checkpoint_files:
        for name, file in checkpoint.by_name().items():
            found[f"variables/variables{name.removeprefix(checkpoint.prefix.name)}"] = file
    for filename in {asset.filename for meta in converted.metas for asset in meta.assets}:
        if asset := model.asset(filename):
            found[asset_path(filename)] = asset
    return found


def _findings(
    model: StoredModel, converted: Converted, is_folder: bool, options: ConvertOptions
) -> list[Finding]:
    """What a hand edit may have broken, and what the output leaves behind."""
    findings: list[Finding] = []
    for meta in converted.metas:
        findings += [*graph_findings(meta), *restore_findings(meta)]
        if is_folder:
            findings += [*variable_findings(meta), *asset_findings(meta)]
        has_state = meta.assets or not groups.VARIABLES.isdisjoint(meta.graph.op_counts)
        is_carried = is_folder and (model.folder or model.checkpoint_files)
        if has_state and not is_carried and not options.elide_weights:
            message = (
                f"The {KIND_NAMES[converted.kind]} holds the graph only, "
                "not the values of its variables or its assets."
            )
            step = (
                "Convert a SavedModel or checkpoint to a folder to carry them along, or freeze it."
            )
            findings.append(Finding("state-left-behind", "info", message, next_step=step))
        if options.for_target:
            from tb_modelview.analysis.targets.tensorflow import unrepairable

            findings += unrepairable(meta, release_named(options.for_target.rpartition(":")[2]))
    return findings


def _stale(out: PathLike) -> Iterator[Finding]:
    """Of a graph file that is written into an export's folder."""
    target = locate(out)
    fingerprint = target.parent / "fingerprint.pb"
    if target.name in SAVED_MODEL_NAMES and fingerprint.stat():
        message = f"{fingerprint} describes the graph as it was before."
        step = "Delete it, or convert to a folder."
        yield Finding("stale-fingerprint", "warning", message, next_step=step)


def converted_download(model: StoredModel, options: ConvertOptions, form: str) -> Download:
    """`form` is `pb`, `pbtxt`, or `zip` (a SavedModel folder)."""
    require_answer(model, "convert")
    if form not in ("pb", "pbtxt", "zip"):
        raise Refused(f'No format "{form}". There are pb, pbtxt and zip.')
    encoding, is_folder = "text" if form == "pbtxt" else "binary", form == "zip"
    if is_folder:
        options = replace(options, to="saved_model")
    converted = converted_message(model, options, encoding)
    name, content = f"{converted.kind}.{form}", converted.pieces(encoding)
    if is_folder:
        beside = ((path, file.pieces()) for path, file in side_files(model, converted).items())
        content = zip_pieces([("saved_model.pb", content), *beside])
    findings = worst_first(_findings(model, converted, is_folder, options))
    return Download(name=name, changes=tuple(converted.changes), findings=findings, content=content)
