"""No command of the README or of a guide is left without a test."""

import re
import subprocess
import tomllib

import pytest
from pages import ROOT, commands

PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/guides/*.md"))]
# These need the Action or the wheel from start to end, so those suites follow them.
WHOLE_PAGES = {"docs/guides/ci.md": "pipeline", "docs/guides/pytest.md": "wheel"}


def follows(suite: str, page: str) -> bool:
    files = [file for file in (ROOT / "tests" / suite).glob("*.py") if file.name != "test_coverage.py"]
    return any(f'"{page}"' in file.read_text() for file in files)


@pytest.mark.parametrize("page", PAGES)
def test_each_command_belongs_to_a_suite_that_reads_its_page(page):
    suites = {WHOLE_PAGES.get(page, command.suite) for command in commands(page)}
    assert suites
    assert [suite for suite in suites - {"test"} if not follows(suite, page)] == []


def test_the_commands_for_cargo_are_those_that_ci_and_the_manifest_have():
    """Running them here would compile everything again."""
    listed = [each.line.partition("#")[0].strip() for page in PAGES for each in commands(page) if each.suite == "test"]
    assert listed == ["cargo test --all-features", "cargo install --locked --all-features --path ."]
    assert f"test) {listed[0]} ;;" in (ROOT / ".ci/run").read_text()

    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    assert manifest["package"]["default-run"] == "seamline"
    assert "demo" in manifest["features"]["default"]
    assert {program["name"] for program in manifest["bin"]} == {"seamline", "judge"}
    assert f"Rust {manifest['workspace']['package']['rust-version']}," in (ROOT / "README.md").read_text()
    subprocess.run(["cargo", "tree", "--locked", "--all-features", "--depth", "0"], cwd=ROOT, check=True)


@pytest.mark.parametrize("page", [*PAGES, "docs/glossary.md"])
def test_commands_that_are_named_in_a_sentence_exist(page, shell):
    for named in set(re.findall(r"`(seamline [a-z][^`]*)`", (ROOT / page).read_text())):
        words = re.match(r"[a-z]+( [a-z]+\b)*", named)[0]
        shell.run(f"{words} --help > help.txt")
        for flag in re.findall(r"--[a-z-]+", named):
            shell.run(f"grep -e '{flag}\\b' help.txt")
