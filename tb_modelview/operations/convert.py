"""Writing a converted model, as a file, a folder or a download, and saying what is amiss."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tb_modelview.analysis.packaging import asset_findings, variable_findings
from tb_modelview.analysis.soundness import graph_findings
from tb_modelview.analysis.variables import restore_findings
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding, worst_first
from tb_modelview.formats.identify import KIND_NAMES
from tb_modelview.model import op_groups as groups
from tb_modelview.model.releases import release_named
from tb_modelview.model.stored import SAVED_MODEL_NAMES, StoredModel
from tb_modelview.operations.converted import Converted, ConvertOptions, converted_message
from tb_modelview.operations.writing import Progress, file_encoding, guard_folder
from tb_modelview.storage.locate import PathLike, locate
from tb_modelview.storage.location import File
from tb_modelview.storage.output import Content, check_target, write_file, write_folder
from tb_modelview.storage.zipping import zip_pieces


@dataclass(frozen=True)
class Conversion:
    path: str
    kind: str
    encoding: str
    changes: tuple[str, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Download:
    name: str
    changes: tuple[str, ...]
    findings: tuple[Finding, ...]
    content: Content = field(repr=False)


def convert(
    model: StoredModel, out: PathLike, options: ConvertOptions, force: bool, progress: Progress
) -> Conversion:
    encoding, is_folder = file_encoding(out), file_encoding(out) is None
    if encoding is None:
        if options.to not in (None, "saved_model"):
            raise Refused(
                f"{out} would be a folder, which only a SavedModel is. End it in .pb or .pbtxt."
            )
        options, encoding = (
            replace(options, to="saved_model"),
            "text" if options.text or options.elide_weights else "binary",
        )
        guard_folder(out, force, model, SAVED_MODEL_NAMES.__contains__)
    else:
        if options.text and encoding == "binary":
            raise Refused(f"{out} is named as binary, but text was asked for. End it in .pbtxt.")
        target = locate(check_target(out, force))
        if options.elide_weights and target.resolved() == model.file.location.resolved():
            raise Refused("Eliding the weights of a file in place would lose them.")
    if is_folder and options.elide_weights and locate(out).resolved() == model.location.resolved():
        raise Refused("Eliding the weights of a model in place would lose them.")
    progress("reading")
    converted = converted_message(model, options, encoding)
    findings = worst_first([*_findings(model, converted, is_folder, options), *_stale(out)])
    progress("writing")
    if is_folder:
        name = "saved_model.pbtxt" if encoding == "text" else "saved_model.pb"
        write_folder(
            out,
            [
                (name, converted.pieces(encoding)),
                *((n, f.pieces()) for n, f in side_files(model, converted).items()),
            ],
            force,
        )
    else:
        write_file(out, converted.pieces(encoding), force)
    return Conversion(str(out), converted.kind, encoding, tuple(converted.changes), findings)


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
    if index := model.checkpoint_index:
        prefix = index.name.removesuffix(".index")
        for name, file in model.files.items():
            if file is not model.file:
                found[f"variables/variables{name.removeprefix(prefix)}"] = file
    for filename in {asset.filename for meta in converted.metas for asset in meta.assets}:
        if asset := model.asset(filename):
            found[f"assets/{filename}"] = asset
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
        is_carried = is_folder and (model.folder or model.checkpoint_index)
        if has_state and not is_carried and not options.elide_weights:
            message = (
                f"The {KIND_NAMES[converted.kind]} holds the graph only, "
                "not the values of its variables or its assets."
            )
            step = (
                "Convert a SavedModel or checkpoint to a folder to carry them along, or freeze it."
            )
            findings.append(Finding("state-left-behind", "info", message, (), step))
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
        yield Finding("stale-fingerprint", "warning", message, (), step)


def converted_download(model: StoredModel, options: ConvertOptions, form: str) -> Download:
    """`form` is `pb`, `pbtxt`, or `zip` (a SavedModel folder)."""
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
    return Download(name, tuple(converted.changes), findings, content)
