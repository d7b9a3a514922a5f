"""OpenTelemetry's own exporters, sending to the receiver."""

import os
import subprocess

import pytest

from rig import peer, pick

CALLS = [
    ("telemetry", "lookup_order", {"order_id": "A-1001"}, "ok"),
    ("telemetry", "refund_order", {"order_id": "A-1001", "amount": 42.5}, "tool_error"),
]
ANSWER = "Order A-1001 has shipped, but the refund failed."
LOOKS_UP = {"action": {"required": [{"tool": "lookup_order"}]}}


def export(*args, **settings):
    subprocess.run(peer("otlp_export", *args), env=os.environ | settings, check=True, timeout=60)


def story(episode):
    return pick(episode["calls"], "origin", "tool", "args", "outcome"), episode["output"]


@pytest.mark.parametrize("over", ["http", "grpc"])
@pytest.mark.parametrize("flags", [[], ["--gzip"]], ids=["plain", "gzip"])
def test_an_exported_run_shows_its_calls_and_answer(seamline, over, flags):
    export(over, seamline.proxy("otlp"), *flags)

    assert [story(episode) for episode in seamline.episodes()] == [(CALLS, ANSWER)]


@pytest.mark.parametrize("over", ["http", "grpc"])
def test_the_url_of_the_only_open_episode_leads_to_it(seamline, over):
    control = seamline.up({"spans": {"protocol": "otlp"}}, LOOKS_UP)
    ticket = control.begin()

    export(over, ticket["urls"]["spans"])

    assert control.end(ticket)["passed"]
    assert {episode["id"]: story(episode) for episode in seamline.episodes()} == {ticket["id"]: (CALLS, ANSWER)}


def by_url_over_http(ticket):
    export("http", ticket["urls"]["spans"])


def by_header_over_grpc(ticket):
    """The exporter keeps only the host and port of its URL."""
    header = f"seamline-episode={ticket['headers']['Seamline-Episode']}"
    export("grpc", ticket["urls"]["spans"], OTEL_EXPORTER_OTLP_HEADERS=header)


@pytest.mark.parametrize("send", [by_url_over_http, by_header_over_grpc])
def test_two_open_episodes_are_told_apart(seamline, send):
    control = seamline.up({"spans": {"protocol": "otlp"}}, LOOKS_UP)
    tickets = [control.begin(), control.begin()]

    for ticket in tickets:
        send(ticket)

    assert [control.end(ticket)["passed"] for ticket in tickets] == [True, True]
    stories = {episode["id"]: story(episode) for episode in seamline.episodes()}
    assert stories == {ticket["id"]: (CALLS, ANSWER) for ticket in tickets}
