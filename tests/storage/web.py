"""A web server on loopback that serves a folder, with or without ranges."""

import contextlib
import hashlib
import threading

from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


class Site:
    def __init__(self, folder, honours_ranges):
        self.folder, self.honours_ranges = folder, honours_ranges
        self.before_download = lambda: None
        self.failing = "\0"  # paths that hold this are answered with status 500
        self.server = make_server("127.0.0.1", 0, Request.application(self._serve), threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"

    def _serve(self, request):
        if request.method == "GET":
            self.before_download()
        path = self.folder / request.path.lstrip("/")
        if self.failing in request.path or not path.is_file():
            return Response(status=500 if self.failing in request.path else 404)
        response = Response(data := path.read_bytes(), mimetype="application/octet-stream")
        response.set_etag(hashlib.md5(data).hexdigest())
        if self.honours_ranges:
            response.make_conditional(request, accept_ranges=True, complete_length=len(data))
        return response


@contextlib.contextmanager
def site(folder, honours_ranges=True):
    served = Site(folder, honours_ranges)
    threading.Thread(target=served.server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield served
    finally:
        served.server.shutdown()
