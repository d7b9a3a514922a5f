"""A user's project, outside the checkout, with an empty home and none of this process's variables."""

import json
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from pages import ROOT

SETTINGS = "[pytest]\nseamline_sqlite = shop.db\nseamline_reset = python shop.py\n"


def new_environment(folder):
    """Makes a virtual environment, and gives the folder of its programs."""
    subprocess.run([Path(sys.base_prefix, "bin/python3"), "-m", "venv", folder], check=True)
    return folder / "bin"


def bare_variables(programs, home):
    home.mkdir(exist_ok=True)
    return {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(home), "TMPDIR": str(home)}


@dataclass
class Session:
    code: int
    output: str
    outcomes: dict


class Project:
    def __init__(self, root, programs, model):
        self.folder, self.home, self.programs, self.model = root / "my project", root / "home", programs, model
        self.folder.mkdir()
        for file in (Path(__file__).with_name("agent.py"), ROOT / "examples/watch/shop.py"):
            shutil.copy(file, self.folder)
        self.write("pytest.ini", SETTINGS)
        self.variables = bare_variables(programs, self.home)
        self.variables |= {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "made-up"}

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    def tests(self, text):
        self.write("test_it.py", "import pytest\nimport agent\n" + textwrap.dedent(text))

    def start(self, *command, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        program = self.programs / command[0]
        return subprocess.Popen([program, *command[1:]], cwd=self.folder, env=self.variables, **pipes, **options)

    def run(self, *command):
        with self.start(*command) as process:
            output, _ = process.communicate(timeout=300)
        print("$", *command, "\n" + output)
        return process.returncode, output

    def pytest(self, *words):
        """Runs pytest. The outcomes are by test name, with `passed`, `failure`, `error` or `skipped`."""
        report = self.home / "junit.xml"
        report.write_text("<none/>")
        code, output = self.run("pytest", f"--junitxml={report}", *words)
        cases = ElementTree.parse(report).iter("testcase")
        outcomes = {case.get("name"): next((each.tag for each in case), "passed") for case in cases}
        assert list(self.home.glob("seamline-pytest-*")) == []
        return Session(code, output, outcomes)

    def gate(self):
        shutil.copy(ROOT / "config/gate.yaml", self.folder)
        return self.run("seamline", "gate")[0]

    def results(self):
        return json.loads((self.folder / "runs/latest/verdicts.json").read_text())
