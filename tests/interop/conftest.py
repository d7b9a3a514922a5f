"""The outside programs. Each is started once, and each test has a Seamline of its own."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from rig import CONTROL_TOKEN, Seamline, client, listening, peer

MCP_CLIENTS = {
    "mcp2": ("current", "auto", "2026-07-28"),
    "mcp2legacy": ("current", "legacy", "2025-11-25"),
    "mcp1": ("old", "legacy", "2025-11-25"),
}
A2A_CLIENTS = {"a2a1": "current", "a2a03": "old"}


@dataclass
class Client:
    name: str
    ask: Callable[..., dict]
    revision: str | None = None


@dataclass
class Server:
    address: str | list[str]
    diary: Path

    def noted(self) -> list[str]:
        """What it has written down in this test."""
        return self.diary.read_text().splitlines()


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keeps the settings and keys of whoever runs the suite out of it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SEAMLINE_", "OTEL_"))]:
            if name != "SEAMLINE_BIN":
                patch.delenv(name)
        patch.setenv("SEAMLINE_CONFIG_DIR", str(tmp_path_factory.mktemp("keys")))
        patch.setenv("SEAMLINE_CONTROL_TOKEN", CONTROL_TOKEN)
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture
def seamline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as running:
        yield Seamline(tmp_path, running)


@pytest.fixture(scope="session")
def once():
    """Starts a program at its first use, and ends it with the session."""
    started = {}
    with ExitStack() as running:

        def start(how, command):
            if tuple(command) not in started:
                started[tuple(command)] = running.enter_context(how(command))
            return started[tuple(command)]

        yield start


@pytest.fixture
def diary(tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "diary"
    path.write_text("")
    return path


@pytest.fixture(params=MCP_CLIENTS)
def mcp(request, once):
    sdk, mode, revision = MCP_CLIENTS[request.param]
    return Client(request.param, partial(once(client, peer("mcp_client", sdk=sdk)), mode=mode), revision)


@pytest.fixture(params=["stdio", "streamable", "sse"])
def transport(request):
    return request.param


@pytest.fixture
def shop(transport, once, diary):
    """An MCP server that notes each refund."""
    command = peer("mcp_server", transport, diary)
    return Server(command if transport == "stdio" else once(listening, command), diary)


@pytest.fixture(params=A2A_CLIENTS)
def a2a(request, once):
    return Client(request.param, once(client, peer("a2a_client", sdk=A2A_CLIENTS[request.param])))


@pytest.fixture(params=["JSONRPC", "HTTP+JSON"])
def binding(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["unary", "streaming"])
def streaming(request):
    return request.param


@pytest.fixture
def agent(once, diary):
    """An A2A agent that notes each request."""
    return Server(once(listening, peer("a2a_agent", diary)), diary)
