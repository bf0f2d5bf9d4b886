"""A model's overview as HTML, for notebooks."""

import html

from tb_modelview.analysis.overview.inspection import Overview
from tb_modelview.phrases import byte_size, counted, tensor_type, visible


def escape(text: str) -> str:
    return html.escape(visible(text))


def summary_html(overview: Overview) -> str:
    def cells(*texts: str, tag: str = "td") -> str:
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:left">{escape(text)}</{tag}>' for text in texts)
            + "</tr>"
        )

    parts = [
        f"<p><b>{escape(overview.path)}</b>: {overview.kind}, {byte_size(overview.sizes.total)}</p>"
    ]
    parts += [
        f"<p>{finding.severity}: {escape(finding.message)}</p>" for finding in overview.findings
    ]
    for meta in overview.meta_graphs:
        counts = f"{counted(meta.node_count, 'node')}, {counted(meta.function_count, 'function')}"
        rows = [
            cells(signature.key, side, key, tensor_type(spec.dtype, spec.shape))
            for signature in filter(None, [*meta.signatures.values(), meta.inferred_signature])
            for side, specs in (("input", signature.inputs), ("output", signature.outputs))
            for key, spec in specs.items()
        ]
        header = cells("Signature", "Side", "Key", "Type", tag="th")
        parts.append(
            f"<p><b>{escape(meta.label)}</b>: {counts}</p><table>{header}{''.join(rows)}</table>"
        )
    return "\n".join(parts)
