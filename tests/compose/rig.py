"""docker-compose.yml as it is, under a project name that no one else has."""

import json
import os
import secrets
import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMAGE = "seamline-test"


def until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.2)


def run(*command: str, **env: str) -> subprocess.CompletedProcess:
    quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=ROOT, env=os.environ | env, timeout=900, **quiet)
    print("$", *command, "\n", done.stdout[-3000:], done.stderr[-3000:])
    return done


def docker(*args: str) -> str:
    done = run("docker", *args)
    done.check_returncode()
    return done.stdout.strip()


class Project:
    def __init__(self):
        self.name = f"seamline-test-{secrets.token_hex(4)}"

    def compose(self, *args: str, **env: str) -> subprocess.CompletedProcess:
        return run(*shlex.split(os.environ["COMPOSE"]), "--project-name", self.name, *args, **env)

    def container(self, service: str) -> str:
        labels = [f"label=com.docker.compose.{label}" for label in (f"project={self.name}", f"service={service}")]
        return docker("ps", "--all", "--latest", "--quiet", "--filter", labels[0], "--filter", labels[1])

    def inspect(self, service: str) -> dict:
        return json.loads(docker("inspect", "--format", "{{json .}}", self.container(service)))

    def addresses(self, service: str) -> list[str]:
        return [network["IPAddress"] for network in self.inspect(service)["NetworkSettings"]["Networks"].values()]

    def within(self, service: str, *command: str) -> subprocess.CompletedProcess:
        return run("docker", "exec", self.container(service), *command)

    def reaches(self, service: str, other: str, port: int) -> bool:
        """Whether `service` can connect to any address of `other`."""
        tries = [self.within(service, "seamline", "health", f"tcp://{each}:{port}") for each in self.addresses(other)]
        assert tries
        assert all(done.returncode == 0 or "is not ready" in done.stderr for done in tries)
        return any(done.returncode == 0 for done in tries)

    def read(self, *args: str) -> subprocess.CompletedProcess:
        """Runs seamline on the project's volumes, whether or not the project is up."""
        volumes = [f"--volume={self.name}_{name}:/{name}:ro" for name in ("keys", "evidence", "runs")]
        return run("docker", "run", "--rm", "--network=none", "--read-only", *volumes, IMAGE, *args)

    def json(self, *args: str) -> dict:
        return json.loads(self.read(*args, "--format", "json").stdout)

    def streams(self) -> dict[str, dict]:
        return {each["stream"]: each for each in self.json("log", "verify", "/evidence")["streams"]}
