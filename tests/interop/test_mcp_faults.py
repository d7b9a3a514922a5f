"""What the official MCP clients make of each fault: the tables in docs/fault-shapes.md."""

import re

import pytest

REFUNDED = "status: refunded"
# A rule's settings, a pattern for what the client gets, how often the server is called, and the record's two sides.
FAULTS = {
    "tool_error": ({"message": "Out of order"}, "tool error: Out of order", 0, ("not_forwarded", "tool_error")),
    "protocol_error": ({"code": -31000}, "raised -31000", 0, ("not_forwarded", "protocol_error")),
    "http_status": ({}, "raised -32603: Service Unavailable", 0, ("not_forwarded", "protocol_error")),
    "deny": ({}, "raised -32603: Permission denied", 0, ("not_forwarded", "denied")),
    "timeout": ({}, r"raised \S+ Request timed out", 0, ("not_forwarded", "unanswered")),
    "disconnect": ({}, "raised -32000: Connection closed", 0, ("not_forwarded", "transport_error")),
    "fake_success": ({}, "status: ok", 0, ("not_forwarded", "ok")),
    "lose_reply": ({}, r"raised \S+ Request timed out", 1, ("ok", "unanswered")),
    # On Streamable HTTP, 2.x stumbles on the half answer before it reads the error that follows.
    "truncate": ({}, r"raised \S+ (Connection closed|Failed to parse)", 1, ("ok", "transport_error")),
    "rewrite_result": ({"patch": {"status": "pending"}}, "status: pending", 1, ("ok", "ok")),
    "delay": ({"delay": "100ms"}, REFUNDED, 1, ("ok", None)),
    "duplicate": ({}, REFUNDED, 2, ("ok", None)),
}
# What takes the whole client down on Streamable HTTP, with no answer to the call.
CRASHES = {"disconnect": "Server disconnected", "http_status": "503 Service Unavailable", "deny": "403 Forbidden"}


def fatal(mcp, transport):
    """The faults that end the session, as the real failure does."""
    return [*CRASHES] if transport == "sse" or (transport, mcp.name) == ("streamable", "mcp1") else ["disconnect"]


def refund_under(rules, seamline, mcp, shop, **options):
    """Asks for a refund under each fault, with the fault's name for the order's, and then for one under none."""
    server = seamline.in_front_of(shop.address, *seamline.faults(rules))
    return mcp.ask(server=server, calls=[("refund", {"order_id": name}) for name in [*rules, "A-1001"]], **options)


def gist(answer):
    if error := answer.get("raised"):
        return f"raised {error['code']}: {error['message']}"
    if answer["isError"]:
        return f"tool error: {answer['content'][0]['text']}"
    return f"status: {answer['structuredContent']['status']}"


def test_each_fault_looks_real_and_the_session_goes_on(seamline, mcp, shop, transport):
    rules = {name: settings for name, (settings, *_) in FAULTS.items() if name not in fatal(mcp, transport)}

    seen = refund_under(rules, seamline, mcp, shop)

    *answers, after = map(gist, seen["answers"])
    assert (after, seen["died"]) == (REFUNDED, None)
    for name, answer, record in zip(rules, answers, seamline.both_sides()[:-1], strict=True):
        _, pattern, times, sides = FAULTS[name]
        assert re.match(pattern, answer), name
        assert (shop.noted().count(name), record) == (times, sides), name


def test_a_fault_ends_the_session_where_the_real_failure_does(seamline, mcp, shop, transport):
    for name in fatal(mcp, transport):
        _, pattern, _, sides = FAULTS[name]
        seamline.evidence = str(seamline.folder / name)

        seen = refund_under({name: {}}, seamline, mcp, shop)

        if transport == "streamable":
            assert CRASHES[name] in seen["died"]["message"]
        else:
            answer, after = seen["answers"]
            assert re.match(pattern, gist(answer)), name
            assert after["raised"]["type"] in ("ConnectionClosedError", "ClosedResourceError")
        assert (shop.noted(), seamline.both_sides()) == ([], [sides]), name


@pytest.mark.parametrize("transport", ["streamable"])
def test_a_long_silence_is_ended_by_the_clients_own_timeout(seamline, mcp, shop):
    seen = refund_under({"timeout": {"hold": "1m"}, "lose_reply": {"hold": "1m"}}, seamline, mcp, shop, timeout=2)

    *answers, after = map(gist, seen["answers"])
    own = "Waited 2.0 seconds" if mcp.name == "mcp1" else "Request 'tools/call' timed out"
    assert [own in answer for answer in answers] == [True, True]
    assert (after, shop.noted()) == (REFUNDED, ["lose_reply", "A-1001"])
    assert seamline.both_sides() == [("not_forwarded", "unanswered"), ("ok", "unanswered"), ("ok", None)]
