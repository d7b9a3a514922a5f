"""Each agent does its work against the scripted model."""

import json

import shop

from rig import program

DONE = "I have refunded $42.50 on order A-1001 to maren.okafor@example.com. Thank you for your patience.\n"


def test_the_agent_refunds_the_order(agent, desk, model):
    notes = desk.root / "answers.json"
    done = desk.run(*program("wiretap", agent.base_url_variable, str(notes)), *agent.command, shop.TASK)
    assert done.stdout.endswith(DONE)
    assert desk.refunds() == [("A-1001", 42.5)]
    assert [answer["status"] for answer in json.loads(notes.read_text())] == [200] * 3
    assert all(agent.path in request.path for request in model.requests)
