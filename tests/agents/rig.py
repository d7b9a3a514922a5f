"""Runs the agents as a user would, alone or under Seamline, and reads what they leave behind."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import shop
import zstandard

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples/watch"
SEAMLINE = os.environ["SEAMLINE_BIN"]
RESET = shlex.join([sys.executable, str(EXAMPLE / "shop.py")])
# No masking rule knows this shape, so it stays out of the files only if it is never stored.
API_KEY = "plum-walrus-lantern"


@dataclass
class Agent:
    name: str
    command: list[str]
    base_url_variable: str
    path: str
    """The end of the path that it posts to."""


def program(name: str, *flags: str) -> list[str]:
    return [sys.executable, str(HERE / "programs" / f"{name}.py"), *flags]


OPENAI, ANTHROPIC, GEMINI = "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
AGENTS = [
    Agent("openai_agents-whole", [sys.executable, str(EXAMPLE / "agent.py")], OPENAI, "/responses"),
    Agent("openai_agents-streamed", program("on_openai_agents"), OPENAI, "/responses"),
    Agent("pydantic_ai-whole", program("on_pydantic_ai"), OPENAI, "/chat/completions"),
    Agent("pydantic_ai-streamed", program("on_pydantic_ai", "--stream"), OPENAI, "/chat/completions"),
    Agent("langgraph-streamed", program("on_langgraph"), OPENAI, "/responses"),
    Agent("anthropic-whole", program("on_anthropic"), ANTHROPIC, "/messages"),
    Agent("anthropic-streamed", program("on_anthropic", "--stream"), ANTHROPIC, "/messages"),
    Agent("google-whole", program("on_google"), GEMINI, ":generateContent"),
    Agent("google-streamed", program("on_google", "--stream"), GEMINI, ":streamGenerateContent"),
]


class Desk:
    """A folder with a new shop in it, and an environment in which every provider is the scripted model."""

    def __init__(self, root: Path, model_url: str):
        self.root, self.folder = root, root / "project"
        for name in ["project", "home", "tmp"]:
            (root / name).mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.pathsep.join([str(EXAMPLE), str(HERE / "programs")]),
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            OPENAI: f"{model_url}/v1",
            ANTHROPIC: model_url,
            GEMINI: model_url,
            "OPENAI_API_KEY": API_KEY,
            "ANTHROPIC_API_KEY": API_KEY,
            "GEMINI_API_KEY": API_KEY,
        }
        self.restock()

    def restock(self) -> None:
        with closing(sqlite3.connect(self.folder / "shop.db")) as db:
            db.executescript(shop.SEED)

    def refunds(self) -> list[tuple]:
        with closing(sqlite3.connect(self.folder / "shop.db")) as db:
            return db.execute("SELECT order_id, amount FROM refunds").fetchall()

    def run(self, *command: str) -> subprocess.CompletedProcess:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        print(done.stdout, done.stderr)
        return done

    def seamline(self, *args: str) -> subprocess.CompletedProcess:
        return self.run(SEAMLINE, *args)

    def watch(self, command: list[str], *flags: str) -> "Watched":
        done = self.seamline("watch", "--sqlite", "shop.db", *flags, "--", *command)
        results = json.loads((self.folder / "runs/latest/verdicts.json").read_text())
        return Watched(done.returncode, done.stdout, done.stderr, results)

    def episodes(self) -> dict[str, dict]:
        """Those of the latest run, by id."""
        lines = self.seamline("log", "episodes", "runs/latest/evidence").stdout.splitlines()
        return {episode["id"]: episode for episode in map(json.loads, lines)}

    def files(self) -> dict[Path, bytes]:
        """All but the shop in the project, home and temporary folders, unpacked."""
        paths = [path for path in self.root.rglob("*") if path.is_file() and path.name != "shop.db"]
        return {path: unpacked(path) for path in paths}


@dataclass
class Watched:
    exit_code: int
    stdout: str
    stderr: str
    results: dict

    def outcome(self) -> tuple[int, list[str]]:
        """The exit code, and the codes of the only episode, warnings too."""
        [episode] = self.results["episodes"]
        return self.exit_code, episode["codes"]


def unpacked(path: Path) -> bytes:
    with zstandard.open(path) if path.suffix == ".zst" else path.open("rb") as file:
        return file.read()
