"""The plugin's options, and the flags of `seamline suite` that they stand for."""

import os
from argparse import Namespace
from itertools import pairwise
from pathlib import Path

import pytest

from ..control import SeamlineError
from .sidecar import ask

CASSETTE_OPTIONS = {
    "record": "Save the model's replies in a cassette. With --seamline-replay, ask only for those that it lacks",
    "replay": "Answer for the model from a cassette, with no key and no connection",
}
# Each is a flag of `seamline watch` too.
LISTS = {
    "sqlite": "SQLite databases to observe",
    "postgres": "URLs of PostgreSQL databases to observe. $VARIABLES are filled in",
    "git": "git repositories to observe",
    "files": "Folders to observe",
}
TEXTS = {
    "reset": "A shell command to run, or a URL to post to, before each test",
    "catalog": "The catalog with the tools' rules, and the scenarios that tests name",
    "mesh": "A mesh file whose relays and state take part",
    "contract": "A contract for the guard to uphold",
}


def add_to(parser: pytest.Parser) -> None:
    group = parser.getgroup("seamline")
    for name, meaning in CASSETTE_OPTIONS.items():
        group.addoption(f"--seamline-{name}", nargs="?", const="", metavar="FILE", help=meaning)
    group.addoption("--seamline-replay-tools", action="store_true", help="Replay MCP, REST and A2A servers too")
    for name, meaning in LISTS.items():
        parser.addini(f"seamline_{name}", meaning, type="linelist")
    for name, meaning in TEXTS.items():
        parser.addini(f"seamline_{name}", meaning)
    parser.addini("seamline_guard", "Have a false reply put right before the agent gets it", type="bool")
    parser.addini("seamline_cassette", "The cassette, if an option names none", default="seamline.cassette")


def keep_test_paths_apart(args: list[str]) -> None:
    """In `--seamline-replay tests`, the folder is not the cassette."""
    for place, (word, following) in enumerate(pairwise(args)):
        names_tests = Path(following).is_dir() or following.partition("::")[0].endswith(".py")
        if word.removeprefix("--seamline-") in CASSETTE_OPTIONS and word.startswith("--") and names_tests:
            args[place] += "="


def home(config: pytest.Config) -> Path:
    """The folder from which the settings' paths start, and in which `runs` is made."""
    return config.inipath.parent if config.inipath else config.invocation_params.dir


def flags(config: pytest.Config, given: Namespace) -> list[str]:
    words = [f"--{name}={os.path.expandvars(each)}" for name in LISTS for each in config.getini(f"seamline_{name}")]
    for name in TEXTS:
        if text := config.getini(f"seamline_{name}"):
            words.append(f"--{'config' if name == 'mesh' else name}={text}")
    for name in CASSETTE_OPTIONS:
        if getattr(given, f"seamline_{name}") is not None:
            words.append(f"--{name}={cassette(config, given, name)}")
    switches = {"--guard": config.getini("seamline_guard"), "--replay-tools": given.seamline_replay_tools}
    return words + [switch for switch, is_on in switches.items() if is_on]


def cassette(config: pytest.Config, given: Namespace, option: str) -> str:
    named = getattr(given, f"seamline_{option}") or given.seamline_replay or given.seamline_record
    if not named:
        return str(config.getini("seamline_cassette"))
    return os.path.relpath(config.invocation_params.dir / named, home(config))


def to_replay(given: Namespace) -> list[str]:
    """The options with which a test of this session is replayed, if it has a cassette."""
    if given.seamline_record is None and given.seamline_replay is None:
        return []
    named = given.seamline_record or given.seamline_replay
    tools = ["--seamline-replay-tools"] if given.seamline_replay_tools else []
    return [f"--seamline-replay={named}" if named else "--seamline-replay", *tools]


def set_stand_in_keys(config: pytest.Config, given: Namespace) -> None:
    """Gives clients the made-up keys of a replay. The workers of xdist inherit them."""
    if given.seamline_replay is None or "PYTEST_XDIST_WORKER" in os.environ:
        return
    try:
        os.environ.update(ask(["--list-stand-ins", *flags(config, given)], home(config)))
    except SeamlineError as error:
        raise pytest.UsageError(f"Seamline: {error}") from None
