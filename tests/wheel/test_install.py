"""Each way to install gives the programs and the plugin, and the guide does what it shows."""

import os
import shutil
import subprocess
import zipfile

import pytest
from pages import ROOT, Shell, commands

from rig import bare_variables, new_environment

FROM_CHECKOUT, FROM_GIT = [command for command in commands("README.md") if command.suite == "wheel"]


def copy_examples(checkout):
    leftovers = shutil.ignore_patterns("__pycache__", "runs", "*.db", "*.cassette")
    for example in ("examples/watch", "examples/pytest"):
        shutil.copytree(ROOT / example, checkout / example, ignore=leftovers)


def try_the_demo_and_the_example(programs, folder, model):
    variables = bare_variables(programs, folder / "home")
    subprocess.run([ROOT / ".ci/release/try", programs], env=variables, check=True)
    copy_examples(folder)
    variables |= {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "made-up"}
    with Shell(folder / "examples/pytest", variables) as shell:
        shell.follow_text("```console\n$ pytest -q\n5 passed in …\n$ python -m seamline show\n```")


def test_the_wheel(programs, tmp_path, model):
    try_the_demo_and_the_example(programs, tmp_path, model)
    wheel = zipfile.ZipFile(os.environ["WHEEL"])
    names = wheel.namelist()
    [metadata] = [wheel.read(name).decode() for name in names if name.endswith("/METADATA")]
    assert [line for line in metadata.splitlines() if line.startswith("Requires-Dist") and "extra" not in line] == []
    assert "seamline/py.typed" in names
    assert [name for name in names if "__pycache__" in name] == []


def test_the_example_is_short():
    assert sum(len(file.read_text().splitlines()) for file in (ROOT / "examples/pytest").glob("*test*.*")) < 25


def test_the_guide(programs, tmp_path):
    copy_examples(tmp_path)
    with Shell(tmp_path, bare_variables(programs, tmp_path / "home") | {"PIP_NO_INDEX": "1"}) as shell:
        shell.follow("docs/guides/pytest.md")


@pytest.fixture
def install(tmp_path):
    def install(command):
        programs = new_environment(tmp_path / "environment")
        variables = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "SEAMLINE_GIT_URL": ROOT.as_uri()}
        with Shell(ROOT, variables) as shell:
            shell.check(command)
        return programs

    return install


def test_installing_from_the_checkout(install):
    subprocess.run([install(FROM_CHECKOUT) / "seamline", "--version"], check=True)


def test_installing_from_a_git_url(install, install_the_rest, tmp_path, model):
    programs = install(FROM_GIT)
    install_the_rest(programs)
    try_the_demo_and_the_example(programs, tmp_path, model)
