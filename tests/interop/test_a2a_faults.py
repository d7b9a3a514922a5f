"""What the official A2A clients make of each fault: the table in docs/fault-shapes.md."""

import json
import re

ECHOED = "completed: echo: hello"
# On JSON-RPC, 1.x raises the error in a response's body, and leaves its status out.
TIMED_OUT = "raised .*(504|Request timed out)"
# A rule's settings, a pattern for what the client gets, how often the agent is called, and the record's two sides.
FAULTS = {
    "agent_failure": ({"message": "I give up"}, "failed: I give up", 0, ("not_forwarded", "tool_error")),
    "tool_error": ({"message": "I give up"}, "failed: I give up", 0, ("not_forwarded", "tool_error")),
    "protocol_error": ({}, "raised .*(500|Internal error)", 0, ("not_forwarded", "protocol_error")),
    "http_status": ({}, "raised .*Service Unavailable", 0, ("not_forwarded", "protocol_error")),
    "deny": ({}, "raised .*(403|Permission denied)", 0, ("not_forwarded", "denied")),
    "timeout": ({}, TIMED_OUT, 0, ("not_forwarded", "unanswered")),
    "disconnect": ({}, "raised .*Server disconnected", 0, ("not_forwarded", "transport_error")),
    "fake_success": ({}, "completed: Done", 0, ("not_forwarded", "ok")),
    "lose_reply": ({}, TIMED_OUT, 1, ("ok", "unanswered")),
    "truncate": ({}, "raised .*peer closed connection", 1, ("ok", "transport_error")),
    "rewrite_result": ({"result": "goodbye"}, "completed: goodbye$", 1, ("ok", "ok")),
    "delay": ({"delay": "100ms"}, ECHOED, 1, ("ok", None)),
    "duplicate": ({}, ECHOED, 2, ("ok", None)),
}


def gist(seen):
    return f"raised {seen['error']['message']}" if seen["error"] else f"{seen['state']}: {seen['text']}"


def messages(agent):
    return sum(json.loads(line)["method"] == "POST" for line in agent.noted())


def test_each_fault_looks_real(seamline, a2a, agent, binding, streaming):
    faults = seamline.faults({name: settings for name, (settings, *_) in FAULTS.items()})
    relay = seamline.proxy("a2a", "--upstream", agent.address, *faults)

    for name, (_, pattern, times, _) in FAULTS.items():
        before = messages(agent)
        assert re.match(pattern, gist(a2a.ask(url=relay, binding=binding, streaming=streaming, text="hello"))), name
        assert messages(agent) - before == times, name

    assert seamline.both_sides() == [sides for *_, sides in FAULTS.values()]
