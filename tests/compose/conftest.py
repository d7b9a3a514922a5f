import pytest

from rig import Project


@pytest.fixture(scope="session")
def project():
    project = Project()
    try:
        yield project
    finally:
        project.compose("--profile", "desk", "down", "--volumes", "--remove-orphans", "--rmi", "local")
