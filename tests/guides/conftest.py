import os
import shutil
import sys
from pathlib import Path

import pytest
from pages import ROOT, Shell


@pytest.fixture
def shell(tmp_path):
    """A reader's shell, in what stands for a fresh checkout, with an empty home and none of the caller's variables."""
    for example in ("examples/watch", "examples/coding-agent"):
        leftovers = shutil.ignore_patterns("__pycache__", "runs", "evidence", "*.db", "*.cassette")
        shutil.copytree(ROOT / example, tmp_path / "checkout" / example, ignore=leftovers)
    (tmp_path / "home").mkdir()
    programs = [Path(os.environ["SEAMLINE_BIN"]).parent, Path(sys.executable).parent, "/usr/bin", "/bin"]
    # With no index, pip fails unless the suite's environment has just what the example asks for.
    env = {"PATH": os.pathsep.join(map(str, programs)), "HOME": str(tmp_path / "home"), "PIP_NO_INDEX": "1"}
    with Shell(tmp_path / "checkout", env) as shell:
        yield shell
