"""Whether a release reads the StableHLO programs that JAX exports hold."""

from collections.abc import Iterator

from tb_modelview.findings import Finding
from tb_modelview.formats.stablehlo.program import written_version
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import payload_of
from tb_modelview.model.releases import Release


def xla_findings(meta: MetaGraph, release: Release) -> Iterator[Finding]:
    if release.op_def("XlaCallModule") is None:
        return
    for node in meta.graph.nodes_with_op(["XlaCallModule"]):
        version, read = meta.graph.attr(node, "version", 0), release.xla_call_module_versions
        where = f"TensorFlow {release.name}"
        if version not in (read or [0]):
            span = f"{min(read)} to {max(read)}" if read else "none that has a version"
            is_old = version < min(read, default=0)
            yield Finding(
                "xla-version",
                "blocker",
                f"XlaCallModule has serialization version {version}; {where} reads {span}.",
                nodes=(node.origin,),
                next_step="Export it again." if is_old else "Use a newer release.",
            )
        elif (written := written_version(payload_of(node))) > _numbers(release.stablehlo_version):
            known = f"has {release.stablehlo_version}" if release.stablehlo_version else "is older"
            yield Finding(
                "xla-version-unknown",
                "warning",
                f"The program is in StableHLO {'.'.join(map(str, written))}, and {where} {known}. "
                "It fails there if it uses an op that is newer.",
                nodes=(node.origin,),
                next_step="Try it there with --confirm.",
            )


def _numbers(version: str | None) -> tuple[int, ...]:
    return tuple(map(int, (version or "0.9.0").split(".")))  # the first that was portable
