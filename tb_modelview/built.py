"""The files that building the frontend leaves in the package."""

import pkgutil

from tb_modelview.errors import NotFound


def built_file(name: str) -> bytes:
    try:
        return pkgutil.get_data(__package__, f"server/static/{name}") or b""
    except OSError as error:
        raise NotFound("The frontend is not built. Run `make frontend`.") from error
