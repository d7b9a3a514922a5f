from contextlib import ExitStack

import pytest

from rig import Seamline, SeaweedFS


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    server = SeaweedFS(tmp_path_factory.mktemp("store"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def seamline(tmp_path, store):
    with ExitStack() as running:
        yield Seamline(tmp_path, store, running)
