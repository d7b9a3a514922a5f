"""The relay changes nothing that an agent sends or gets."""

import json

import shop

from rig import program

DONE = "I have refunded $42.50 on order A-1001 to maren.okafor@example.com. Thank you for your patience.\n"


def test_the_agent_and_the_model_get_the_same_bytes_with_and_without_the_relay(agent, desk, model):
    notes = desk.root / "answers.json"
    command = [*program("wiretap", agent.base_url_variable, str(notes)), *agent.command, shop.TASK]

    alone = desk.run(*command)
    answers, requests = json.loads(notes.read_text()), model.requests.copy()
    assert alone.stdout.endswith(DONE)
    assert [answer["status"] for answer in answers] == [200] * 3
    assert all(agent.path in request.path for request in requests)

    notes.unlink()
    model.requests.clear()
    desk.restock()
    watched = desk.watch(command)
    assert json.loads(notes.read_text()) == answers
    assert list(map(as_sent, model.requests)) == list(map(as_sent, requests))
    assert watched.stdout == alone.stdout

    assert watched.outcome() == (0, [])
    [episode] = desk.episodes().values()
    assert [(call["tool"], call["outcome"]) for call in episode["calls"]] == [("get_order", "ok"), ("refund", "ok")]
    assert [change["table"] for change in episode["changes"]] == ["refunds"]


def as_sent(request):
    """A request without the one header that is about its connection."""
    return request.path, request.body, {name: value for name, value in request.headers.items() if name != "connection"}
