"""Starts Seamline and its peers as a user would, and reads what they leave behind."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import itemgetter
from pathlib import Path

import httpx

PEERS = Path(__file__).parent / "peers"
SEAMLINE = os.environ["SEAMLINE_BIN"]
PYTHONS = {"current": sys.executable, "old": os.environ["OLD_SDK_PYTHON"]}
CONTROL_TOKEN = "a-token-for-the-interop-suite"


class Seamline:
    """The program, working in a folder of its own."""

    def __init__(self, folder: Path, running: ExitStack):
        self.folder, self.evidence, self.running = folder, str(folder / "evidence"), running

    def proxy(self, protocol: str, *flags: str) -> str:
        """Starts a relay, and gives its origin."""
        command = [SEAMLINE, "proxy", protocol, "--evidence", self.evidence, *flags]
        return self.running.enter_context(listening(command))

    def in_front_of(self, server: str | list[str], *flags: str) -> str | list[str]:
        """What an MCP client is given in place of `server`, which is a URL or a command."""
        if isinstance(server, list):
            return [SEAMLINE, "proxy", "mcp", "--evidence", self.evidence, *flags, "--", *server]
        return self.proxy("mcp", "--upstream", server, *flags) + httpx.URL(server).path

    def up(self, relays: dict, expect: dict) -> "Control":
        """Starts a mesh whose catalog has one scenario."""
        mesh = {"version": 1, "control": {"listen": 0}, "catalog": self.catalog(expect), "relays": relays}
        command = [SEAMLINE, "up", "-c", self.write("seamline.yaml", mesh)]
        return Control(self.running.enter_context(listening(command, "control: listening on")))

    def stop(self) -> None:
        self.running.close()

    def episodes(self) -> list[dict]:
        """Stops what is running, checks the log's integrity, and reads it."""
        self.stop()
        self.run("log", "verify", self.evidence).check_returncode()
        return [json.loads(line) for line in self.run("log", "episodes", self.evidence).stdout.splitlines()]

    def recorded(self, kind: str, *fields: str) -> list[tuple]:
        """These fields of all `calls` or `handoffs`."""
        return [row for episode in self.episodes() for row in pick(episode[kind], *fields)]

    def both_sides(self) -> list[tuple]:
        """For each call in turn, what the upstream did, and what the client saw if a fault changed that."""
        self.stop()
        records = map(json.loads, self.run("log", "cat", self.evidence).stdout.splitlines())
        results = sorted((record for record in records if record["kind"] == "result"), key=itemgetter("call"))
        return [(result["outcome"], result.get("seen", {}).get("outcome")) for result in results]

    def faults(self, rules: dict[str, dict]) -> list[str]:
        """The flags that make the first call suffer the first of these faults, the second the second, and so on."""
        listed = [{"inject": name, "nth": nth, **settings} for nth, (name, settings) in enumerate(rules.items(), 1)]
        return ["--faults", self.write("faults.yaml", listed)]

    def judge(self, expect: dict) -> tuple[int, list[str]]:
        """The exit status, and the codes of all episodes."""
        self.stop()
        judged = self.run("judge", self.evidence, "--catalog", self.catalog(expect), "--format", "json")
        return judged.returncode, [code for each in json.loads(judged.stdout)["episodes"] for code in each["codes"]]

    def run(self, *args: str) -> subprocess.CompletedProcess:
        done = subprocess.run([SEAMLINE, *args], cwd=self.folder, stdout=subprocess.PIPE, text=True, timeout=60)
        print(done.stdout)
        return done

    def catalog(self, expect: dict) -> str:
        return self.write("catalog.yaml", {"version": 1, "scenarios": [{"id": "it", "task": "Go.", "expect": expect}]})

    def write(self, name: str, document: object) -> str:
        (self.folder / name).write_text(json.dumps(document))
        return str(self.folder / name)


class Control:
    """A mesh's control API."""

    def __init__(self, origin: str):
        self.origin = origin

    def begin(self) -> dict:
        return self.post("episodes")

    def end(self, ticket: dict) -> dict:
        return self.post(f"episodes/{ticket['id']}/end")

    def post(self, path: str) -> dict:
        headers = {"Authorization": f"Bearer {CONTROL_TOKEN}"}
        answer = httpx.post(f"{self.origin}/v1/{path}", json={}, headers=headers, timeout=30, trust_env=False)
        assert answer.is_success, answer.text
        print(answer.text)
        return answer.json()


def pick(calls: list[dict], *fields: str) -> list[tuple]:
    return [tuple(call.get(field) for field in fields) for call in calls]


def peer(name: str, *args: object, sdk: str = "current") -> list[str]:
    """The command that runs one of peers/."""
    return [PYTHONS[sdk], str(PEERS / f"{name}.py"), *map(str, args)]


@contextmanager
def listening(command: list[str], cue: str = "listening on") -> Iterator[str]:
    """Runs a server, and gives the URL that it prints after `cue`."""
    with tempfile.NamedTemporaryFile() as output:
        said = Path(output.name).read_text
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 60
            while not (ready := re.search(rf"{cue} (\S+)\n", said())):
                assert process.poll() is None, f"{command} ended"
                assert time.monotonic() < deadline, f"{command} is not listening"
                time.sleep(0.01)
            yield ready[1]
        finally:
            end(process)
            print(said())


@contextmanager
def client(command: list[str]) -> Iterator:
    """Runs a peer that answers each line with a line. It serves many tests, as an SDK is slow to import."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(**errand: object) -> dict:
        print(json.dumps(errand), file=process.stdin, flush=True)
        answer = process.stdout.readline()
        print(answer)
        return json.loads(answer)

    try:
        yield ask
    finally:
        end(process)


def end(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.communicate(timeout=30)
    finally:
        process.kill()
