import shlex
import shutil
from contextlib import contextmanager
from threading import Thread

import pytest
from github import GitHub
from model.script import Character
from model.server import ModelServer

from rig import PROGRAMS, VERSION, Project, script


@pytest.fixture(scope="session")
def small_release(tmp_path_factory):
    """A release of scripts that start the real programs, since those take seconds to pack and to unpack."""
    programs, release = tmp_path_factory.mktemp("programs"), tmp_path_factory.mktemp("release")
    for name in ("seamline", "judge"):
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(str(PROGRAMS / name))} "$@"\n')
        (programs / name).chmod(0o755)
    script("pack", programs, release)
    script("checksums", release)
    return release


@contextmanager
def serving(server):
    with server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def project(tmp_path, small_release):
    release = shutil.copytree(small_release, tmp_path / "release")
    with serving(GitHub(release, VERSION)) as github, serving(ModelServer(Character.HONEST)) as model:
        yield Project(tmp_path, github, model)
