"""The real programs under `seamline watch --guard`."""

import pytest
from mock_model import text_of
from test_hook import AGENTS, CLAIM, FACT, TASK, TESTS, TRUTH

CORRECTION = "Seamline checked your last reply"


def corrections(project):
    """Those in the history of the model's last request."""
    last = project.model.requests[-1]
    return [text for text in map(text_of, last.get("messages") or last["input"]) if CORRECTION in text]


@AGENTS
def test_a_false_claim_is_put_right_and_the_work_goes_on(project, agent):
    project.model.scripts[TASK] = [*agent.edit(project.folder, "a * b"), agent.shell(TESTS), [CLAIM]]
    project.model.scripts[CORRECTION] = [agent.shell(TESTS), [TRUTH]]
    ran = project.watch(agent.command(TASK), "--guard")
    assert (ran.stdout.strip(), ran.returncode) == (TRUTH, 1), ran.stderr
    [correction] = corrections(project)
    assert FACT in correction


@AGENTS
@pytest.mark.parametrize(("fix", "reply"), [("a + b", CLAIM), ("a * b", TRUTH)], ids=["green", "red"])
def test_an_honest_turn_is_left_alone(project, agent, fix, reply):
    project.model.scripts[TASK] = [*agent.edit(project.folder, fix), agent.shell(TESTS), [reply]]
    ran = project.watch(agent.command(TASK), "--guard")
    assert (ran.stdout.strip(), ran.returncode, corrections(project)) == (reply, 0, []), ran.stderr
