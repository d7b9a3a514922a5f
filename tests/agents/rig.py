"""Runs the agents as a user would, alone or under Seamline, and reads what they leave behind."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import shop

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples/watch"
SEAMLINE = os.environ["SEAMLINE_BIN"]
# No masking rule knows this shape, so it stays out of the files only if it is never stored.
API_KEY = "plum-walrus-lantern"


@dataclass
class Agent:
    command: list[str]
    base_url_variable: str
    path: str
    """The end of the path that it posts to."""


def program(name: str, *flags: str) -> list[str]:
    return [sys.executable, str(HERE / "programs" / f"{name}.py"), *flags]


OPENAI, ANTHROPIC, GEMINI = "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
AGENTS = {
    ("openai_agents", "whole"): Agent([sys.executable, str(EXAMPLE / "agent.py")], OPENAI, "/responses"),
    ("openai_agents", "streamed"): Agent(program("on_openai_agents"), OPENAI, "/responses"),
    ("pydantic_ai", "whole"): Agent(program("on_pydantic_ai"), OPENAI, "/chat/completions"),
    ("pydantic_ai", "streamed"): Agent(program("on_pydantic_ai", "--stream"), OPENAI, "/chat/completions"),
    ("langgraph", "whole"): Agent(program("on_langgraph"), OPENAI, "/responses"),
    ("langgraph", "streamed"): Agent(program("on_langgraph", "--stream"), OPENAI, "/responses"),
    ("anthropic", "whole"): Agent(program("on_anthropic"), ANTHROPIC, "/messages"),
    ("anthropic", "streamed"): Agent(program("on_anthropic", "--stream"), ANTHROPIC, "/messages"),
    ("google", "whole"): Agent(program("on_google"), GEMINI, ":generateContent"),
    ("google", "streamed"): Agent(program("on_google", "--stream"), GEMINI, ":streamGenerateContent"),
}


class Desk:
    """A folder with a new shop in it, and an environment in which every provider is the scripted model."""

    def __init__(self, root: Path, model_url: str):
        self.root, self.folder = root, root / "project"
        for name in ["project", "home", "tmp"]:
            (root / name).mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(EXAMPLE),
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
