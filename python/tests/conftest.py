import os
from unittest import mock

import pytest
from support import Provider, Server, environment

from roundtable import Engine


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, environment(tmp_path), clear=True):
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()


@pytest.fixture
async def engine(server):
    async with Engine(**server.at) as engine:
        yield engine


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
        provider.shutdown()
    assert provider.script == []
