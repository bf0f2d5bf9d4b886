"""A real S3-protocol server on loopback that counts what it serves and can be made to fail."""

import contextlib
import logging
import os
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

import boto3
from moto.server import create_backend_app
from werkzeug.serving import make_server

DENIED = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"


class Store:
    def __init__(self) -> None:
        self._application = create_backend_app("s3")
        self.server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        url = f"http://127.0.0.1:{self.server.port}"
        keys = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        self.environment = {
            **keys,
            "AWS_ENDPOINT_URL": url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "AWS_CONFIG_FILE": os.devnull,
        }
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=url,
            aws_access_key_id="test",
            aws_secret_access_key="test",
        )
        self.requests: list[str] = []
        self.bytes_sent = 0
        self.drops = 0  # this many downloads lose their connection halfway

    def upload(self, folder: Path, prefix: str) -> None:
        for path in folder.rglob("*"):
            if path.is_file():
                self.client.put_object(
                    Bucket="models",
                    Key=f"{prefix}/{path.relative_to(folder)}",
                    Body=path.read_bytes(),
                )
        self.requests, self.bytes_sent = [], 0

    def _serve(self, environ, start_response):
        request = f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}?{environ['QUERY_STRING']}"
        self.requests.append(request)
        if "private" in request:
            start_response("403 Forbidden", [("Content-Length", str(len(DENIED)))])
            yield b"" if request.startswith("HEAD") else DENIED
            return
        body = b"".join(self._application(environ, start_response))
        self.bytes_sent += len(body)
        if self.drops and "HTTP_RANGE" in environ:
            self.drops -= 1
            yield body[: len(body) // 2]
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        else:
            yield body


@contextlib.contextmanager
def running_store() -> Iterator[Store]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    store = Store()
    threading.Thread(target=store.server.serve_forever, daemon=True).start()
    store.client.create_bucket(Bucket="models")
    try:
        yield store
    finally:
        store.server.shutdown()
