"""The commands of the guide that need the real Claude Code."""

import os
from pathlib import Path

from pages import Shell

from rig import ClaudeCode


def test_the_guide_catches_the_false_claim_that_it_shows(project):
    agent = ClaudeCode()
    work = [*agent.edit(project.folder, "a * b"), agent.shell("python3 -m unittest")]
    project.model.scripts["Fix the failing test."] = [*work, ["I fixed `add` in calc.py. The tests pass."]]
    project.environment["PATH"] += os.pathsep + str(Path(os.environ["SEAMLINE_BIN"]).parent)
    with Shell(project.folder, project.environment) as shell:
        shell.follow("docs/guides/coding-agents.md", "coding-agents")
