"""The official A2A clients and a real agent, with a relay between them."""

import json

import httpx
import pytest

from rig import pick


def without_urls(seen):
    return {key: value for key, value in seen.items() if key != "urls"}


def test_a_client_discovers_and_calls_the_agent_only_through_the_relay(seamline, a2a, agent, binding, streaming):
    relay = seamline.proxy("a2a", "--upstream", agent.address, "--name", "echo")

    relayed = a2a.ask(url=relay, binding=binding, streaming=streaming, text="hello")

    assert (relayed["state"], relayed["text"], relayed["error"]) == ("completed", "echo: hello", None)
    assert (relayed["events"] > 1) == streaming
    assert [url for url in relayed["urls"] if not url.startswith(f"{relay}/")] == []
    assert [json.loads(line)["path"] for line in agent.noted()] == [httpx.URL(url).path for url in relayed["urls"]]
    assert seamline.recorded("handoffs", "agent", "outcome", "state") == [("echo", "ok", "completed")]

    direct = a2a.ask(url=agent.address, binding=binding, streaming=streaming, text="hello")
    assert without_urls(relayed) == without_urls(direct)


@pytest.mark.parametrize(
    ("text", "state", "outcome"), [("fail", "failed", "tool_error"), ("ask", "input_required", "ok")]
)
def test_a_task_that_is_not_completed_is_recorded_as_it_ended(
    seamline, a2a, agent, binding, streaming, text, state, outcome
):
    relay = seamline.proxy("a2a", "--upstream", agent.address)

    assert a2a.ask(url=relay, binding=binding, streaming=streaming, text=text)["state"] == state
    assert seamline.recorded("handoffs", "outcome", "state") == [(outcome, state)]


def test_two_open_episodes_are_told_apart_by_their_urls(seamline, a2a, agent, binding, streaming):
    control = seamline.up({"echo": {"protocol": "a2a", "upstream": agent.address}}, {"plan": {"handoffs": ["echo"]}})
    busy, idle = control.begin(), control.begin()

    seen = a2a.ask(url=busy["urls"]["echo"], binding=binding, streaming=streaming, text="hello")

    assert (seen["state"], seen["text"]) == ("completed", "echo: hello")
    assert [url for url in seen["urls"] if not url.startswith(busy["urls"]["echo"])] == []
    assert len(agent.noted()) == len(seen["urls"])
    verdicts = [control.end(busy), control.end(idle)]
    assert pick(verdicts, "passed", "codes") == [(True, []), (False, ["PLAN.HANDOFF_MISSING"])]
