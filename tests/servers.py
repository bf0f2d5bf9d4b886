"""Real TensorBoard processes on loopback."""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


class Server:
    def __init__(self, url, process, log):
        self.url, self.process, self.log = url, process, log

    def get(self, path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            self.url + path
        ) as response:
            return response.read().decode()

    def models(self):
        wait_for(lambda: json.loads(self.get("data/plugin/modelview/models"))["complete"])
        return json.loads(self.get("data/plugin/modelview/models"))["models"]


@contextlib.contextmanager
def _started(command):
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", "0"], stdout=log, stderr=log, cwd=folder
        )

        def address():
            printed = Path(log.name).read_text()
            assert process.poll() is None, printed
            return re.search(r"(http://127\.0\.0\.1:\d+/(?:under/here/)?)", printed)

        try:
            yield Server(wait_for(address)[1], process, Path(log.name))
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def tensorboard(*flags, python=sys.executable):
    return _started([Path(python).with_name("tensorboard"), *flags])


def serve(path, *flags):
    return _started([sys.executable, "-m", "tb_modelview", "serve", path, "--no-browser", *flags])
