import argparse

import pytest
from tensorboard.plugins.base_plugin import TBContext
from werkzeug.test import Client

from tb_modelview.plugin.loader import ModelViewLoader
from tests.servers import wait_for


class Routes:
    """The plugin as TensorBoard loads it, without a server."""

    def __init__(self, logdir, *arguments, **host_flags):
        loader, parser = ModelViewLoader(), argparse.ArgumentParser()
        loader.define_flags(parser)
        flags = parser.parse_args(arguments, argparse.Namespace(logdir=str(logdir), **host_flags))
        loader.fix_flags(flags)
        self.plugin = loader.load(TBContext(flags=flags, logdir=flags.logdir))
        self._apps = self.plugin.get_plugin_apps()
        wait_for(lambda: self("models")["complete"])

    def response(self, route, query, **request):
        return Client(self._apps[f"/{route}"]).open(f"/{route}", query_string=query, **request)

    def __call__(self, route, status=200, **query):
        response = self.response(route, query)
        assert response.status_code == status, response.text
        return response.json


@pytest.fixture(scope="session")
def routes_of():
    return Routes


@pytest.fixture(scope="session")
def routes(zoo):
    return Routes(zoo)
