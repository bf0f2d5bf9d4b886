import subprocess
import sys

CODE = """
import sys
from werkzeug.test import Client
from tb_modelview.server.application import Application, Settings
from tb_modelview.server.jobs import ExecutionPolicy

sys.modules["tensorboard"] = None  # importing it would fail
policy = ExecutionPolicy(is_bound_to_loopback=True, is_allowed_by_flag=False)
settings = Settings(roots={sys.argv[1]: ""}, cache_bytes=2**28, follow_links=False, policy=policy)
client = Client(Application(settings))
print(client.get("/any/where/inspect").json["kind"], client.get("/nothing").status_code)
"""


def test_the_server_answers_without_tensorboard(zoo):
    printed = subprocess.check_output([sys.executable, "-c", CODE, zoo / "affine"], text=True)
    assert printed.split() == ["saved_model", "404"]
