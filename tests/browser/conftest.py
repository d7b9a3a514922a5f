"""Real runs to look at, and a page that fails its test on any error or outside request."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from chromium import chromium

HOSTILE = "=1+1\"'</script><img src=x onerror=alert(1)>]]>&amp;\x1b[2J\x00\u202e\uffff"


@dataclass
class Project:
    folder: Path
    keys: Path

    def start(self, *words: str, **pipes) -> subprocess.Popen:
        env = {"PATH": os.environ["PATH"], "SEAMLINE_CONFIG_DIR": str(self.keys)}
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
