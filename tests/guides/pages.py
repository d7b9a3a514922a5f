"""Follows a page of the manual as its reader would, in one shell. The suites of `ELSEWHERE` use this too.

A block marked `file=NAME` is saved under that name. Each line of an `sh` block is a command. In a `console` block, each
`$` line is one, and the lines under it must be in its output in that order. There `…` stands for any text, and runs of
spaces count as one. A command must exit with 1 if what is shown of its output tells of a failure, and otherwise with 0.
"""

import os
import re
import select
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The commands that need an outside program, by the suite that has it.
ELSEWHERE = {
    "compose": r"\bdocker compose\b",
    "coding-agents": r"-- claude\b",
    "s3": r"s3://",
    "test": r"^cargo (test|install)\b",
    "wheel": r"^pip install (\.|.*git\+)",
}
FAILURE = re.compile(r"FAIL|NOT EVALUATED|The gate failed|.* a look, in ")
BLOCK = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
LANGUAGES_WITHOUT_COMMANDS = {"json", "python", "text", "toml", "yaml"}
PORT = re.compile(r"(?<=[: ])74[0-3]\d\b")
PATIENCE = 900


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    shown: list[str]

    @property
    def suite(self) -> str:
        return next((suite for suite, pattern in ELSEWHERE.items() if re.search(pattern, self.line)), "guides")

    def missing_from(self, output: str) -> str | None:
        """The first line that the page shows and the output lacks."""
        printed = map(squeezed, output.splitlines())
        for line in map(squeezed, self.shown):
            pattern = ".*".join(map(re.escape, line.split("…")))
            if line not in ("", "…") and not any(re.fullmatch(pattern, each) for each in printed):
                return line
        return None


def squeezed(line: str) -> str:
    return " ".join(line.split())


def steps(text: str) -> Iterator[File | Command]:
    for info, body in BLOCK.findall(text):
        language, _, name = info.partition(" file=")
        lines = body.replace("\\\n", "")
        if name:
            yield File(name, body)
        elif language == "sh":
            yield from (Command(line.strip(), []) for line in lines.splitlines() if line.strip())
        elif language == "console":
            before, *commands = re.split(r"^\$ ", lines, flags=re.MULTILINE)
            assert not before, f"no command gives this output, so it cannot be checked:\n{before}"
            yield from (Command(line, shown) for line, *shown in map(str.splitlines, commands))
        else:
            assert language in LANGUAGES_WITHOUT_COMMANDS, f"mark this block `sh`, `console` or `text`:\n{body}"


def commands(page: str) -> list[Command]:
    return [step for step in steps((ROOT / page).read_text()) if isinstance(step, Command)]


class Shell:
    """One Bash, which keeps its folder, variables and jobs from one command to the next."""

    def __init__(self, folder: Path, env: dict[str, str]):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.bash = subprocess.Popen(["bash", "--norc"], cwd=folder, env=env, start_new_session=True, **pipes)
        self.outputs = tempfile.TemporaryDirectory()
        self.count, self.code = 0, 0

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, *_: object) -> None:
        with self.outputs, self.bash, suppress(ProcessLookupError):
            os.killpg(self.bash.pid, signal.SIGKILL)

    def follow(self, page: str, suite: str = "guides") -> None:
        """Runs those of the page's commands that belong to `suite`."""
        assert suite in {command.suite for command in commands(page)}, f"{page} has no command for `{suite}`"
        self.follow_text((ROOT / page).read_text(), suite)

    def follow_text(self, text: str, suite: str = "guides") -> None:
        for step in steps(with_free_ports(text)):
            if isinstance(step, File):
                self.run(f"printf %s {shlex.quote(step.text)} > {shlex.quote(step.name)}")
            elif step.suite == suite:
                self.check(step)

    def run(self, line: str) -> None:
        self.check(Command(line, []))

    def check(self, command: Command) -> None:
        output = self.start(command.line)
        if command.line.endswith("&"):
            assert command.shown, f"show the line by which `{command.line}` says that it is ready"
            deadline = time.monotonic() + 60
            while command.missing_from(output.read_text()) and time.monotonic() < deadline:
                time.sleep(0.05)
        printed = output.read_text()
        print("$", command.line, "\n" + printed)
        missing = command.missing_from(printed)
        assert missing is None, f"`{command.line}` did not print `{missing}`"
        expected = int(any(map(FAILURE.match, command.shown)))
        assert self.code == expected, f"`{command.line}` exited with {self.code}"

    def start(self, line: str) -> Path:
        """Runs a line until the shell is free again, and gives the file that its output goes to."""
        self.count += 1
        output = Path(self.outputs.name, str(self.count))
        # The first part restores `$?`, for a page that shows it.
        script = f"(exit {self.code}); eval {shlex.quote(line)} < /dev/null &> {shlex.quote(str(output))}; echo $?"
        print(script, file=self.bash.stdin, flush=True)
        assert select.select([self.bash.stdout], [], [], PATIENCE)[0], f"`{line}` did not end"
        self.code = int(self.bash.stdout.readline())
        return output


def with_free_ports(text: str) -> str:
    """The pages use fixed ports from 7400 on, which may be taken on this machine."""
    with ExitStack() as held:
        servers = {port: held.enter_context(socket.create_server(("127.0.0.1", 0))) for port in set(PORT.findall(text))}
        return PORT.sub(lambda port: str(servers[port[0]].getsockname()[1]), text)
