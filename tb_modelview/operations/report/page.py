"""A report's contents and the frontend, as one page."""

import base64
import gzip
import hashlib
import html
import json

from tb_modelview.built import built_file
from tb_modelview.operations.report.contents import ReportContents
from tb_modelview.phrases import visible
from tb_modelview.results import to_json

_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<body>
<noscript>This report needs JavaScript. Save the file, and open it in a browser.</noscript>
<script type="application/octet-stream" id="contents">{contents}</script>
<script type="text/plain" id="layout">{layout}</script>
<script>{script}</script>
<template id="notices">{notices}</template>
</html>
"""


def page(contents: ReportContents) -> str:
    """All text from the model but its path is in base64, and so can never be taken for markup."""
    script = built_file("report.js")
    digest = base64.b64encode(hashlib.sha256(script).digest()).decode()
    text = json.dumps(to_json(contents), separators=(",", ":"))
    return _PAGE.format(
        policy=f"default-src 'none'; script-src 'sha256-{digest}'; worker-src blob:; "
        "style-src 'unsafe-inline'; img-src data: blob:",
        title=html.escape(visible(contents.model.path)),
        contents=base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode(),
        # graphlib joins names with a control character, which a page should not hold raw.
        layout=built_file("layout.js").decode().replace("\x01", r"\x01"),
        script=script.decode(),
        notices=html.escape(built_file("THIRD_PARTY_NOTICES.txt").decode()),
    )


def framed(contents: ReportContents) -> str:
    """For a notebook, whose own page the report must not be able to reach."""
    return (
        '<iframe title="Model report" sandbox="allow-scripts allow-downloads" '
        'allow="clipboard-write *" '
        'style="width:100%;height:640px;border:1px solid #8884;resize:vertical" '
        f'srcdoc="{html.escape(page(contents))}"></iframe>'
    )
