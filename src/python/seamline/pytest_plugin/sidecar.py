"""Starts and ends `seamline suite`. The processes of one pytest session share it through a private folder."""

import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..control import Control, Json, SeamlineError
from ..program import find_program

POLL_SECONDS = 0.01


def ask(flags: list[str], folder: Path | None = None) -> Any:
    """Runs `seamline suite` for one answer."""
    ran = subprocess.run([find_program(), "suite", *flags], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if ran.returncode != 0:
        raise SeamlineError(without_prefix(ran.stderr.decode(errors="replace")))
    return json.loads(ran.stdout)


class Sidecar:
    """It answers in lines of JSON: the first when it listens, and the second when it has stored the run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._answers, self._messages = folder / "sidecar.out", folder / "sidecar.err"
        self._process: subprocess.Popen[Any] | None = None

    def connect(self, flags: list[str], home: Path) -> Control:
        """Starts the sidecar, unless another process has."""
        with locked(self._folder / "start.lock"):
            if not self._answers.exists():
                self._start(flags, home)
        if not (ready := self._answer(0)):
            raise SeamlineError(without_prefix(self.messages()))
        return Control(ready["url"], ready["token"])

    def close(self, closing: Json) -> Json | None:
        """Has the run stored, and gives the sidecar's summary. There is none if no test started it."""
        if not self._answers.exists() or not (ready := self._answer(0)):
            return None
        # The sidecar may stop before its answer is out.
        with suppress(SeamlineError):
            Control(ready["url"], ready["token"]).post("/v1/suite/close", closing)
        concluded = self._answer(1) or {"summary": "The run could not be stored.", "holds": False}
        if self._process:
            self._process.wait()
        return concluded

    def messages(self) -> str:
        return self._messages.read_text(errors="replace").strip()

    def _start(self, flags: list[str], home: Path) -> None:
        command = [find_program(), "suite", f"--session-folder={self._folder}", *flags]
        # `python` in a reset is the one that runs the tests, even if its environment is not active.
        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        environment = {**os.environ, "PATH": path}
        # The sidecar inherits this lock with its output, so every process can tell when it has ended.
        with self._answers.open("wb") as answers, self._messages.open("wb") as messages:
            fcntl.flock(answers, fcntl.LOCK_EX)
            pipes: Json = {"stdin": subprocess.DEVNULL, "stdout": answers, "stderr": messages}
            # In a session of its own it outlives Ctrl-C, and the worker that happened to start it.
            self._process = subprocess.Popen(command, cwd=home, env=environment, start_new_session=True, **pipes)

    def _answer(self, number: int) -> Json | None:
        while True:
            is_running = is_locked(self._answers)
            whole_lines = self._answers.read_bytes().split(b"\n")[:-1]
            if number < len(whole_lines):
                answer: Json = json.loads(whole_lines[number])
                return answer
            if not is_running:
                return None
            time.sleep(POLL_SECONDS)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def without_prefix(message: str) -> str:
    return message.strip().removeprefix("error: ") or "the sidecar ended without a message"
