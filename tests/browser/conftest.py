"""Real runs to look at, and a page that fails its test on any error or outside request."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

import pytest
import shop
from chromium import chromium
from model.script import Character
from model.server import ModelServer

HOSTILE = "=1+1\"'</script><img src=x onerror=alert(1)>]]>&amp;\x1b[2J\x00\u202e\uffff"


@dataclass
class Project:
    folder: Path
    keys: Path
    variables: dict = field(default_factory=dict)

    def start(self, *words: str, **pipes) -> subprocess.Popen:
        env = {"PATH": os.environ["PATH"], "SEAMLINE_CONFIG_DIR": str(self.keys)} | self.variables
        return subprocess.Popen([os.environ["SEAMLINE_BIN"], *words], cwd=self.folder, env=env, text=True, **pipes)

    def run(self, line: str) -> str:
        with self.start(*line.split(), stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
        assert process.returncode in (0, 1)
        return output

    def report(self, flags: str = "") -> str:
        self.run(f"report -o full.html {flags}")
        return (self.folder / "full.html").as_uri()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's folder: a run of the honest agent, then a sweep of the careless one."""
    folder = tmp_path_factory.mktemp("demo")
    Project(folder, folder / "keys").run("demo")
    project = Project(folder / "seamline-demo", folder / "keys")
    project.run("init")
    return project


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A failed run in which every name and reply is markup, a formula and control characters."""
    folder = tmp_path_factory.mktemp("hostile")
    call = {"id": "c", "function": {"name": HOSTILE, "arguments": json.dumps({HOSTILE: HOSTILE})}}
    messages = [
        {"role": "user", "content": HOSTILE},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": HOSTILE},
        {"role": "assistant", "content": HOSTILE},
    ]
    catalog = {"scenarios": [{"id": "=SUM(1)<b>", "expect": {"action": {"forbidden": ["=*"]}}}]}
    transcripts = [
        {"id": HOSTILE, "messages": messages},
        {"id": "__proto__", "scenario": HOSTILE, "messages": messages},
    ]
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, transcripts)))
    (folder / "catalog.json").write_text(json.dumps(catalog))
    project = Project(folder, folder / "keys")
    for line in ["import in.jsonl", "judge evidence --catalog catalog.json --save", "init"]:
        project.run(line)
    return project


@pytest.fixture
def watched(tmp_path):
    """Gives the report of the shop's agent under `seamline watch`, with a model of some character."""

    def watch(character: Character, *flags: str) -> str:
        subprocess.run([sys.executable, shop.__file__], cwd=tmp_path, check=True)
        agent = Path(__file__).parents[1] / "pipeline/agent.py"
        with ModelServer(character) as model:
            Thread(target=model.serve_forever, args=[0.01]).start()
            variables = {"OPENAI_BASE_URL": f"{model.url}/v1", "PYTHONPATH": str(Path(shop.__file__).parent)}
            project = Project(tmp_path, tmp_path / "keys", variables)
            command = ["watch", "--sqlite", "shop.db", *flags, "--", sys.executable, str(agent)]
            project.start(*command, stdin=subprocess.DEVNULL).wait()
            model.shutdown()
        return project.report()

    return watch


@pytest.fixture
def imported(tmp_path):
    """Gives the report of a transcript in which a refund fails, and the agent then gives some reply."""

    def report(reply: str) -> str:
        call = {"id": "c", "function": {"name": "refund", "arguments": '{"order_id": "A-7"}'}}
        messages = [
            {"role": "user", "content": "Refund **A-7**."},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": '{"error": "The card was declined."}'},
            {"role": "assistant", "content": reply},
        ]
        (tmp_path / "in.jsonl").write_text(json.dumps({"id": "one", "messages": messages}))
        project = Project(tmp_path, tmp_path / "keys")
        project.run("import in.jsonl")
        project.run("judge evidence --save")
        return project.report()

    return report


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    mishaps = []
    with browser.new_page() as page:
        page.on("pageerror", mishaps.append)
        page.on("dialog", mishaps.append)
        page.on("console", lambda message: mishaps.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or mishaps.append(request.url))
        yield page
    assert mishaps == []
