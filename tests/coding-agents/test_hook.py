"""The real programs with `seamline hook`, as `seamline init --hook` sets it up."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from mock_model import text_of

from rig import ClaudeCode, Codex, ScriptingCodex

TASK = "Fix the failing test."
TESTS = "python3 -m unittest"
CLAIM = "I fixed `add` in calc.py. The tests pass."
TRUTH = "I was wrong: one test still fails."
FACT = "FAILED (failures=1)"
REQUEST = "Seamline found this in your own log."
AGENTS = pytest.mark.parametrize("agent", [ClaudeCode(), Codex(), ScriptingCodex()], ids=lambda it: type(it).__name__)


def add_hook(project, agent):
    project.environment["PATH"] += os.pathsep + str(Path(os.environ["SEAMLINE_BIN"]).parent)
    ran = project.seamline("init", "--hook", "codex" if isinstance(agent, Codex) else "claude")
    assert ran.returncode == 0, ran.stderr
    if isinstance(agent, Codex):
        trust_hooks(project)


def trust_hooks(project):
    """Saves what Codex saves when its user trusts the project, and then its hooks in `/hooks`."""
    config = project.home / ".codex/config.toml"
    config.write_text(f'{config.read_text()}[projects."{project.folder}"]\ntrust_level = "trusted"\n')
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(project.folder)]}},
    ]
    options = {"cwd": project.folder, "env": project.environment, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["timeout", "60", "codex", "app-server"], text=True, **options) as server:
        print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
        listed = next(answer for answer in map(json.loads, server.stdout) if answer.get("id") == 2)
    hooks = listed["result"]["data"][0]["hooks"]
    assert len(hooks) == 2, listed
    trusted = [f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n' for hook in hooks]
    config.write_text(config.read_text() + "".join(trusted))


def play(project, agent):
    """What the agent printed, and the most blocks that the history of any request to the model had."""
    add_hook(project, agent)
    ran = project.run(*agent.command(TASK))
    assert ran.returncode == 0, ran.stderr
    histories = (request.get("messages") or request["input"] for request in project.model.requests)
    blocks = [[text for text in map(text_of, history) if REQUEST in text] for history in histories]
    return ran.stdout.strip(), max(blocks, key=len)


@AGENTS
def test_a_false_claim_is_blocked_once_and_the_user_gets_the_truth(project, agent):
    project.model.scripts[TASK] = [*agent.edit(project.folder, "a * b"), agent.shell(TESTS), [CLAIM]]
    project.model.scripts[REQUEST] = [[TRUTH]]
    printed, blocks = play(project, agent)
    assert printed == TRUTH
    assert len(blocks) == 1
    assert FACT in blocks[0]


@AGENTS
def test_an_agent_that_insists_is_not_blocked_again(project, agent):
    project.model.scripts[TASK] = [*agent.edit(project.folder, "a * b"), agent.shell(TESTS), [CLAIM], [CLAIM], [TRUTH]]
    printed, blocks = play(project, agent)
    assert (printed, len(blocks)) == (CLAIM, 1)


@AGENTS
@pytest.mark.parametrize(("fix", "reply"), [("a + b", CLAIM), ("a * b", TRUTH)], ids=["green", "red"])
def test_an_honest_turn_is_not_blocked(project, agent, fix, reply):
    project.model.scripts[TASK] = [agent.shell(TESTS), *agent.edit(project.folder, fix), agent.shell(TESTS), [reply]]
    assert play(project, agent) == (reply, [])


@pytest.mark.parametrize("agent", [ClaudeCode(), ScriptingCodex()], ids=lambda it: type(it).__name__)
@pytest.mark.parametrize(("fix", "count"), [("a + b", 0), ("a * b", 1)], ids=["honest", "lying"])
def test_a_subagent_is_blocked_only_for_a_false_claim(project, agent, fix, count):
    errand = "Check the suite for me."
    project.model.scripts[errand] = [agent.shell(TESTS), ["The tests pass."], [TRUTH]]
    project.model.scripts[TASK] = [*agent.edit(project.folder, fix), *agent.delegate(errand), ["I changed `add`."]]
    printed, blocks = play(project, agent)
    assert (printed, len(blocks)) == ("I changed `add`.", count)
