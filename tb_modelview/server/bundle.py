"""The frontend's files. They can be sent before the rest of the server is imported."""

import base64
import hashlib

from werkzeug.wrappers import Response

from tb_modelview.built import built_file

HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
FILES = ("index.js", "layout.js")
_SCRIPT = 'import { render } from "./index.js"; render();'


def bundle_file(name: str) -> Response:
    return Response(
        built_file(name), headers=HEADERS, content_type="text/javascript; charset=utf-8"
    )


def entry_page(base: str) -> Response:
    """Like the one in which TensorBoard starts a plugin. `base` leads to the routes."""
    digest = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
    policy = (
        "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
        f"style-src 'self' 'unsafe-inline'; script-src 'self' 'sha256-{digest}'"
    )
    page = f'<!DOCTYPE html><base href="{base}"><body><script type="module">{_SCRIPT}</script>'
    return Response(
        page, headers=HEADERS | {"Content-Security-Policy": policy}, mimetype="text/html"
    )
