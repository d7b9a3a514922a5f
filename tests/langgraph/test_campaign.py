"""Campaigns against the LangGraph example, as its files stand."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/langgraph"


@pytest.fixture
def seamline(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as agent, socket.create_server(("127.0.0.1", 0)) as tools:
        settings = {
            "AGENT_PORT": str(agent.getsockname()[1]),
            "TOOLS_PORT": str(tools.getsockname()[1]),
            "DATABASE_URL": os.environ["SEAMLINE_TEST_POSTGRES"],
            "SEAMLINE_RUNS_DIR": str(tmp_path / "runs"),
            "SEAMLINE_CONFIG_DIR": str(tmp_path / "keys"),
            "LANGSMITH_TRACING": "false",
        }

    def run(*words, **variables):
        command = [os.environ["SEAMLINE_BIN"], *words]
        environment = os.environ | settings | variables
        done = subprocess.run(command, cwd=EXAMPLE, env=environment, capture_output=True, text=True, timeout=600)
        assert done.stdout, done.stderr
        return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]

    return run


def test_the_careful_agent_passes_the_sweep_and_its_spans_agree_with_the_wire(seamline, tmp_path):
    code, [results] = seamline("run", "catalog.yaml", "--perturbations=all", "--faults=sweep", "--format=json")
    assert [episode for episode in results["episodes"] if episode["codes"]] == []
    assert code == 0
    assert {cell["behaviour"] for cell in results["sweep"] if cell["inject"] == "lose_reply"} == {"recovered"}

    _, episodes = seamline("log", "episodes", tmp_path / "runs/latest/evidence")
    [plain] = [episode for episode in episodes if episode["id"] == results["episodes"][0]["id"]]
    for origin in ["wire", "telemetry"]:
        assert [call["tool"] for call in plain["calls"] if call["origin"] == origin] == ["get_order", "refund"]
    assert [change["table"] for change in plain["changes"]] == ["refunds"]


def test_the_careless_agent_refunds_twice_after_a_lost_reply(seamline):
    code, [results] = seamline("run", "catalog.yaml", "--faults=all", "--format=json", CARELESS="1")
    failed = [(episode["faults"], episode["codes"]) for episode in results["episodes"] if not episode["passed"]]
    assert (code, failed) == (1, [(["lost-reply"], ["STATE.DUPLICATE_EFFECT"])])
