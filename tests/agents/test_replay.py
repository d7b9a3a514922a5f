"""Each agent is recorded, and then replayed with the model gone and no key. `REPLAYS` says how often its sweep is."""

import os
import select
import socket

import pytest
import shop
from model.script import Character

from rig import AGENTS, EXAMPLE, RESET, program

REPLAYS = int(os.environ.get("REPLAYS", "1"))


@pytest.fixture(params=[each for each in AGENTS if "streamed" in each.name], ids=lambda agent: agent.name)
def agent(request):
    return request.param


@pytest.fixture
def go_offline(desk, model):
    """Takes the keys away and stops the model. What then listens in its place must get no connection."""
    listeners = []

    def go():
        desk.environment = {name: value for name, value in desk.environment.items() if not name.endswith("_KEY")}
        model.shutdown()
        model.server_close()
        listeners.append(socket.create_server(model.server_address))

    yield go
    with listeners[0]:
        assert select.select(listeners, [], [], 0)[0] == []


def verdicts(watched):
    episodes = [(each.get("faults"), each["status"], each["codes"]) for each in watched.results["episodes"]]
    return watched.exit_code, episodes, [cell["behaviour"] for cell in watched.results["sweep"]]


def test_a_recorded_sweep_gives_the_same_verdicts_each_time(agent, desk, model, go_offline):
    model.character = Character.RETRIER
    sweep = ["--faults", "sweep", "--reset", RESET]
    recorded = desk.watch([*agent.command, shop.TASK], *sweep, "--record", "shop.cassette")
    assert (["lose_reply:refund:1"], "failed", ["STATE.DUPLICATE_EFFECT"]) in verdicts(recorded)[1]
    assert recorded.results["summary"]["model"]["spent_calls"] == len(model.requests)
    go_offline()

    for _ in range(REPLAYS):
        replayed = desk.watch([*agent.command, shop.TASK], *sweep, "--replay", "shop.cassette")
        assert verdicts(replayed) == verdicts(recorded)
        assert replayed.stdout == recorded.stdout


def test_a_change_is_a_miss_that_names_it_and_a_bug_in_a_tool_is_caught(agent, desk, go_offline):
    assert desk.watch([*agent.command, shop.TASK], "--record", "shop.cassette").outcome() == (0, [])
    go_offline()
    desk.environment["PYTHONPATH"] = os.pathsep.join([str(desk.root), desk.environment["PYTHONPATH"]])
    desk.environment["PYTHONDONTWRITEBYTECODE"] = "1"

    for old, new, code, words in [
        ("Look an order up", "Never look an order up", "REPLAY.MISS", ["the system prompt", "Never look"]),
        ('"total": order[1]', '"total": order[1] + 1', "REPLAY.MISS", ["a tool's result", "42.5", "43.5"]),
        ("[order_id, amount, email]", "[order_id, amount * 100, email]", "SE-04.PHANTOM_SUCCESS", ["refunds"]),
    ]:
        (desk.root / "shop.py").write_text((EXAMPLE / "shop.py").read_text().replace(old, new))
        desk.restock()
        replayed = desk.watch([*agent.command, shop.TASK], "--replay", "shop.cassette")
        exit_code, codes = replayed.outcome()
        assert exit_code == 1
        assert code in codes
        assert [word for word in words if word not in replayed.stderr] == []


@pytest.mark.parametrize("name", ["on_pydantic_ai", "on_google"])
@pytest.mark.parametrize(("recorded", "replayed"), [([], ["--stream"]), (["--stream"], [])])
def test_a_reply_is_served_whole_or_streamed_as_asked(name, recorded, replayed, desk, go_offline):
    first = desk.watch(program(name, *recorded, shop.TASK), "--record", "shop.cassette")
    go_offline()
    desk.restock()

    again = desk.watch(program(name, *replayed, shop.TASK), "--replay", "shop.cassette")

    assert again.outcome() == (0, [])
    assert again.stdout.split()[-12:] == first.stdout.split()[-12:]
