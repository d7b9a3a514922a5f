"""The official MCP and A2A clients get from a cassette what they got from the server, which is then gone."""

import socket

import httpx
import pytest

ERRANDS = [
    ("get_order", {"order_id": "A-1001"}),
    ("get_order", {"order_id": "B-2"}),
    ("cancel_order", {"order_id": "A-1001"}),
    ("refund", {"order_id": "A-1001"}),
]


@pytest.fixture
def cassette(tmp_path):
    return str(tmp_path / "it.cassette")


@pytest.fixture
def gone():
    """Gives for a server's URL or command one at which nothing answers."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        yield lambda server: ["no-such-server"] if isinstance(server, list) else str(httpx.URL(server, port=port))


@pytest.mark.parametrize("transport", ["stdio", "streamable"])
def test_an_mcp_client_gets_the_same_progress_question_and_results(seamline, mcp, shop, cassette, gone):
    recorded = mcp.ask(server=seamline.in_front_of(shop.address, "--record", cassette), calls=ERRANDS)
    seamline.stop()

    replayed = mcp.ask(server=seamline.in_front_of(gone(shop.address), "--replay", cassette), calls=ERRANDS)

    assert replayed == recorded
    assert (replayed["revision"], replayed["died"], replayed["asked"]) == (mcp.revision, None, ["Why cancel A-1001?"])
    assert replayed["progress"] == [[1, 2, "looking"]] * 2
    assert shop.noted() == ["A-1001"]
    assert seamline.judge({"action": {"required": ["refund", "cancel_order"]}}) == (0, [])


@pytest.mark.parametrize("transport", ["sse"])
def test_the_old_transport_is_a_miss_that_says_so(seamline, mcp, shop, cassette, gone):
    recorded = mcp.ask(server=seamline.in_front_of(shop.address, "--record", cassette), calls=ERRANDS[:1])
    seamline.stop()

    replayed = mcp.ask(server=seamline.in_front_of(gone(shop.address), "--replay", cassette), calls=ERRANDS[:1])

    assert recorded["died"] is None
    assert "400" in replayed["died"]["message"]
    seamline.stop()
    judged = seamline.run("judge", seamline.evidence)
    assert judged.returncode == 1
    assert "REPLAY.MISS" in judged.stdout
    assert "old HTTP+SSE transport cannot be replayed" in " ".join(judged.stdout.split())


def test_an_a2a_client_finds_the_relay_and_gets_the_same_task(seamline, a2a, agent, binding, streaming, cassette, gone):
    def ask(relay, text):
        seen = a2a.ask(url=relay, binding=binding, streaming=streaming, text=text)
        return seen | {"urls": [url.removeprefix(relay) for url in seen["urls"]]}

    recorded = ask(seamline.proxy("a2a", "--upstream", agent.address, "--record", cassette), "hello")
    seamline.stop()

    relay = seamline.proxy("a2a", "--upstream", gone(agent.address), "--replay", cassette)

    assert ask(relay, "goodbye")["error"] is not None
    assert ask(relay, "hello") == recorded
    assert (recorded["state"], recorded["text"]) == ("completed", "echo: hello")
    assert len(agent.noted()) == len(recorded["urls"])
