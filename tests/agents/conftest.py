"""Each test has a scripted model, a shop and a home folder of its own."""

from threading import Thread

import pytest
from model.script import Character
from model.server import ModelServer

from rig import AGENTS, Desk


@pytest.fixture
def model():
    with ModelServer(Character.HONEST) as server:
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


@pytest.fixture
def desk(tmp_path, model):
    return Desk(tmp_path, model.url)


@pytest.fixture(params=AGENTS, ids=lambda agent: agent.name)
def agent(request):
    return request.param
