"""Both example systems on a real engine."""

import json
import os
import re
import shlex
from contextlib import contextmanager

import pytest
from pages import Shell

from rig import ROOT, Project, docker, run, until


def test_the_guide_passes_the_claims_agent_from_nothing_and_fails_a_careless_one(project, tmp_path):
    flags = shlex.join(["--project-name", project.name, "--file", str(ROOT / "docker-compose.yml")])
    with Shell(tmp_path, dict(os.environ)) as shell:
        shell.run(f'docker() {{ command $COMPOSE {flags} "${{@:2}}"; }}')
        shell.follow("docs/guides/compose.md", "compose")
    summary = project.json("show", "previous")["summary"]
    assert summary["passed"] == summary["episodes"] > len(summary["scenarios"]) > 10
    assert (tmp_path / "report.html").read_text().rstrip().endswith("</html>")


def test_the_agent_reaches_its_tools_only_through_the_relay_and_has_no_keys_or_evidence(project):
    project.compose("up", "--detach", "agent", "sidecar").check_returncode()
    until(lambda: project.inspect("sidecar")["State"]["Health"]["Status"] == "healthy", "the sidecar is healthy")
    assert project.reaches("agent", "sidecar", 7401)
    assert project.reaches("sidecar", "tools", 8000)
    assert not project.reaches("agent", "tools", 8000)

    secrets = ["-name", "mask.key", "-o", "-name", "signing.key", "-o", "-name", "control.token", "-o", "-name", "head"]

    def finds(service: str) -> set[str]:
        search = ["find", "/", "(", "-path", "/proc", "-o", "-path", "/sys", ")", "-prune", "-o", "(", *secrets, ")"]
        found = project.within(service, *search, "-not", "-path", "/usr/*", "-printf", "%f\n")
        return set(found.stdout.split())

    assert finds("sidecar") == {"mask.key", "signing.key", "control.token", "head"}
    assert finds("agent") == set()
    agent = project.inspect("agent")
    assert agent["Mounts"] == []
    assert not [variable for variable in agent["Config"]["Env"] if "KEY" in variable or "TOKEN" in variable]
    assert project.within("sidecar", "id", "-u").stdout == "10001\n"
    assert project.inspect("sidecar")["HostConfig"]["ReadonlyRootfs"]


def test_the_desk_campaign_passes_with_a_sidecar_for_each_agent(project):
    assert project.compose("--profile", "desk", "run", "--rm", "desk-campaign").returncode == 0
    summary = project.json("show", "latest")["summary"]
    assert summary["passed"] == summary["episodes"] > len(summary["scenarios"]) > 10
    assert project.reaches("billing-sidecar", "desk-tools", 8000)
    assert not any(project.reaches(agent, "desk-tools", 8000) for agent in ("desk-agent", "accounts", "billing"))
    assert not project.reaches("desk-agent", "billing", 8000)


def test_down_leaves_closed_streams(project):
    project.compose("up", "--detach", "sidecar").check_returncode()
    until(lambda: "open" in {stream["status"] for stream in project.streams().values()}, "a stream is open")
    project.compose("--profile", "desk", "down").check_returncode()
    assert {stream["status"] for stream in project.streams().values()} == {"closed"}
    assert project.read("log", "verify", "/evidence").returncode == 0


@contextmanager
def killed(project: Project):
    docker("kill", project.container("sidecar"))
    yield
    docker("start", project.container("sidecar"))


@contextmanager
def cut_off(project: Project):
    link = (f"{project.name}_control", project.container("sidecar"))
    docker("network", "disconnect", *link)
    yield
    docker("network", "connect", "--alias", "sidecar-control", *link)


@pytest.mark.parametrize("mishap", [killed, cut_off])
def test_a_lost_sidecar_costs_only_the_episodes_that_it_touched(project, mishap):
    plan = ["run", "catalog.yaml", "--scenario", "pay-less-excess", "--repeats", "2000", "--format", "json"]
    runner = f"{project.name}-{mishap.__name__}"
    project.compose("run", "--detach", "-T", "--name", runner, "campaign", *plan).check_returncode()

    def finished() -> int:
        return int(docker("exec", runner, "sh", "-c", "cat /runs/latest/finished.txt | wc -l"))

    def play(more: int) -> None:
        goal = finished() + more
        until(lambda: finished() >= goal, f"{more} more episodes are played")

    until(lambda: project.read("show", "latest").returncode == 2, "the latest run is this one, with no verdicts yet")
    play(3)
    earlier = project.streams()
    with mishap(project):
        until(lambda: "waiting up to" in run("docker", "logs", runner).stderr, "the runner has missed it")
    play(4)
    docker("stop", "--time", "120", runner)
    status, results = docker("wait", runner), json.loads(docker("logs", runner))
    docker("rm", runner)

    statuses = "".join(episode["status"][0] for episode in results["episodes"])
    assert status == "1"
    assert re.fullmatch("p{3,}n{1,2}p{2,}", statuses), statuses
    lost = [episode for episode in results["episodes"] if not episode["passed"]]
    assert all("EVIDENCE.INCOMPLETE" in episode["codes"] for episode in lost)
    later = project.streams()
    assert all(later[name]["records"] >= stream["records"] for name, stream in earlier.items())
    assert "tampered" not in {stream["status"] for stream in later.values()}
