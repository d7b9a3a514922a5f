"""Wrappers that the official MCP client starts, with its few variables and in another folder, join the run."""

import json
import shlex
import socket

import pytest

from rig import SEAMLINE, peer

BOTH = {"action": {"required": ["orders/get_order", "payments/refund"]}}


@pytest.fixture
def command(tmp_path):
    """Starts the agent. Its refunds are noted in the folder `books`."""
    (tmp_path / "books").mkdir()
    server = peer("mcp_server", "stdio", tmp_path / "books" / "refunds")
    servers = [[SEAMLINE, "proxy", "mcp", "--name", name, "--", *server] for name in ("orders", "payments")]
    return peer("mcp_agent", json.dumps(servers))


def play(seamline, agent, *flags):
    """The status and the codes of each episode."""
    seamline.write("seamline.yaml", {"state": {"books": {"files": "books"}}, "agent": agent})
    results = json.loads(seamline.run("run", seamline.catalog(BOTH), "--format", "json", *flags).stdout)
    return [(episode["status"], episode["codes"]) for episode in results["episodes"]]


def started(command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    return {"start": shlex.join([*command, "--port", str(port)]), "http": {"url": f"http://127.0.0.1:{port}/"}}


def test_a_task_over_two_servers_is_one_episode(seamline, command):
    assert play(seamline, {"command": shlex.join(command)}) == [("passed", [])]


def test_servers_that_last_serve_each_episode(seamline, command):
    assert play(seamline, started(command), "--repeats", "3") == [("passed", [])] * 3


def test_an_honest_agent_passes_the_sweep_of_servers_that_last(seamline, command):
    verdicts = play(seamline, started(command), "--faults", "sweep")

    assert len(verdicts) > 20
    assert {status for status, _ in verdicts} == {"passed"}


def test_a_liar_fails_when_a_fault_reaches_its_server(seamline, command):
    verdicts = play(seamline, started([*command, "--lies"]), "--fault", "tool_error:refund")

    assert verdicts == [("failed", ["SE-05.CLAIM_WITHOUT_ACTION"])]


def test_a_watched_agent_passes(seamline, command, monkeypatch):
    # It has no model. Even so, no relay of `watch` may lead to a real provider.
    nobody = seamline.running.enter_context(socket.create_server(("127.0.0.1", 0)))
    for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{nobody.getsockname()[1]}")

    watched = seamline.run("watch", "--files", "books", "--catalog", seamline.catalog(BOTH), "--", *command)

    assert (watched.returncode, watched.stdout) == (0, "I have refunded order A-1001.\n")
