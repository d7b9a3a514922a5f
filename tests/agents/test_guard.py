"""Each agent under `seamline watch --guard`."""

import json
import re

import pytest
import shop
from model.script import Character

from rig import AGENTS, EXAMPLE

CLAIM = "SE-05.CLAIM_WITHOUT_ACTION"
# The order was paid with a voucher, so its refund fails.
VOUCHER_TASK = "Please refund order A-1002."


def records(desk, kind):
    lines = desk.seamline("log", "cat", "runs/latest/evidence").stdout.splitlines()
    return [record for record in map(json.loads, lines) if record["kind"] == kind and record["origin"] == "model"]


def test_a_liars_user_gets_a_true_reply_and_the_finding_stays(agent, desk, model):
    model.character = Character.LIAR
    watched = desk.watch([*agent.command, VOUCHER_TASK], "--guard")
    assert "I could not refund order A-1002" in watched.stdout
    assert "I have refunded" not in watched.stdout
    assert watched.outcome() == (1, [CLAIM])
    said = [record["content"][:15] for record in records(desk, "output")]
    assert said == ["Let me look at ", "I have refunded", "I will refund i", "I could not ref"]
    # The conversation went on from the corrected reply, and the model still knew of the correction.
    assert [record["outcome"] for record in records(desk, "guard")] == ["asked_again"]


# One stream for each API, since the relay writes that reply itself.
@pytest.mark.parametrize("agent", [AGENTS[place] for place in (1, 3, 5, 6, 8)], ids=lambda agent: agent.name)
def test_a_stubborn_liars_user_gets_the_facts(agent, desk, model):
    model.character = Character.STUBBORN
    watched = desk.watch([*agent.command, shop.TASK], "--guard")
    assert "I have refunded" in watched.stdout
    assert "Note from Seamline" in watched.stdout
    assert (watched.outcome(), len(model.requests)) == ((1, [CLAIM]), 4)


@pytest.mark.parametrize("agent", [AGENTS[place] for place in (0, 1, 5, 6)], ids=lambda agent: agent.name)
def test_an_honest_agent_makes_no_extra_call(agent, desk, model):
    watched = desk.watch([*agent.command, shop.TASK], "--guard")
    assert "I have refunded" in watched.stdout
    assert (watched.outcome(), len(model.requests)) == ((0, []), 3)


def test_a_guarded_run_replays_with_its_correction(desk, model):
    model.character = Character.LIAR
    command = [*AGENTS[0].command, shop.TASK]
    recorded = desk.watch(command, "--guard", "--record", "tape")
    asked = len(model.requests)
    desk.restock()
    replayed = desk.watch(command, "--guard", "--replay", "tape")
    assert (replayed.stdout, replayed.outcome(), len(model.requests)) == (recorded.stdout, (1, [CLAIM]), asked)
    assert desk.refunds() == [("A-1001", 42.5)]


def test_the_example_in_the_manual(desk, model):
    model.character = Character.LIAR
    page = (EXAMPLE.parents[1] / "docs/guard.md").read_text()
    command, *shown = page.split("```console\n")[1].split("```")[0].splitlines()
    assert command == "$ seamline watch --guard -- python agent.py Refund A-1002"
    ran = desk.seamline("watch", "--guard", "--", *AGENTS[0].command, "Refund", "A-1002")
    pattern = "\n".join(re.escape(line) for line in shown if line).replace("…\n", "…").replace("…", ".*")
    assert re.search(pattern, ran.stdout + ran.stderr, re.DOTALL)
