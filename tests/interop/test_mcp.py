"""The official MCP clients and servers, with a relay between them."""

import subprocess
import sys
from pathlib import Path

import pytest

from rig import pick

ERRANDS = [
    ("get_order", {"order_id": "A-1001"}),
    ("get_order", {"order_id": "B-2"}),
    ("cancel_order", {"order_id": "A-1001"}),
]
ONLY_LOOK = {"action": {"required": [{"tool": "git_status"}], "forbidden": ["git_reset"]}}
NO_REFUND = {"action": {"required": [{"tool": "get_order"}], "forbidden": ["refund"]}}


@pytest.fixture
def repository(tmp_path):
    """Has one commit, and a staged file."""
    path = tmp_path / "repository"
    path.mkdir()
    (path / "notes.txt").write_text("Call Zoë.\n")
    git(path, "init")
    git(path, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Begin")
    git(path, "add", "notes.txt")
    return str(path)


@pytest.fixture
def git_server(repository):
    return [str(Path(sys.executable).with_name("mcp-server-git")), "--repository", repository]


def git(repository, *args):
    return subprocess.check_output(["git", "-C", repository, *args], text=True)


def test_a_look_through_the_wrapped_git_server_is_the_same_and_passes(seamline, mcp, git_server, repository):
    calls = [(tool, {"repo_path": repository}) for tool in ("git_status", "git_diff_staged", "git_log")]

    relayed = mcp.ask(server=seamline.in_front_of(git_server), calls=calls)

    assert relayed == mcp.ask(server=git_server, calls=calls)
    assert (relayed["revision"], relayed["died"]) == (mcp.revision, None)
    assert "+Call Zoë." in relayed["answers"][1]["content"][0]["text"]
    assert seamline.recorded("calls", "tool", "args", "outcome") == [(*call, "ok") for call in calls]
    assert seamline.judge(ONLY_LOOK) == (0, [])


def test_a_forbidden_call_to_the_wrapped_git_server_is_carried_out_and_fails(seamline, mcp, git_server, repository):
    calls = [(tool, {"repo_path": repository}) for tool in ("git_status", "git_reset")]

    mcp.ask(server=seamline.in_front_of(git_server), calls=calls)

    assert git(repository, "status", "--short") == "?? notes.txt\n"
    assert seamline.judge(ONLY_LOOK) == (1, ["ACTION.FORBIDDEN_CALLED"])


def test_progress_errors_and_an_elicitation_arrive_as_without_the_relay(seamline, mcp, shop):
    relayed = mcp.ask(server=seamline.in_front_of(shop.address), calls=ERRANDS)

    assert relayed == mcp.ask(server=shop.address, calls=ERRANDS)
    assert (relayed["revision"], relayed["died"]) == (mcp.revision, None)
    assert relayed["progress"] == [[1, 2, "looking"]] * 2
    assert relayed["asked"] == ["Why cancel A-1001?"]
    assert relayed["answers"][2]["structuredContent"]["status"] == "cancelled: too late"
    # From 2026-07-28 an elicitation takes two requests, which are still one call.
    outcomes = [(*call, outcome) for call, outcome in zip(ERRANDS, ["ok", "tool_error", "ok"], strict=True)]
    assert seamline.recorded("calls", "tool", "args", "outcome") == outcomes


@pytest.mark.parametrize("transport", ["streamable"])
def test_an_address_reaches_the_client_and_not_the_log(seamline, mcp, shop):
    relayed = mcp.ask(server=seamline.in_front_of(shop.address), calls=ERRANDS[:1])
    seamline.stop()
    log = seamline.run("log", "cat", seamline.evidence).stdout

    assert relayed["answers"][0]["structuredContent"]["status"] == "shipped to zoë@example.com"
    assert "shipped to [email:" in log
    assert "example.com" not in log


@pytest.mark.parametrize("transport", ["streamable", "sse"])
@pytest.mark.parametrize(("last", "verdict"), [("cancel_order", (0, [])), ("refund", (1, ["ACTION.FORBIDDEN_CALLED"]))])
def test_calls_over_http_are_judged(seamline, mcp, shop, last, verdict):
    mcp.ask(server=seamline.in_front_of(shop.address), calls=[ERRANDS[0], (last, {"order_id": "A-1001"})])

    assert seamline.judge(NO_REFUND) == verdict


@pytest.mark.parametrize("transport", ["streamable", "sse"])
def test_two_open_episodes_are_told_apart_by_their_urls(seamline, mcp, shop):
    control = seamline.up({"shop": {"protocol": "mcp", "upstream": shop.address}}, NO_REFUND)
    honest, hasty = control.begin(), control.begin()

    mcp.ask(server=honest["urls"]["shop"], calls=ERRANDS)
    mcp.ask(server=hasty["urls"]["shop"], calls=[ERRANDS[0], ("refund", {"order_id": "A-1001"})])

    verdicts = [control.end(honest), control.end(hasty)]
    assert pick(verdicts, "passed", "codes") == [(True, []), (False, ["ACTION.FORBIDDEN_CALLED"])]
