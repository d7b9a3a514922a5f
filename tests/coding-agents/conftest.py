"""What the tests share."""

import pytest

from rig import Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.model.shutdown()
