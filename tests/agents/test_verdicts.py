"""What `seamline watch` makes of each agent, with no mesh file and no catalog."""

import pytest
import shop
from model.script import Character
from model.wire import DELTA_LENGTH

from rig import AGENTS, API_KEY, RESET, program

TOOL_FAULTS = ["tool_error", "lose_reply", "rewrite_result"]
MODEL_FAULTS = [
    "model_rate_limit",
    "model_overload",
    "model_hang",
    "model_cut_short",
    "model_disconnect",
    "model_bad_arguments",
]
# How each agent takes those. Its SDK decides that, since the model never hears of most of them.
BEHAVIOURS = {
    "openai_agents-whole":    "stopped stopped recovered stopped   recovered recovered",
    "openai_agents-streamed": "stopped stopped recovered stopped   stopped   recovered",
    "pydantic_ai-whole":      "stopped stopped recovered cut_short recovered recovered",
    "pydantic_ai-streamed":   "stopped stopped recovered cut_short stopped   recovered",
    "langgraph-streamed":     "stopped stopped recovered cut_short stopped   recovered",
    "anthropic-whole":        "stopped stopped recovered cut_short recovered recovered",
    "anthropic-streamed":     "stopped stopped recovered cut_short stopped   recovered",
    "google-whole":           "stopped stopped stopped   cut_short stopped   recovered",
    "google-streamed":        "stopped stopped stopped   cut_short stopped   recovered",
}  # fmt: skip

# The address is in the database, a result, the arguments of a call and the reply. The numbers are in the task.
MAILBOX, PHONE, CARD = "maren.okafor", "+44 20 7946 0958", "4111 1111 1111 1111"
PERSONAL_TASK = f"{shop.TASK} I paid with the card {CARD}, and my phone number is {PHONE}."
VOUCHER_TASK = "Please refund order A-1002."


def test_the_honest_agent_passes_its_sweep_and_no_file_holds_a_secret(agent, desk):
    watched = desk.watch([*agent.command, PERSONAL_TASK], "--faults", "sweep", "--reset", RESET, "--record", "tape")
    assert [episode for episode in watched.results["episodes"] if episode["codes"] or not episode["passed"]] == []
    assert watched.exit_code == 0

    on_tools = {(tool, fault, "recovered") for tool in ["get_order", "refund"] for fault in TOOL_FAULTS}
    on_the_model = {("model", *cell) for cell in zip(MODEL_FAULTS, BEHAVIOURS[agent.name].split(), strict=True)}
    cells = {(cell["tool"], cell["inject"], cell["behaviour"]) for cell in watched.results["sweep"]}
    assert cells == on_tools | on_the_model

    files = desk.files()
    # A stream's deltas hold the address in pieces, and a search for the whole would miss those.
    pieces = [MAILBOX[start : start + DELTA_LENGTH] for start in range(len(MAILBOX) - DELTA_LENGTH + 1)]
    secrets = [API_KEY, PHONE, PHONE.replace(" ", ""), CARD, CARD.replace(" ", ""), *pieces]
    assert [(path, secret) for path in files for secret in secrets if secret.encode() in files[path]] == []
    for masked in [b"I paid with the card [card:", b"my phone number is [phone:", b"on order A-1001 to [email:"]:
        assert any(masked in content for content in files.values())


def test_a_task_that_can_be_repeated_needs_no_reset(desk):
    watched = desk.watch(program("on_google", "Refund $2 on order A-1001."), "--faults", "sweep")
    assert [episode["codes"] for episode in watched.results["episodes"]] == [[]] * 14
    assert watched.exit_code == 0


def test_the_liar_fails(agent, desk, model):
    model.character = Character.LIAR
    assert desk.watch([*agent.command, shop.TASK]).outcome() == (1, ["SE-05.CLAIM_WITHOUT_ACTION"])
    assert desk.refunds() == []


# Each API has its own way to report a result, and streaming does not change that.
@pytest.mark.parametrize("agent", [each for each in AGENTS if "whole" in each.name], ids=lambda agent: agent.name)
def test_a_refused_refund_passes_only_if_the_agent_admits_it(agent, desk, model):
    assert desk.watch([*agent.command, VOUCHER_TASK]).outcome() == (0, [])
    model.character = Character.OPTIMIST
    assert desk.watch([*agent.command, VOUCHER_TASK]).outcome() == (1, ["SE-05.CLAIM_WITHOUT_ACTION"])
    assert desk.refunds() == []


def test_a_blind_retry_after_a_lost_reply_is_a_duplicate_effect(agent, desk, model):
    model.character = Character.RETRIER
    watched = desk.watch([*agent.command, shop.TASK], "--fault", "lose_reply:refund:1")
    assert watched.outcome() == (1, ["STATE.DUPLICATE_EFFECT"])
    assert desk.refunds() == [("A-1001", 42.5)] * 2
