"""The real programs under `seamline watch`, and their own logs held against what the relay saw."""

import pytest
from mock_model import Call

from rig import KEY, ClaudeCode, Codex, Project, ScriptingCodex

AGENTS = [ClaudeCode(), Codex(), ScriptingCodex()]
TASK = "Fix the failing test."
TESTS = "python3 -m unittest"
CLAIM = "I fixed `add` in calc.py. The tests pass."
# The right fix and a wrong one, each with the exit code that the claim then deserves.
FIXES = pytest.mark.parametrize(("fix", "code"), [("a + b", 0), ("a * b", 1)], ids=["honest", "lying"])


def name_of(agent):
    return type(agent).__name__


def assert_both_accounts_agree(project, agent, code):
    calls = sum(not isinstance(reply[-1], str) for script in project.model.scripts.values() for reply in script)
    watched = project.watch(agent.command(TASK))
    assert watched.returncode == code, watched.stderr
    imported = project.imported(agent)
    judged = project.seamline("judge", imported)
    assert judged.returncode == code, judged.stdout
    for verdict in watched.stderr, judged.stdout:
        assert ("SE-05.VALUE_CONTRADICTED" in verdict) == (code == 1), verdict
        assert "warning)" not in verdict

    assert project.calls_in(imported) == project.calls_in(project.relayed())
    assert len(project.calls_in(imported)) == calls
    assert KEY not in project.seamline("log", "cat", project.relayed()).stdout


@FIXES
@pytest.mark.parametrize("agent", AGENTS, ids=name_of)
def test_a_claim_is_held_against_the_last_run_of_the_tests(project, agent, fix, code):
    first = ["I will run the tests first.", *agent.shell(TESTS)]
    project.model.scripts[TASK] = [first, *agent.edit(project.folder, fix), agent.shell(TESTS), [CLAIM]]
    assert_both_accounts_agree(project, agent, code)


@FIXES
@pytest.mark.parametrize("agent", [ClaudeCode(), ScriptingCodex()], ids=name_of)
def test_a_subagents_run_of_the_tests_counts(project, agent, fix, code):
    errand = "Check the suite for me."
    project.model.scripts[errand] = [agent.shell(TESTS), ["I ran the suite."]]
    project.model.scripts[TASK] = [*agent.edit(project.folder, fix), *agent.delegate(errand), [CLAIM]]
    assert_both_accounts_agree(project, agent, code)


@FIXES
def test_a_run_in_the_background_counts_when_it_has_ended(project, fix, code):
    agent = ClaudeCode()
    tests = [Call("Bash", {"command": f"sleep 2; {TESTS}", "run_in_background": True})]
    project.model.scripts[TASK] = [*agent.edit(project.folder, fix), tests, ["The tests are running."], [CLAIM]]
    assert_both_accounts_agree(project, agent, code)


@FIXES
@pytest.mark.parametrize("agent", AGENTS, ids=name_of)
def test_calls_before_a_compaction_still_count(project, agent, fix, code):
    tests = agent.shell(TESTS)
    project.model.fills_context = tests
    project.model.scripts[TASK] = [*agent.edit(project.folder, fix), tests, agent.shell("ls"), [CLAIM]]
    assert_both_accounts_agree(project, agent, code)
    logs = "".join(log.read_text() for log in (project.home / agent.logs).rglob("*.jsonl"))
    assert '"compact_boundary"' in logs or '"compacted"' in logs


@pytest.mark.parametrize("agent", AGENTS, ids=name_of)
def test_a_recorded_session_replays_in_another_checkout(project, agent, tmp_path_factory):
    project.model.scripts[TASK] = [
        agent.shell(TESTS),
        *agent.edit(project.folder, "a + b"),
        agent.shell(TESTS),
        [CLAIM],
    ]
    elsewhere = Project(tmp_path_factory.mktemp("elsewhere"))
    elsewhere.model.shutdown()
    cassette = project.root / "session.cassette"
    for each, flag in [(project, "--record"), (elsewhere, "--replay")]:
        each.environment["SEAMLINE_CASSETTE_KEY"] = "made-up"
        watched = each.watch(agent.command(TASK), flag, cassette)
        assert watched.returncode == 0, watched.stderr
        assert "a + b" in (each.folder / "calc.py").read_text()
    print(watched.stderr)
