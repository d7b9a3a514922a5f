import os
import subprocess
from threading import Thread

import pytest
from model.script import Character
from model.server import ModelServer
from pages import ROOT

from rig import Project, new_environment


@pytest.fixture(scope="session")
def install_the_rest():
    def install(programs):
        lists = ["-r", ROOT / "tests/wheel/requirements.txt", "-c", ROOT / "tests/agents/requirements.txt"]
        subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", *lists], check=True)

    return install


@pytest.fixture(scope="session")
def programs(tmp_path_factory, install_the_rest):
    """A new environment with the wheel."""
    programs = new_environment(tmp_path_factory.mktemp("environment"))
    subprocess.run([programs / "pip", "install", "--quiet", "--no-index", os.environ["WHEEL"]], check=True)
    install_the_rest(programs)
    return programs


@pytest.fixture
def model():
    with ModelServer(Character.HONEST) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(tmp_path, programs, model):
    return Project(tmp_path, programs, model)
